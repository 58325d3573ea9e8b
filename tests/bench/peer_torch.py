"""PyTorch at its best on a CPU: rows ready in memory, channels last, and a fused optimiser.

Usage: peer_torch.py NETWORK OPTIMIZER STEPS EPOCHS THREADS MODE    prints each epoch's seconds
       peer_torch.py limit THREADS MODE                prints the FLOP/s of a large product
MODE is fp32 or bf16, and may begin with compiled-.
"""

import sys
import time
from typing import Any

import numpy as np
import torch
from torch import nn
from workloads import WORKLOADS, Layer, Workload


def residual(paths: list[Any]) -> Any:
    block = nn.ModuleList(paths)
    block.forward = lambda x: paths[0](x) + paths[1](x)
    return block


def module(layer: Layer, before_batchnorm: bool) -> Any:
    window = (layer.kernel, layer.stride, layer.pad)
    return {
        "conv": lambda: nn.Conv2d(layer.inputs, layer.outputs, *window, bias=not before_batchnorm),
        "dense": lambda: nn.Sequential(nn.Flatten(), nn.Linear(layer.inputs, layer.outputs)),
        "maxpool": lambda: nn.MaxPool2d(*window),
        "avgpool": lambda: nn.AdaptiveAvgPool2d(1),
        "batchnorm": lambda: nn.BatchNorm2d(layer.inputs),
        "relu": lambda: nn.ReLU(True),
        "residual": lambda: residual([network(path) for path in layer.paths]),
    }[layer.kind]()


def network(layers: list[Layer]) -> Any:
    normalised = [layer.kind == "batchnorm" for layer in layers[1:]] + [False]
    return nn.Sequential(*map(module, layers, normalised)).to(memory_format=torch.channels_last)


def train(workload: Workload, adamw: bool, steps: int, epochs: int, mode: str) -> None:
    rows, model, bf16 = steps * workload.batch, network(workload.layers()), "bf16" in mode
    x = torch.randn(rows, *workload.input_shape()).to(torch.bfloat16 if bf16 else torch.float32)
    labels = torch.randint(workload.classes, (rows,))
    if adamw:
        optimizer: Any = torch.optim.AdamW(model.parameters(), 0.001, weight_decay=0, fused=True)
    else:
        optimizer = torch.optim.SGD(model.parameters(), 0.001, momentum=0.9, fused=True)

    def loss_of(inputs: Any, answers: Any) -> Any:
        with torch.autocast("cpu", torch.bfloat16, enabled=bf16):
            outputs = model(inputs.permute(0, 3, 1, 2) if x.dim() == 4 else inputs)
            return nn.functional.cross_entropy(outputs, answers)

    forward = torch.compile(loss_of) if "compiled" in mode else loss_of
    for _ in range(epochs):
        start = time.perf_counter()
        for batch in torch.randperm(rows).view(steps, -1):
            optimizer.zero_grad()
            forward(x.index_select(0, batch), labels[batch]).backward()
            optimizer.step()
        print(time.perf_counter() - start)


def limit(bf16: bool) -> None:
    """The better of PyTorch's library and NumPy's, since neither is best on every processor."""
    size, best = 2048, 0.0
    matrix = torch.randn(size, size)
    kinds: list[Any] = [matrix.to(torch.bfloat16)] if bf16 else [matrix, np.array(matrix.numpy())]
    for a in kinds:
        for _ in range(8):
            start = time.perf_counter()
            _ = a @ a
            best = max(best, 2 * size**3 / (time.perf_counter() - start))
    print(best)


if __name__ == "__main__":
    torch.set_num_threads(int(sys.argv[-2]))
    torch.set_flush_denormal(True)
    if sys.argv[1] == "limit":
        limit(sys.argv[-1] == "bf16")
    else:
        workload, adamw = WORKLOADS[sys.argv[1]], sys.argv[2] == "adamw"
        train(workload, adamw, int(sys.argv[3]), int(sys.argv[4]), sys.argv[-1])
