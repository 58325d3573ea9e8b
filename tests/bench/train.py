"""The trainers against their peers, one process after another, on the same networks.

A row for each run: the time of a step in its best epoch; the fastest peer's time over that; the
whole process's seconds and peak memory; and its products' share of the rate of one large product.
The data is made up, in the shapes of the real tasks.
"""

import argparse
import csv
import os
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

from workloads import WORKLOADS

HERE = Path(__file__).resolve().parent
# Steps an epoch, and epochs. On a GPU, small, conv and speech are as long as the real tasks.
LENGTHS = {
    "gpu": {"small": (450, 10), "speech": (1800, 4), "wide": (450, 2), "conv": (450, 5)},
    "cpu": {"small": (450, 4), "speech": (40, 4), "conv": (40, 4)},
}


@dataclass
class Result:
    tool: str
    step_seconds: float
    process_seconds: float
    peak_megabytes: float


def run(command: list[str], threads: int) -> tuple[str, float, float]:
    """Its output, seconds and peak megabytes."""
    # A setting that narrows OpenBLAS's kernels would slow one side and not the other.
    environment = {k: v for k, v in os.environ.items() if not k.startswith("OPENBLAS_")}
    environment["OMP_NUM_THREADS"] = str(threads)
    start = time.perf_counter()
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True, env=environment) as process:
        output = process.stdout.read() if process.stdout else ""
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"train.py: failed: {' '.join(command)}")
    return output, time.perf_counter() - start, usage.ru_maxrss / 1024


def prepare(name: str, steps: int, sample: str, work: Path) -> None:
    workload = WORKLOADS[name]
    kind = ["--item-rows=950"] if workload.context else ["--dtype=u8"]
    size = [f"--rows={steps * workload.batch}", f"--classes={workload.classes}"]
    with open(work / "data.nnt", "wb") as data:
        subprocess.run(
            [sample, *kind, *size, "x".join(map(str, workload.shape))], stdout=data, check=True
        )
    subprocess.run(
        ["nn-init", f"--data={work}/data.nnt", f"-o{work}/first.nnt", *workload.layers()],
        check=True,
    )


def ours(
    device: str, name: str, optimizer: str, threads: int, precision: str, work: Path
) -> Result:
    steps, epochs = LENGTHS[device][name]
    log, seconds, megabytes = run(
        [f"nn-train-{device}", f"--optimizer={optimizer}", f"--batch={WORKLOADS[name].batch}"]
        + [f"--epochs={epochs}", f"--threads={threads}", f"--precision={precision}", "--log=-"]
        + [f"-o{work}/model.nnt", f"{work}/first.nnt", f"{work}/data.nnt"],
        threads,
    )
    best = min(float(row["seconds"]) for row in csv.DictReader(log.splitlines(), delimiter="\t"))
    tool = "nnpipe" if device == "gpu" else f"nnpipe {precision} x{threads}"
    return Result(tool, best / steps, seconds, megabytes)


def peer(
    device: str, arguments: list[str], threads: int, precision: str
) -> tuple[str, float, float]:
    if device == "gpu":
        return run([sys.executable, f"{HERE}/peer_jax.py", *arguments], threads)
    return run(
        [sys.executable, f"{HERE}/peer_torch.py", *arguments, str(threads), precision], threads
    )


def theirs(device: str, name: str, optimizer: str, threads: int, precision: str) -> Result:
    steps, epochs = LENGTHS[device][name]
    times, seconds, megabytes = peer(
        device, [name, optimizer, str(steps), str(epochs)], threads, precision
    )
    tool = "JAX" if device == "gpu" else f"PyTorch {precision} x{threads}"
    return Result(tool, min(map(float, times.split())) / steps, seconds, megabytes)


def precisions_of(device: str) -> list[str]:
    """Without the instructions for it, bf16 is many times slower than fp32 for both sides."""
    if device == "gpu":
        return ["bf16"]
    return ["fp32", "bf16"] if "bf16" in Path("/proc/cpuinfo").read_text() else ["fp32"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("device", choices=LENGTHS)
    parser.add_argument("sample", help="the program built from sample.c")
    parser.add_argument("--networks", nargs="+", choices=WORKLOADS)
    parser.add_argument("--optimizers", nargs="+", default=["sgd", "adamw"])
    parser.add_argument("--threads", type=int, default=len(os.sched_getaffinity(0)))
    options = parser.parse_args()
    device, threads, precisions = options.device, options.threads, precisions_of(options.device)

    limit = float(peer(device, ["limit"], threads, precisions[-1])[0])
    print(f"# one large {precisions[-1]} product: {limit / 1e9:.0f} GFLOP/s")
    print("network\toptimizer\ttool\tstep_us\trows_per_second\tratio\tprocess_s\tpeak_mb\tshare")
    for name in options.networks or LENGTHS[device]:
        with tempfile.TemporaryDirectory() as folder:
            work = Path(folder)
            prepare(name, LENGTHS[device][name][0], options.sample, work)
            for optimizer in options.optimizers:
                results = [theirs(device, name, optimizer, threads, each) for each in precisions]
                fastest = min(result.step_seconds for result in results)
                forms = [(threads, "auto")] + [(threads, "fp32")] * (len(precisions) > 1)
                forms += [(1, "auto")] * (device == "cpu" and threads > 1)
                results += [ours(device, name, optimizer, *form, work) for form in forms]
                for result in results:
                    step, workload = result.step_seconds, WORKLOADS[name]
                    print(
                        f"{name}\t{optimizer}\t{result.tool}\t{step * 1e6:.1f}\t"
                        f"{workload.batch / step:.0f}\t{fastest / step:.2f}\t"
                        f"{result.process_seconds:.2f}\t{result.peak_megabytes:.0f}\t"
                        f"{workload.flops() / step / limit:.1%}",
                        flush=True,
                    )


if __name__ == "__main__":
    main()
