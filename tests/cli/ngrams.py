"""nn-lm(1)'s models again, from dictionaries; a reader of ARPA files; and text to try them on."""

import math
import random
from collections import Counter, defaultdict
from pathlib import Path


def write_texts(**sentences):
    """Files of a made-up language in which each word favours a few others."""
    draw = random.Random(1)
    words, weights = range(600), [(1 + rank) ** -1.3 for rank in range(600)]
    for name, count in sentences.items():
        lines = []
        for _ in range(count):
            line = [0]
            for rank in draw.choices(words, weights, k=draw.randint(1, 9)):
                line.append((7 * line[-1] + rank) % 600 if draw.random() < 0.4 else rank)
            lines.append(" ".join(f"w{word}" for word in line[1:]) + "\n")
        Path(name).write_text("".join(lines))


def read_text(path):
    return [("<s>", *line.split(), "</s>") for line in Path(path).read_text().splitlines()]


class Model:
    def __init__(self, path, order, smoothing, parameters=None):
        self.order, self.smoothing = order, smoothing
        counts = Counter(
            line[start:end]
            for line in read_text(path)
            for end in range(2, len(line) + 1)
            for start in range(max(end - order, 0), end)
        )
        if smoothing == "kneser-ney":
            before = Counter(gram[1:] for gram in counts)
            for gram in counts:
                if len(gram) < order and gram[0] != "<s>":
                    counts[gram] = before[gram]
        self.after = defaultdict(dict)
        for gram, count in counts.items():
            self.after[gram[:-1]][gram[-1]] = count
        self.known = set(self.after[()])
        if parameters:
            self.values = [list(map(float, part.split(":"))) for part in parameters.split(",")]
        else:
            self.values = [self.defaults(counts, length + 1) for length in range(order)]

    def defaults(self, counts, length):
        if self.smoothing == "linear":
            return [0.9 if length == 1 else 0.5]
        n = Counter(count for gram, count in counts.items() if len(gram) == length)
        y = n[1] / (n[1] + 2 * n[2])
        if self.smoothing == "absolute":
            return [y]
        return [k - (k + 1) * y * n[k + 1] / n[k] for k in (1, 2, 3)]

    def probability(self, context, word):
        below = self.probability(context[1:], word) if context else 1 / len(self.known | {"<unk>"})
        followers, values = self.after.get(context), self.values[len(context)]
        if not followers:
            return below
        count, total = followers.get(word, 0), sum(followers.values())
        if self.smoothing == "linear":
            return values[0] * count / total + (1 - values[0]) * below
        taken = {other: values[min(c, len(values)) - 1] for other, c in followers.items()}
        return (count - taken.get(word, 0) + sum(taken.values()) * below) / total


class Arpa:
    def __init__(self, path):
        header, *sections, end = Path(path).read_text().split("\n\n")
        assert end == "\\end\\\n"
        self.order, self.listed, self.backoff, sizes = len(sections), {}, {}, []
        for length, section in enumerate(sections, 1):
            title, *lines = section.splitlines()
            assert title == f"\\{length}-grams:"
            sizes.append(f"ngram {length}={len(lines)}")
            for line in lines:
                logarithm, words, *backoff = line.split("\t")
                gram = tuple(words.split(" "))
                assert len(gram) == length and gram not in self.listed
                self.listed[gram] = 10 ** float(logarithm)
                if backoff:
                    self.backoff[gram] = 10 ** float(backoff[0])
        assert header.splitlines() == ["\\data\\", *sizes]
        self.known = {gram[0] for gram in self.listed if len(gram) == 1} - {"<unk>"}

    def probability(self, context, word):
        if (*context, word) in self.listed:
            return self.listed[(*context, word)]
        return self.backoff.get(context, 1) * self.probability(context[1:], word)

    def largest_error_of_a_sum(self):
        """Over every context: what it lists, and its back-off for all the other words."""
        listed, below = Counter(), Counter()
        for gram, probability in self.listed.items():
            listed[gram[:-1]] += probability
            below[gram[:-1]] += self.listed.get(gram[1:], 0)
        return max(
            abs(listed[context] + self.backoff.get(context, 0) * (1 - below[context]) - 1)
            for context in {*listed, *self.backoff}
        )


def perplexity(model, path):
    logarithms = []
    for line in read_text(path):
        seen = tuple(word if word in model.known or word == "<s>" else "<unk>" for word in line)
        for at in range(1, len(line)):
            if line[at] in model.known:
                context = seen[max(at + 1 - model.order, 0) : at]
                logarithms.append(math.log(model.probability(context, line[at])))
    return math.exp(-math.fsum(logarithms) / len(logarithms))
