"""nn-hat: its speed against allantools and CuPy, its memory, and the cover of its intervals.

Usage: python tests/bench/hat.py allan | cuda | maps | cover

allan   All taus of three clocks, on one thread. Ours is the whole process, from a table of text to
        the printed table; the peer's is only its three calls of oadev() and the hat, on arrays in
        memory.
cuda    All taus of a million points against peer_cupy.py, each a whole process. We print a table
        of text, while the peer only saves an array. Then a map on each device. It needs `sample`.
maps    The time and peak memory of a map, as the rows grow. It needs GNU time.
cover   How often the intervals hold the variance that the data was made with.
"""

import argparse
import csv
import io
import os
import shlex
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

Array: TypeAlias = NDArray[np.float64]
HERE = Path(__file__).resolve().parent
BIN = os.environ.get("NNPIPE_BIN", HERE.parents[1] / "bin")
ALL_TAUS = "nn-hat --allan --tau0 1 --taus all"
DEVIATIONS = np.array([1.0, 1.5, 2.0])


def shell(command: str) -> str:
    line = ["bash", "-o", "pipefail", "-c", command]
    done = subprocess.run(line, capture_output=True, text=True, check=False)
    if done.returncode:
        sys.exit(done.stderr)
    return done.stdout


def columns(table: str, *names: str) -> list[Array]:
    """Each is taus by sources."""
    rows = list(csv.DictReader(io.StringIO(table.replace("NA", "nan")), delimiter="\t"))
    return [np.array([float(row[name]) for row in rows]).reshape(-1, 3) for name in names]


def peer_hat(phases: Array) -> Array:
    """Its own three_cornered_hat_phase() would repeat all three sums for each clock."""
    import allantools

    a, b, c = phases.T
    ab, ac, bc = (allantools.oadev(pair, taus="all")[1] ** 2 for pair in (a - b, a - c, b - c))
    variances: Array = np.column_stack([ab + ac - bc, ab + bc - ac, ac + bc - ab]) / 2
    return variances


def race(commands: dict[str, Callable[[], object]], runs: int) -> None:
    """The first is the peer. They take turns, and each time is the best of the runs."""
    best = dict.fromkeys(commands, np.inf)
    for _ in range(runs):
        for name, command in commands.items():
            start = time.perf_counter()
            command()
            best[name] = min(best[name], time.perf_counter() - start)
    peer, *others = best
    print(f"{peer}_seconds\t{best[peer]:.3f}")
    for name in others:
        print(f"{name}_seconds\t{best[name]:.3f}\n{name}_ratio\t{best[peer] / best[name]:.2f}")


def check_agreement(table: str, theirs: Array) -> None:
    """A ratio means nothing unless both do the same work."""
    [ours] = columns(Path(table).read_text(), "variance")
    difference = (abs(ours - theirs) / theirs.sum(1, keepdims=True)).max()
    print(f"taus\t{len(ours)}\nlargest_difference\t{difference:.2g}")
    if not difference < 1e-9:
        sys.exit("the variances differ from the peer's")


def allan(points: int, runs: int) -> None:
    steps = np.random.default_rng(1).normal(size=(points, 3)) * DEVIATIONS * 1e-12
    phases = steps.cumsum(0)
    np.savetxt("clocks.tsv", phases, delimiter="\t")
    peer_hat(phases[:100])  # so that its import is not timed
    ours = f"nn-prep table --dtype f64 clocks.tsv | {ALL_TAUS} >ours.tsv --threads"
    theirs = []
    race(
        {
            "allantools": lambda: theirs.append(peer_hat(phases)),
            "one_thread": lambda: shell(f"{ours} 1"),
            "two_threads": lambda: shell(f"{ours} 2"),
        },
        runs,
    )
    check_agreement("ours.tsv", theirs[0])


def cuda(points: int, runs: int) -> None:
    shell(f"sample --rows {points} --dtype f64 3 | tee clocks.nnt | nn-dump --format npy >in.npy")
    peer = shlex.join([sys.executable, str(HERE / "peer_cupy.py"), "in.npy", "out.npy"])
    sums = []
    race(
        {
            "cupy": lambda: sums.append(float(shell(peer))),
            "cuda": lambda: shell(f"{ALL_TAUS} --device cuda clocks.nnt >ours.tsv"),
            "cpu": lambda: shell(f"{ALL_TAUS} clocks.nnt >cpu.tsv"),
        },
        runs,
    )
    print(f"cupy_sums_seconds\t{min(sums):.3f}")
    check_agreement("ours.tsv", np.load("out.npy"))

    shell("for seed in 1 2 3; do sample --rows 64 --seed $seed 180x360 >$seed.nnt; done")
    shell(f"for seed in 1 2 3; do cat {'$seed.nnt ' * 100} >long$seed.nnt; done")
    mapping = "nn-hat --map -o map.nnt long[123].nnt --device"
    race({f"map_{name}": partial(shell, f"{mapping} {name}") for name in ("cpu", "cuda")}, runs)


def maps() -> None:
    """Each source is a pipe that repeats 64 grids of 180 by 360 cells in f32."""
    rng = np.random.default_rng(1)
    for name, deviation in zip("abc", DEVIATIONS):
        np.save("grids.npy", (rng.normal(size=(64, 180, 360)) * deviation).astype(np.float32))
        shell(f"nn-prep npy -o {name}.nnt grids.npy")
    print("rows\tinput_megabytes\tseconds\tpeak_megabytes")
    for copies in 1, 10, 100:
        pipes = " ".join(f"<(cat {f'{name}.nnt ' * copies})" for name in "abc")
        shell(f"command time -f '%e %M' -o used nn-hat --map -o map.nnt {pipes}")
        seconds, kilobytes = Path("used").read_text().split()
        size = 3 * copies * Path("a.nnt").stat().st_size / 1e6
        print(f"{64 * copies}\t{size:.0f}\t{seconds}\t{int(kilobytes) * 1.024e-3:.1f}")


def correlated(white: Array, correlation: float) -> Array:
    """With the variance of `white`."""
    noise = white.copy()
    for i in range(1, len(noise)):
        noise[i] = correlation * noise[i - 1] + np.sqrt(1 - correlation**2) * white[i]
    return noise


def cover(trials: int) -> None:
    rng = np.random.default_rng(1)

    def white(rows: int) -> Array:
        return rng.normal(size=(rows, 3))

    def gappy(rows: int) -> Array:
        return np.where(rng.random((rows, 3)) < 0.2, np.nan, white(rows))

    def show(name: str, rows: int, noise: Callable[[int], Array], options: str = "") -> None:
        """White frequency noise has an Allan variance of its own variance over tau."""
        held = []
        for trial in range(trials):
            np.savetxt("rows.txt", noise(rows) * DEVIATIONS + 5 * rng.normal(size=(rows, 1)))
            table = shell(
                "nn-prep table --dtype f64 --missing keep --skip 0 --header no rows.txt | "
                f"nn-hat --bootstrap 1000 --seed {trial} {options}"
            )
            low, high = columns(table, "low", "high")
            taus = columns(table, "tau")[0] if "--allan" in options else np.ones((1, 3))
            truth = DEVIATIONS**2 / taus
            held.append((low <= truth) & (truth <= high))
        for tau, share in zip(taus[:, 0], np.mean(held, (0, 2))):
            print(
                f"{name}\t{rows}\t{tau if '--allan' in options else 'NA'}\t{share:.3f}", flush=True
            )

    print("noise\trows\ttau\tshare_of_95_percent_intervals_that_hold")
    for rows in 30, 100, 1000, 10000:
        show("independent", rows, white)
    show("a fifth gaps", 1000, gappy)
    show("collocation", 1000, white, "--collocation")
    for rows in 1000, 10000:
        show("correlation 0.8", rows, lambda rows: correlated(white(rows), 0.8))
    show("white frequency", 10000, white, "--allan --tau0 1 --frequency --taus 1,16,64,256")


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("part", choices=["allan", "cuda", "maps", "cover"])
    parser.add_argument("--points", type=int, help="100,000 for allan, and a million for cuda")
    parser.add_argument("--runs", type=int, default=3)
    parser.add_argument("--trials", type=int, default=500)
    options = parser.parse_args()
    os.environ["PATH"] = f"{Path(BIN).resolve()}:{os.environ['PATH']}"
    with tempfile.TemporaryDirectory() as work:
        os.chdir(work)
        if options.part == "allan":
            allan(options.points or 100_000, options.runs)
        elif options.part == "cuda":
            cuda(options.points or 1_000_000, options.runs)
        elif options.part == "maps":
            maps()
        else:
            cover(options.trials)


if __name__ == "__main__":
    main()
