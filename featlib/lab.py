"""The front door: one table, its caches, and what can be asked of it."""

import pandas as pd

from featlib.errors import FeatlibError
from featlib.features.columns import Columns
from featlib.features.recipe import Recipe
from featlib.models.design import Design
from featlib.models.fit import Fit


class Lab:
    """Turns recipes into fits, reusing whatever earlier recipes worked out. Safe to share
    between threads.

    >>> from featlib import load_dataset
    >>> fit = Lab(load_dataset("tips")).fit(Recipe("tip", ["total_bill"]))
    >>> round(float(fit.metrics.loc["train", "r2"]), 4)
    0.4566
    """

    def __init__(self, table: pd.DataFrame) -> None:
        self.columns = Columns(table)

    @property
    def table(self) -> pd.DataFrame:
        """The table as the fits see it. Changing what is returned changes no fit."""
        return self.columns.table.copy(deep=False)

    def fit(self, recipe: Recipe) -> Fit:
        if not isinstance(recipe, Recipe):
            raise FeatlibError(f"A fit needs a Recipe, not a {type(recipe).__name__}.")
        return Fit(Design(self.columns, recipe))
