#!/usr/bin/env python3
"""Runs the workers of nn-train-dist as Apache Spark tasks.

    nn-train-dist --runner ./runner.py --shards 8 first.nnt train.nnt > model.nnt

It speaks the protocol of nn-run-shards(1), and knows nothing of merging or of what a round means.
Spark finds its master and settings as for any PySpark program: in spark-defaults.conf, or in
PYSPARK_SUBMIT_ARGS. Executors need the trainer, and no shared file system. The data passes through
this process once, so it must fit in spark.driver.memory; after that it stays with the executors.
"""

import argparse
import os
import queue
import shutil
import subprocess
import sys
import tempfile
import threading
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple, TextIO

from py4j.protocol import Py4JJavaError
from pyspark import RDD, SparkContext, StorageLevel, TaskContext

DEFAULTS = [
    "-Dspark.driver.maxResultSize=0",  # a round returns every model
    "-Dspark.log.level=ERROR",
    "-Dspark.ui.showConsoleProgress=false",
]
DIVERGED = 3
PIECE_BYTES = 32 << 20  # a task's description holds a piece, and Spark limits its size
Piece = tuple[int, tuple[int, bytes]]  # a shard's number, then a place in its file and the bytes


class Worker(NamedTuple):
    command: list[str]
    tools: str  # the driver's folder of tools, which is searched after the executor's PATH
    timeout: int | None

    def run(self, arguments: list[str], model: bytes = b"") -> subprocess.CompletedProcess[bytes]:
        """Raises an exception where the trainer fails, so that Spark tries the task again."""
        path = os.environ.get("PATH", os.defpath) + os.pathsep + self.tools
        environment = {**os.environ, "PATH": path, "OPENBLAS_NUM_THREADS": "1"}
        task = TaskContext.get()
        if task and "gpu" in task.resources():
            environment["CUDA_VISIBLE_DEVICES"] = task.resources()["gpu"].addresses[0]
        result = subprocess.run(
            self.command + arguments,
            check=False,
            input=model,
            capture_output=True,
            env=environment,
            timeout=self.timeout,
        )
        if result.returncode not in (0, DIVERGED):
            raise RuntimeError(last_words(result.stderr) or f"status {result.returncode}")
        return result

    def probe(self) -> dict[str, str]:
        lines = self.run(["--probe", "-"]).stdout.decode().splitlines()
        return dict(line.split("\t") for line in lines)

    def train(self, part: str, model: bytes, pieces: Iterable[Piece]) -> tuple[int, bytes, bytes]:
        with tempfile.NamedTemporaryFile(prefix="nn-shard.") as shard:
            for _, (place, content) in pieces:
                os.pwrite(shard.fileno(), content, place)
            result = self.run(["--round", part, "--log", "/dev/stderr", "-", shard.name], model)
        return result.returncode, result.stdout, result.stderr


def last_words(errors: bytes) -> str:
    lines = [line for line in errors.decode(errors="replace").splitlines() if "\t" not in line]
    return lines[-1].split(": ", 1)[-1] if lines else ""


def read_pieces(folder: Path, shards: int) -> Iterator[Piece]:
    for shard in range(shards):
        with open(folder / f"shard{shard}.nnt", "rb") as file:
            while content := file.read(PIECE_BYTES):
                yield shard, (file.tell() - len(content), content)


def place_shards(spark: SparkContext, folder: Path, shards: int) -> RDD[Piece]:
    """A partition a shard. Spark prefers to run a task where its partition is kept."""
    pieces = list(read_pieces(folder, shards))
    placed = spark.parallelize(pieces, len(pieces)).partitionBy(shards, lambda shard: shard)
    return placed.persist(StorageLevel.DISK_ONLY)


def agree_on_precision(spark: SparkContext, worker: Worker, shards: int, asked: str) -> str:
    version = subprocess.check_output(["nn-merge", "--version"], text=True).split()[-1]
    machines = spark.range(shards, numSlices=shards).map(lambda _: worker.probe()).collect()
    for machine in machines:
        if machine["version"] != version:
            sys.exit(f"nn-train-dist: a trainer is from nnpipe {machine['version']}, not {version}")
    if asked != "auto":
        return asked
    return "bf16" if all(machine["precision"] == "bf16" for machine in machines) else "fp32"


def run_round(shards: RDD[Piece], worker: Worker, part: str, folder: Path) -> str:
    base = shards.context.broadcast((folder / "base.nnt").read_bytes())
    tasks = shards.mapPartitions(lambda pieces: [worker.train(part, base.value, pieces)])
    results = tasks.collect()
    base.destroy()
    for shard, (status, model, log) in enumerate(results):
        if status == DIVERGED:
            return f"diverged {last_words(log)}"
        (folder / f"{shard}.nnt").write_bytes(model)
        (folder / f"{shard}.log").write_bytes(log)
    return "trained"


def listen(spark: SparkContext, requests: queue.SimpleQueue[str]) -> None:
    """The end of input means that the driver has gone, which may happen in mid-round."""
    with open(os.dup(0)) as lines:
        for line in lines:
            requests.put(line.strip())
    spark.cancelAllJobs()
    requests.put("")


def serve(spark: SparkContext, options: argparse.Namespace, answers: TextIO) -> None:
    requests: queue.SimpleQueue[str] = queue.SimpleQueue()
    threading.Thread(target=listen, args=(spark, requests), daemon=True).start()
    tools = os.path.dirname(shutil.which("nn-merge") or "")
    guess = options.folder / "timeout"
    timeout = options.timeout or (int(guess.read_text()) if guess.exists() else None)
    worker = Worker(options.command, tools, timeout)
    precision = agree_on_precision(spark, worker, options.shards, options.precision)
    threads = options.threads or spark.getConf().get("spark.task.cpus", "1")
    worker.command.extend([f"--precision={precision}", f"--threads={threads}"])
    shards = place_shards(spark, options.folder, options.shards)
    print("ready", precision, file=answers, flush=True)
    while part := requests.get():
        print(run_round(shards, worker, part, options.folder / "round"), file=answers, flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--folder", type=Path, required=True)
    parser.add_argument("--shards", type=int, required=True)
    parser.add_argument("--precision", default="auto")
    parser.add_argument("--threads", type=int)
    parser.add_argument("--timeout", type=int)
    parser.add_argument("command", nargs="+")
    options = parser.parse_args()

    # Java inherits standard output, and must not get a word in among the answers.
    output = os.dup(1)
    os.dup2(2, 1)
    # What is set in a SparkConf beats spark-defaults.conf, but Java's properties yield to it.
    os.environ["SPARK_SUBMIT_OPTS"] = " ".join([*DEFAULTS, os.environ.get("SPARK_SUBMIT_OPTS", "")])
    with open(output, "w") as answers, SparkContext(appName="nn-train-dist") as spark:
        try:
            serve(spark, options, answers)
        except Py4JJavaError as error:
            lines = str(error.java_exception).splitlines()
            causes = [line for line in lines if line.split(":")[0].endswith(("Error", "Expired"))]
            sys.exit(f"nn-train-dist: Spark: {causes[0] if causes else lines[0]}")


if __name__ == "__main__":
    main()
