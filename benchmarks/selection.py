"""Searches beside scikit-learn and R's leaps: python -m benchmarks.selection

The comparison with leaps needs Rscript on the PATH, with that package installed.
"""

import shutil
import subprocess
import tempfile
import tracemalloc
from pathlib import Path
from statistics import median

import numpy as np
import pandas as pd
from sklearn.feature_selection import SequentialFeatureSelector
from sklearn.linear_model import LinearRegression
from sklearn.model_selection import KFold

import featlib as fl
from benchmarks.workload import median_seconds, report, seconds

NAMES = [f"x{index}" for index in range(40)]
RECIPE = fl.Recipe("y", NAMES)
LEAPS = """
table <- read.csv(commandArgs(TRUE)[1])
x <- as.matrix(table[names(table) != "y"])
time <- system.time(found <- leaps::regsubsets(x, table$y, nvmax = ncol(x), really.big = TRUE))
cat(time[["elapsed"]], "\\n")
for (size in seq_len(ncol(x))) cat(colnames(x)[summary(found)$which[size, -1]], "\\n")
"""


def make_table(rows: int, seed: int = 0) -> pd.DataFrame:
    """40 features, every pair correlated by 0.5; 8 of them carry signal, under noise of sd 3."""
    random = np.random.default_rng(seed)
    values = (random.normal(size=(rows, 40)) + random.normal(size=(rows, 1))) / np.sqrt(2)
    signal = values[:, random.choice(40, 8, replace=False)].sum(axis=1)
    return pd.DataFrame(values, columns=NAMES).assign(y=signal + random.normal(0, 3, rows))


def forward() -> None:
    table = make_table(10_000)
    selector = SequentialFeatureSelector(
        LinearRegression(),
        n_features_to_select=15,
        scoring="neg_mean_squared_error",
        cv=KFold(5, shuffle=True, random_state=0),
    )
    theirs = seconds(lambda: selector.fit(table[NAMES].to_numpy(), table.y.to_numpy()))
    ours = median_seconds(lambda: fl.Lab(table).select(RECIPE, max_features=15), 9)
    chosen = fl.Lab(table).select(RECIPE, max_features=15).path.features.iloc[-1]
    assert list(chosen) == list(selector.get_feature_names_out(NAMES))
    report("forward, 15 of 40, beside scikit-learn", ours, theirs)


def after_the_first_fit(rows: int) -> None:
    table = make_table(rows)

    def once() -> float:
        (lab := fl.Lab(table)).fit(RECIPE)
        return seconds(lambda: lab.select(RECIPE, max_features=15))

    case = f"forward after the first fit, {rows:,} rows"
    print(f"{case:<52}{1000 * median(once() for _ in range(5)):9.1f} ms", flush=True)


def run_leaps(table: pd.DataFrame) -> tuple[float, list[tuple[str, ...]]] | None:
    if not (rscript := shutil.which("Rscript")):
        return None
    with tempfile.TemporaryDirectory() as folder:
        script, data = Path(folder, "leaps.R"), Path(folder, "table.csv")
        script.write_text(LEAPS)
        table.to_csv(data, index=False)
        done = subprocess.run([rscript, script, data], capture_output=True, text=True)
    if done.returncode:
        print(f"R could not run leaps: {done.stderr.strip()}")
        return None
    time, *subsets = done.stdout.splitlines()
    return float(time), [tuple(line.split()) for line in subsets]


def best_subsets(seed: int) -> None:
    table, case = make_table(2_000, seed), f"best subsets of 40, table {seed}"
    ours = median_seconds(lambda: fl.Lab(table).select(RECIPE, "best_subset", "bic"), 3)
    tracemalloc.start()
    found = fl.Lab(table).select(RECIPE, "best_subset", "bic")
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert found.proven
    print(f"{case:<52}{1000 * ours:9.1f} ms, {peak / 1e6:.0f} MB allocated at the peak")
    if leaps := run_leaps(table):
        assert list(found.path.features[1:]) == leaps[1]
        report(f"{case}, beside leaps", ours, leaps[0])


if __name__ == "__main__":
    print(f"{'':<52}{'featlib':>12} {'theirs':>13}")
    forward()
    for size in (10_000, 100_000, 1_000_000):
        after_the_first_fit(size)
    for number in range(3):
        best_subsets(number)
