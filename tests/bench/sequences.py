"""A step of each CTC network against PyTorch's modes, turn and turn about.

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
STEPS, EPOCHS, DROPOUT = {"cpu": 2, "gpu": 40}, 3, 0.15
DILATIONS = (1, 1, 2, 2, 1, 1, 2, 2)


def words_of(name: str) -> list[str]:
    front = f"norm repeat:2 tdnn:{WIDTH}:5:stride=2 batchnorm relu end"
    blocks = (
        f"residual tdnn:{WIDTH}:3:dilation={d} batchnorm relu dropout:{DROPOUT} end"
        for d in DILATIONS
    )
    recurrent = f" dropout:{DROPOUT} ".join([f"{name}:{WIDTH}:both"] * 3)
    return [front, *(blocks if name == "tdnn" else [recurrent]), "dense ctc"]


def ours(device: str, name: str, threads: int, data: Path) -> float:
    model = data.with_name("model.nnt")
    run(["nn-init", f"--data={data}", f"-o{model}", *words_of(name)], 1)
    command = [f"nn-train-{device}", f"--batch={ITEMS * FRAMES}", f"--epochs={EPOCHS}"]
    command += [
        "--rate=0.0001",
        f"--threads={threads}",
        "--log=-",
        f"-o{model}",
        str(model),
        str(data),
    ]
    epochs = csv.DictReader(run(command, threads)[0].splitlines(), delimiter="\t")
    return ITEMS * FRAMES / max(float(epoch["rows_per_second"]) for epoch in epochs)


def theirs(device: str, name: str, threads: int, mode: str) -> float:
    command = [sys.executable, f"{HERE}/peer_ctc.py", name, str(STEPS[device]), str(threads), mode]
    return min(map(float, run(command, threads)[0].split())) / STEPS[device]


def modes_of(device: str, name: str) -> list[str]:
    """torch.compile passes over recurrent layers, and cuDNN's are quickest in fp16."""
    if device == "gpu":
        return ["cuda-fp16"] + ["cuda-compiled-bf16"] * (name == "tdnn")
    precisions = precisions_of(device)
    return precisions + [f"compiled-{precisions[-1]}"] * (name == "tdnn")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("device", choices=STEPS)
    parser.add_argument("sample", help="the program built from sample.c")
    parser.add_argument("--networks", nargs="+", default=["tdnn", "gru", "lstm"])
    parser.add_argument("--threads", type=int, default=len(os.sched_getaffinity(0)))
    options = parser.parse_args()
    device, threads = options.device, options.threads
    print("network\ttool\tstep_ms\tratio")
    with tempfile.TemporaryDirectory() as folder:
        data = Path(folder) / "data.nnt"
        command = [
            options.sample,
            f"--rows={STEPS[device] * ITEMS * FRAMES}",
            f"--classes={CLASSES}",
        ]
        run([*command, f"--item-rows={FRAMES}", f"--units={UNITS}", f"-o{data}", str(FEATURES)], 1)
        for name in options.networks:
            modes = modes_of(device, name)
            times = {f"PyTorch {mode}": theirs(device, name, threads, mode) for mode in modes}
            fastest = min(times.values())
            times["nnpipe"] = ours(device, name, threads, data)
            for tool, seconds in times.items():
                print(f"{name}\t{tool}\t{seconds * 1e3:.2f}\t{fastest / seconds:.2f}", flush=True)


if __name__ == "__main__":
    main()
