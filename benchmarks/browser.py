"""From a click to new metrics, and to a redrawn chart: python -m benchmarks.browser [ROWS ...]

The click raises a feature's degree, to a recipe not seen before. 244 rows means tips.
"""

import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd

import featlib as fl
from benchmarks.workload import make_table
from tests.browser import driver

PLAIN = (sys.executable, "-m", "streamlit", "run", "benchmarks/plain_page.py")
PLAIN_FLAGS = ("--server.address=127.0.0.1", "--server.fileWatcherType=none")
MOST_PLAIN_ROWS = 100_000
# For both sides. Beside a browser on two cores, scikit-learn's own threads slow it down greatly.
ONE_THREAD = {"OPENBLAS_NUM_THREADS": "1", "OMP_NUM_THREADS": "1"}

# Timed inside the page, so that Playwright's own round trips do not count.
CLICK_AND_TIME = """async () => {
  const metrics = () => [...document.querySelectorAll("[data-testid=stMetric]")]
    .map((each) => each.textContent).join();
  const chart = () => document.querySelector(".js-plotly-plot");
  const frame = () => new Promise(requestAnimationFrame);
  const changed = (test) => new Promise((done) => {
    const watcher = new MutationObserver(() => test() && (watcher.disconnect(), done()));
    watcher.observe(document.body, {childList: true, subtree: true, characterData: true});
  });
  // New traces, whether in the same chart or in a new one.
  const traces = () => chart()?._fullLayout?.scene?._scene?.glplot && chart().data;
  const [oldMetrics, oldTraces, start] = [metrics(), traces(), performance.now()];
  const shown = changed(() => metrics() !== oldMetrics).then(frame).then(() => performance.now());
  document.querySelector("[data-testid=stNumberInputStepUp]").click();
  while (!traces() || traces() === oldTraces) await frame();
  await frame();
  await frame();
  const drawn = performance.now();
  return [(await shown - start) / 1000, (drawn - start) / 1000];
}"""


def time_clicks(page, features: list[str]) -> np.ndarray:
    times = []
    page.locator(".js-plotly-plot canvas").first.wait_for()
    page.get_by_text("Edit feature").wait_for()
    for name in features:
        pills = page.get_by_role("radio", name=name, exact=True)
        if pills.count():
            pills.click()
        else:
            driver.choose(page, "Edit feature", name)
        for _ in range(4):  # a sixth power of tips' size would change nothing
            driver.settle(page).wait_for_timeout(1000)
            times.append(page.evaluate(CLICK_AND_TIME))
    page.context.close()
    return np.median(times, axis=0)


def measure(
    browser, table: pd.DataFrame, is_tips: bool, folder: Path
) -> tuple[np.ndarray, np.ndarray]:
    path, features = folder / "table.parquet", list(table.select_dtypes("number"))[:2]
    table.to_parquet(path)
    with driver.serve(*[path] * (not is_tips), env=ONE_THREAD) as (url, _):
        page = driver.visit(browser, url)
        ours = time_clicks(page if is_tips else driver.click(page, "Add all"), features)
    if len(table) > MOST_PLAIN_ROWS:
        return ours, np.full(2, np.nan)
    settings = ONE_THREAD | {"PLAIN_TABLE": str(path)}
    with driver.serve(*PLAIN_FLAGS, command=PLAIN, env=settings) as (url, _):
        # On a large table each of its clicks takes many seconds, so it gets half as many.
        return ours, time_clicks(driver.visit(browser, url), features if is_tips else features[:1])


def report(sizes: list[int], emulate_gpu: bool) -> None:
    print("With an emulated GPU" if emulate_gpu else "With no GPU")
    print(f"{'rows':>10} {'seconds until':<14}{'Feature Lab':>12}{'plain page':>12}{'ratio':>8}")
    with driver.chromium(emulate_gpu) as chromium, tempfile.TemporaryDirectory() as scratch:
        for rows in sizes:
            if rows == 244:
                tips = fl.load_dataset("tips").rename(columns={"tip": "y"})
                data = tips[["total_bill", "size", "smoker", "y"]]
            else:
                data = make_table(rows).drop(columns=["zip", "won"])
            results = measure(chromium, data, rows == 244, Path(scratch))
            for what, ours, plain in zip(("metrics", "chart"), *results, strict=True):
                print(
                    f"{rows:>10,} {what:<14}{ours:12.3f}{plain:12.3f}{plain / ours:8.1f}",
                    flush=True,
                )


if __name__ == "__main__":
    for emulated in (False, True):
        report([int(rows) for rows in sys.argv[1:]] or [244, 100_000, 1_000_000], emulated)
