"""For the tests of models that take whole items: cases, and made-up speech."""

import networks
import nnt
import numpy as np
from samples import save, wav

WORDS = "answer.units=words\n"
TIMED = "feature.sample-rate=16000\nfeature.frame-shift=10\n"
# What each item has for an answer, and the layers.
ITEM_CASES = [
    ("transcript", "dense ctc"),
    ("transcript", "norm tdnn:9:5:stride=2 batchnorm relu tdnn:7:4:stride=3:dilation=2 dense ctc"),
    ("transcript", "residual gru:3:both shortcut tdnn:6:2 end lstm:5:both dense ctc"),
    ("frames", "norm splice:1 tdnn:8:3:dilation=4 tanh lstm:6 gru:20 dense softmax"),
    ("label", "tdnn:8:3:stride=2 gelu gru:4:both timepool dense softmax"),
    ("target", "norm timepool dense:5 tanh dense"),
]


def padded(units, length):
    """A transcript as the labels of an item's rows."""
    return [*units, *["<blank>"] * (length - len(units))]


def make_item_case(answer, layers, lengths=(1, 2, 31, 1, 300, 7, 12)):
    """Writes data.nnt, and model.nnt with no weight at its default. Returns items and answers."""
    random = np.random.default_rng(1)
    items = [random.normal(0.5, 1, (length, 5)).astype("f4") for length in lengths]
    draw = {
        "transcript": lambda i, n: padded(random.choice(list("abc"), n // 12), n),
        "frames": lambda i, n: list(random.choice(list("abc"), n)),
        "label": lambda i, n: ["abc"[i % 3]] * n,
        "target": lambda i, n: [random.normal(size=2)] * n,
    }[answer]
    answers = [draw(*each) for each in enumerate(lengths)]
    settings = WORDS if answer == "transcript" else ""
    flat = [each for item in answers for each in item]
    save("data.nnt", networks.data(np.concatenate(items), flat, [*lengths], settings=settings))
    networks.shell(f"nn-init --data data.nnt {layers} -o model.nnt")
    networks.scramble("model.nnt", random)
    return items, answers


def expected(items):
    meta, tensors = next(nnt.read("model.nnt"))
    return np.concatenate([networks.forward(meta, tensors, item, [len(item)]) for item in items])


def make_mirror(path, units, settings):
    """A ctc model whose logits are its inputs. Returns its classes, in the order of its columns."""
    classes = sorted([*units, "<blank>"])
    labels = padded(units, len(classes))
    rows = np.zeros((len(classes), len(classes)))
    save("mirror.nnt", networks.data(rows, labels, [len(labels)], settings=settings))
    networks.shell(f"nn-init --data mirror.nnt dense ctc -o {path}")
    networks.set_weights(path, lambda name, shape: np.eye(*shape) if shape[1:] else np.zeros(shape))
    return classes


PITCHES = {"a": 400, "b": 900, "ё": 1800, "d": 3300}


def speak(path, text, random):
    """A tone for each letter, and a pause for each space."""
    parts = [np.zeros(1600)]
    for letter in text:
        time = np.arange(random.integers(1400, 2000)) / 16000
        parts += [6000 * np.sin(2 * np.pi * PITCHES.get(letter, 0) * time), np.zeros(300)]
    samples = np.concatenate([*parts, np.zeros(1600)])
    wav(path, samples + random.normal(0, 50, len(samples)))


def make_corpus(folder, count, seed):
    """Recordings in a folder. Returns the name and the text of each."""
    random = np.random.default_rng(seed)
    words = ["ab", "bad", "dё", "ёb", "a"]
    texts = {f"u{seed}-{i}": " ".join(random.choice(words, 1 + i % 3)) for i in range(count)}
    for name, text in texts.items():
        speak(f"{folder}/{name}.wav", text, random)
    return texts
