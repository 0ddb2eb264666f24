"""The table columns that a model reads, each with its range or levels and a typical value."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any, Literal

import numpy as np
import pandas as pd

from featlib.engine.design import Design
from featlib.features.amounts import amount_sources
from featlib.features.columns import Columns, Source
from featlib.features.rows import Rows
from featlib.models.units import AS_TRAINED
from featlib.standalone.pieces import MISSING

_SAMPLE = 20_000


@dataclass(frozen=True)
class Input:
    """Numbers are floats, dates are Timestamps, and levels are their labels."""

    source: Source
    kind: Literal["number", "date", "category"]
    typical: Any  # the median, or the most frequent level
    extent: tuple[Any, Any] = (None, None)  # least and greatest
    bulk: tuple[Any, Any] = (None, None)  # the same without far outliers
    levels: tuple[str, ...] = ()  # most frequent first
    is_text: bool = False  # the model reads its words, so it takes any text

    @property
    def name(self) -> str:
        return self.source.column

    def grid(self, points: int) -> pd.Index:
        """Evenly spaced values across the bulk of a number or date."""
        if self.kind == "date":
            return pd.date_range(*self.bulk, periods=points)
        return pd.Index(np.linspace(*self.bulk, num=points))

    def values(self, columns: Columns, positions: np.ndarray) -> np.ndarray:
        if self.kind == "category":
            levels = columns.levels(self.source)
            return np.array(levels.labels, dtype=object)[levels.codes[positions]]
        if self.kind == "date":
            return columns.dates(self.source).to_numpy()[positions]
        return columns.numbers(self.source).values[positions]


def inputs_of(design: Design) -> dict[str, Input]:
    """By column name, in the recipe's order. A number that is used as levels is a category."""
    terms = design.terms.values()
    encoded = {term.sources[0].column for term in terms if term.encoding and not term.date_part}
    sources = {source.column: source for term in terms for source in term.table_sources}
    exposure = amount_sources(design.columns, design.recipe).get("exposure")
    if exposure is not None:
        sources |= {source.column: source for source in exposure.inputs}
    texts = {term.sources[0].column for term in terms if term.context.words}
    inputs = {
        name: describe_input(design.columns, design.rows, source, name in encoded)
        for name, source in sources.items()
    }
    return {name: replace(x, is_text=True) if name in texts else x for name, x in inputs.items()}


def describe_input(columns: Columns, rows: Rows, source: Source, as_levels: bool = False) -> Input:
    describe = _levels if as_levels or source.is_category else _range
    key = ("input", rows.key, source, describe)
    return columns.cache.get(key, lambda: describe(columns, rows, source))


def rows_at(inputs: Mapping[str, Input], values: Mapping[str, Any], count: int = 1) -> pd.DataFrame:
    """New rows with these values, single or one a row, and typical values for the rest."""
    chosen = {name: values.get(name, each.typical) for name, each in inputs.items()}
    rows = pd.DataFrame(
        {name: np.asarray(v) if np.ndim(v) else v for name, v in chosen.items()}, index=range(count)
    )
    rows.attrs[AS_TRAINED] = True
    return rows


def _levels(columns: Columns, rows: Rows, source: Source) -> Input:
    levels = columns.levels(source)
    counts = levels.counts_in(rows.positions)
    present = [levels.labels[code] for code in np.argsort(-counts, kind="stable") if counts[code]]
    present.sort(key=MISSING.__eq__)
    return Input(source, "category", present[0], levels=tuple(present))


def _range(columns: Columns, rows: Rows, source: Source) -> Input:
    values = columns.numbers(source).values[rows.positions]
    known = values[~np.isnan(values)]
    if not len(known):
        known = np.zeros(1)
    low, high = known.min(), known.max()
    shares = [0.025, 0.25, 0.5, 0.75, 0.975]
    sample = known[:: len(known) // _SAMPLE + 1]
    near_low, lower, median, upper, near_high = np.quantile(sample, shares, method="nearest")
    fence = 3 * (upper - lower)  # Tukey's fence for far outliers
    bulk = low if low >= lower - fence else near_low, high if high <= upper + fence else near_high
    figures = [float(x) for x in (median, low, high, *(bulk if bulk[0] < bulk[1] else (low, high)))]
    if source.kind == "date":
        days = pd.to_datetime(np.round(np.array(figures) * 86400).astype("datetime64[s]"))
        return Input(source, "date", days[0], (days[1], days[2]), (days[3], days[4]))
    return Input(source, "number", figures[0], (figures[1], figures[2]), (figures[3], figures[4]))
