"""An imported ResNet-18 on CPU threads: one photograph, many, and a new last layer.

Our times are those of whole processes. onnxruntime's is that of its runs alone, at the better of two
batch sizes; PyTorch's is its whole process, from the same JPEG files to the test score.
"""

import argparse
import os
import statistics
import sys
import tempfile
from pathlib import Path

from train import HERE, run

THREADS = len(os.sched_getaffinity(0))
PEER = [sys.executable, f"{HERE}/peer_photos.py"]
ONE = 'nn-prep image --like resnet.nnt "$1" | nn-predict --labels resnet.nnt'
FROZEN = """nn-import --architecture resnet18 "$1" >resnet.nnt
nn-prep image --like resnet.nnt "$2/train" >train.nnt
nn-init --from resnet.nnt --data train.nnt --drop 2 dense softmax |
    nn-train-cpu --freeze body - train.nnt >model.nnt
nn-prep image --like model.nnt "$2/val" | nn-eval model.nnt | awk '$1 == "accuracy" { print $2 }'"""


def shell(script: str, *operands: Path) -> tuple[str, float]:
    output, seconds, _ = run(["sh", "-ec", script, "-", *map(str, operands)], THREADS)
    return output.strip(), seconds


def one(_: Path, folder: Path) -> None:
    photographs = sorted(folder.glob("val/*/*"))[:21]
    seconds = statistics.median(shell(ONE, photograph)[1] for photograph in photographs)
    print(f"one\tnnpipe\t{seconds:.3f}")


def bulk(_: Path, folder: Path) -> None:
    shell('nn-prep image --like resnet.nnt "$1/val" >val.nnt', folder)
    shell("nn-export --format onnx resnet.nnt >resnet.onnx")
    lines, ours = shell("nn-predict --labels resnet.nnt val.nnt")
    command = [*PEER, "bulk", "resnet.onnx", str(len(lines.splitlines()))]
    theirs = min(float(run([*command, batch], THREADS)[0]) for batch in ("1", "16"))
    print(f"bulk\tonnxruntime\t{theirs:.2f}\nbulk\tnnpipe\t{ours:.2f}\t{theirs / ours:.2f}")


def frozen(weights: Path, folder: Path) -> None:
    score, theirs, _ = run([*PEER, "frozen", str(weights), str(folder)], THREADS)
    print(f"frozen\tPyTorch\t{theirs:.1f}\t\t{float(score):.4f}", flush=True)
    score, ours = shell(FROZEN, weights, folder)
    print(f"frozen\tnnpipe\t{ours:.1f}\t{theirs / ours:.2f}\t{float(score):.4f}")


def main() -> None:
    tasks = {task.__name__: task for task in (one, bulk, frozen)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("weights", type=Path, help="a ResNet-18, in safetensors")
    parser.add_argument("folder", type=Path, help="with train/CLASS and val/CLASS")
    parser.add_argument("--tasks", nargs="+", choices=tasks, default=list(tasks))
    options = parser.parse_args()
    weights, folder = options.weights.resolve(), options.folder.resolve()
    print("task\ttool\tseconds\tratio\taccuracy")
    with tempfile.TemporaryDirectory() as work:
        os.chdir(work)
        shell('nn-import --architecture resnet18 "$1" >resnet.nnt', weights)
        for name in options.tasks:
            tasks[name](weights, folder)


if __name__ == "__main__":
    main()
