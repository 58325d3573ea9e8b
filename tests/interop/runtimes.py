"""Runs an exported model in onnxruntime, and compares its outputs with those of nn-predict.

Usage: runtimes.py MODEL DATA, with tests/cli on PYTHONPATH. Prints the largest difference.
"""

import shlex
import sys

import nnt
import numpy as np
import onnx
import onnxruntime
from networks import predicted, shell

TOLERANCE = 1e-4


def items_of(path):
    """Each recording's frames; or, where rows stand alone, batches of them."""
    [(meta, tensors)] = nnt.read(path)
    rows = tensors["rows"]
    if meta["item"] == "row":
        return np.split(rows, [1, *range(500, len(rows), 500)])
    numbers = shell(f"nn-dump --format kaldi --labels {shlex.quote(path)}").splitlines()
    return np.split(rows, np.cumsum([line.count(" ") for line in numbers])[:-1])


def largest_difference(model, data, items):
    model, data = shlex.quote(model), shlex.quote(data)
    shell(f"nn-export --format onnx -o model.onnx {model}")
    onnx.checker.check_model("model.onnx", full_check=True)
    runtime = onnxruntime.InferenceSession("model.onnx", providers=["CPUExecutionProvider"])
    kind = {"tensor(float)": "f4", "tensor(double)": "f8"}[runtime.get_inputs()[0].type]
    theirs = [runtime.run(["output"], {"input": item.astype(kind)})[0] for item in items]
    ours = predicted(f"nn-predict {model} {data}")
    theirs = np.concatenate(theirs)
    assert theirs.shape == ours.shape and theirs.dtype == ours.dtype
    return abs(theirs - ours).max()


if __name__ == "__main__":
    difference = largest_difference(sys.argv[1], sys.argv[2], items_of(sys.argv[2]))
    print(difference)
    sys.exit(not difference < TOLERANCE)
