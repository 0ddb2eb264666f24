"""Fits and refits beside a scikit-learn pipeline: python -m benchmarks.fitting [ROWS ...]

Each of our times is the median over new Labs, so no refit has seen its recipe before.
"""

import sys
from statistics import median

import pandas as pd
from sklearn.linear_model import Lasso, Ridge

import featlib as fl
from benchmarks.workload import (
    CATEGORIES,
    NUMBERS,
    fit_pipeline,
    make_pipeline_for,
    make_table,
    median_seconds,
    report,
    seconds,
)

FEATURES = NUMBERS + CATEGORIES
FULL = fl.Recipe("y", [*(fl.Feature(name, scaler="standard") for name in NUMBERS), *CATEGORIES])


def read_fit(lab: fl.Lab, recipe: fl.Recipe) -> object:
    fit = lab.fit(recipe)
    return fit.metrics, fit.coefficients


def first_fit(table: pd.DataFrame, recipe: fl.Recipe, repeats: int) -> float:
    return median_seconds(lambda: read_fit(fl.Lab(table), recipe), repeats)


def refit(table: pd.DataFrame, before: fl.Recipe, after: fl.Recipe, repeats: int) -> float:
    def once() -> float:
        read_fit(lab := fl.Lab(table), before)
        return seconds(lambda: read_fit(lab, after))

    return median(once() for _ in range(repeats))


def least_squares(rows: int) -> None:
    table, small = make_table(rows), rows < 10_000
    repeats = 21 if small else 5 if rows < 500_000 else 3
    pipeline = make_pipeline_for(FEATURES)
    theirs = median_seconds(lambda: fit_pipeline(pipeline, table), max(1, repeats - 2))
    report(f"{rows:,} rows: first fit", first_fit(table, FULL, repeats), theirs)
    edits = {
        "add a number": (FULL.without("x3"), FULL),
        "add a category": (FULL.without("c2"), FULL),
        "drop a feature": (FULL, FULL.without("x3")),
        "change a scaler": (FULL, FULL.with_feature(fl.Feature("x3", scaler="robust"))),
    }
    for name, (before, after) in edits.items():
        ours = refit(table, before, after, repeats)
        report(f"{rows:,} rows: {name}", ours, theirs)


def penalties(table: pd.DataFrame) -> None:
    for model, estimator in {"ridge": Ridge(0.02), "lasso": Lasso(0.02)}.items():
        theirs = seconds(lambda e=estimator: fit_pipeline(make_pipeline_for(FEATURES, e), table))
        before = FULL.update(model=model, alpha=0.01)
        report(f"{model}: move alpha", refit(table, before, before.update(alpha=0.02), 5), theirs)


def learned_by_fold(table: pd.DataFrame) -> None:
    recipe = FULL.with_feature(fl.Feature("zip", encoding="target"))
    pipeline = make_pipeline_for([*FEATURES, "zip"], impute=True)
    theirs = median_seconds(lambda: fit_pipeline(pipeline, table), 3)
    case = "gaps and target encoding"
    report(f"{case}: first fit", first_fit(table, recipe, 3), theirs)
    squared = recipe.with_feature(fl.Feature("x3", degree=2, scaler="standard"))
    report(f"{case}: numeric edit", refit(table, recipe, squared, 3), theirs)
    report(f"{case}: add the encoded one", refit(table, FULL, recipe, 3), theirs)


if __name__ == "__main__":
    print(f"{'':<52}{'featlib':>12} {'scikit-learn':>13}")
    for size in map(int, sys.argv[1:] or [244, 100_000, 1_000_000]):
        least_squares(size)
        if size == 100_000:
            penalties(make_table(size))
            learned_by_fold(make_table(size, missing=0.05))
