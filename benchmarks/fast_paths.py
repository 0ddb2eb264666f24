"""What each fast path saves, in its best case: python -m benchmarks.fast_paths

Each side runs once in a process of its own, and one has the path switched off.
"""

import subprocess
import sys
import time
from collections.abc import Callable

import numpy as np
import pandas as pd

import featlib as fl
from benchmarks.workload import CATEGORIES, NUMBERS, make_table, peak_mb
from featlib.engine import stack
from featlib.engine.design import Design
from featlib.engine.threads import one_thread
from featlib.features.rows import ALL
from featlib.models.families import descents
from featlib.selection.scorers.least_squares import LeastSquaresScorer
from featlib.studies import penalty
from featlib.terms import splines

MILLION = 1_000_000
RANDOM = np.random.default_rng(0)
Work = Callable[[], object]


def numbers(rows: int, width: int) -> tuple[fl.Lab, list[str]]:
    values = RANDOM.normal(size=(width, rows))
    table = pd.DataFrame(values.T, copy=False).add_prefix("x")
    target = RANDOM.normal(0, 0.2, width) @ values + RANDOM.normal(size=rows)
    return fl.Lab(table.assign(y=target)), list(table)


def categories(rows: int, width: int, levels: int) -> tuple[fl.Lab, list[fl.Feature]]:
    labels = [f"level {code}" for code in range(levels)]
    codes = RANDOM.integers(levels, size=(width, rows))
    table = pd.DataFrame(
        {f"c{k}": pd.Categorical.from_codes(x, labels) for k, x in enumerate(codes)}
    )
    lab = fl.Lab(table.assign(y=RANDOM.normal(size=rows), won=RANDOM.random(rows) < 0.5))
    return lab, [fl.Feature(name, encoding="one_hot") for name in table]


def sweep(is_on: bool) -> Work:
    if not is_on:
        LeastSquaresScorer._at = lambda *_: None
    lab, names = numbers(5000, 300)
    return lambda: lab.select(fl.Recipe("y", names))


def compact_splines(is_on: bool) -> Work:
    if not is_on:
        splines._SMALL_CELLS = sys.maxsize
    lab, names = numbers(MILLION, 3)
    recipe = fl.Recipe("y", [fl.Feature(name, transform="spline") for name in names])
    return lambda: lab.fit(recipe).metrics


def wide_ridges(is_on: bool) -> Work:
    if not is_on:
        Design.ridges_of = lambda *_: None
    lab, names = numbers(200, 1500)
    return lambda: lab.penalty_path(fl.Recipe("y", names, model="ridge"))


def level_ridges(is_on: bool) -> Work:
    if not is_on:
        penalty._FEWEST_LEVELS = sys.maxsize
    lab, features = categories(100_000, 1, 1000)
    return lambda: lab.penalty_path(fl.Recipe("y", features, model="ridge"))


def joint_codes(is_on: bool) -> Work:
    if not is_on:
        stack._JOINT_CELLS = stack._MOST_CELLS = 1
    lab, features = categories(MILLION, 20, 3)
    return lambda: lab.fit(fl.Recipe("won", features)).metrics


def stored_columns(is_on: bool) -> Work:
    if not is_on:
        descents.StoredColumns = lambda own, *_: stack.PlainColumns(own.matrix(ALL, slice(None)))
    lab = fl.Lab(make_table(MILLION))
    return lambda: lab.fit(fl.Recipe("won", NUMBERS + CATEGORIES)).metrics


PATHS = [sweep, compact_splines, wide_ridges, level_ridges, joint_codes, stored_columns]


def main() -> None:
    if len(sys.argv) == 1:
        for place, path in enumerate(PATHS):
            command = [sys.executable, "-m", "benchmarks.fast_paths", str(place)]
            sides = (subprocess.check_output([*command, x], text=True) for x in ("on", "off"))
            print(f"{path.__name__:<18}" + ", and without it ".join(map(str.strip, sides)))
        return
    work = PATHS[int(sys.argv[1])](sys.argv[2] == "on")
    with one_thread:
        start = time.process_time()
        work()
        print(f"{time.process_time() - start:.2f} s, {peak_mb():.0f} MB")


if __name__ == "__main__":
    main()
