"""Unpenalised logistic and Poisson regression for searches: the engine's Newton solver, without a
design for each subset, and started from the weights of the subset in hand."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from featlib.engine.design import Design
from featlib.engine.factor import invert_upper
from featlib.engine.stack import PlainColumns
from featlib.features.recipe import Recipe
from featlib.features.rows import ALL
from featlib.models.families.descents import MOST_MAGNIFICATION, own_outputs
from featlib.models.families.likelihood import LikelihoodFitter
from featlib.runtime.budget import Budget
from featlib.selection.scorers.gram import Gram
from featlib.selection.scorers.scorer import Move, Subset, SubsetScorer
from featlib.standalone.loss import Loss
from featlib.standalone.newton import Newton, descend, finite_optimum

_TOLERANCE = 1e-6  # of the linear outputs, which leaves a loss right to about eight digits


class _Solved(NamedTuple):
    """Weights are for each contrast, on the design's base columns."""

    weights: np.ndarray
    limit: np.ndarray  # the same, far out along any separating directions
    rank: int


class LikelihoodScorer(SubsetScorer):
    def __init__(self, design: Design, criterion: str, budget: Budget) -> None:
        super().__init__(design, criterion, budget)
        assert isinstance(self.fitter, LikelihoodFitter)
        versions = self.splits if design.stack.varies else [ALL]
        copies = 2 * len(versions) * len(design.rows) * design.width
        hessians = 3 * len(self.splits) * (design.rows.outputs * design.width) ** 2
        self.gram = Gram(design, self.splits, beside=copies + hessians)
        self._likelihood = self.fitter.likelihood(slice(None))
        self._constant = self._likelihood.constant()
        self._versions = [design.stack.matrix(split, slice(None)) for split in versions]

    @classmethod
    def suits(cls, recipe: Recipe) -> bool:
        return recipe.intercept and not recipe.penalised

    def _many(self, origin: Subset, moves: list[Move]) -> Iterable[float]:
        starts = self._solve(origin) if len(moves) > 2 else None
        for move in moves:
            self.budget.check()
            yield self._one(origin.symmetric_difference(move), starts, origin.isdisjoint(move))

    def _one(
        self, subset: Subset, starts: list[_Solved] | None = None, grown: bool = False
    ) -> float:
        solved, rows = self._solve(subset, starts, grown), self.design.rows
        if solved is None:
            return super()._one(subset)
        if self.criterion != "cv":
            linear = self._linear(solved[0].limit, 0, slice(0, len(rows)))
            return float(self.penalise(self.fitter.deviance(linear), solved[0].rank))
        held_out = [self._linear(x.weights, s, rows.held(s)) for s, x in enumerate(solved)]
        losses = self.family.losses(
            rows.target[rows.scored], self.family.respond(np.hstack(held_out))
        )
        return float(np.average(losses, weights=rows.weights_of(rows.scored)))

    def _linear(self, weights: np.ndarray, index: int, part: slice) -> np.ndarray:
        base = self._versions[index % len(self._versions)]
        return self.design.rows.with_offset(own_outputs(weights) @ base[:, part], part)

    def _solve(
        self, subset: Subset, starts: list[_Solved] | None = None, grown: bool = False
    ) -> list[_Solved] | None:
        """For each split. None where only a whole fit can give the engine's answer."""
        rows, columns = self.design.rows, np.array([0, *self.columns_of(subset)])
        matrices = [PlainColumns(base[columns]) for base in self._versions]
        descents, all_axes = [], []
        for index, split in enumerate(self.splits):
            found = self.gram.triangle(index, columns)
            if found is None:
                return None
            # Uncorrelated columns of unit variance, as in the engine.
            unit_triangle, kept = found
            sizes = self.gram.norms[index, kept] / np.sqrt(rows.training_weights[split])
            axes, unit_axes = np.zeros((self.design.width, len(kept))), invert_upper(unit_triangle)
            axes[kept] = unit_axes / sizes[:, None]
            matrix, own = matrices[index % len(matrices)], axes[columns]
            if np.abs(unit_axes).max() > MOST_MAGNIFICATION:
                matrix, own = PlainColumns(own.T @ matrix.values), np.eye(len(kept))
            guess = np.zeros((self.family.contrasts, self.design.width))
            guess[:, 0] = self._constant
            if starts:
                # What some features separate stays separated when more are added.
                guess = starts[index].limit if grown else starts[index].weights
            start = guess[:, kept] @ (unit_triangle * sizes).T
            loss = Loss(self._likelihood, matrix, rows.training(split), own)
            descents.append(Newton(loss, start.ravel(), tolerance=_TOLERANCE))
            all_axes.append(axes)
        descend(descents)
        return list(map(self._solved, descents, all_axes, strict=True))

    def _solved(self, descent: Newton, axes: np.ndarray) -> _Solved:
        best, shape = finite_optimum(descent, intercept=True), (self.family.contrasts, -1)
        weights, limit = (point.reshape(shape) @ axes.T for point in (best.point, best.limit))
        return _Solved(weights, limit, axes.shape[1])
