"""PyTorch on the networks of sequences.py. Prints each epoch's seconds.

Usage: peer_ctc.py NETWORK THREADS MODE, where MODE is fp32 or bf16, and may begin with compiled-.
"""

import sys
import time
from typing import Any

import sequences as size
import torch
from peer_torch import residual
from torch import nn


def block(inputs: int, taps: int, stride: int = 1, dilation: int = 1) -> list[Any]:
    pad = taps // 2 * dilation
    convolution = nn.Conv1d(inputs, size.WIDTH, taps, stride, pad, dilation, bias=False)
    return [convolution, nn.BatchNorm1d(size.WIDTH), nn.ReLU(True)]


def train(name: str, mode: str) -> None:
    convolutions = block(size.FEATURES, 5, 2) + block(size.WIDTH, 5, 2)
    for dilation in size.DILATIONS * (name == "tdnn"):
        path = nn.Sequential(*block(size.WIDTH, 3, 1, dilation), nn.Dropout(size.DROPOUT))
        convolutions.append(residual([path, nn.Identity()]))
    kind = {"gru": nn.GRU, "lstm": nn.LSTM}.get(name)
    front = nn.Sequential(*convolutions)
    body = (
        kind(size.WIDTH, size.WIDTH, 3, dropout=size.DROPOUT, bidirectional=True) if kind else None
    )
    last = nn.Linear(size.WIDTH * (2 if body else 1), size.CLASSES)

    def network(frames: Any) -> Any:
        with torch.autocast("cpu", torch.bfloat16, enabled="bf16" in mode):
            rows = front(frames).permute(2, 0, 1)
            return last(body(rows.contiguous())[0] if body else rows).float().log_softmax(-1)

    forward = torch.compile(network) if "compiled" in mode else network
    weights = nn.ModuleList([front, body or nn.Identity(), last]).parameters()
    optimizer = torch.optim.AdamW(weights, 0.0001, weight_decay=0, fused=True)
    x = torch.randn(size.ITEMS, size.FEATURES, size.FRAMES)
    units = torch.randint(1, size.CLASSES, (size.ITEMS, size.UNITS))
    lengths: Any = [size.FRAMES // 4] * size.ITEMS, [size.UNITS] * size.ITEMS
    for _ in range(size.EPOCHS):
        start = time.perf_counter()
        for _ in range(size.STEPS):
            optimizer.zero_grad()
            nn.functional.ctc_loss(forward(x), units, *lengths).backward()
            optimizer.step()
        print(time.perf_counter() - start)


if __name__ == "__main__":
    torch.set_num_threads(int(sys.argv[2]))
    torch.set_flush_denormal(True)
    train(sys.argv[1], sys.argv[3])
