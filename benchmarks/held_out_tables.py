"""The tables that scores and intervals are checked on."""

import os
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.build_tables import MAIN, OTHERS, from_r, other_table, reference

Case = tuple[str, pd.DataFrame, str]  # a name, a table and its target
FEWEST_ROWS, MOST_ROWS = 600, 4000


def numeric_tables() -> Iterator[Case]:
    """Those of accuracy.csv and of Build's benchmark, each in a seeded random order."""
    listed = pd.read_csv(Path(os.environ["FEATLIB_REFERENCE_DATA"]) / "accuracy.csv").fillna("")
    cases: dict[str, tuple[pd.DataFrame, str]] = {}
    for name, target, dropped in listed[["table", "target", "dropped"]].to_numpy():
        cases[name] = from_r(name).drop(columns=dropped.split()), target
    for name, (load, target, _) in MAIN.items():
        table = load()
        cases[name] = table, target or table.columns[-1]
    cases |= {name: (other_table(name), target) for name, (target, _) in OTHERS.items()}
    for name, (table, target) in cases.items():
        table = table.dropna(subset=target)
        if (
            len(table) >= FEWEST_ROWS
            and table[target].dtype.kind in "iuf"
            and table[target].nunique() > 2
        ):
            order = np.random.default_rng(0).permutation(len(table))[:MOST_ROWS]
            yield name, table.iloc[order].reset_index(drop=True), target


def dated_tables() -> Iterator[Case]:
    """Each in the order of its `date`."""
    air, homes = from_r("datasets::AirPassengers"), from_r("ggplot2::txhousing")
    yield "AirPassengers", _monthly("1949", passengers=air.value), "passengers"
    yield "Nottingham heat", _monthly("1920", degrees=from_r("datasets::nottem").value), "degrees"
    austin = homes[homes.city == "Austin"]
    yield "Austin sales", _monthly("2000", **austin[["sales", "listings"]]), "sales"
    yield "Austin prices", _monthly("2000", **austin[["median", "inventory"]]), "median"
    economy = from_r("ggplot2::economics")[["unemploy", "psavert", "pop"]]
    yield "US unemployment", _monthly("1967-07", **economy), "unemploy"
    roads = from_r("datasets::Seatbelts")[["drivers", "kms", "PetrolPrice"]]
    yield "UK drivers", _monthly("1969", **roads), "drivers"
    trains = from_r("modeldata::Chicago")[["ridership", "Clark_Lake", "temp", "date"]]
    yield "Chicago trains", trains.assign(date=pd.to_datetime(trains.date)), "ridership"
    bikes = reference("SeoulBikeData.csv").rename(columns={"Date": "date"})
    yield "Seoul bikes", bikes, "Rented Bike Count"
    random, steps = np.random.default_rng(0), np.arange(240)
    season, x = 15 * np.sin(steps * np.pi / 6), random.normal(size=240)
    noise = random.normal(0, 5, (2, 240))
    yield "Trend (generated)", _monthly("2000", y=100 + 2 * steps + season + noise[0]), "y"
    yield "Drift (generated)", _monthly("2000", x=x, y=10 * x + np.cumsum(1 + noise[1])), "y"


def _monthly(start: str, **columns: object) -> pd.DataFrame:
    table = pd.DataFrame(columns).reset_index(drop=True)
    return table.assign(date=pd.date_range(start, periods=len(table), freq="MS"))
