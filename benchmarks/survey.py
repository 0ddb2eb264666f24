"""Seconds for every library call and page: python -m benchmarks.survey [MODEL ...] [--no-pages]

Pages are timed in Chromium. Ames needs FEATLIB_REFERENCE_DATA.
"""

import argparse
import math
import os
import tempfile
import warnings
from collections.abc import Callable, Iterator
from functools import partial
from io import BytesIO
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

import featlib as fl
from benchmarks.shapes import numbers
from benchmarks.workload import make_table, seconds
from featlib.features.choices import informative_columns
from featlib.selection.filters import FILTERS
from featlib.ui.navigation import PAGES
from tests.browser import driver

Model = tuple[pd.DataFrame, fl.Recipe]


def everything(table: pd.DataFrame, target: str, **settings: Any) -> Model:
    bare = fl.Recipe(target, **settings)
    return table, bare.update(features=informative_columns(fl.Lab(table).columns, bare).features)


def ames() -> Model:
    path = Path(os.environ["FEATLIB_REFERENCE_DATA"]) / "tables/AmesHousing.csv"
    return everything(fl.read_table(path), "SalePrice")


def many_levels(rows: int = 100_000) -> Model:
    random = np.random.default_rng(1)
    table, codes = make_table(rows)[["x0", "x1", "x2", "c0", "y"]], random.integers(0, 5000, rows)
    shops = pd.Categorical.from_codes(codes, [f"shop {code}" for code in range(5000)])
    return everything(table.assign(shop=shops, y=table["y"] + random.normal(size=5000)[codes]), "y")


def counts(rows: int = 100_000) -> Model:
    table = make_table(rows).drop(columns=["zip", "won"])
    table["y"] = np.random.default_rng(1).poisson(np.exp(0.4 * table["y"]))
    return everything(table, "y", family="poisson")


def binned() -> Model:
    table = numbers(100_000, 30)
    features = [fl.Feature(x, transform="quantile_bins", setting=10) for x in table if x != "y"]
    return table, fl.Recipe("y", features)


def built() -> Model:
    table = fl.load_dataset("diamonds")
    return table, fl.Lab(table).build(fl.Recipe("price")).recipe


MODELS: dict[str, Callable[[], Model]] = {
    "tips": lambda: everything(fl.load_dataset("tips"), "tip"),
    "diamonds": lambda: everything(fl.load_dataset("diamonds"), "price"),
    "built": built,
    "Ames": ames,
    "million": lambda: everything(make_table(1_000_000).drop(columns=["zip", "won"]), "y"),
    "levels": many_levels,
    "logistic": lambda: everything(make_table(100_000).drop(columns=["zip", "y"]), "won"),
    "Poisson": counts,
    "bins": binned,
    "wide": lambda: everything(numbers(200, 1500), "y"),
}


def library_calls(table: pd.DataFrame, recipe: fl.Recipe) -> Iterator[tuple[str, float]]:
    file = BytesIO(table.to_parquet())
    yield "read_table (Parquet)", seconds(lambda: fl.read_table(file))
    yield "starter", seconds(lambda: fl.Lab(table).starter(recipe.target))
    lab = fl.Lab(table)
    yield "fit, first", seconds(lambda: lab.fit(recipe).coefficients)
    fit, smaller = lab.fit(recipe), recipe.without(recipe.names[0])
    ridge = recipe.update(
        model="ridge", features=[f.update(scaler="standard") for f in recipe.features]
    )
    builds = []
    calls = {
        "fit, one feature fewer": lambda: lab.fit(smaller).coefficients,
        "notes": lambda: fit.notes,
        "summary and readings": lambda: (str(fit.summary()), fit.readings),
        "compare": lambda: str(fl.compare({"smaller": lab.fit(smaller), "whole": fit})),
        "effects": lambda: fit.effects.chart().to_dict(validate=False),
        "predict, every row": lambda: fit.predict(table),
        "evaluate, every row": lambda: fit.evaluate(table),
        "diagnostics": lambda: (fit.diagnostics.summary, fit.diagnostics.checks),
        "to_sklearn and to_script": lambda: (fit.to_sklearn(), fit.to_script()),
        "to_report": fit.to_report,
        "penalty_path, ridge": lambda: lab.penalty_path(ridge),
        "penalty_path, lasso": lambda: lab.penalty_path(ridge.update(model="lasso")),
        "suggest": lambda: lab.suggest(recipe),
        "build": lambda: builds.append(lab.build(recipe.subset(()))),
        "build, honest score": lambda: builds[0].honest(),
        "relevance": lambda: lab.relevance(recipe),
    }
    for name, call in calls.items():
        yield name, seconds_unless_refused(call)
    ranks = [seconds_unless_refused(partial(lab.rank, recipe, name)) for name in FILTERS]
    yield "rank, slowest filter", np.nanmax(ranks)
    for method in ("forward", "backward", "hill_climb", "anneal", "best_subset"):
        search = partial(lab.select, recipe, method, seconds=10)
        yield f"select, {method}", seconds_unless_refused(search)


def seconds_unless_refused(call: Callable[[], object]) -> float:
    try:
        return seconds(call)
    except fl.FeatlibError:
        return math.nan


# Timed inside the page: from a click to the last change before the page falls quiet.
CLICK_AND_TIME = """async (element) => {
  const app = document.querySelector("[data-testid=stApp]");
  const start = performance.now();
  let last = start;
  const watcher = new MutationObserver(() => (last = performance.now()));
  watcher.observe(app.querySelector("[data-testid=stMain]"), {childList: true, subtree: true});
  element.click();
  while (app.dataset.testScriptState !== "notRunning" || performance.now() - last < 800) {
    await new Promise((done) => setTimeout(done, 50));
  }
  watcher.disconnect();
  return (last - start) / 1000;
}"""


def pages(table: pd.DataFrame, recipe: fl.Recipe) -> Iterator[tuple[str, float]]:
    def click(element) -> float:
        taken = element.evaluate(CLICK_AND_TIME)
        assert not driver.faults(page)
        return taken

    with tempfile.TemporaryDirectory() as folder, driver.chromium() as browser:
        table_file, recipe_file = Path(folder, "table.parquet"), Path(folder, "recipe.json")
        table.to_parquet(table_file)
        recipe_file.write_text(recipe.to_json())
        with driver.serve(table_file) as (url, _):
            page = driver.click(driver.visit(browser, f"{url}/export"), "Recipe and link", "tab")
            page.get_by_test_id("stMain").locator("input[type=file]").set_input_files(recipe_file)
            page.get_by_text("Loaded recipe.json").wait_for()
            driver.click(page, "Script", "tab")
            for title, *_ in PAGES.values():
                link = driver.page_link(page, title)
                yield f"{title} page, first view", click(link)
                tabs = page.get_by_role("tab")
                times = [click(tabs.nth(index)) for index in range(1, tabs.count())]
                yield f"{title} page, slowest tab", max(times)


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("models", nargs="*", help=f"any of {', '.join(MODELS)}; by default all")
    parser.add_argument("--no-pages", action="store_true")
    options = parser.parse_args()
    available = [n for n in MODELS if n != "Ames" or "FEATLIB_REFERENCE_DATA" in os.environ]
    results = {}
    for name in options.models or available:
        model = MODELS[name]()
        results[name] = dict(library_calls(*model))
        if not options.no_pages:
            results[name] |= pages(*model)
    print(pd.DataFrame(results).round(2).to_string())
