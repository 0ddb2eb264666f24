"""Peak memory at a million rows, and with ten visitors at once: python -m benchmarks.memory

Figures are the process's peak resident size, as Linux reports it, with the table and imports.
"""

import multiprocessing
import tempfile
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import numpy as np

import featlib as fl
from benchmarks.fitting import FEATURES, FULL, read_fit
from benchmarks.workload import NUMBERS, fit_pipeline, make_pipeline_for, make_table, peak_mb
from featlib.display import number
from featlib.export import link
from featlib.features import registry
from featlib.runtime import limits
from featlib.ui.navigation import PAGES
from tests.browser import driver

ROWS = 1_000_000
VISITORS, TABS = 10, 15
LARGE = fl.Recipe(
    "price", [fl.Feature(name, transform="clip") for name in ("carat", "depth", "table")], folds=50
)


def pipeline_peak() -> float:
    fit_pipeline(make_pipeline_for(FEATURES), make_table(ROWS))
    return peak_mb()


def editing_peaks(edits: int = 500) -> dict[int, float]:
    """Each edit gives one feature a new form, so that new blocks are built throughout."""
    lab, random = fl.Lab(make_table(ROWS)), np.random.default_rng(0)
    recipe, peaks = FULL, {}
    for done in range(edits + 1):
        read_fit(lab, recipe)
        if done in (0, 100, edits):
            peaks[done] = peak_mb()
        forms = [{}, {"degree": 2}, {"transform": "threshold", "setting": random.normal(10)}]
        scaler = [None, *registry.SCALERS][random.integers(5)]
        feature = fl.Feature(random.choice(NUMBERS), scaler=scaler, **forms[random.integers(3)])
        recipe = recipe.with_feature(feature)
    return peaks


def visitors_peaks() -> dict[str, float]:
    """Each visitor opens a recipe of their own on diamonds, edits it, and visits every page."""
    lab, peaks = fl.Lab(fl.load_dataset("diamonds")), {}

    def check(page, recipe: fl.Recipe) -> None:
        assert driver.metrics(page)[0] == number(lab.fit(recipe).metrics.at["cv", "rmse"])

    recipes = [
        fl.Recipe(
            "price", [fl.Feature("carat", degree=1 + n % 4), "cut", "color", "clarity"], seed=n
        )
        for n in range(VISITORS)
    ]
    with driver.serve(env={"FEATLIB_HOSTED": "1"}) as (url, server), driver.chromium() as browser:
        pages = [
            driver.visit(browser, f"{url}/?data=diamonds&recipe={link.encode(r)}") for r in recipes
        ]
        for page in pages:
            page.get_by_test_id("stNumberInputStepUp").first.click()
        for page, recipe in zip(pages, recipes, strict=True):
            carat = recipe.feature("carat")
            check(driver.settle(page), recipe.with_feature(carat.update(degree=carat.degree + 1)))
        peaks["editing at once"] = peak_mb(server.pid)
        for title, *_ in list(PAGES.values())[1:]:
            for page in pages:
                driver.page_link(page, title).click()
            assert not any(driver.faults(driver.settle(page)) for page in pages)
        peaks["and on every page"] = peak_mb(server.pid)
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder) / "largest.csv"
            make_table(limits.HOSTED.table_cells // 28).round(3).to_csv(path, index=False)
            for page in pages:
                driver.click(driver.upload(driver.go_to(page, "Model"), path), "Add all")
                assert driver.metrics(page)
            peaks["and each with the largest upload"] = peak_mb(server.pid)
        open_large_models(pages, url)
        peaks["and all opening a model near the memory limit"] = peak_mb(server.pid)
    return peaks


def tabs_peaks() -> dict[str, float]:
    """One visitor uploads a table in every tab, each small as a file and as large as is allowed."""
    table, peaks = make_table(limits.HOSTED.table_cells // 28).round(), {}
    with (
        driver.serve(env={"FEATLIB_HOSTED": "1"}) as (url, server),
        driver.chromium() as browser,
        tempfile.TemporaryDirectory() as folder,
    ):
        context, accepted = driver.visit(browser, url).context, 0
        context.set_default_timeout(600_000)
        pages = [context.new_page() for _ in range(TABS)]
        for tab, page in enumerate(pages):
            path = Path(folder) / f"{tab}.parquet"
            table.to_parquet(path)
            page.goto(url)
            page.get_by_test_id("stMetricValue").first.wait_for()
            driver.upload(driver.settle(page), path)
            accepted += not page.get_by_text("was not loaded").count()
        peaks[f"with a table in each, {accepted} of them accepted"] = peak_mb(server.pid)
        for page in pages:
            page.reload(wait_until="commit")
        for page in pages:
            page.get_by_test_id("stMetricValue").first.wait_for()
            assert not driver.faults(driver.settle(page))
        peaks["and all reloading at once"] = peak_mb(server.pid)
        open_large_models(pages, url)
        peaks["and all opening a model near the memory limit"] = peak_mb(server.pid)
    return peaks


def open_large_models(pages: list, url: str) -> None:
    for seed, page in enumerate(pages):
        address = f"{url}/?data=diamonds&recipe={link.encode(LARGE.update(seed=seed))}"
        page.goto(address, wait_until="commit")
    for page in pages:
        page.get_by_test_id("stMetricValue").first.wait_for(timeout=600_000)


if __name__ == "__main__":
    with ProcessPoolExecutor(
        1, multiprocessing.get_context("spawn"), max_tasks_per_child=1
    ) as pool:
        theirs, ours = pool.submit(pipeline_peak).result(), pool.submit(editing_peaks).result()
    print(f"{ROWS:,} rows, scikit-learn pipeline: {theirs:,.0f} MB")
    for done, peak in ours.items():
        print(f"{ROWS:,} rows, after {done} edits: {peak:,.0f} MB, {peak / theirs:.0%}")
    for what, peak in visitors_peaks().items():
        print(f"{VISITORS} visitors on diamonds, {what}: {peak:,.0f} MB")
    for what, peak in tabs_peaks().items():
        print(f"One visitor in {TABS} tabs, {what}: {peak:,.0f} MB")
