"""A place to try variations of a model: fixed rows and folds, and a cache of its own."""

import copy
from dataclasses import replace

import numpy as np

from featlib.engine.design import Design
from featlib.features.columns import Columns
from featlib.features.recipe import Recipe
from featlib.features.rows import Rows
from featlib.models.families import family_for
from featlib.models.fitted import FittedModel
from featlib.models.sampling import sampled_design
from featlib.runtime import limits
from featlib.runtime.cache import Cache

MOST_ROWS = 30_000
_MOST_COLUMNS = 800
_MOST_NEWTON_WEIGHTS = 300  # each of a refit's Hessians costs the rows times the square of this
_FEWEST_ROWS, _FEWEST_COLUMNS = 3000, 40


class Trial:
    """Nothing that was fitted before can reach it, so that a search repeats exactly, and nothing
    that it tries crowds the table's cache. Of a long table it takes a sample."""

    def __init__(
        self, columns: Columns, recipe: Recipe, rows: Rows, most_rows: int | None = None
    ) -> None:
        limit = limits.current()
        self.whole, self.whole_rows = copy.copy(columns), rows
        self.whole.cache = Cache(limit.cache_bytes // 2)
        is_quick = family_for(columns, recipe).least_squares
        columns_allowed = (
            _MOST_COLUMNS
            if is_quick
            else max(_MOST_NEWTON_WEIGHTS // max(rows.outputs - 1, 1), _FEWEST_COLUMNS)
        )
        rows_allowed = MOST_ROWS if is_quick else MOST_ROWS // 2
        self.most_columns = min(columns_allowed, limit.design_columns // 2)
        affordable = min(rows_allowed, limit.design_cells // 8 // self.most_columns) // rows.outputs
        design = sampled_design(
            self.whole, recipe, rows, most_rows or max(affordable, _FEWEST_ROWS)
        )
        self.columns, self.rows, self.recipe = self.whole, design.rows, design.recipe
        if self.is_sample:
            positions = np.sort(self.rows.positions)
            self.columns = Columns(columns.table.iloc[positions])
            self.columns.cache = Cache(limit.cache_bytes // 2)
            self.rows = replace(
                self.rows, positions=np.searchsorted(positions, self.rows.positions)
            )

    @property
    def is_sample(self) -> bool:
        return len(self.rows) < len(self.whole_rows)

    def fit(self, recipe: Recipe) -> FittedModel:
        """Refuses a model that fits in memory on the sample, but would not on all the rows."""
        design = Design(self.columns, recipe, self.rows)
        replace(design.size, count=len(self.whole_rows)).check()
        # Beside it are the model that it is compared with, and the screen's copies of the columns.
        design.size.make_room(design.size.cells + 4 * len(self.rows) * design.width)
        return FittedModel(design)
