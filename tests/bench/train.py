"""The trainers against their peers, one process after another, on the same networks.

A row for each run: the time of a step in its best epoch; the fastest peer's time over that; the
whole process's seconds and peak memory; and its products' share of the rate of one large product.
nnpipe's CPU steps get quicker as more ReLUs are zero, so it has the real data where that and
nn-prep are installed. Otherwise the data is made up, and a low rate keeps half of the ReLUs alive.
"""

import argparse
import csv
import importlib.util
import os
import shutil
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

from workloads import WORKLOADS

HERE = Path(__file__).resolve().parent
FASHION = "/usr/share/datasets/fashion-mnist"
PHONES = Path("/usr/share/festival/voices/russian/msu_ru_nsh_clunits")
# Steps an epoch of made-up data, and epochs. A GPU's runs are about as long as the real tasks.
LENGTHS = {
    "gpu": {"small": (450, 10), "speech": (1800, 4), "wide": (450, 2), "conv": (450, 5)}
    | {"slim": (450, 3), "resnet9": (100, 3), "resnet18": (50, 3)},
    "cpu": {"small": (400, 4), "speech": (80, 3), "wide": (5, 2), "conv": (60, 3)}
    | {"slim": (20, 3), "resnet9": (1, 4), "resnet18": (1, 4)},
}
RESIDUAL = ("slim", "resnet9", "resnet18")  # whose speed owes nothing to zeros


@dataclass
class Result:
    tool: str
    step_seconds: float
    process_seconds: float
    peak_megabytes: float


def run(command: list[str], threads: int) -> tuple[str, float, float]:
    """Its output, seconds and peak megabytes."""
    # A setting that narrows OpenBLAS's kernels would slow one side and not the other.
    environment = {k: v for k, v in os.environ.items() if not k.startswith("OPENBLAS_")}
    environment["OMP_NUM_THREADS"] = str(threads)
    start = time.perf_counter()
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True, env=environment) as process:
        output = process.stdout.read() if process.stdout else ""
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"train.py: failed: {' '.join(command)}")
    return output, time.perf_counter() - start, usage.ru_maxrss / 1024


def has_real_data(device: str, name: str) -> bool:
    found = shutil.which("nn-prep") and Path(FASHION).is_dir() and PHONES.is_dir()
    return device == "cpu" and name not in (*RESIDUAL, "wide") and bool(found)


def prepare(device: str, name: str, sample: str, work: Path) -> int:
    """Makes the data and the first model, and returns the steps of an epoch."""
    workload = WORKLOADS[name]
    if not has_real_data(device, name):
        rows = LENGTHS[device][name][0] * workload.batch
        command = [sample, f"--rows={rows}", f"--classes={workload.classes}"]
        command += ["--item-rows=950" if workload.context else "--dtype=u8"]
        command += ["x".join(map(str, workload.shape))]
    elif workload.context:
        command = ["nn-prep", "audio", "--bins=40", f"--labels={PHONES}/lab", "--states=3"]
        command += sorted(map(str, PHONES.glob("wav/*1.wav")))
    else:
        part = f"{FASHION}/{'t10k' if name == 'conv' else 'train'}"
        command = ["nn-prep", "idx", f"{part}-images-idx3-ubyte.gz", f"{part}-labels-idx1-ubyte.gz"]
    with open(work / "data.nnt", "wb") as data:
        subprocess.run(command, stdout=data, check=True)
    run(["nn-init", f"--data={work}/data.nnt", f"-o{work}/first.nnt", *workload.words()], 1)
    facts = dict(line.split("\t", 1) for line in run(["nn-info", data.name], 1)[0].splitlines())
    return int(facts["rows"]) // workload.batch


def ours(
    device: str, name: str, optimizer: str, threads: int, precision: str, work: Path
) -> Result:
    batch = WORKLOADS[name].batch
    command = [f"nn-train-{device}", f"--optimizer={optimizer}", f"--batch={batch}", "--log=-"]
    command += [f"--epochs={LENGTHS[device][name][1]}", f"--threads={threads}"]
    command += [f"--precision={precision}"] + ["--rate=0.0001"] * (not has_real_data(device, name))
    command += [f"-o{work}/model.nnt", f"{work}/first.nnt", f"{work}/data.nnt"]
    log, seconds, megabytes = run(command, threads)
    epochs = csv.DictReader(log.splitlines(), delimiter="\t")
    best = max(float(epoch["rows_per_second"]) for epoch in epochs)
    tool = "nnpipe" if device == "gpu" else f"nnpipe {precision} x{threads}"
    return Result(tool, batch / best, seconds, megabytes)


def peer(device: str, words: list[str], threads: int, mode: str) -> tuple[str, float, float]:
    if mode == "jax":
        return run([sys.executable, f"{HERE}/peer_jax.py", *words, device], threads)
    return run([sys.executable, f"{HERE}/peer_torch.py", *words, str(threads), mode], threads)


def theirs(device: str, name: str, optimizer: str, threads: int, mode: str, steps: int) -> Result:
    words = [name, optimizer, str(steps), str(LENGTHS[device][name][1])]
    times, seconds, megabytes = peer(device, words, threads, mode)
    tool = "JAX" if mode == "jax" else f"PyTorch {mode}" + f" x{threads}" * (device == "cpu")
    return Result(tool, min(map(float, times.split())) / steps, seconds, megabytes)


def precisions_of(device: str) -> list[str]:
    """Without the instructions for it, bf16 is many times slower than fp32 for both sides."""
    if device == "gpu":
        return ["bf16"]
    return ["fp32", "bf16"] if "bf16" in Path("/proc/cpuinfo").read_text() else ["fp32"]


def modes_of(device: str, name: str) -> list[str]:
    """PyTorch gains by compiling only where there are passes between the products to fuse."""
    modes = precisions_of(device)
    if device == "gpu":
        return ["jax"] + ["cuda-compiled-bf16"] * (name in RESIDUAL)
    modes += [f"compiled-{modes[-1]}"] * (name in RESIDUAL)
    return modes + ["jax"] * bool(importlib.util.find_spec("jax"))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("device", choices=LENGTHS)
    parser.add_argument("sample", help="the program built from sample.c")
    parser.add_argument("--networks", nargs="+", choices=WORKLOADS)
    parser.add_argument("--optimizers", nargs="+", default=["sgd", "adamw"])
    parser.add_argument("--threads", type=int, default=len(os.sched_getaffinity(0)))
    options = parser.parse_args()
    device, threads, precisions = options.device, options.threads, precisions_of(options.device)

    limit = float(peer(device, ["limit"], threads, "jax" if device == "gpu" else precisions[-1])[0])
    real = [name for name in WORKLOADS if has_real_data(device, name)]
    print(f"# real data for: {' '.join(real) or 'none'}")
    print(f"# one large {precisions[-1]} product: {limit / 1e9:.0f} GFLOP/s")
    print("network\toptimizer\ttool\tstep_us\trows_per_second\tratio\tprocess_s\tpeak_mb\tshare")
    usual = [name for name in WORKLOADS if device == "gpu" or name != "wide"]
    for name in options.networks or usual:
        with tempfile.TemporaryDirectory() as folder:
            work = Path(folder)
            steps = prepare(device, name, options.sample, work)
            for optimizer in options.optimizers:
                results = [
                    theirs(device, name, optimizer, threads, each, steps)
                    for each in modes_of(device, name)
                ]
                fastest = min(result.step_seconds for result in results)
                forms = [(threads, "auto")] + [(threads, "fp32")] * (len(precisions) > 1)
                forms += [(1, "auto")] * (device == "cpu" and threads > 1)
                results += [ours(device, name, optimizer, *form, work) for form in forms]
                for result in results:
                    step, workload = result.step_seconds, WORKLOADS[name]
                    print(
                        f"{name}\t{optimizer}\t{result.tool}\t{step * 1e6:.1f}\t"
                        f"{workload.batch / step:.0f}\t{fastest / step:.2f}\t"
                        f"{result.process_seconds:.2f}\t{result.peak_megabytes:.0f}\t"
                        f"{workload.flops() / step / limit:.1%}",
                        flush=True,
                    )


if __name__ == "__main__":
    main()
