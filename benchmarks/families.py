"""Logistic and Poisson fits beside glum and scikit-learn, and what row weights cost.

Run as: python -m benchmarks.families [rows ...]. Each side gives a fit on all rows with classical
standard errors, 5-fold cross-validation and its loss. Times are CPU time on one thread.
"""

import sys
import time
from collections.abc import Callable
from statistics import median

import numpy as np
import pandas as pd
from glum import GeneralizedLinearRegressor
from sklearn import metrics
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import KFold, cross_val_predict
from threadpoolctl import threadpool_limits

import featlib as fl
from benchmarks.workload import CATEGORIES, NUMBERS, make_pipeline_for, make_table
from featlib.standalone.solvers import NEWTON, logistic_penalty

FEATURES = [*NUMBERS, *CATEGORIES]
FOLDS = KFold(5, shuffle=True, random_state=0)


def generated_table(rows: int) -> pd.DataFrame:
    """Both sides get the categories already coded, since glum takes no text."""
    table, random = make_table(rows), np.random.default_rng(1)
    years = random.uniform(0.2, 2, rows)
    return table.astype(dict.fromkeys(CATEGORIES, "category")).assign(
        five=pd.qcut(table["y"] + random.logistic(size=rows), 5, labels=list("abcde")),
        years=years,
        claims=random.poisson(years * np.exp(0.4 * table["y"])),
    )


def cpu_seconds(action: Callable[[], object]) -> float:
    start = time.process_time()
    action()
    return time.process_time() - start


def ours(table: pd.DataFrame, recipe: fl.Recipe, before: fl.Recipe | None, repeats: int) -> float:
    """A first fit on a new Lab or, after the recipe `before`, a refit."""

    def fit(lab: fl.Lab, each: fl.Recipe) -> object:
        found = lab.fit(each)
        return found.metrics, found.coefficients

    def once() -> float:
        if before is None:
            return cpu_seconds(lambda: fit(fl.Lab(table), recipe))
        lab = fl.Lab(table)
        fit(lab, before)
        return cpu_seconds(lambda: fit(lab, recipe))

    return median(once() for _ in range(repeats))


def glum_fit(table: pd.DataFrame, family: str, target: str, exposure: str | None) -> None:
    X, y = table[FEATURES], table[target].to_numpy(float)
    offset = np.zeros(len(y)) if exposure is None else np.log(table[exposure].to_numpy())
    model = GeneralizedLinearRegressor(family=family, alpha=0, drop_first=True, gradient_tol=1e-8)
    held_out = np.empty(len(y))
    for training, held in FOLDS.split(X):
        model.fit(X.iloc[training], y[training], offset=offset[training])
        held_out[held] = model.predict(X.iloc[held], offset=offset[held])
    model.fit(X, y, offset=offset)
    model.std_errors(X, y, offset=offset, robust=False, dispersion=1)
    loss = metrics.log_loss if family == "binomial" else metrics.mean_poisson_deviance
    loss(y, held_out)
    loss(y, model.predict(X, offset=offset))


def five_class_fit(table: pd.DataFrame) -> None:
    pipeline = make_pipeline_for(FEATURES, LogisticRegression(**NEWTON, **logistic_penalty(0)))
    y = table["five"].cat.codes
    metrics.log_loss(y, cross_val_predict(pipeline, table, y, cv=FOLDS, method="predict_proba"))
    metrics.log_loss(y, pipeline.fit(table, y).predict_proba(table))


def show(case: str, first: float, second: float) -> None:
    print(
        f"{case:<62}{1000 * first:9.0f} ms {1000 * second:9.0f} ms {second / first:7.1f}×",
        flush=True,
    )


def run(rows: int) -> None:
    table, repeats = generated_table(rows), 3 if rows <= 100_000 else 1
    counts = fl.Recipe("claims", FEATURES, exposure="years", standard_errors="classical")
    cases = {
        "logistic": (fl.Recipe("won", FEATURES), ("binomial", "won", None)),
        "Poisson": (counts, ("poisson", "claims", "years")),
    }
    for name, (recipe, theirs) in cases.items():
        other = median(cpu_seconds(lambda x=theirs: glum_fit(table, *x)) for _ in range(repeats))
        edits = {"first fit": None, "add a number": recipe.without("x3")}
        edits["add a category"] = recipe.without("c2")
        for edit, before in edits.items():
            show(
                f"{rows:,} rows, {name}: {edit} (glum)", ours(table, recipe, before, repeats), other
            )
    robust = ours(table, counts.update(standard_errors="hc3"), None, repeats)
    show(f"{rows:,} rows, Poisson: first fit, HC3 (glum, classical)", robust, other)
    plain = fl.Recipe("y", FEATURES)
    weighted = plain.update(weights="years")
    for edit, name in (("first fit", None), ("add a number", "x3"), ("add a category", "c2")):
        pair = (
            ours(table, x, name and x.without(name), 2 * repeats + 1) for x in (plain, weighted)
        )
        show(f"{rows:,} rows, least squares: {edit} (weighted)", *pair)
    five = ours(table, fl.Recipe("five", FEATURES), None, repeats)
    show(
        f"{rows:,} rows, five classes (scikit-learn)",
        five,
        cpu_seconds(lambda: five_class_fit(table)),
    )


if __name__ == "__main__":
    print(f"{'':<62}{'featlib':>12} {'the other':>12}")
    with threadpool_limits(1):
        for size in map(int, sys.argv[1:] or [100_000, 1_000_000]):
            run(size)
