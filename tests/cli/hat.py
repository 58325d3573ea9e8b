"""For the tests of nn-hat: its formulas by the book, and a way to run it."""

import csv
import io
import itertools
import subprocess

import numpy as np


def save(name, rows):
    """As NAME.nnt, by way of text, with NaN for gaps."""
    np.savetxt(f"{name}.txt", rows, delimiter=",")
    shell(f"nn-prep table --dtype f64 --missing keep --skip 0 --header no -o {name}.nnt {name}.txt")


def shell(command):
    line = ["bash", "-o", "pipefail", "-c", command]
    return subprocess.run(line, check=True, stdout=subprocess.PIPE, text=True).stdout


def table(command):
    """What a command prints, as a column for each name in its header."""
    header, *rows = csv.reader(io.StringIO(shell(command)), delimiter="\t")
    return {
        name: list(cells)
        if name in ("source", "flag")
        else np.array([np.nan if cell == "NA" else float(cell) for cell in cells])
        for name, cells in zip(header, zip(*rows))
    }


def solve(sources, variance):
    """By a general least-squares solver, from `variance` of each pair's difference."""
    pairs = list(itertools.combinations(range(len(sources)), 2))
    design = [[source in pair for source in range(len(sources))] for pair in pairs]
    sums = [variance(sources[i] - sources[j]) for i, j in pairs]
    return np.linalg.pinv(np.array(design, float)) @ np.array(sums)


def variance(values, axis=None):
    return np.nanvar(values, axis, ddof=1)


def phase_terms(phase, m):
    return phase[2 * m :] - 2 * phase[m:-m] + phase[: -2 * m]


def frequency_terms(frequency, m):
    """Differences of neighbouring sums, with no phase made."""
    sums = np.lib.stride_tricks.sliding_window_view(frequency, m).sum(1)
    return sums[m:] - sums[:-m]


def collocate(a, b, c):
    v = np.cov([a, b, c])
    return [v[i, i] - v[i, i - 1] * v[i, i - 2] / v[i - 1, i - 2] for i in range(3)]


def close(found, wanted, tolerance=1e-9):
    assert np.shape(found) == np.shape(wanted)
    np.testing.assert_allclose(found, wanted, tolerance)
