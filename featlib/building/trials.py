"""A place to try variations of a model without crowding its blocks out of the table's cache."""

import copy
from collections.abc import Hashable
from typing import Any

from featlib import limits
from featlib.cache import Cache
from featlib.engine.design import Design
from featlib.features.recipe import Recipe
from featlib.features.rows import ALL
from featlib.models.fitted import FittedModel
from featlib.models.sampling import sampled_design

_MOST_ROWS = {"linear": 25_000, "logistic": 10_000}
_MOST_CELLS = {"linear": 3_000_000, "logistic": 400_000}
_FEWEST_ROWS = 3000


class _Scratch(Cache):
    """Reads what the table's cache has, and keeps what is new to itself."""

    def __init__(self, lasting: Cache) -> None:
        super().__init__(limits.current().cache_bytes // 2)
        self._lasting = lasting

    def peek(self, key: Hashable) -> Any:
        own = super().peek(key)
        return self._lasting.peek(key) if own is None else own


def trial_design(fit: FittedModel, most_rows: int | None = None) -> Design:
    """The fit's design with a cache of its own, on a sample if the rows are too many to refit
    dozens of times."""
    columns = copy.copy(fit.design.columns)
    columns.cache = _Scratch(columns.cache)
    family = fit.family.name
    affordable = min(_MOST_ROWS[family], _MOST_CELLS[family] // fit.design.width)
    most = most_rows or max(_FEWEST_ROWS, affordable // len(fit.solutions[ALL].weights))
    return sampled_design(columns, fit.recipe, fit.rows, most)


def try_recipe(trial: Design, recipe: Recipe) -> FittedModel:
    """Another recipe on the same rows and folds."""
    return FittedModel(Design(trial.columns, recipe, trial.rows))
