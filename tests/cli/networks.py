"""Models and data sets for tests, and a forward pass in numpy that shares nothing with ours."""

import math
import re
import subprocess

import nnt
import numpy as np
from samples import record, records, save, stream

# A row's shape, its type, whether items are sequences, the number of targets, and the layers.
CASES = [
    ((7,), "f32", False, 0, "dense:9 relu dense:8 gelu dense:7 sigmoid dense:6 tanh dense softmax"),
    ((7,), "f16", False, 0, "norm dropout:0.2 dense:9 batchnorm relu dropout:0.5 dense"),
    ((3,), "f64", False, 2, "norm dense:8 tanh dense"),
    ((3,), "i32", False, 1, "norm batchnorm relu tanh dense"),
    ((9, 7, 3), "u8", False, 0, "gray norm conv:4:3 relu maxpool:2 dense softmax"),
    ((9, 7, 3), "u8", False, 0, "norm conv:5:2 batchnorm gelu maxpool:3 conv:3:4 dense softmax"),
    ((6, 5, 2), "f32", False, 0, "maxpool:2 batchnorm conv:4:1 sigmoid maxpool:2 softmax"),
    ((5, 4, 3), "f64", False, 1, "gray norm dense"),
    ((1, 1, 3), "f32", False, 0, "gray norm conv:2:3 dense softmax"),
    ((6, 5), "f32", False, 0, "gray norm batchnorm conv:2:5 tanh dense softmax"),
    ((6, 5), "f32", False, 0, "norm relu dense softmax"),
    ((5,), "f32", True, 0, "norm splice:4 dense:8 relu dense softmax"),
    ((6,), "f32", True, 2, "splice:2 norm conv:3:3 relu maxpool:2 dense"),
    ((3, 2, 3), "u8", True, 0, "gray norm splice:1 dense softmax"),
    ((7,), "f32", False, 0, "repeat:2 residual dense:9 residual gelu end dense:7 end end dense"),
    ((9, 7, 3), "u8", False, 0, "norm conv:5:3:stride=2 maxpool:3:stride=2:pad=1 avgpool dense"),
    ((9, 8), "f32", False, 1, "residual conv:1:4 end conv:3:2:stride=3 avgpool:2:stride=1 dense"),
    ((9, 7, 2), "f32", False, 0, "conv:3:2:pad=2 conv:4:3:pad=0 maxpool:2:pad=1 maxpool softmax"),
    ((9, 7, 2), "f32", False, 0, "residual conv:2:3:stride=2 shortcut conv:2:1:stride=2 end dense"),
    ((5, 4, 4), "f32", False, 0, "residual dense:4 shortcut avgpool end softmax"),
    ((6,), "f32", True, 0, "norm splice:2 residual conv:1:3 batchnorm end relu dense softmax"),
    ((9, 8, 3), "u8", False, 0, "norm whiten:3:stride=2 gelu conv:16:3 dense softmax"),
]
TYPE_NAMES = ["u8", "i32", "f16", "f32", "f64"]


def shell(command):
    arguments = ["bash", "-e", "-o", "pipefail", "-c", command]
    return subprocess.run(arguments, check=True, stdout=subprocess.PIPE, text=True).stdout


def figures(command):
    lines = (line.split("\t") for line in shell(command).splitlines())
    return {key: math.nan if value == "NA" else float(value) for key, value in lines}


def tensor(name, values, kind):
    values = np.asarray(values).astype(nnt.TYPES[kind])
    return record(name, kind, values.shape, values.tobytes())


def text(name, words):
    return tensor(name, list(words.encode(errors="surrogateescape")), 0)


def data(rows, answers=None, lengths=None, kind="f32", chunk=1000, settings=""):
    """The bytes of a stream. `answers` is class names, or a matrix of targets."""
    rows, count = np.asarray(rows), len(rows)
    named = answers is not None and isinstance(answers[0], str)
    classes = list(dict.fromkeys(answers)) if named else []
    begin = f"kind=data\ntype={kind}\nshape={'x'.join(map(str, rows.shape[1:]))}\n{settings}"
    begin += f"item={'sequence' if lengths else 'row'}\nanswers="
    if answers is None or named:
        begin += "classes\n" if named else "none\n"
    else:
        begin += f"targets\ntargets={len(answers[0])}\n"
    parts = [text("begin", begin), text("classes", "".join(f"{name}\0" for name in classes))]
    ends = np.cumsum(lengths or [])
    for first in range(0, count, chunk):
        here = slice(first, first + chunk)
        if len(inside := ends[(ends > first) & (ends <= here.stop)]):
            parts.append(tensor("ends", inside - first, 1))
        if named:
            parts.append(tensor("labels", [classes.index(name) for name in answers[here]], 1))
        elif answers is not None:
            parts.append(tensor("targets", answers[here], 4))
        parts.append(tensor("rows", rows[here], TYPE_NAMES.index(kind)))
    return stream(*parts, f"rows={count}\nitems={len(lengths or rows)}\n")


def set_weights(path, choose):
    """Replaces each f32 tensor of a small model with choose(name, shape)."""
    [(_, tensors)] = nnt.read(path)
    parts = records(path)[:-1]
    for place, part in enumerate(parts):
        name = part[8:40].rstrip(b"\0").decode()
        if part[6] == 3:
            parts[place] = tensor(name, choose(name, tensors[name].shape), 3)
    save(path, stream(*parts, ""))


def scramble(path, random):
    def choose(name, size):
        values = random.normal(size=size) / math.sqrt(math.prod(size[1:]))
        return 0.01 + abs(values) if "variance" in name else values

    set_weights(path, choose)


def make_mirror(path, classes, settings="", counts=None):
    """A model whose logits are its inputs, with the classes in byte order."""
    labels = list(np.repeat(classes, counts or 1))
    rows = np.zeros((len(labels), len(classes)))
    save("mirror-data.nnt", data(rows, labels, [len(labels)], settings=settings))
    shell(f"nn-init --data mirror-data.nnt dense softmax -o {path}")
    set_weights(path, lambda name, shape: np.eye(*shape) if "weight" in name else np.zeros(shape))


def make_case(shape, kind, sequences, targets, layers):
    """Writes data.nnt, and model.nnt with no weight at its default. Returns what the data holds."""
    random = np.random.default_rng(1)
    lengths = [1, 2, 30, 1, 1100, 3, 9] if sequences else None
    count = sum(lengths or [600])
    rows = random.normal(size=(count, *shape))
    # These two types are there for numbers such as time stamps, which a float would ruin.
    spread, centre = {"u8": (25, 128), "i32": (50, 2e9), "f64": (1, 1e9)}.get(kind, (1, 0.5))
    rows = (rows * spread + centre).astype(nnt.TYPES[TYPE_NAMES.index(kind)])
    answers = list(random.choice(["d", "b", "a", "c"], count))
    if targets:
        answers = random.normal(300, 4, (count, targets))
    save("data.nnt", data(rows, answers, lengths, kind))
    shell(f"nn-init --data data.nnt {layers} -o model.nnt")
    scramble("model.nnt", random)
    return rows, answers, lengths


def as_images(x):
    return x[..., None] if x.ndim == 3 else x


def splice(x, context, lengths):
    offsets = np.arange(-context, context + 1)
    items = np.split(x.reshape(len(x), -1), np.cumsum(lengths)[:-1])
    near = (np.clip(np.arange(len(item))[:, None] + offsets, 0, len(item) - 1) for item in items)
    return np.concatenate([item[places] for item, places in zip(items, near)])[..., None]


def windows(x, side, stride, pads, fill=0):
    x = np.pad(as_images(x), [(0, 0), pads, pads, (0, 0)], constant_values=fill)
    return np.lib.stride_tricks.sliding_window_view(x, (side, side), (1, 2))[:, ::stride, ::stride]


def convolve(x, weight, stride=1, pad=None):
    side = weight.shape[1]
    pads = ((side - 1) // 2, side // 2) if pad is None else (pad, pad)
    return np.einsum("rhwcyx,nyxc->rhwn", windows(x, side, stride, pads), weight)


def pool(x, reduce, side, stride=None, pad=0):
    if side is None:
        return reduce(as_images(x), (1, 2), keepdims=True)
    return reduce(windows(x, int(side), stride or int(side), (pad, pad), -np.inf), (4, 5))


def convolve_in_time(x, weight, stride=1, dilation=1):
    reach = (weight.shape[1] - 1) * dilation
    x = np.pad(x.reshape(len(x), -1), [(reach // 2, reach - reach // 2), (0, 0)])
    taps = np.lib.stride_tricks.sliding_window_view(x, reach + 1, 0)[::stride, :, ::dilation]
    return np.einsum("rck,nkc->rn", taps, weight)


def sigmoid(x):
    return 1 / (1 + np.exp(-x))


def recur(x, kind, own):
    gates, units = 3 + (kind == "lstm"), own["state_weight"].shape[1]
    outputs = np.zeros((len(x), len(own["bias"]) // gates // units, units))
    for way in range(outputs.shape[1]):
        part = {key: np.split(value, outputs.shape[1])[way] for key, value in own.items()}
        state = cell = np.zeros(units)
        for time in range(len(x))[:: 1 - 2 * way]:
            a = (part["weight"] @ x[time].ravel() + part["bias"]).reshape(gates, units)
            b = (part["state_weight"] @ state + part["state_bias"]).reshape(gates, units)
            gate = sigmoid(a + b)
            if kind == "gru":
                state = (1 - gate[1]) * np.tanh(a[2] + gate[0] * b[2]) + gate[1] * state
            else:
                cell = gate[1] * cell + gate[0] * np.tanh(a[2] + b[2])
                state = gate[3] * np.tanh(cell)
            outputs[time, way] = state
    return outputs.reshape(len(x), -1)


def log_softmax(x):
    return x - np.logaddexp.reduce(x, axis=1, keepdims=True)


def apply_layer(x, kind, size, options, own, lengths):
    match kind:
        case "gray":
            x = as_images(x)
            return x @ [[0.299], [0.587], [0.114]] if x.shape[3] == 3 else x
        case "norm":
            return ((x.reshape(-1, len(own["mean"])) - own["mean"]) / own["scale"]).reshape(x.shape)
        case "splice":
            return splice(x, int(size), lengths)
        case "dense":
            return x.reshape(len(x), -1) @ own["weight"].T + own["bias"]
        case "conv":
            return convolve(x, own["weight"], **options) + own["bias"]
        case "whiten":
            return convolve(x, own["weight"], pad=0, **options) + own["bias"]
        case "maxpool" | "avgpool":
            return pool(x, np.max if kind == "maxpool" else np.mean, size, **options)
        case "batchnorm":
            return (x - own["mean"]) / np.sqrt(own["variance"] + 1e-5) * own["weight"] + own["bias"]
        case "tdnn":
            return convolve_in_time(x, own["weight"], **options) + own["bias"]
        case "gru" | "lstm":
            return recur(x, kind, own)
        case "timepool":
            return x.reshape(len(x), -1).mean(0, keepdims=True)
        case "softmax" | "ctc":
            return np.exp(log_softmax(x.reshape(len(x), -1)))
    return {
        "dropout": lambda: x,
        "relu": lambda: np.maximum(x, 0),
        "gelu": lambda: x * (1 + np.vectorize(math.erf)(x / math.sqrt(2))) / 2,
        "sigmoid": lambda: sigmoid(x),
        "tanh": lambda: np.tanh(x),
    }[kind]()


def forward(meta, tensors, rows, lengths=None):
    """What nn-predict should give, in double precision. Layers over time take one item."""
    x, forks = np.asarray(rows, float), []
    for number, word in enumerate(meta["layers"].split(), 1):
        kind, size, *_ = *word.split(":"), None
        prefix = f"{number}."
        own = {key[len(prefix) :]: tensors[key] for key in tensors if key.startswith(prefix)}
        options = {key: int(value) for key, value in re.findall(r"(\w+)=(\d+)", word)}
        if kind == "residual":
            forks.append(x)
        elif kind == "shortcut":
            x, forks[-1] = forks[-1], x
        elif kind == "end":
            x, other = sorted([x, forks.pop()], key=np.ndim, reverse=True)
            x = x + other.reshape(x.shape)
        else:
            x = apply_layer(x, kind, size, options, own, lengths)
    return x.reshape(len(x), -1) * tensors.get("target.scale", 1) + tensors.get("target.mean", 0)


def predicted(command):
    shell(f"{command} >predicted.nnt")
    [(_, tensors)] = nnt.read("predicted.nnt")
    return tensors["rows"]
