"""nn-evolve on CEC 2013: its speed and its results against pygmo's, and OpenCL against threads.

    evolve.py speed DATA      one thread against pygmo's jDE, at D=30; needs pygmo
    evolve.py quality DATA    median errors at D=10, beside pygmo's in DATA/jde_D10.tsv
    evolve.py opencl DATA     51 runs of 100 members at D=30, against one thread and all cores

DATA holds the organisers' shifts and rotations. nn-evolve must be on PATH. Results are
tab-separated. The contestants take turns, and each time is the best of --repeats.
"""

import argparse
import csv
import os
import statistics
import subprocess
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

TIMED_FUNCTIONS = (1, 12, 28)
DIMENSION = 30
POPULATION = 100
RUNS = 51
NEGLIGIBLE = 1e-8  # the competition counts a smaller error as none


def evolve(data: Path, function: int, **options: object) -> list[float]:
    """The best value of each run."""
    command = ["nn-evolve", f"--cec2013={function}", f"--cec-data={data}"]
    command += [f"--{name}={value}" for name, value in options.items()]
    lines = subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout
    return [float(row["best"]) for row in csv.DictReader(lines.splitlines(), delimiter="\t")]


def jde(data: Path, function: int, **options: object) -> Callable[[], object]:
    return partial(
        evolve, data, function, algorithm="jde", dim=DIMENSION, population=POPULATION, **options
    )


def pygmo_jde(function: int, evaluations: int) -> None:
    import pygmo

    problem = pygmo.problem(pygmo.cec2013(prob_id=function, dim=DIMENSION))
    method = pygmo.sade(
        gen=evaluations // POPULATION - 1, variant=7, variant_adptv=1, ftol=0, xtol=0, seed=1001
    )
    population = pygmo.algorithm(method).evolve(pygmo.population(problem, POPULATION, seed=1))
    assert population.problem.get_fevals() == evaluations


def best_times(contestants: list[Callable[[], object]], repeats: int) -> list[float]:
    best = [float("inf")] * len(contestants)
    for _ in range(repeats):
        for place, contestant in enumerate(contestants):
            start = time.perf_counter()
            contestant()
            best[place] = min(best[place], time.perf_counter() - start)
    return best


def speed(data: Path, evaluations: int, repeats: int) -> None:
    """Our time is that of the whole process; pygmo's leaves out starting Python and importing."""
    pygmo_jde(1, 2 * POPULATION)
    print("function\tours_per_second\tpygmo_per_second\tratio")
    for function in TIMED_FUNCTIONS:
        ours, theirs = best_times(
            [
                jde(data, function, evaluations=evaluations, threads=1),
                partial(pygmo_jde, function, evaluations),
            ],
            repeats,
        )
        rates = f"{evaluations / ours:.0f}\t{evaluations / theirs:.0f}"
        print(f"{function}\t{rates}\t{theirs / ours:.2f}", flush=True)


def opencl(data: Path, evaluations: int, repeats: int) -> None:
    """The device's rate is from the difference of two budgets, which takes away the driver's start.

    whole_ratio leaves that in, for one process with the budget that was asked for.
    """
    longer, cores = 10 * evaluations, len(os.sched_getaffinity(0))
    print(
        f"function\tone_thread_per_second\t{cores}_threads_per_second\topencl_per_second"
        "\tratio\twhole_seconds\twhole_ratio"
    )
    for function in TIMED_FUNCTIONS:
        one, many, short, long = best_times(
            [
                jde(data, function, evaluations=evaluations, threads=1),
                jde(data, function, evaluations=evaluations, threads=cores, runs=RUNS),
                jde(data, function, evaluations=evaluations, device="opencl", runs=RUNS),
                jde(data, function, evaluations=longer, device="opencl", runs=RUNS),
            ],
            repeats,
        )
        alone, device = evaluations / one, RUNS * (longer - evaluations) / (long - short)
        print(
            f"{function}\t{alone:.0f}\t{RUNS * evaluations / many:.0f}\t{device:.0f}"
            f"\t{device / alone:.1f}\t{short:.2f}\t{RUNS * one / short:.1f}",
            flush=True,
        )


def median_error(data: Path, function: int, **options: object) -> float:
    least = 100 * (function - 15 if function < 15 else function - 14)
    values = evolve(data, function, dim=10, evaluations=100_000, runs=11, **options)
    error = statistics.median(values) - least
    return error if error >= NEGLIGIBLE else 0


def quality(data: Path) -> None:
    print("function\tpygmo\tpygmo_least\tpygmo_most\tjde\tlshade")
    within = better = worse = 0
    for row in csv.DictReader((data / "jde_D10.tsv").read_text().splitlines(), delimiter="\t"):
        function = int(row["func"])
        peer, least, most = (float(row[key]) for key in ("median", "min", "max"))
        ours = median_error(data, function, algorithm="jde", population=POPULATION)
        lshade = median_error(data, function, algorithm="lshade")
        print(function, *(f"{x:.6g}" for x in (peer, least, most, ours, lshade)), sep="\t")
        ours, lshade = float(f"{ours:.6g}"), float(f"{lshade:.6g}")  # the table has six digits
        within += least <= ours <= most or max(ours, least) < NEGLIGIBLE
        better += lshade < peer
        worse += lshade > peer
    print(f"jde_within_pygmos_range\t{within}\nlshade_better\t{better}\nlshade_worse\t{worse}")


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("measure", choices=("speed", "quality", "opencl"))
    parser.add_argument("data", type=Path)
    parser.add_argument("--evaluations", type=int, default=10_000 * DIMENSION, help="in a run")
    parser.add_argument("--repeats", type=int, default=3)
    arguments = parser.parse_args()
    if arguments.measure == "quality":
        quality(arguments.data)
    else:
        measure = speed if arguments.measure == "speed" else opencl
        measure(arguments.data, arguments.evaluations, arguments.repeats)


if __name__ == "__main__":
    main()
