"""The benchmark's networks, which nnpipe and each peer build from the same words."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, field

Shape = tuple[int, ...]


@dataclass
class Layer:
    kind: str
    inputs: int  # channels, or for dense all the values
    outputs: int
    kernel: int = 1
    stride: int = 1
    pad: int = 0
    pixels: int = 1  # of its output
    paths: list[list["Layer"]] = field(default_factory=list)  # the two that a residual adds

    def multiplies(self) -> int:
        own = self.inputs * self.outputs * self.kernel**2 * self.pixels
        inner = sum(layer.multiplies() for path in self.paths for layer in path)
        return own if self.kind in ("dense", "conv") else inner


def parse_layer(word: str, shape: Shape) -> tuple[Layer, Shape]:
    kind, *arguments = word.split(":")
    numbers = [int(each) for each in arguments if each.isdigit()]
    keyed = {key: int(value) for key, _, value in (a.partition("=") for a in arguments) if value}
    if kind == "dense":
        return Layer(kind, math.prod(shape), numbers[0]), (numbers[0],)
    layer = Layer(kind, shape[-1], numbers[0] if kind == "conv" else shape[-1])
    if kind not in ("conv", "maxpool"):
        return layer, shape[-1:] if kind == "avgpool" else shape
    layer.kernel = numbers[-1]
    layer.stride = keyed.get("stride", 1 if kind == "conv" else layer.kernel)
    layer.pad = keyed.get("pad", layer.kernel // 2 if kind == "conv" else 0)
    sides = [(side + 2 * layer.pad - layer.kernel) // layer.stride + 1 for side in shape[:2]]
    layer.pixels = math.prod(sides)
    return layer, (*sides, layer.outputs)


def parse_path(words: Iterator[str], shape: Shape) -> tuple[list[Layer], Shape, str]:
    """Its layers, its output's shape, and the word that closed it."""
    layers: list[Layer] = []
    for word in words:
        if word in ("shortcut", "end"):
            return layers, shape, word
        if word == "residual":
            path, output, closer = parse_path(words, shape)
            shortcut = parse_path(words, shape)[0] if closer == "shortcut" else []
            layer, shape = Layer(word, shape[-1], output[-1], paths=[path, shortcut]), output
        else:
            layer, shape = parse_layer(word, shape)
        layers.append(layer)
    return layers, shape, ""


@dataclass(frozen=True)
class Workload:
    shape: Shape  # of a stored row
    context: int  # frames spliced to each side; peers get their rows already spliced
    hidden: str
    classes: int
    batch: int

    def words(self) -> list[str]:
        splice = [f"splice:{self.context}"] * bool(self.context)
        return ["norm", *splice, *self.hidden.split(), "dense", "softmax"]

    def input_shape(self) -> Shape:
        if self.hidden.startswith("conv"):
            return self.shape
        return (math.prod(self.shape) * (2 * self.context + 1),)

    def layers(self) -> list[Layer]:
        words = [*self.hidden.split(), f"dense:{self.classes}"]
        return parse_path(iter(words), self.input_shape())[0]

    def flops(self) -> int:
        """Of a step's products: three for each layer, but no input gradient for the first."""
        each = [layer.multiplies() for layer in self.layers()]
        return 2 * self.batch * (3 * sum(each) - each[0])


def resnet9(width: int) -> str:
    a, b, c, d = (f"conv:{width << level}:3 batchnorm relu" for level in range(4))
    return (
        f"{a} {b} maxpool:2 residual {b} {b} end {c} maxpool:2 "
        f"{d} maxpool:2 residual {d} {d} end avgpool"
    )


def resnet18() -> str:
    words = "conv:64:7:stride=2 batchnorm relu maxpool:3:stride=2:pad=1"
    for width in (64, 128, 256, 512):
        for stride in (1 + (width > 64), 1):
            words += f" residual conv:{width}:3:stride={stride} batchnorm relu"
            words += f" conv:{width}:3 batchnorm"
            words += f" shortcut conv:{width}:1:stride=2 batchnorm" * (stride > 1) + " end relu"
    return words + " avgpool"


FASHION = (28, 28, 1)
CONVOLUTIONS = "conv:32:3 relu maxpool:2 conv:64:3 relu maxpool:2 dense:128 relu"
WORKLOADS = {
    "small": Workload(FASHION, 0, "dense:256 relu dense:128 relu", 10, 128),
    "speech": Workload((40,), 5, "dense:1024 relu " * 3, 153, 256),
    "wide": Workload((40,), 5, "dense:2048 relu " * 6, 153, 1024),
    "conv": Workload(FASHION, 0, CONVOLUTIONS, 10, 128),
    "slim": Workload(FASHION, 0, resnet9(16), 10, 128),
    "resnet9": Workload(FASHION, 0, resnet9(64), 10, 512),
    "resnet18": Workload((224, 224, 3), 0, resnet18(), 10, 64),
}
