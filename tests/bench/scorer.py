"""An open pipe as a scorer: the microseconds from writing a row of CSV to reading its answer.

Usage: scorer.py MODEL CSV, with the tools on PATH.
"""

import os
import statistics
import subprocess
import sys
import time

PIPE = 'nn-prep table --like "$1" --line-buffered | nn-predict --probabilities "$1"'
ROWS, WARM_UP = 3000, 200


def main() -> None:
    with open(sys.argv[2], "rb") as file:
        header, *rows = file.readlines()
    command = ["sh", "-c", PIPE, "-", sys.argv[1]]
    times = []
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as scorer:
        assert scorer.stdin and scorer.stdout
        os.write(scorer.stdin.fileno(), header + rows[0])
        scorer.stdout.readline(), scorer.stdout.readline()
        for number in range(ROWS):
            start = time.perf_counter()
            os.write(scorer.stdin.fileno(), rows[number % len(rows)])
            scorer.stdout.readline()
            times.append(1e6 * (time.perf_counter() - start))
    cuts = statistics.quantiles(times[WARM_UP:], n=100)
    print(f"median\t{cuts[49]:.0f}\n99th percentile\t{cuts[98]:.0f}")


if __name__ == "__main__":
    main()
