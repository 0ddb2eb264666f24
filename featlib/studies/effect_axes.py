"""The places at which a term's effect is drawn, in the units of the user's own column."""

from dataclasses import dataclass, replace
from typing import Literal

import numpy as np
import pandas as pd
from scipy import sparse

from featlib.engine import blocks
from featlib.engine.design import Design
from featlib.features.columns import Columns, Source
from featlib.features.rows import ALL
from featlib.features.terms import Term, default_order
from featlib.standalone.pieces import MISSING

_KNOWN = "(known)"
_FEW_VALUES = 24


@dataclass(frozen=True, eq=False)
class Axis:
    """Numbers and dates have `edges`, which share out the rows among the `values`."""

    name: str
    kind: Literal["number", "date", "levels", "words"]
    values: pd.Index
    members: np.ndarray  # for each row, its place among the values, or -1; words have a row each
    edges: pd.Index | None = None
    ordered: bool = True

    @property
    def membership(self) -> sparse.csr_array:
        """Which rows belong to each value, as (values, rows)."""
        if self.kind == "words":
            return sparse.csr_array(self.members, dtype=float)
        rows = np.flatnonzero(self.members >= 0)
        shape = len(self.values), len(self.members)
        return sparse.csr_array((np.ones(len(rows)), (self.members[rows], rows)), shape=shape)


def side_columns(design: Design, side: Term, columns: Columns) -> np.ndarray:
    """A feature's base columns on any rows, as (columns, rows)."""
    learned = design.built[side.name].learned[ALL]
    block = blocks.build_for(columns, side, learned, design.fill(side))
    return block.take(ALL, slice(0, len(columns.table)))


def columns_along(design: Design, side: Term, axis: Axis) -> np.ndarray:
    """A feature's base columns at each of an axis's values. The values stand in for the column, or
    for the formula or the part of a date, that the feature reads."""
    values: pd.Index | list[float] = axis.values
    source = Source("value", "nominal" if axis.kind == "levels" else side.sources[0].kind)
    if side.feature.transform == "missing":
        values = [np.nan if value == MISSING else 0.0 for value in axis.values]
        source = Source("value", "number")
    stand_in = replace(side, sources=[source], date_part=None)
    return side_columns(design, stand_in, Columns(pd.DataFrame({"value": values})))


def axis_of(design: Design, term: Term, sample: Columns, points: int, most_levels: int) -> Axis:
    if term.context.words:
        has_word = side_columns(design, term, sample) > 0
        return Axis(term.name, "words", pd.Index(term.context.words), has_word, ordered=False)
    if term.feature.transform == "missing":
        members = term.absent(sample).astype(np.intp)
        return Axis(term.feature.source_name, "levels", pd.Index([_KNOWN, MISSING]), members)
    if term.encoding:
        return _levels(design, term, sample, most_levels)
    return _numbers(term, sample, points)


def _levels(design: Design, term: Term, sample: Columns, most: int) -> Axis:
    """The commonest, in their own order."""
    levels, sampled = term.levels(design.columns), term.levels(sample)
    counts = levels.counts_in(design.rows.positions)
    commonest = np.argsort(-counts, kind="stable")[: min(most, np.count_nonzero(counts))]
    labels = [levels.labels[code] for code in np.sort(commonest)]
    order = term.context.levels if term.encoding == "ordinal" else None
    if order is None and len(levels.labels) <= most:
        order = default_order(levels)
    if order:
        labels.sort(key=lambda label: order.index(label) if label in order else len(order))
    values = pd.Index(labels)
    members = values.get_indexer(sampled.labels)[sampled.codes]
    is_ordered = bool(order) or not term.sources[0].is_category
    return Axis(term.name, "levels", values, members, ordered=is_ordered)


def _numbers(term: Term, sample: Columns, points: int) -> Axis:
    """Each value of a column that has few, and otherwise even steps over the bulk of it."""
    source = term.sources[0]
    numbers = sample.numbers(source).values
    known = numbers[np.isfinite(numbers)]
    grid = np.unique(known) if len(known) else np.zeros(1)
    if len(grid) > _FEW_VALUES:
        grid = np.linspace(*_without_far_outliers(known), points)
    steps = np.diff(grid) if len(grid) > 1 else np.ones(1)
    edges = np.append(grid[0] - steps[0] / 2, grid + np.append(steps, steps[-1])[: len(grid)] / 2)
    members = np.searchsorted(edges, numbers, side="right") - 1
    members[members == len(grid)] = -1
    if source.kind == "date":
        return Axis(source.column, "date", _dates(grid), members, _dates(edges))
    return Axis(source.column, "number", pd.Index(grid), members, pd.Index(edges))


def _without_far_outliers(values: np.ndarray) -> tuple[float, float]:
    least, low, high, most = np.quantile(values, [0, 0.005, 0.995, 1], method="nearest")
    if low == high:
        return least, most
    reach = (high - low) / 2
    return least if low - least <= reach else low, most if most - high <= reach else high


def _dates(days: np.ndarray) -> pd.Index:
    return pd.to_datetime(np.round(days * 86400).astype("datetime64[s]"))
