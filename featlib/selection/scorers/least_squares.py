"""Least squares and ridge, scored from cross-products, with all of a step's subsets in batches."""

from collections.abc import Iterable

import numpy as np

from featlib.engine.design import Design
from featlib.engine.factor import solve_upper
from featlib.features.recipe import Recipe
from featlib.runtime.budget import Budget
from featlib.selection.scorers.gram import Gram
from featlib.selection.scorers.scorer import ROUNDING, Move, Subset, SubsetScorer
from featlib.selection.scorers.sweep import Swept

_MOST_SWEEPS = 64  # past this, solving afresh is quicker
_BATCH_CELLS = 1_000_000


class LeastSquaresScorer(SubsetScorer):
    def __init__(self, design: Design, criterion: str, budget: Budget) -> None:
        super().__init__(design, criterion, budget)
        self.gram = Gram(design, self.splits, ridge=design.recipe.penalised)
        self._swept: Swept | None = None
        self._swept_on: Subset | None = None

    @classmethod
    def suits(cls, recipe: Recipe) -> bool:
        return not (recipe.penalised and recipe.l1_share > 0)

    def _one(self, subset: Subset) -> float:
        columns = self._columns(subset)
        weights = np.zeros((len(self.splits), 1, self.design.width + 1))
        for index, sums in enumerate(self.gram.training):
            if (solved := self.gram.triangle(index, columns)) is None:
                return super()._one(subset)
            triangle, kept = solved
            half = solve_upper(triangle, sums[-1, kept], transposed=True)
            weights[index, 0, kept] = solve_upper(triangle, half)
        return float(self._judge(weights, np.array([len(kept)]))[0])

    def _many(self, origin: Subset, moves: list[Move]) -> Iterable[float]:
        losses = np.full(len(moves), np.nan)
        # A small subset or two are solved sooner than every candidate's row is updated.
        pays = len(moves) > 2 or len(self._columns(origin)) > max(48, self.design.width / 8)
        if pays and (swept := self._at(origin)):
            changes = [swept.change(*self.change(origin, move)) for move in moves]
            sizes = np.array([len(out) + len(new) for out, new in changes])
            waiting = np.argsort(-sizes, kind="stable")[np.count_nonzero(sizes > _MOST_SWEEPS) :]
            while len(waiting):
                self.budget.check()
                cells = len(self.splits) * (4 * self.design.width + sizes[waiting[0]] ** 2)
                batch = waiting[: max(1, _BATCH_CELLS // cells)]
                waiting = waiting[len(batch) :]
                weights, kept, doubtful = swept.fits([changes[i] for i in batch.tolist()])
                found = self._judge(weights, kept[-1].sum(axis=1))
                losses[batch] = np.where(doubtful, np.nan, found)
        if unsolved := np.flatnonzero(np.isnan(losses)).tolist():
            losses[unsolved] = list(super()._many(origin, [moves[index] for index in unsolved]))
        return losses.tolist()

    def _at(self, subset: Subset) -> Swept | None:
        """The products swept on this subset, if possible by an update from the last one."""
        if subset != self._swept_on:
            swept, columns = self._swept, self._columns(subset)
            if swept and self._swept_on is not None:
                change = swept.change(*self.change(self._swept_on, self._swept_on ^ subset))
                if sum(map(len, change)) > _MOST_SWEEPS or not swept.advance(change, columns):
                    swept = self._swept = None
            self._swept, self._swept_on = swept or Swept.afresh(self.gram, columns), subset
        return self._swept

    def _columns(self, subset: Subset) -> np.ndarray:
        ones = [0] if self.design.recipe.intercept else []
        return np.array([*ones, *self.columns_of(subset)], dtype=np.intp)

    def _judge(self, weights: np.ndarray, rank: np.ndarray) -> np.ndarray:
        """Losses from weights, which are (splits, subsets, columns)."""
        design, gram = self.design, self.gram
        if self.criterion == "cv" and design.recipe.target_transform:
            squares = sum(map(self._squares_in_own_units, self.splits, weights, strict=True))
        else:
            weights[..., -1] = -1
            sums = gram.held if self.criterion == "cv" else gram.training
            used = np.flatnonzero(weights.any(axis=(0, 1)))
            if 2 * len(used) < weights.shape[-1]:  # a few of very many candidates
                weights, sums = weights[..., used], sums[:, used[:, None], used]
            squares = gram.norms[:, -1] ** 2 @ ((weights @ sums) * weights).sum(axis=2)
            if self.criterion != "cv":
                return self.penalise(squares, rank)
            squares = np.maximum(squares, ROUNDING * self.null_misfit)
        return np.sqrt(squares / design.products[1][:, 0, 0].sum())

    def _squares_in_own_units(self, split: int, weights: np.ndarray) -> np.ndarray:
        """A transformed target's errors are not linear in the weights, so they need the rows."""
        stack, rows = self.design.stack, self.design.rows
        base, total = self.gram.base_weights(split, weights), np.zeros(len(weights))
        factors = self.fitter.total_factors(base, split)[:, None]
        for chunk in stack.chunks(rows.held(split), len(weights)):
            responses = factors * self.family.respond(stack.combine(base, split, chunk)[None])
            losses = self.family.losses(rows.target[chunk], responses)
            total += rows.weighted(losses, chunk).sum(axis=1)
        return total
