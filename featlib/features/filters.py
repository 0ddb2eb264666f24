"""Which rows a recipe's filters keep."""

import numpy as np
import pandas as pd

from featlib.errors import FeatlibError
from featlib.features.columns import Columns
from featlib.features.recipe import Filter, Recipe
from featlib.features.source import Source
from featlib.standalone import pieces
from featlib.tables.kinds import Kind, stored_kind
from featlib.tables.values.retyping import typed_value


def kept_by(columns: Columns, recipe: Recipe, condition: Filter) -> np.ndarray:
    source = filter_source(columns, recipe, condition)
    comparison, value = filter_value(condition, source)
    if source.is_category:
        levels = columns.levels(source)
        return pieces.matches(np.array(levels.labels), comparison, value)[levels.codes]
    values = columns.numbers(source).values
    return pieces.matches(
        np.floor(values) if by_day(condition, source) else values, comparison, value
    )


def kept_by_all(columns: Columns, recipe: Recipe) -> np.ndarray:
    """The rows that pass every filter, and are not excluded."""
    kept = ~np.isin(np.arange(len(columns.table)), recipe.excluded)
    for condition in recipe.filters:
        kept &= kept_by(columns, recipe, condition)
    return kept


def by_day(condition: Filter, source: Source) -> bool:
    """A date with no time stands for its whole day."""
    return source.kind == "date" and not any(":" in str(value) for value in _values(condition))


def filter_source(columns: Columns, recipe: Recipe, condition: Filter) -> Source:
    """The column as the filter reads it: size < 5 compares numbers, even if size is nominal."""
    source = columns.source(condition.column, recipe)
    if source.formula or _can_compare(condition, source):
        return source
    stored = stored_kind(columns.series(source.column))
    kinds: list[Kind] = [stored] if stored in ("number", "date") else [stored, "number", "date"]
    for kind in kinds:
        other = source._replace(kind=kind, spelling=columns.spelling(source.column, kind))
        if _can_compare(condition, other) and not columns.absent(other).all():
            return other
    return source


def _can_compare(condition: Filter, source: Source) -> bool:
    try:
        filter_value(condition, source)
    except FeatlibError:
        return False
    return True


def filter_value(condition: Filter, source: Source) -> tuple[str, object]:
    """A filter's comparison and value, in the type that its column is read as; dates are days."""
    comparison, value = condition.comparison, condition.value
    if source.is_category and comparison in ("==", "!="):
        return "in" if comparison == "==" else "not in", (pieces.label(value),)
    if source.is_category and not isinstance(value, tuple):
        raise FeatlibError(
            f"The filter '{condition}' needs numbers or dates, and '{source.column}' is a "
            "category. Pick its levels instead."
        )
    if source.is_category:
        return comparison, value
    numbers = [_number(each, source) for each in _values(condition)]
    if np.isnan(numbers).any():
        example = "a date such as 2024-12-31" if source.kind == "date" else "a number"
        raise FeatlibError(f"The filter '{condition}' needs {example}.")
    return comparison, tuple(numbers) if isinstance(value, tuple) else numbers[0]


def _values(condition: Filter) -> tuple:
    return condition.value if isinstance(condition.value, tuple) else (condition.value,)


def as_moment(value: object) -> pd.Timestamp:
    """NaT unless it is a date whose day and month cannot be confused."""
    return pieces.as_dates(pd.Series([value, typed_value(str(value), "date")])).bfill()[0]


def _number(value: object, source: Source) -> float:
    if source.kind == "date":
        return pieces.as_numbers(pd.Series([as_moment(value)])).item()
    number = pieces.as_numbers(pd.Series([value])).item()
    typed = typed_value(str(value), "number") if np.isnan(number) else None
    return number if typed is None else float(typed)
