"""PyTorch at its best on a CPU: rows ready in memory, channels last, and a fused optimiser.

Usage: peer_torch.py NETWORK OPTIMIZER STEPS EPOCHS THREADS fp32|bf16    prints each epoch's seconds
       peer_torch.py limit THREADS fp32|bf16              prints the FLOP/s of a large product
"""

import sys
import time
from typing import Any

import numpy as np
import torch
from torch import nn
from workloads import WORKLOADS, Workload


def network(workload: Workload) -> Any:
    layers = []
    for kind, inputs, outputs, kernel, _ in workload.plan():
        if kind == "maxpool":
            layers += [nn.MaxPool2d(kernel)]
        elif kind == "conv":
            layers += [nn.Conv2d(inputs, outputs, kernel, padding=kernel // 2), nn.ReLU(True)]
        else:
            layers += [nn.Flatten(), nn.Linear(inputs, outputs), nn.ReLU(True)]
    return nn.Sequential(*layers[:-1]).to(memory_format=torch.channels_last)


def train(workload: Workload, adamw: bool, steps: int, epochs: int, bf16: bool) -> None:
    rows, model = steps * workload.batch, network(workload)
    x = torch.randn(rows, *workload.input_shape()).to(torch.bfloat16 if bf16 else torch.float32)
    labels = torch.randint(workload.classes, (rows,))
    if adamw:
        optimizer = torch.optim.AdamW(model.parameters(), 0.001, weight_decay=0, fused=True)
    else:
        optimizer = torch.optim.SGD(model.parameters(), 0.001, momentum=0.9, fused=True)
    for _ in range(epochs):
        start = time.perf_counter()
        for batch in torch.randperm(rows).view(steps, -1):
            inputs = x.index_select(0, batch)
            with torch.autocast("cpu", torch.bfloat16, enabled=bf16):
                outputs = model(inputs.permute(0, 3, 1, 2) if x.dim() == 4 else inputs)
                loss = nn.functional.cross_entropy(outputs, labels[batch])
            optimizer.zero_grad()
            loss.backward()
            optimizer.step()
        print(time.perf_counter() - start)


def limit(bf16: bool) -> None:
    """The better of PyTorch's library and NumPy's, since neither is best on every processor."""
    size, best = 2048, 0.0
    matrix = torch.randn(size, size)
    for a in [matrix.to(torch.bfloat16)] if bf16 else [matrix, np.array(matrix.numpy())]:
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
        train(workload, adamw, int(sys.argv[3]), int(sys.argv[4]), sys.argv[-1] == "bf16")
