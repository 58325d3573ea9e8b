"""Each convolution of the residual networks, but for their first, beside cuDNN's best.

Microseconds for the outputs, the input gradient and the weight gradient. cuDNN makes the bare
product, where ours go on through their epilogues.

Usage: convolutions.py PROGRAM, which is built from convolution.c
"""

import functools
import math
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from typing import Any

import torch
from peer_torch import graphed
from workloads import WORKLOADS, Layer

from train import RESIDUAL

REPEATS = 20


def shapes_in(layers: list[Layer], batch: int) -> Iterator[tuple[int, ...]]:
    for layer in layers:
        for path in layer.paths:
            yield from shapes_in(path, batch)
        if layer.kind == "conv":
            side = math.isqrt(layer.pixels) * layer.stride
            yield batch, side, layer.inputs, layer.outputs, layer.kernel, layer.stride


def microseconds(product: Callable[[], Any]) -> float:
    replay = graphed(lambda: [product() is None for _ in range(REPEATS)])
    replay()
    torch.cuda.synchronize()
    start = time.perf_counter()
    replay()
    torch.cuda.synchronize()
    return 1e6 * (time.perf_counter() - start) / REPEATS


def noise(*shape: int) -> Any:
    return torch.randn(shape, device="cuda", dtype=torch.bfloat16).permute(0, 3, 1, 2)


def cudnn(shape: tuple[int, ...]) -> list[float]:
    batch, side, inputs, outputs, kernel, stride = shape
    x, filters = noise(batch, side, side, inputs), noise(outputs, kernel, kernel, inputs)
    rest = x, filters, None, [stride] * 2, [kernel // 2] * 2, [1, 1], False, [0, 0], 1
    forward = functools.partial(torch.ops.aten.convolution, *rest)
    back = functools.partial(torch.ops.aten.convolution_backward, forward(), *rest)
    masks = [True, False, False], [False, True, False]
    return [microseconds(each) for each in (forward, *(functools.partial(back, m) for m in masks))]


def main() -> None:
    torch.backends.cudnn.benchmark = True
    shapes = {
        shape: name
        for name in RESIDUAL
        for shape in shapes_in(WORKLOADS[name].layers()[1:], WORKLOADS[name].batch)
    }
    lines = "".join(" ".join(map(str, shape)) + "\n" for shape in shapes)
    ours = subprocess.check_output(sys.argv[1], input=lines, text=True).splitlines()
    forms = "forward\tcudnn\tinput_gradient\tcudnn\tweight_gradient\tcudnn"
    print(f"network\tbatch\tside\tinputs\toutputs\tkernel\tstride\t{forms}")
    for (shape, name), line in zip(shapes.items(), ours, strict=True):
        pairs = zip(line.split(), cudnn(shape), strict=True)
        print(name, *shape, *(f"{own}\t{peer:.1f}" for own, peer in pairs), sep="\t", flush=True)


if __name__ == "__main__":
    main()
