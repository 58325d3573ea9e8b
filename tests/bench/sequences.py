"""A step of each CTC network on CPU threads, against PyTorch's modes, turn and turn about.

A step is 16 made-up items of 1000 frames and 80 units, by AdamW. A row for each side: its best
epoch's milliseconds a step, and the fastest peer's time over that.
"""

import argparse
import csv
import os
import sys
import tempfile
from pathlib import Path

from train import HERE, precisions_of, run

ITEMS, FRAMES, UNITS, CLASSES, FEATURES, WIDTH = 16, 1000, 80, 52, 40, 256
STEPS, EPOCHS, DROPOUT = 2, 3, 0.15
DILATIONS = (1, 1, 2, 2, 1, 1, 2, 2)


def words_of(name: str) -> list[str]:
    front = f"norm repeat:2 tdnn:{WIDTH}:5:stride=2 batchnorm relu end"
    blocks = (
        f"residual tdnn:{WIDTH}:3:dilation={d} batchnorm relu dropout:{DROPOUT} end"
        for d in DILATIONS
    )
    recurrent = f" dropout:{DROPOUT} ".join([f"{name}:{WIDTH}:both"] * 3)
    return [front, *(blocks if name == "tdnn" else [recurrent]), "dense ctc"]


def ours(name: str, threads: int, data: Path) -> float:
    model = data.with_name("model.nnt")
    run(["nn-init", f"--data={data}", f"-o{model}", *words_of(name)], 1)
    command = ["nn-train-cpu", f"--batch={ITEMS * FRAMES}", f"--epochs={EPOCHS}", "--rate=0.0001"]
    command += [f"--threads={threads}", "--log=-", f"-o{model}", str(model), str(data)]
    epochs = csv.DictReader(run(command, threads)[0].splitlines(), delimiter="\t")
    return min(float(epoch["seconds"]) for epoch in epochs) / STEPS


def theirs(name: str, threads: int, mode: str) -> float:
    times = run([sys.executable, f"{HERE}/peer_ctc.py", name, str(threads), mode], threads)[0]
    return min(map(float, times.split())) / STEPS


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sample", help="the program built from sample.c")
    parser.add_argument("--networks", nargs="+", default=["tdnn", "gru", "lstm"])
    parser.add_argument("--threads", type=int, default=len(os.sched_getaffinity(0)))
    options = parser.parse_args()
    precisions = precisions_of("cpu")
    print("network\ttool\tstep_ms\tratio")
    with tempfile.TemporaryDirectory() as folder:
        data = Path(folder) / "data.nnt"
        command = [options.sample, f"--rows={STEPS * ITEMS * FRAMES}", f"--classes={CLASSES}"]
        run([*command, f"--item-rows={FRAMES}", f"--units={UNITS}", f"-o{data}", str(FEATURES)], 1)
        for name in options.networks:
            # torch.compile passes over recurrent layers.
            modes = precisions + [f"compiled-{precisions[-1]}"] * (name == "tdnn")
            times = {f"PyTorch {mode}": theirs(name, options.threads, mode) for mode in modes}
            fastest = min(times.values())
            times["nnpipe"] = ours(name, options.threads, data)
            for tool, seconds in times.items():
                print(f"{name}\t{tool}\t{seconds * 1e3:.0f}\t{fastest / seconds:.2f}", flush=True)


if __name__ == "__main__":
    main()
