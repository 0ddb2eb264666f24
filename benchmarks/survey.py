"""Seconds for every library call and page, on five tables: python -m benchmarks.survey [TABLE ...]

Each model has all usable features. Pages are timed in Chromium. Ames needs
FEATLIB_REFERENCE_DATA.
"""

import os
import sys
import tempfile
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
from tests.browser import driver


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


def pages(table: pd.DataFrame) -> Iterator[tuple[str, float]]:
    def click(element) -> float:
        taken = element.evaluate(CLICK_AND_TIME)
        assert not driver.faults(page)
        return taken

    with tempfile.TemporaryDirectory() as folder, driver.chromium() as browser:
        table.to_parquet(path := Path(folder) / "table.parquet")
        with driver.serve(path) as (url, _):
            page = driver.click(driver.visit(browser, f"{url}/export"), "Add all")
            for title, *_ in PAGES.values():
                link = driver.page_link(page, title)
                yield f"{title} page, first view", click(link)
                tabs = page.get_by_role("tab")
                times = [click(tabs.nth(index)) for index in range(1, tabs.count())]
                yield f"{title} page, slowest tab", max(times)


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    wanted = [n for n in TABLES if n != "Ames" or "FEATLIB_REFERENCE_DATA" in os.environ]
    results = {}
    for name in sys.argv[1:] or wanted:
        load, target = TABLES[name]
        data, bare = load(), fl.Recipe(target)
        everything = bare.update(features=usable_features(fl.Lab(data).columns, bare))
        results[name] = dict([*library_calls(data, everything), *pages(data)])
    print(pd.DataFrame(results).round(2).to_string())
