"""Seconds for every library call and page, on five tables: python -m benchmarks.survey [TABLE ...]

Each model has all usable features. Page times are the server's, from a run's start to its end; a
page's action is the slowest of its tabs, primary buttons and a refit. Ames needs
FEATLIB_REFERENCE_DATA.
"""

import logging
import os
import sys
import warnings
from collections.abc import Iterator
from functools import partial
from io import BytesIO
from pathlib import Path

import numpy as np
import pandas as pd

import featlib as fl
from benchmarks.workload import make_table, seconds
from featlib.export.report import write_report
from featlib.features.choices import usable_features
from featlib.selection.filters import FILTERS
from featlib.ui.navigation import PAGES
from tests.app.harness import bench_of, open_app, run


def many_levels(rows: int = 100_000) -> pd.DataFrame:
    random = np.random.default_rng(1)
    table, codes = make_table(rows)[["x0", "x1", "x2", "c0", "y"]], random.integers(0, 5000, rows)
    shops = pd.Categorical.from_codes(codes, [f"shop {code}" for code in range(5000)])
    return table.assign(shop=shops, y=table["y"] + random.normal(size=5000)[codes])


def ames() -> pd.DataFrame:
    return fl.read_table(Path(os.environ["FEATLIB_REFERENCE_DATA"]) / "tables/AmesHousing.csv")


TABLES = {
    "tips": (lambda: fl.load_dataset("tips"), "tip"),
    "diamonds": (lambda: fl.load_dataset("diamonds"), "price"),
    "Ames": (ames, "SalePrice"),
    "million": (lambda: make_table(1_000_000).drop(columns=["zip", "won"]), "y"),
    "levels": (many_levels, "y"),
}


def library_calls(table: pd.DataFrame, recipe: fl.Recipe) -> Iterator[tuple[str, float]]:
    file = BytesIO(table.to_parquet())
    yield "read_table (Parquet)", seconds(lambda: fl.read_table(file))
    lab = fl.Lab(table)
    yield "fit, first", seconds(lambda: lab.fit(recipe).coefficients)
    fit = lab.fit(recipe)
    ridge = recipe.update(
        model="ridge", features=[f.update(scaler="standard") for f in recipe.features]
    )
    calls = {
        "fit, one feature fewer": lambda: lab.fit(recipe.without(recipe.names[0])).coefficients,
        "notes": lambda: fit.notes,
        "predict, every row": lambda: fit.predict(table),
        "diagnostics": lambda: (fit.diagnostics.summary, fit.diagnostics.checks),
        "to_sklearn and to_script": lambda: (fit.to_sklearn(), fit.to_script()),
        "write_report": lambda: write_report(fit),
        "penalty_path, ridge": lambda: lab.penalty_path(ridge),
        "penalty_path, lasso": lambda: lab.penalty_path(ridge.update(model="lasso")),
        "suggest": lambda: lab.suggest(recipe),
        "relevance": lambda: lab.relevance(recipe),
    }
    for name, call in calls.items():
        yield name, seconds(call)
    yield "rank, slowest filter", max(seconds(partial(lab.rank, recipe, name)) for name in FILTERS)
    for method in ("forward", "backward", "hill_climb", "anneal", "best_subset"):
        yield f"select, {method}", seconds(partial(lab.select, recipe, method, seconds=10))


def pages(table: pd.DataFrame, recipe: fl.Recipe) -> Iterator[tuple[str, float]]:
    app = open_app("export", table, recipe)
    for name, (title, *_) in PAGES.items():
        yield (
            f"{title} page, first view",
            seconds(partial(run, app.switch_page(f"pages/{name}.py"))),
        )
        actions, labels = [], [tab.label for tab in app.tabs]
        keys = [key for key in app.session_state if key.endswith("tab")]
        for label in [*labels[1:], *labels[:1]] or [None]:
            for key in keys * bool(label):
                app.session_state[key] = label
            actions.append(seconds(partial(run, app)))
            primary = [b for b in app.main.button if b.proto.type == "primary" and not b.disabled]
            if primary and "Apply" not in primary[0].label:
                actions.append(seconds(partial(run, primary[0].click())))
        bench = bench_of(app)
        bench.edit(recipe.without(recipe.names[0]))
        actions.append(seconds(partial(run, app)))
        yield f"{title} page, slowest action", max(actions)
        bench.edit(recipe)
        bench.fit().scorecard  # noqa: B018


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    logging.disable(logging.WARNING)
    wanted = [n for n in TABLES if n != "Ames" or "FEATLIB_REFERENCE_DATA" in os.environ]
    results = {}
    for name in sys.argv[1:] or wanted:
        load, target = TABLES[name]
        data, bare = load(), fl.Recipe(target)
        everything = bare.update(features=usable_features(fl.Lab(data).columns, bare))
        results[name] = dict([*library_calls(data, everything), *pages(data, everything)])
    print(pd.DataFrame(results).round(2).to_string())
