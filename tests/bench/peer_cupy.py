"""The three-cornered hat of Allan variances at all taus, in CuPy.

Usage: python peer_cupy.py PHASES.npy VARIANCES.npy; it prints the seconds that the sums took.

One fused reduction serves a batch of taus and all three pairs. It reads strided views, so no
second difference is ever stored. NaN past the end of the phases stands for the terms that the
longer taus of a batch lack.
"""

import sys
import time

import cupy as cp
from cupy.lib.stride_tricks import as_strided

BATCH = 2048

sum_of_squares = cp.ReductionKernel(
    "T before, T centre, T after",
    "T total",
    "square(after - 2 * centre + before)",
    "a + b",
    "total = a",
    "0",
    "sum_of_squares",
    preamble="__device__ double square(double x) { return isnan(x) ? 0 : x * x; }",
)


def main(source: str, target: str) -> None:
    a, b, c = cp.load(source).T
    points = len(a)
    pairs = cp.full((3, points + 2 * BATCH), cp.nan)
    pairs[:, :points] = cp.stack([a - b, a - c, b - c])
    strides = cp.arange(1, points // 2)
    sums = cp.empty((3, len(strides)))

    start = time.perf_counter()
    for first in range(1, len(strides) + 1, BATCH):
        shape = min(BATCH, len(strides) + 1 - first), points - 2 * first
        for phase, own in zip(pairs, sums):
            views = (as_strided(phase[k * first :], shape, (8 * k, 8)) for k in range(3))
            own[first - 1 : first - 1 + BATCH] = sum_of_squares(*views, axis=1)
    cp.cuda.Device().synchronize()
    print(time.perf_counter() - start)

    ab, ac, bc = sums / (2.0 * strides**2 * (points - 2 * strides))
    cp.save(target, cp.column_stack([ab + ac - bc, ab + bc - ac, ac + bc - ab]) / 2)


if __name__ == "__main__":
    main(*sys.argv[1:])
