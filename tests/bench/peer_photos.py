"""The peers of photos.py: `frozen WEIGHTS FOLDER` prints the test accuracy of a last layer that
PyTorch fits to a frozen ResNet-18, and `bulk MODEL.onnx ROWS BATCH` onnxruntime's seconds."""

import os
import sys
import time
from typing import Any

THREADS = len(os.sched_getaffinity(0))


def frozen(weights: str, folder: str) -> None:
    import torch
    from safetensors.torch import load_file
    from torchvision import datasets, models, transforms

    scaling = transforms.Normalize((0.485, 0.456, 0.406), (0.229, 0.224, 0.225))
    steps = [transforms.Resize(224), transforms.CenterCrop(224), transforms.ToTensor(), scaling]
    body = models.resnet18()
    body.load_state_dict(load_file(weights))
    body.fc = torch.nn.Identity()
    body.eval().to(memory_format=torch.channels_last)

    @torch.no_grad()
    def embed(part: str) -> Any:
        pictures = datasets.ImageFolder(f"{folder}/{part}", transforms.Compose(steps))
        batches = torch.utils.data.DataLoader(pictures, 8)
        pairs = [(body(x.to(memory_format=torch.channels_last)), y) for x, y in batches]
        return map(torch.cat, zip(*pairs, strict=True))

    x, y = embed("train")
    last = torch.nn.Linear(x.shape[1], int(y.max()) + 1)
    optimizer = torch.optim.AdamW(last.parameters(), 0.005)
    for _ in range(40):
        for rows in torch.randperm(len(x)).split(64):
            optimizer.zero_grad()
            torch.nn.functional.cross_entropy(last(x[rows]), y[rows]).backward()
            optimizer.step()
    x, y = embed("val")
    print((last(x).argmax(1) == y).float().mean().item())


def bulk(model: str, rows: int, batch: int) -> None:
    import numpy as np
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = THREADS
    runtime = onnxruntime.InferenceSession(model, options)
    port = runtime.get_inputs()[0]
    images = np.random.default_rng(1).integers(0, 256, (batch, *port.shape[1:])).astype("f4")
    runtime.run(None, {port.name: images})
    start = time.perf_counter()
    for _ in range(rows // batch):
        runtime.run(None, {port.name: images})
    print((time.perf_counter() - start) * rows / (rows // batch * batch))


if __name__ == "__main__":
    if sys.argv[1] == "frozen":
        frozen(*sys.argv[2:])
    else:
        bulk(sys.argv[2], int(sys.argv[3]), int(sys.argv[4]))
