"""Row weights and exposures: columns that say how much of something each row stands for."""

from collections.abc import Iterator

import numpy as np

from featlib.errors import FeatlibError, counted
from featlib.features.columns import Columns
from featlib.features.recipe import Recipe
from featlib.features.source import Source


def amount_sources(columns: Columns, recipe: Recipe) -> dict[str, Source]:
    """The recipe's "weight" and "exposure", those of them that it has."""
    named = {"weight": recipe.weights, "exposure": recipe.exposure}
    sources = {what: columns.source(name, recipe) for what, name in named.items() if name}
    for what, source in sources.items():
        if source.kind != "number":
            kind = "a date" if source.kind == "date" else "a category"
            raise FeatlibError(f"The {what} '{source.column}' must be a number, and is {kind}.")
    return sources


def rows_without_amounts(columns: Columns, recipe: Recipe) -> Iterator[tuple[np.ndarray, str]]:
    """The rows that a fit leaves out, and why."""
    for what, source in amount_sources(columns, recipe).items():
        values = columns.numbers(source).values
        yield np.isnan(values), f"with no value of the {what} '{source.column}'"
        yield values == 0, f"where the {what} '{source.column}' is 0"


def read_amounts(columns: Columns, recipe: Recipe, positions: np.ndarray) -> dict[str, np.ndarray]:
    """On some rows, none of which lacks one."""
    amounts = {}
    for what, source in amount_sources(columns, recipe).items():
        amounts[what] = values = columns.numbers(source).values[positions]
        negative = int(np.count_nonzero(values < 0))
        if negative:
            raise FeatlibError(
                f"The {what} '{source.column}' is negative in {counted(negative, 'row')}. Filter "
                "those rows out, or declare the value as a code for missing."
            )
        if not 1e-50 < values.min() <= values.max() < 1e50:
            raise FeatlibError(f"The {what} '{source.column}' is too large or small. Rescale it.")
    return amounts


def amount_notes(recipe: Recipe) -> list[str]:
    if recipe.weights is None:
        return []
    return [
        f"Rows are weighted by '{recipe.weights}': a row with weight 3 counts as the mean of 3 "
        "observations, in the fit, the metrics and the standard errors. A prediction interval is "
        "for the row's own weight, or for weight 1 if it has none. For survey weights, choose HC3 "
        "standard errors."
    ]
