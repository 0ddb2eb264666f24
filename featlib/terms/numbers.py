"""Numbers: as they are or transformed, or cut into 0/1 columns."""

import math
from collections.abc import Sequence
from math import ceil
from typing import Any

import numpy as np
import pandas as pd

from featlib.display import number, written
from featlib.features.columns import Columns
from featlib.features.entries import outside_domain
from featlib.features.rows import ALL, Rows
from featlib.standalone import pieces
from featlib.standalone.pieces import MISSING
from featlib.terms.blocks import Block, Coded, versions
from featlib.terms.measures import Measure, filled
from featlib.terms.splines import compact_block, is_compact
from featlib.terms.term import Axis, Baseline, Contrast, Flagged, Learned, Term, function_step

_FEW_VALUES = 24  # an axis shows each of so few
_KNOWN = "(known)"


class Number(Measure):
    has_slope = has_range = True

    def values(self, columns: Columns) -> np.ndarray:
        return columns.numbers(self.source).values

    def values_at(self, places: Sequence[Any]) -> np.ndarray:
        return np.asarray(places, dtype=float)

    def axis(self, sample: Columns, learned: Learned, points: int, most_levels: int) -> Axis:
        """Each value of a column that has few, and otherwise even steps over the bulk of it."""
        numbers = sample.numbers(self.source).values
        known = numbers[np.isfinite(numbers)]
        grid = np.unique(known) if len(known) else np.zeros(1)
        if len(grid) > _FEW_VALUES:
            grid = np.linspace(*_without_far_outliers(known), points)
        steps = np.diff(grid) if len(grid) > 1 else np.ones(1)
        halves = np.append(steps, steps[-1])[: len(grid)] / 2
        edges = np.append(grid[0] - steps[0] / 2, grid + halves)
        members = np.searchsorted(edges, numbers, side="right") - 1
        members[members == len(grid)] = -1
        return Axis(self.source.column, "number", pd.Index(grid), members, pd.Index(edges))

    def contrasts(self, sample: Columns, learned: Learned, bends: bool) -> list[Contrast]:
        known, name = self._known(sample), self.feature.source_name
        middle, transform = known[len(known) // 2], self.feature.transform
        if is_zero_or_one(known):
            return [Contrast(f"{self.name} being yes rather than no", 0.0, 1.0)]
        if bends or self.feature.degree > 1 or transform not in (None, "log", "log1p"):
            low, high = quartiles(known)
            return [self._between(low, high, spans_curve=True)]
        if transform == "log":
            return [Contrast(f"10% more {name}", middle, 1.1 * middle)]
        if transform == "log1p":
            return [Contrast(f"10% more (1 + {name})", middle, 1.1 * (1 + middle) - 1)]
        step = round_step(known)
        return [Contrast(f"{number(step)} more {self.name}", middle, middle + step)]

    def baseline_in(self, sample: Columns) -> Baseline | None:
        return Baseline(f"{self.name} = no", 0.0) if is_zero_or_one(self._known(sample)) else None

    def obstacles(self, columns: Columns) -> Flagged:
        if (transform := self.transform) and (domain := transform.domain):
            flag = f"'{self.name}' is {domain.rejected}, where {transform.label} is undefined"
            yield flag, outside_domain(transform, self.values(columns))

    def reading_steps(self, columns: Columns) -> list[Any]:
        if columns.is_ready(self.source):
            return []
        return [function_step(pieces.as_numbers, missing=self.source.missing)]

    def _known(self, sample: Columns) -> np.ndarray:
        """The values that are there, ascending."""
        values = self.values(sample)
        return np.sort(values[~np.isnan(values)]) if np.isfinite(values).any() else np.zeros(1)

    def _between(self, low: Any, high: Any, spans_curve: bool = False) -> Contrast:
        words = f"{self.feature.source_name} going from {written(low)} to {written(high)}"
        return Contrast(words, low, high, spans_curve)


class Spline(Number):
    """On many rows its columns are worked out as they are needed: see `splines.py`."""

    def stored_cells(self, columns: Columns, rows: Rows) -> int:
        return 1 if is_compact(columns, rows, self) else super().stored_cells(columns, rows)

    def _learn(
        self,
        columns: Columns,
        rows: Rows,
        values: np.ndarray,
        taught: list[Learned],
        target: np.ndarray,
    ) -> Block:
        if is_compact(columns, rows, self):
            self._fit_quantiles(values, rows, taught)
            if block := compact_block(self, values, taught):
                return block
        return super()._learn(columns, rows, values, taught, target)


class Steps(Number):
    """A threshold, or bins: each column is 1 over some range of the number."""

    has_slope = False

    def contrasts(self, sample: Columns, learned: Learned, bends: bool) -> list[Contrast]:
        """Between typical values: one that sets no column, and one that sets each."""
        own = self.contrasted or self
        values = np.sort(np.append(self._known(sample), learned.numbers.get("edges", [])))
        is_set = own.block(values, learned).take(ALL, slice(None)) > 0
        ranges = (values[where] for where in (~is_set.any(axis=0), *is_set))
        low, *highs = (each[len(each) // 2] if len(each) else values[0] for each in ranges)
        if self.contrasted:
            highs.insert(0, low)
        if bends:
            return [self._between(low, high) for high in highs]
        other = f" rather than {own.baseline.name}" if own.baseline else ""
        pairs = zip(self.outputs, highs, strict=True)
        return [Contrast(f"{column.stem}{other}", low, high) for column, high in pairs]


class Bins(Steps):
    """Kept as each row's bin."""

    def block(self, values: np.ndarray, learned: Learned) -> Block:
        return Coded(len(self.outputs), self._codes(values, learned))

    def stored_cells(self, columns: Columns, rows: Rows) -> int:
        return ceil(len(rows.splits) / 8)

    def _stems(self) -> list[str]:
        return Term._stems(self) if self.contrasted else super()._stems()

    def _learn(
        self,
        columns: Columns,
        rows: Rows,
        values: np.ndarray,
        taught: list[Learned],
        target: np.ndarray,
    ) -> Block:
        self._fit_quantiles(values, rows, taught)
        return Coded(len(self.outputs), *versions([self._codes(values, x) for x in taught]))

    def _codes(self, values: np.ndarray, learned: Learned) -> np.ndarray:
        values, codes = filled(values, learned), np.zeros(len(values), dtype=np.uint8)
        for edge in learned.numbers["edges"]:  # far quicker than a binary search
            codes += (values >= edge).view(np.uint8)
        if not self.context.in_full:  # the first bin has no column
            codes -= 1
            np.minimum(codes, len(self.outputs), out=codes)  # as 0 - 1 wraps round to 255
        return codes


class Gap(Number):
    """Whether a number is missing."""

    has_range = False

    def values_at(self, places: Sequence[Any]) -> np.ndarray:
        return super().values_at([{MISSING: np.nan, _KNOWN: 0.0}.get(x, x) for x in places])

    def axis(self, sample: Columns, learned: Learned, points: int, most_levels: int) -> Axis:
        members = self.absent(sample).astype(np.intp)
        return Axis(self.feature.source_name, "levels", pd.Index([_KNOWN, MISSING]), members)

    def contrasts(self, sample: Columns, learned: Learned, bends: bool) -> list[Contrast]:
        middle = float(np.median(self._known(sample)))
        other = written(middle) if bends else "known"
        words = f"{self.feature.source_name} being missing rather than {other}"
        return [Contrast(words, middle, np.nan)]

    def baseline_in(self, sample: Columns) -> Baseline | None:
        return Baseline(f"{self.feature.source_name} = {_KNOWN}", _KNOWN)


def quartiles(ascending: np.ndarray) -> list[Any]:
    """The lower and the upper or, if those are equal, the two ends."""
    ends = ascending[[len(ascending) // 4, 3 * len(ascending) // 4]]
    return (ascending[[0, -1]] if ends[0] == ends[1] else ends).tolist()


def round_step(values: np.ndarray) -> float:
    """1 where that is a fair step, and otherwise a power of ten near a tenth of the range.

    >>> [round_step(np.array(ends)) for ends in ([3, 51], [2700, 6300], [0.1, 0.7])]
    [1.0, 100.0, 0.01]
    """
    spread = float(np.nanmax(values) - np.nanmin(values))
    if not 0 < spread < np.inf or 1 <= spread <= 200:
        return 1.0
    return 10.0 ** math.floor(math.log10(spread / 10))


def is_zero_or_one(values: np.ndarray) -> bool:
    """Whether it has both, and nothing else but gaps. They then read as no and yes."""
    ends = np.fmin.reduce(values), np.fmax.reduce(values)
    return ends == (0, 1) and not ((values > 0) & (values < 1)).any()


def _without_far_outliers(values: np.ndarray) -> tuple[float, float]:
    least, low, high, most = np.quantile(values, [0, 0.005, 0.995, 1], method="nearest")
    if low == high:
        return least, most
    reach = (high - low) / 2
    return least if low - least <= reach else low, most if most - high <= reach else high
