"""A table's columns as numbers, dates or levels, under a recipe's kinds and missing codes."""

import difflib
from collections import Counter
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd

from featlib import limits
from featlib.cache import Cache
from featlib.errors import FeatlibError, listed
from featlib.features import registry
from featlib.features.recipe import Feature, Recipe
from featlib.standalone import pieces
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
    def known(self) -> slice:
        """Of `labels` and `counts`: all but the level for missing values."""
        return slice(len(self.labels) - (pieces.MISSING in self.labels[-1:]))

    @property
    def absent(self) -> np.ndarray:
        return self.among([pieces.MISSING])

    def counts_in(self, positions: np.ndarray) -> np.ndarray:
        """How many of some rows have each level."""
        return np.bincount(self.codes[positions], minlength=len(self.labels))

    def among(self, labels: list[str] | tuple[str, ...]) -> np.ndarray:
        """Which rows have one of these levels."""
        wanted = set(labels)
        return np.array([label in wanted for label in self.labels], dtype=bool)[self.codes]


class Columns:
    """One table, never modified, and the cache of everything worked out from it."""

    def __init__(self, table: pd.DataFrame) -> None:
        _check_table(table)
        self.table = pieces.plain_table(table)
        self.renamed = list(table.columns) != list(self.table.columns)
        dtypes = zip(self.table.columns, self.table.dtypes, table.dtypes, strict=True)
        self.retyped = {name for name, new, old in dtypes if new is not old and new != old}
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
                others = listed(self.table) or "no columns"
                hint = f"Did you mean '{close[0]}'?" if close else f"It has {others}."
                raise FeatlibError(f"The table has no column '{column}'. {hint}")
            self._series[column] = self.table[column]
        return self._series[column]

    def source(self, column: str, recipe: Recipe) -> Source:
        stored = stored_kind(self.series(column))
        missing = dict(recipe.missing_codes).get(column, ())
        kind = dict(recipe.kinds).get(column, stored)
        if column == recipe.target and recipe.family is not None:
            kind = self._target_kind(column, kind, recipe.family)
        return Source(column, kind, missing)

    def _target_kind(self, column: str, kind: Kind, family: str) -> Kind:
        """Logistic regression reads numbers as classes. The others read True and False as 1 and 0,
        and take no other labels."""
        if family == "logistic":
            return "nominal" if kind == "number" else kind
        if kind in ("number", "date"):
            return kind
        if self.series(column).dtype.kind in "biuf":
            return "number"
        raise FeatlibError(
            f"The family '{family}' predicts a number, and the target '{column}' is a category. "
            "Use the family 'logistic', or make the column a number."
        )

    def sources(self, feature: Feature, recipe: Recipe) -> list[Source]:
        return [self.source(column, recipe) for column in feature.columns]

    def dates(self, source: Source) -> pd.Series:
        return self.cache.get(
            ("dates", source), lambda: pieces.as_dates(self.series(source.column), source.missing)
        )

    def numbers(self, source: Source) -> Numbers:
        def read() -> Numbers:
            column = self.dates(source) if source.kind == "date" else self.series(source.column)
            values = pieces.as_numbers(column, source.missing)[:, 0]
            shared = column.dtype == float and np.may_share_memory(values, column.to_numpy())
            return Numbers(values, 0 if shared else values.nbytes)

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

    def feature_values(self, sources: list[Source], operation: str | None) -> np.ndarray:
        """A numeric feature's values on the whole table, before any transform."""
        values = [self.numbers(source).values for source in sources]
        if operation is None:
            return values[0]
        return pieces.combine(np.column_stack(values), registry.OPERATIONS[operation].function)[
            :, 0
        ]

    def feature_absent(self, sources: list[Source], operation: str | None) -> np.ndarray:
        if operation is None:
            return self.absent(sources[0])
        return np.isnan(self.feature_values(sources, operation))

    def is_ready(self, source: Source) -> bool:
        """Whether pandas and scikit-learn, given the column as it stands, read it as a fit does."""
        column = self.series(source.column)
        if source.is_category:
            values = getattr(column.dtype, "categories", column)
            return pd.api.types.infer_dtype(values) == "string" and not self.absent(source).any()
        is_plain = source.kind == "number" and column.dtype in (float, int)
        return is_plain and not source.missing and not np.isinf(column).any()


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


def _check_table(table: pd.DataFrame) -> None:
    if not isinstance(table, pd.DataFrame):
        raise FeatlibError(f"A table must be a pandas DataFrame, not a {type(table).__name__}.")
    if table.columns.dtype == "str" and table.columns.is_unique:
        return
    counts = Counter(map(str, table.columns))
    if repeated := [name for name, count in counts.items() if count > 1]:
        raise FeatlibError(f"More than one column is called {listed(repeated)}. Rename them.")
