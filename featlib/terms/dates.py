"""Dates: a trend in days, or a part such as the month, which is a category."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from featlib.display import number
from featlib.features.columns import Columns
from featlib.standalone import pieces
from featlib.terms.categories import Category, Encoded, OneHot, Ordinal
from featlib.terms.numbers import Number, quartiles, round_step
from featlib.terms.smooths import Curve, Shrunk
from featlib.terms.term import Axis, Baseline, Contrast, Learned, Term, function_step


class Dated(Term):
    @property
    def stem(self) -> str:
        is_unnamed = self.name == self.feature.column
        return f"{self.date_part}({self.name})" if is_unnamed else self.name

    def _as_dates(self) -> Any:
        return function_step(pieces.as_dates, missing=self.source.missing)


class Trend(Dated, Number):
    """Its values are days since `start`."""

    has_slope = False  # one day is too short a step to speak of

    def values(self, columns: Columns) -> np.ndarray:
        return pieces.days_since(columns.dates(self.source), str(self.start))[:, 0]

    def values_at(self, places: Sequence[Any]) -> np.ndarray:
        return pieces.days_since(pd.Series(pd.DatetimeIndex(places)), str(self.start))[:, 0]

    def axis(self, sample: Columns, learned: Learned, points: int, most_levels: int) -> Axis:
        days = super().axis(sample, learned, points, most_levels)
        return replace(
            days, kind="date", values=as_moments(days.values), edges=as_moments(days.edges)
        )

    def contrasts(self, sample: Columns, learned: Learned, bends: bool) -> list[Contrast]:
        known = self._known(sample)
        if bends or self.is_smooth or self.feature.degree > 1:
            low, high = map(self._date, quartiles(known))
            return [self._between(low, high, spans_curve=True)]
        middle, step = self._date(known[len(known) // 2]), round_step(known)
        days = "a day" if step == 1 else f"{number(step)} days"
        later = middle + pd.Timedelta(days=step)
        return [Contrast(f"{self.name} being {days} later", middle, later)]

    def baseline_in(self, sample: Columns) -> Baseline | None:
        return None

    def reading_steps(self, columns: Columns) -> list[Any]:
        return [self._as_dates(), function_step(pieces.days_since, start=self.start)]

    def _date(self, days: float) -> pd.Timestamp:
        return pd.Timestamp(self.start) + pd.Timedelta(minutes=round(days * 1440))


class DatePart(Dated, Category):
    def reading_steps(self, columns: Columns) -> list[Any]:
        part = function_step(pieces.date_part, part=self.date_part)
        return [self._as_dates(), part, function_step(pieces.as_labels, **self._pooling())]

    @property
    def _subject(self) -> str:
        return f"the {self.date_part} of {self.feature.source_name}"


class SmoothTrend(Trend, Curve): ...


class OneHotPart(DatePart, OneHot): ...


class ShrunkPart(DatePart, Shrunk): ...


class OrdinalPart(DatePart, Ordinal): ...


class EncodedPart(DatePart, Encoded): ...


OF_A_DATE: dict[type[Term], type[Term]] = {
    Number: Trend,
    Curve: SmoothTrend,
    OneHot: OneHotPart,
    Shrunk: ShrunkPart,
    Ordinal: OrdinalPart,
    Encoded: EncodedPart,
}


def as_moments(days: Any) -> pd.DatetimeIndex:
    """From days since 1970, to the second."""
    return pd.to_datetime(np.round(np.asarray(days) * 86400).astype("datetime64[s]"))
