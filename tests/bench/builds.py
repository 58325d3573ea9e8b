"""This build's trainer against another build's, such as the last release's, turn and turn about.

A row for each network: each side's best step of all its runs, and the other's time over ours.
"""

import argparse
import os
import tempfile
from pathlib import Path

from workloads import WORKLOADS

from train import LENGTHS, RESIDUAL, ours, prepare


def main() -> None:
    chains = [name for name in WORKLOADS if name not in RESIDUAL]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sample", help="the program built from sample.c")
    parser.add_argument("device", choices=LENGTHS)
    parser.add_argument("other", type=Path, help="the folder of the other build's tools")
    parser.add_argument("--networks", nargs="+", choices=WORKLOADS, default=chains)
    parser.add_argument("--optimizers", nargs="+", default=["sgd", "adamw"])
    parser.add_argument("--threads", type=int, default=len(os.sched_getaffinity(0)))
    parser.add_argument("--turns", type=int, default=3)
    options = parser.parse_args()
    device, path = options.device, os.environ["PATH"]

    print("network\toptimizer\tother_us\tours_us\tratio")
    for name in options.networks:
        with tempfile.TemporaryDirectory() as folder:
            prepare(device, name, options.sample, Path(folder))
            for optimizer in options.optimizers:
                times = []
                for first in [f"{options.other.resolve()}:", ""] * options.turns:
                    os.environ["PATH"] = first + path
                    result = ours(device, name, optimizer, options.threads, "auto", Path(folder))
                    times.append(result.step_seconds * 1e6)
                other, this = min(times[::2]), min(times[1::2])
                print(
                    f"{name}\t{optimizer}\t{other:.1f}\t{this:.1f}\t{other / this:.3f}", flush=True
                )


if __name__ == "__main__":
    main()
