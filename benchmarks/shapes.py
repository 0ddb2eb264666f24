"""Wide, binned, splined and many-fold models: python -m benchmarks.shapes [SHAPE ...]

Each side of each shape runs once, in a process of its own. Time is processor time on one thread.
Memory is the process's peak resident size, with the table and imports, which both sides share.
"""

import argparse
import multiprocessing
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LinearRegression, Ridge
from sklearn.model_selection import KFold, cross_val_predict
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import KBinsDiscretizer, OneHotEncoder, SplineTransformer
from threadpoolctl import threadpool_limits

import featlib as fl
from benchmarks.workload import peak_mb


def numbers(rows: int, columns: int, missing: float = 0.0) -> pd.DataFrame:
    random = np.random.default_rng(0)
    values = random.normal(size=(columns, rows))
    target = np.sin(values[:8]).sum(axis=0) + random.normal(size=rows)
    for column in values:
        column[random.random(rows) < missing] = np.nan
    names = [f"x{index}" for index in range(columns)]
    return pd.DataFrame(values.T, columns=names, copy=False).assign(y=target)


def levels(rows: int, count: int) -> pd.DataFrame:
    random = np.random.default_rng(0)
    codes = random.integers(count, size=rows)
    labels = pd.array([f"level {code}" for code in range(count)], dtype="str")
    target = random.normal(size=count)[codes] + random.normal(size=rows)
    return pd.DataFrame({"x": labels[codes], "y": target})


@dataclass(frozen=True)
class Shape:
    table: Callable[[], pd.DataFrame]
    steps: list[Any]  # scikit-learn's, before the model
    form: dict[str, Any] = field(default_factory=dict)  # of every feature
    folds: int = 5
    path: bool = False  # a ridge path, in place of one least-squares fit
    diagnostics: bool = False  # the fit's too, which scikit-learn has none of to compare


def binned(rows: int, columns: int, strategy: str) -> Shape:
    step = KBinsDiscretizer(10, strategy=strategy, subsample=None)
    transform = "bins" if strategy == "uniform" else "quantile_bins"
    return Shape(lambda: numbers(rows, columns), [step], {"transform": transform, "setting": 10})


LEVELS = Shape(
    lambda: levels(100_000, 1000), [OneHotEncoder(drop="first")], {"encoding": "one_hot"}
)
SHAPES = {
    "wide": Shape(lambda: numbers(200, 1500), []),
    "wide-path": Shape(lambda: numbers(200, 1500), [], path=True),
    "bins": binned(100_000, 30, "quantile"),
    "even-bins": binned(100_000, 30, "uniform"),
    "million-bins": binned(1_000_000, 8, "quantile"),
    "splines": Shape(
        lambda: numbers(100_000, 30),
        [SplineTransformer(n_knots=4, knots="quantile", include_bias=False)],
        {"transform": "spline"},
        folds=10,
    ),
    "leave-one-out": Shape(
        lambda: numbers(1000, 10, missing=0.05), [SimpleImputer(strategy="median")], folds=1000
    ),
    "levels": LEVELS,
    "levels-path": replace(LEVELS, path=True),
    "levels-diagnostics": replace(LEVELS, diagnostics=True),
}


def ours(shape: Shape, table: pd.DataFrame) -> list[float]:
    """Gives the alphas that it tried, for scikit-learn to try too."""
    features = [fl.Feature(name, **shape.form) for name in table if name != "y"]
    lab, recipe = fl.Lab(table), fl.Recipe("y", features, folds=shape.folds)
    if shape.path:
        return lab.penalty_path(recipe.update(model="ridge"), seconds=600).losses.index.tolist()
    fit = lab.fit(recipe)
    fit.metrics, fit.coefficients  # noqa: B018 - they are worked out when first read
    if shape.diagnostics:
        found = fit.diagnostics
        found.summary, found.checks, found.vif, found.feature_tests, found.row_details()
    return []


def theirs(shape: Shape, table: pd.DataFrame, alphas: list[float]) -> None:
    inputs, target = table.drop(columns="y"), table["y"].to_numpy()
    folds = KFold(shape.folds, shuffle=True, random_state=0)
    if not shape.path:
        pipeline = make_pipeline(*shape.steps, LinearRegression())
        cross_val_predict(pipeline, inputs, target, cv=folds)
        pipeline.fit(inputs, target).predict(inputs)
        return
    # Neither path's steps learn from a fold, so the columns are made once for every alpha.
    columns = make_pipeline(*shape.steps).fit_transform(inputs) if shape.steps else inputs.values
    for alpha in alphas:
        cross_val_predict(Ridge(alpha), columns, target, cv=folds)
        Ridge(alpha).fit(columns, target).predict(columns)


def measure(side: Callable[..., Any], name: str, *arguments: Any) -> tuple[float, float, Any]:
    table = SHAPES[name].table()
    with threadpool_limits(1):
        start = time.process_time()
        result = side(SHAPES[name], table, *arguments)
        return time.process_time() - start, peak_mb(), result


def compare(name: str) -> None:
    spawn = multiprocessing.get_context("spawn")
    with ProcessPoolExecutor(1, spawn, max_tasks_per_child=1) as pool:
        seconds, peak, alphas = pool.submit(measure, ours, name).result()
        line = f"{name:<20}{seconds:7.2f} s {peak:6,.0f} MB"
        if not SHAPES[name].diagnostics:
            their_seconds, their_peak, _ = pool.submit(measure, theirs, name, alphas).result()
            line += f" {their_seconds:9.2f} s {their_peak:6,.0f} MB {their_seconds / seconds:7.2f}×"
    print(line, flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("shapes", nargs="*", help=f"any of {', '.join(SHAPES)}; by default all")
    names = parser.parse_args().shapes or list(SHAPES)
    if unknown := set(names) - set(SHAPES):
        parser.error(f"there is no shape called {', '.join(sorted(unknown))}")
    print(f"{'':<20}{'featlib':>19} {'scikit-learn':>21}")
    for name in names:
        compare(name)
