"""PyTorch at its best: rows ready in memory, channels last, and a fused optimiser.

Usage: peer_torch.py NETWORK OPTIMIZER STEPS EPOCHS THREADS MODE    prints each epoch's seconds
       peer_torch.py limit THREADS MODE                prints the FLOP/s of a large product
MODE is fp32 or bf16, and may begin with compiled-. With cuda- before that, it runs on the GPU,
and each whole step is a CUDA graph.
"""

import itertools
import sys
import time
from collections.abc import Callable
from typing import Any

import numpy as np
import torch
from torch import nn
from workloads import WORKLOADS, Layer, Workload


def device_of(mode: str) -> str:
    return "cuda" if "cuda" in mode else "cpu"


def graphed(step: Callable[[], Any]) -> Any:
    stream, graph = torch.cuda.Stream(), torch.cuda.CUDAGraph()
    stream.wait_stream(torch.cuda.current_stream())
    with torch.cuda.stream(stream):
        for _ in range(3):
            step()
    with torch.cuda.graph(graph, stream=stream):
        step()
    return graph.replay


def time_epochs(step: Callable[[], Any], steps: int, epochs: int, mode: str) -> None:
    for _ in range(epochs):
        start = time.perf_counter()
        for _ in range(steps):
            step()
        if "cuda" in mode:
            torch.cuda.synchronize()
        print(time.perf_counter() - start)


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
    """On a GPU it is spared the gathering of rows: every step has the same batch."""
    device, bf16 = device_of(mode), "bf16" in mode
    rows = workload.batch * (1 if device == "cuda" else steps)
    model, kind = network(workload.layers()).to(device), torch.bfloat16 if bf16 else torch.float32
    x = torch.randn(rows, *workload.input_shape()).to(device, kind)
    labels = torch.randint(workload.classes, (rows,), device=device)
    batches = itertools.cycle(torch.randperm(rows).view(-1, workload.batch))
    weights = model.parameters()
    optimizer = (
        torch.optim.AdamW(weights, 0.001, weight_decay=0, fused=True, capturable=x.is_cuda)
        if adamw
        else torch.optim.SGD(weights, 0.001, momentum=0.9, fused=True)
    )

    def loss_of(inputs: Any, answers: Any) -> Any:
        with torch.autocast(device, torch.bfloat16, enabled=bf16, cache_enabled=not x.is_cuda):
            outputs = model(inputs.permute(0, 3, 1, 2) if x.dim() == 4 else inputs)
            return nn.functional.cross_entropy(outputs, answers)

    forward = torch.compile(loss_of) if "compiled" in mode else loss_of

    def step() -> None:
        batch = next(batches)
        optimizer.zero_grad()
        examples = (x, labels) if x.is_cuda else (x.index_select(0, batch), labels[batch])
        forward(*examples).backward()
        optimizer.step()

    time_epochs(graphed(step) if x.is_cuda else step, steps, epochs, mode)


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
    torch.backends.cudnn.benchmark = True
    if sys.argv[1] == "limit":
        limit(sys.argv[-1] == "bf16")
    else:
        workload, adamw = WORKLOADS[sys.argv[1]], sys.argv[2] == "adamw"
        train(workload, adamw, int(sys.argv[3]), int(sys.argv[4]), sys.argv[-1])
