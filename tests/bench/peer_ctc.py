"""PyTorch on the networks of sequences.py. Prints each epoch's seconds.

Usage: peer_ctc.py NETWORK STEPS THREADS MODE
MODE is as for peer_torch.py, or cuda-fp16. The loss copies its lengths from the host, so on a GPU
only the network is in CUDA graphs.
"""

import sys
from typing import Any

import sequences as size
import torch
from peer_torch import device_of, residual, time_epochs
from torch import nn


def block(inputs: int, taps: int, stride: int = 1, dilation: int = 1) -> list[Any]:
    pad = taps // 2 * dilation
    convolution = nn.Conv1d(inputs, size.WIDTH, taps, stride, pad, dilation, bias=False)
    return [convolution, nn.BatchNorm1d(size.WIDTH), nn.ReLU(True)]


def train(name: str, steps: int, mode: str) -> None:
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

    device, half = device_of(mode), torch.float16 if "fp16" in mode else torch.bfloat16
    model = nn.ModuleList([front, body or nn.Identity(), last]).to(device)

    def network(frames: Any) -> Any:
        with torch.autocast(device, half, enabled="16" in mode, cache_enabled=device == "cpu"):
            rows = front(frames).permute(2, 0, 1)
            return last(body(rows.contiguous())[0] if body else rows).float().log_softmax(-1)

    forward: Any = network
    x = torch.randn(size.ITEMS, size.FEATURES, size.FRAMES, device=device)
    if "compiled" in mode:
        forward = torch.compile(network, mode="reduce-overhead" if x.is_cuda else None)
    elif x.is_cuda:
        model.forward = network
        forward = torch.cuda.make_graphed_callables(model, (x,))
    optimizer = torch.optim.AdamW(model.parameters(), 0.0001, weight_decay=0, fused=True)
    units = torch.randint(1, size.CLASSES, (size.ITEMS, size.UNITS), device=device)
    lengths: Any = [size.FRAMES // 4] * size.ITEMS, [size.UNITS] * size.ITEMS

    def step() -> None:
        optimizer.zero_grad()
        nn.functional.ctc_loss(forward(x), units, *lengths).backward()
        optimizer.step()

    time_epochs(step, steps, size.EPOCHS, mode)


if __name__ == "__main__":
    torch.set_num_threads(int(sys.argv[3]))
    torch.set_flush_denormal(True)
    torch.backends.cudnn.benchmark = True
    train(sys.argv[1], int(sys.argv[2]), sys.argv[4])
