"""The benchmark's networks, which nnpipe and each peer build from the same words."""

import math
from dataclasses import dataclass


@dataclass(frozen=True)
class Workload:
    shape: tuple[int, ...]  # of a stored row
    context: int  # frames spliced to each side; peers get their rows already spliced
    hidden: tuple[str, ...]  # each dense or conv layer is followed by a ReLU
    classes: int
    batch: int

    def layers(self) -> list[str]:
        words = ["norm"] + [f"splice:{self.context}"] * bool(self.context)
        for word in self.hidden:
            words += [word] + ["relu"] * (not word.startswith("maxpool"))
        return [*words, "dense", "softmax"]

    def input_shape(self) -> tuple[int, ...]:
        if self.hidden[0].startswith("conv"):
            return self.shape
        return (math.prod(self.shape) * (2 * self.context + 1),)

    def plan(self) -> list[tuple[str, int, int, int, int]]:
        """For each layer: its kind, inputs, outputs, kernel, and the pixels that it covers."""
        *pixels, width = self.input_shape()
        steps = []
        for word in (*self.hidden, f"dense:{self.classes}"):
            kind, *numbers = word.split(":")
            size, kernel = int(numbers[0]), int(numbers[-1]) if kind != "dense" else 1
            if kind == "dense":
                width, pixels = width * math.prod(pixels), []
            steps.append((kind, width, size, kernel, math.prod(pixels)))
            if kind == "maxpool":
                pixels = [length // size for length in pixels]
            else:
                width = size
        return steps

    def flops(self) -> int:
        """Of a step's products: three for each layer, but no input gradient for the first."""
        each = [i * o * k * k * p for kind, i, o, k, p in self.plan() if kind != "maxpool"]
        return 2 * self.batch * (3 * sum(each) - each[0])


CONVOLUTIONS = ("conv:32:3", "maxpool:2", "conv:64:3", "maxpool:2", "dense:128")
WORKLOADS = {
    "small": Workload((28, 28, 1), 0, ("dense:256", "dense:128"), 10, 128),
    "speech": Workload((40,), 5, ("dense:1024",) * 3, 153, 256),
    "wide": Workload((40,), 5, ("dense:2048",) * 6, 153, 1024),
    "conv": Workload((28, 28, 1), 0, CONVOLUTIONS, 10, 128),
}
