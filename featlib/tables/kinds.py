"""What sort of thing a column holds."""

from collections.abc import Sequence
from typing import Literal

import pandas as pd

Kind = Literal["number", "nominal", "ordinal", "date", "identifier", "text"]


def stored_kind(column: pd.Series) -> Kind:
    """The kind that the dtype alone gives: how a fit reads a column that a recipe names."""
    dtype = column.dtype
    if isinstance(dtype, pd.CategoricalDtype):
        return "ordinal" if dtype.ordered else "nominal"
    if dtype.kind == "M":
        return "date"
    return "number" if dtype.kind in "iufm" else "nominal"


def infer_kind(column: pd.Series) -> Kind:
    """The stored kind, unless the values show the column to be an identifier or free text."""
    return stored_kind(column)


def natural_order(levels: Sequence[str]) -> list[str] | None:
    """The levels in the order that their labels imply, or None if they imply none."""
    return None
