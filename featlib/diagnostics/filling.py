"""Whether filling in missing values moved any estimate."""

from contextlib import suppress
from dataclasses import replace

import numpy as np
import pandas as pd

from featlib.engine.basis import Basis
from featlib.engine.design import Design, Target
from featlib.engine.stack import Stack
from featlib.engine.threads import one_thread
from featlib.features.rows import ALL, Rows
from featlib.models import notes
from featlib.models.fitted import FittedModel
from featlib.terms.blocks import Block, Coded
from featlib.terms.layout import Layout
from featlib.terms.term import Term


def filled_estimates(fit: FittedModel) -> pd.Series:
    """The estimates on the rows where nothing was filled, for those coefficients where that lies
    outside the fit's own interval. Empty if there are none, or if those rows cannot be fitted."""
    design, moved = fit.design, pd.Series(dtype=float)
    filled = [term for name, term in design.terms.items() if design.trained[name].gaps]
    if filled and not fit.recipe.penalised:
        with suppress(ValueError, MemoryError):  # FeatlibError and LinAlgError are ValueErrors
            key = "filled estimates", fit.rows.key, fit.recipe
            moved = design.columns.cache.get(key, lambda: _moved(fit, filled))
    return moved.rename("complete_rows")


@one_thread
def _moved(fit: FittedModel, filled: list[Term]) -> pd.Series:
    design = _CompleteRows(fit.design, filled)
    rows, nothing = design.rows, pd.Series(dtype=float)
    if len(rows) <= design.width or (
        rows.classes and len(np.unique(rows.target)) < len(rows.classes)
    ):
        return nothing
    fitter = type(fit.fitter)(design, fit.family)
    solution = fitter.solve()[ALL]
    if solution.completely_separated:
        return nothing
    # A column that these rows make redundant changes the meaning of those that it depends on.
    blurred = {
        name
        for column, identity in notes.identities(solution).items()
        for name in (column, *identity)
        if identity.keys() != fit.redundant.get(column, {column: 0}).keys()
    }
    coefficients = np.where(
        [name in blurred for name in design.names], np.nan, solution.coefficients
    )
    bare = replace(solution, span=None, resulting=coefficients)
    estimates, own = fitter.estimates(bare), fit.coefficients
    if solution.limit is not None:  # an estimate that was only held finite says nothing
        estimates = estimates.where(
            np.isclose(fitter.estimates(replace(solution, weights=solution.limit)), estimates)
        )
    # In an exact fit the intervals have no width, and rounding alone would step outside them.
    differs = ~np.isclose(estimates, own["estimate"], rtol=1e-9, atol=0)
    return estimates[differs & ((estimates < own["ci_low"]) | (estimates > own["ci_high"]))]


class _Subset:
    """Some rows of a block, read from it as they are needed."""

    varies, nbytes = False, 0

    def __init__(self, block: Block, indexes: np.ndarray) -> None:
        self.block, self.indexes, self.width = block, indexes, block.width

    def take(self, split: int, rows: slice | np.ndarray) -> np.ndarray:
        return self.block.take(ALL, self.indexes[rows])


class _CompleteRows(Design):
    """A design's own columns, on the rows where nothing was filled, with no folds.

    Nothing is learned again, so the coefficients keep their units, and no column is copied.
    """

    def __init__(self, whole: Design, filled: list[Term]) -> None:
        columns, key = whole.columns, repr((whole.rows.key, sorted(term.key for term in filled)))

        def complete() -> np.ndarray:
            gaps = np.zeros(len(columns.table), dtype=bool)
            for term in filled:
                gaps |= np.isnan(term.values(columns))
            return np.flatnonzero(~gaps[whole.rows.positions])

        indexes = columns.cache.get(("complete rows", key), complete)
        Layout.__init__(self, whole.recipe, whole.terms, whole.pairs)
        self.columns, self.size, self._whole, self._factors = columns, whole.size, whole, {}
        self.rows = Rows(
            key,
            whole.rows.positions[indexes],
            (slice(0, len(indexes)),),
            0,
            whole.rows.target[indexes],
            whole.rows.classes,
            (),
            len(indexes),
            weights=whole.rows.weights_of(indexes),
            offset=None if whole.rows.offset is None else whole.rows.offset[indexes],
        )
        target = whole.target
        self.target = Target(target.values[indexes], target.centre, _Subset(target.block, indexes))
        self.stack = Stack(
            [
                Coded(b.width, b.codes(ALL, indexes))
                if isinstance(b, Coded)
                else _Subset(b, indexes)
                for b in whole.stack.blocks
            ]
        )

    def basis(self, split: int, scaled: bool = True) -> Basis:
        return self._whole.basis(ALL, scaled)
