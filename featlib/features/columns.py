"""A table's columns as numbers, dates or levels, under a recipe's kinds and missing codes."""

import difflib
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from featlib.errors import FeatlibError, listed
from featlib.features import registry
from featlib.features.formulas.settle import operation_formula, settle_formula
from featlib.features.formulas.syntax import parse
from featlib.features.recipe import Feature, Recipe
from featlib.features.source import ColumnFormula, KnownLevels, Source
from featlib.runtime import limits
from featlib.runtime.cache import Cache
from featlib.standalone import pieces
from featlib.tables.kinds import Kind, stored_kind
from featlib.tables.values.retyping import Spelling, spelling_of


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

    def among(self, labels: Iterable[str]) -> np.ndarray:
        """Which rows have one of these levels."""
        wanted = set(labels)
        return np.array([label in wanted for label in self.labels], dtype=bool)[self.codes]


class Columns:
    """One table, never modified, and the cache of everything worked out from it."""

    def __init__(self, table: pd.DataFrame) -> None:
        table = as_pandas(table)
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
                hint = _hint(column, list(self.table.columns))
                raise FeatlibError(f"The table has no column '{column}'. {hint}")
            self._series[column] = self.table[column]
        return self._series[column]

    def names(self, recipe: Recipe) -> list[str]:
        """The table's columns, and then the recipe's new ones."""
        return list(dict.fromkeys([*self.table.columns, *dict(recipe.formulas)]))

    def readable_names(self, recipe: Recipe) -> list[str]:
        """`names`, less any formula that no longer suits the table."""
        names = self.names(recipe)
        for name, _ in recipe.formulas:
            try:
                self._declared(name, recipe)
            except FeatlibError:
                names.remove(name)
        return names

    def read(self, source: Source) -> pd.Series:
        """A column as the table holds it, or as its formula gives it."""
        formula = source.formula
        if spelling := source.spelling:
            key = ("spelled", source.column, spelling)
            return self.cache.get(key, lambda: spelling(self.series(source.column)))
        if formula is None:
            return self.series(source.column)
        for each in source.inputs:
            self.series(each.column)  # says so if the table lacks it
        return self.cache.get(("formula", formula), lambda: formula(self.table)).rename(
            source.column
        )

    def table_for(self, recipe: Recipe) -> pd.DataFrame:
        """The table with the recipe's new columns."""
        table = self.table.copy(deep=False)
        for name, _ in recipe.formulas:
            table[name] = self.read(self.source(name, recipe)).array
        return table

    def source(self, column: str, recipe: Recipe) -> Source:
        """Of one of the table's columns, or one of the recipe's formulas."""
        source = self._declared(column, recipe)
        if column == recipe.target and recipe.family is not None:
            return source._replace(kind=self._target_kind(source, recipe.family))
        return source

    def _declared(self, column: str, recipe: Recipe) -> Source:
        formula = None
        if column in dict(recipe.formulas):
            key = ("settled", column, recipe.formulas, recipe.kinds, recipe.missing_codes)
            formula = self.cache.get(key, lambda: self._settle(column, recipe))
            stored = formula.kind
        else:
            stored = stored_kind(self.series(column))
        missing = dict(recipe.missing_codes).get(column, ())
        kind = dict(recipe.kinds).get(column, stored)
        spelling = None if formula or kind == stored else self.spelling(column, kind)
        return Source(column, kind, missing, formula, spelling)

    def spelling(self, column: str, kind: Kind) -> Spelling | None:
        """How a column of another kind is read as numbers or dates."""
        series = self.series(column)
        if kind not in ("number", "date") or kind == stored_kind(series):
            return None
        return self.cache.get(("spelling", column, kind), lambda: [spelling_of(series, kind)])[0]

    def _settle(self, column: str, recipe: Recipe) -> ColumnFormula:
        syntax, known = parse(column, dict(recipe.formulas)[column]), self.names(recipe)
        for name, node in syntax.places.items():
            if name not in known:
                others = [each for each in known if each != column]
                raise syntax.mistake(node, f"The table has no such column. {_hint(name, others)}")
        sources = {name: self._declared(name, recipe) for name in syntax.columns}
        return settle_formula(syntax, sources, self._known_levels)

    def _known_levels(self, source: Source) -> KnownLevels:
        levels = self.levels(source)
        return KnownLevels(levels.labels, levels.order)

    def _target_kind(self, source: Source, family: str) -> Kind:
        """Logistic regression reads numbers as classes. The others read True and False as 1 and 0,
        and take no other labels."""
        column, kind = source.column, source.kind
        if family == "logistic":
            return "nominal" if kind == "number" else kind
        if kind in ("number", "date"):
            return kind
        if self.read(source).dtype.kind in "biuf":
            return "number"
        raise FeatlibError(
            f"The family '{family}' predicts a number, and the target '{column}' is a category. "
            "Use the family 'logistic', or make the column a number."
        )

    def source_of(self, feature: Feature, recipe: Recipe) -> Source:
        """What a feature's transform or encoding reads."""
        return feature_source(feature, [self.source(name, recipe) for name in feature.columns])

    def dates(self, source: Source) -> pd.Series:
        return self.cache.get(
            ("dates", source), lambda: pieces.as_dates(self.read(source), source.missing)
        )

    def numbers(self, source: Source) -> Numbers:
        def read() -> Numbers:
            column = self.dates(source) if source.kind == "date" else self.read(source)
            values = pieces.as_numbers(column, source.missing)[:, 0]
            shared = column.dtype == float and np.may_share_memory(values, column.to_numpy())
            return Numbers(values, 0 if shared else values.nbytes)

        return self.cache.get(("numbers", source), read)

    def levels(self, source: Source, date_part: str | None = None) -> Levels:
        def read() -> Levels:
            if date_part:
                return _levels(pieces.date_part(self.dates(source), date_part), ())
            try:
                return _levels(self.read(source), source.missing)
            except TypeError, NotImplementedError:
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

    def is_ready(self, source: Source) -> bool:
        """Whether pandas and scikit-learn, given the column as it stands, read it as a fit does."""
        if source.formula or source.spelling:
            return False
        column = self.read(source)
        if source.is_category:
            values = getattr(column.dtype, "categories", column)
            return pd.api.types.infer_dtype(values) == "string" and not self.absent(source).any()
        is_plain = source.kind == "number" and column.dtype in (float, int)
        return is_plain and not source.missing and not np.isinf(column).any()


def feature_source(feature: Feature, sources: list[Source]) -> Source:
    """From those of the feature's columns. An operation on two is a formula of its own."""
    if feature.operation is None:
        return sources[0]
    name, function = feature.source_name, registry.OPERATIONS[feature.operation].function
    return Source(name, "number", formula=operation_formula(name, function, sources))


def _hint(name: str, known: list[str]) -> str:
    close = difflib.get_close_matches(name, known, n=1)
    return f"Did you mean '{close[0]}'?" if close else f"It has {listed(known) or 'no columns'}."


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


def as_pandas(table: Any) -> pd.DataFrame:
    """A pandas DataFrame as it is, or a polars or Arrow table as one."""
    if isinstance(table, pd.DataFrame):
        return table
    if hasattr(table, "schema") and hasattr(table, "to_pandas"):
        return table.to_pandas()
    raise FeatlibError(
        "A table must be a pandas DataFrame, or a polars or Arrow table, not a "
        f"{type(table).__name__}."
    )


def _check_table(table: pd.DataFrame) -> None:
    if table.columns.dtype == "str" and table.columns.is_unique:
        return
    counts = Counter(map(str, table.columns))
    if repeated := [name for name, count in counts.items() if count > 1]:
        raise FeatlibError(f"More than one column is called {listed(repeated)}. Rename them.")
