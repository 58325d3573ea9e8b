"""`auto` against CatBoost's defaults, each on one thread, from CSV to the test's log loss or RMSE.

CatBoost's seconds leave out the start of Python and its libraries. Ours are whole processes.
"""

import argparse
import subprocess
import tempfile
import time
from pathlib import Path

import catboost
import pandas as pd
from sklearn.metrics import log_loss, root_mean_squared_error
from table_sets import GROUPS, LABEL, Table

PIPELINE = """set -e -o pipefail
nn-prep table --typed "$2" "$3" "$1-train.csv" >"$1.nnt"
nn-init --data "$1.nnt" auto | nn-train-cpu --threads 1 - "$1.nnt" >"$1-model.nnt"
nn-prep table --like "$1-model.nnt" "$1-test.csv" | nn-eval --threads 1 "$1-model.nnt"
"""


def ours(table: Table, stem: Path) -> float:
    command = ["bash", "-c", PIPELINE, "-", str(stem), table.flag, table.answer]
    result = subprocess.run(command, capture_output=True, text=True, check=False)
    if result.returncode:
        raise SystemExit(result.stderr)
    figures = dict(line.split("\t") for line in result.stdout.splitlines())
    return float(figures["loss" if table.flag == LABEL else "rmse"])


def theirs(table: Table, stem: Path) -> float:
    train, test = (pd.read_csv(f"{stem}-{part}.csv") for part in ("train", "test"))
    answers, truth = train.pop(table.answer), test.pop(table.answer)
    texts = list(train.select_dtypes(exclude=["number", "bool"]))
    train, test = (rows.fillna(dict.fromkeys(texts, "NA")) for rows in (train, test))
    kind = catboost.CatBoostClassifier if table.flag == LABEL else catboost.CatBoostRegressor
    model = kind(cat_features=texts, thread_count=1, verbose=False, allow_writing_files=False)
    model.fit(train, answers)
    if table.flag == LABEL:
        return float(log_loss(truth, model.predict_proba(test), labels=model.classes_))
    return float(root_mean_squared_error(truth, model.predict(test)))


def compare(group: str, folder: Path, validating: bool) -> None:
    wins, totals = 0, [0.0, 0.0]
    for name, table in GROUPS[group].items():
        table.write(folder / name, validating)
        scores, seconds = [], []
        for side, run in enumerate((theirs, ours)):
            start = time.perf_counter()
            scores.append(run(table, folder / name))
            seconds.append(time.perf_counter() - start)
            totals[side] += seconds[side]
        wins += scores[1] <= scores[0]
        print(name, *(f"{score:.5g}" for score in scores), sep="\t", end="\t")
        print(f"{scores[1] / scores[0]:.3f}\t{seconds[0]:.1f}\t{seconds[1]:.1f}", flush=True)
    share = totals[1] / totals[0]
    print(
        f"# {group}: at or below it on {wins} of {len(GROUPS[group])}, in {share:.0%} of its time"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--groups", nargs="+", choices=GROUPS, default=list(GROUPS))
    parser.add_argument("--validate", action="store_true", help="never open the test rows")
    options = parser.parse_args()
    print("table\tcatboost\tours\tshare\tcatboost_s\tours_s")
    with tempfile.TemporaryDirectory() as folder:
        for group in options.groups:
            compare(group, Path(folder), options.validate)


if __name__ == "__main__":
    main()
