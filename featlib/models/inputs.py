"""The table columns that a model reads, each with its range or levels and a typical value."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any, Literal

import numpy as np
import pandas as pd

from featlib.engine.design import Design
from featlib.features.columns import Columns
from featlib.features.rows import Rows
from featlib.features.source import Source
from featlib.features.summaries import commonest, evenly
from featlib.models.units import AS_TRAINED
from featlib.standalone.pieces import MISSING
from featlib.terms.dates import as_moments
from featlib.terms.words import Words

_SAMPLE = 20_000


@dataclass(frozen=True)
class Input:
    """Numbers are floats, dates are Timestamps, and levels are their labels."""

    source: Source
    kind: Literal["number", "date", "category", "text"]  # the model reads the words of a text
    typical: Any  # the median, or the most frequent level
    extent: tuple[Any, Any] = (None, None)  # least and greatest
    bulk: tuple[Any, Any] = (None, None)  # the same without far outliers
    levels: tuple[str, ...] = ()  # most frequent first
    span: tuple[float, float] = (np.nan, np.nan)  # the extent as plain numbers, unrounded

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
    columns, terms = design.columns, design.terms.values()
    encoded = {term.source.column for term in terms if term.encoding and not term.date_part}
    texts = {term.source.column for term in terms if isinstance(term, Words)}
    inputs = {}
    for name in design.recipe.inputs:
        source = columns.source(name, design.recipe)
        inputs[name] = found = describe_input(columns, design.rows, source, name in encoded)
        if name in texts:  # a text that only one row has is no more typical than none
            is_shared = columns.levels(source).among([found.typical]).sum() > 1
            inputs[name] = Input(source, "text", found.typical if is_shared else "")
    return inputs


def describe_input(columns: Columns, rows: Rows, source: Source, as_levels: bool = False) -> Input:
    def describe() -> Input:
        if source.is_category:
            return _levels(columns, rows, source)
        found = _range(columns, rows, source)
        return replace(_levels(columns, rows, source), span=found.span) if as_levels else found

    return columns.cache.get(("input", rows.key, source, as_levels), describe)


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
    present = [levels.labels[code] for code in commonest(counts)]
    present.sort(key=MISSING.__eq__)
    return Input(source, "category", present[0], levels=tuple(present))


def _range(columns: Columns, rows: Rows, source: Source) -> Input:
    values = columns.numbers(source).values[rows.positions]
    known = values[~np.isnan(values)]
    if not len(known):
        known = np.zeros(1)
    low, high = known.min(), known.max()
    shares = [0.025, 0.25, 0.5, 0.75, 0.975]
    sample = evenly(known, _SAMPLE)
    near_low, lower, median, upper, near_high = np.quantile(sample, shares, method="nearest")
    fence = 3 * (upper - lower)  # Tukey's fence for far outliers
    bulk = low if low >= lower - fence else near_low, high if high <= upper + fence else near_high
    figures = [float(x) for x in (median, low, high, *(bulk if bulk[0] < bulk[1] else (low, high)))]
    kind: Literal["number", "date"] = "date" if source.kind == "date" else "number"
    shown = list(as_moments(figures)) if kind == "date" else figures
    span = figures[1], figures[2]
    return Input(source, kind, shown[0], (shown[1], shown[2]), (shown[3], shown[4]), span=span)
