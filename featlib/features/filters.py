"""Which rows a recipe's filters keep."""

import numpy as np
import pandas as pd

from featlib.errors import FeatlibError
from featlib.features.columns import Columns
from featlib.features.recipe import Filter, Recipe
from featlib.features.source import Source
from featlib.standalone import pieces
from featlib.tables.values.retyping import typed_value


def kept_by(columns: Columns, recipe: Recipe, condition: Filter) -> np.ndarray:
    source = columns.source(condition.column, recipe)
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


def _number(value: object, source: Source) -> float:
    def plainly(each: object) -> float:
        column = pd.Series([each])
        return pieces.as_numbers(
            pieces.as_dates(column) if source.kind == "date" else column
        ).item()

    number = plainly(value)
    return plainly(typed_value(str(value), source.kind)) if np.isnan(number) else number
