"""A table's columns as numbers, dates or levels, under a recipe's kinds and missing codes."""

import difflib
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd

from featlib import limits
from featlib.errors import FeatlibError, listed
from featlib.features import pieces
from featlib.features.cache import Cache
from featlib.features.recipe import Recipe
from featlib.tables.kinds import Kind, stored_kind


class Source(NamedTuple):
    """How one column is read."""

    column: str
    kind: Kind
    missing: tuple[str, ...] = ()

    @property
    def is_category(self) -> bool:
        return self.kind not in ("number", "date")


@dataclass(frozen=True, eq=False)
class Numbers:
    values: np.ndarray  # NaN where missing
    complete: bool
    nbytes: int


@dataclass(frozen=True, eq=False)
class Levels:
    """The levels that occur, sorted, with the one for missing values last."""

    codes: np.ndarray
    labels: tuple[str, ...]
    counts: np.ndarray
    order: tuple[str, ...] | None  # an ordered Categorical's, unused levels included

    @property
    def nbytes(self) -> int:
        return self.codes.nbytes + 80 * len(self.labels)

    @property
    def absent(self) -> np.ndarray:
        return self.among([pieces.MISSING])

    def among(self, labels: list[str] | tuple[str, ...]) -> np.ndarray:
        """Which rows have one of these levels."""
        wanted = set(labels)
        return np.array([label in wanted for label in self.labels], dtype=bool)[self.codes]


class Columns:
    """One table, never modified, and the cache of everything worked out from it."""

    def __init__(self, table: pd.DataFrame) -> None:
        self.table = _with_plain_types(table)
        # Room for one design as wide as the table, and half as much again for edits.
        self.cache = Cache(max(limits.current().cache_bytes, 12 * min(table.size, 10**8)))
        self._series: dict[str, pd.Series] = {}

    def close(self) -> None:
        """Let go of the rows, even if something still refers to this object."""
        self.table, self._series = pd.DataFrame(columns=self.table.columns), {}
        self.cache.clear()

    def series(self, column: str) -> pd.Series:
        if column not in self._series:
            if column not in self.table.columns:
                close = difflib.get_close_matches(column, list(self.table.columns), n=1)
                hint = f"Did you mean '{close[0]}'?" if close else f"It has {listed(self.table)}."
                raise FeatlibError(f"The table has no column '{column}'. {hint}")
            self._series[column] = self.table[column]
        return self._series[column]

    def source(self, column: str, recipe: Recipe) -> Source:
        stored = stored_kind(self.series(column))
        missing = dict(recipe.missing_codes).get(column, ())
        return Source(column, dict(recipe.kinds).get(column, stored), missing)

    def dates(self, source: Source) -> pd.Series:
        return self.cache.get(
            ("dates", source), lambda: pieces.as_dates(self.series(source.column), source.missing)
        )

    def numbers(self, source: Source) -> Numbers:
        def read() -> Numbers:
            column = self.dates(source) if source.kind == "date" else self.series(source.column)
            values = pieces.as_numbers(column, source.missing)[:, 0]
            shared = column.dtype == float and np.may_share_memory(values, column.to_numpy())
            return Numbers(values, not np.isnan(values).any(), 0 if shared else values.nbytes)

        return self.cache.get(("numbers", source), read)

    def levels(self, source: Source, date_part: str | None = None) -> Levels:
        def read() -> Levels:
            if date_part:
                return _levels(pieces.date_part(self.dates(source), date_part), ())
            try:
                return _levels(self.series(source.column), source.missing)
            except (TypeError, NotImplementedError):
                raise FeatlibError(
                    f"'{source.column}' holds lists or other nested values, which cannot be "
                    "levels. Turn it into text or leave it out."
                ) from None

        return self.cache.get(("levels", source, date_part), read)

    def absent(self, source: Source) -> np.ndarray:
        """Which rows have no value."""
        if source.is_category:
            return self.levels(source).absent
        return np.isnan(self.numbers(source).values)


def _levels(column: pd.Series, missing: tuple[str, ...]) -> Levels:
    codes, found = pieces.level_codes(column, missing)
    order = None
    if stored_kind(column) == "ordinal":
        order = tuple(map(pieces.label, column.dtype.categories.tolist()))
    distinct = set(found) - {pieces.MISSING}
    if order:
        labels = [label for label in order if label in distinct]
    else:
        values = getattr(column.dtype, "categories", column)
        labels = sorted(distinct, key=float if values.dtype.kind in "iuf" else None)
    place = {label: index for index, label in enumerate([*labels, pieces.MISSING])}
    codes = np.array([place[label] for label in found], np.min_scalar_type(len(place)))[codes]
    counts = np.bincount(codes, minlength=len(place))
    size = len(place) - (counts[-1] == 0)
    return Levels(codes, tuple(place)[:size], counts[:size], order)


def _with_plain_types(table: pd.DataFrame) -> pd.DataFrame:
    """A shallow copy with text for names, and with Python numbers and dates unboxed."""
    if not isinstance(table, pd.DataFrame):
        raise FeatlibError(f"A table must be a pandas DataFrame, not a {type(table).__name__}.")
    table = table.copy(deep=False)
    if table.columns.dtype != "str":
        table.columns = pd.Index([str(name) for name in table.columns], dtype="str")
    if table.columns.has_duplicates:
        repeated = table.columns[table.columns.duplicated()].unique()
        raise FeatlibError(f"More than one column is called {listed(repeated)}. Rename them.")
    for name in table.columns[(table.dtypes == np.dtype(object)).to_numpy()]:
        holds = pd.api.types.infer_dtype(table[name])
        if holds in ("integer", "floating", "mixed-integer-float", "decimal"):
            table[name] = pd.to_numeric(table[name], errors="coerce")
        elif holds in ("date", "datetime"):
            table[name] = pd.to_datetime(table[name], errors="coerce", utc=True).dt.tz_localize(
                None
            )
    return table
