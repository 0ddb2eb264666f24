"""Unpenalised logistic regression for searches. A fit through scikit-learn spends most of its time
checking arguments, so here Newton's method is run directly, from the weights of the subset in hand.
"""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
from scipy.linalg import lapack

from featlib.budget import Budget
from featlib.engine.design import Design
from featlib.engine.factor import invert_upper
from featlib.features.recipe import Recipe
from featlib.selection.scorers.gram import Gram
from featlib.selection.scorers.scorer import Move, Subset, SubsetScorer
from featlib.standalone.solvers import information

_MOST_STEPS = 60


class _Solved(NamedTuple):
    weights: np.ndarray  # each class's log odds against the first, on the base columns
    separated: bool
    deviance: float
    rank: int


class LogisticScorer(SubsetScorer):
    def __init__(self, design: Design, criterion: str, budget: Budget) -> None:
        super().__init__(design, criterion, budget)
        rows = design.rows
        design.check_cells(len(self.splits) * len(rows) * design.width)
        self.gram = Gram(design, self.splits)
        indicators = np.eye(len(rows.classes))[:, rows.target]
        self._training, self._held = [], []
        for split in self.splits:
            base, mask = design.stack.matrix(split, slice(None)), rows.training_mask(split)
            self._training.append((base.compress(mask, axis=1), indicators.compress(mask, axis=1)))
            self._held.append(base[:, rows.held(split)].copy())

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
        if (solved := self._solve(subset, starts, grown)) is None:
            return super()._one(subset)
        if self.criterion != "cv":
            return float(self.penalise(solved[0].deviance, solved[0].rank))
        logs = np.hstack(
            [_log_chances(s.weights @ x) for s, x in zip(solved, self._held, strict=True)]
        )
        rows = self.design.rows
        return float(self.family.losses(rows.target[rows.scored], np.exp(logs).T).mean())

    def _solve(
        self, subset: Subset, starts: list[_Solved] | None = None, grown: bool = False
    ) -> list[_Solved] | None:
        columns = np.array([0, *self.columns_of(subset)])
        solved: list[_Solved] = []
        for index, (base, actual) in enumerate(self._training):
            if (found := self.gram.triangle(index, columns)) is None:
                return None
            kept = found[1]
            # Uncorrelated columns of unit variance, as the engine's solver sees them.
            triangle = found[0] * self.gram.norms[index, kept] / np.sqrt(base.shape[1])
            whitener = invert_upper(triangle)
            white = whitener.T @ base[kept]
            guess = np.zeros((len(actual) - 1, len(kept)))
            if start := starts[index] if starts else solved[-1] if solved else None:
                guess = start.weights[:, kept] @ triangle.T
            # Classes that some features separate stay separated when more are added.
            known = bool(grown and start and starts and start.separated)
            best = None if known else _newton(white, actual, guess, penalised=False)
            if separated := best is None:
                best = _newton(white, actual, guess, penalised=True)
            if best is None:
                return None
            weights = np.zeros((len(guess), self.design.width))
            weights[:, kept] = best @ whitener.T
            deviance = -2 * np.vdot(actual, _log_chances(best @ white))
            solved.append(_Solved(weights, separated, deviance, len(kept)))
        return solved


def _log_chances(odds: np.ndarray) -> np.ndarray:
    logits = np.concatenate([np.zeros((1, odds.shape[1])), odds])
    logits -= logits.max(axis=0)
    logits -= np.log(np.exp(logits).sum(axis=0))
    return logits


def _newton(
    columns: np.ndarray, actual: np.ndarray, weights: np.ndarray, penalised: bool
) -> np.ndarray | None:
    """The best weights, or None if the classes separate. The penalty is FiniteLogistic's."""
    classes, count = actual.shape
    penalty = np.zeros((weights.size, weights.size))
    if penalised:
        # scikit-learn penalises one set of weights for two classes, and one a class for more.
        among = np.eye(classes - 1) - (classes > 2) / classes
        penalty = np.kron(among, np.diag(np.arange(len(columns)) > 0))

    def evaluate(trial: np.ndarray) -> tuple[float, np.ndarray]:
        logs, flat = _log_chances(trial @ columns), trial.ravel()
        return flat @ penalty @ flat / 2 - np.vdot(actual, logs), logs

    cost, logs = evaluate(weights)
    if cost > count * np.log(classes):  # a worse start than none
        weights = np.zeros_like(weights)
        cost, logs = evaluate(weights)
    for _ in range(_MOST_STEPS):
        chances = np.exp(logs)
        gradient = ((actual - chances)[1:] @ columns.T).ravel() - penalty @ weights.ravel()
        _, step, failed = lapack.dposv(information(columns, chances) + penalty, gradient)
        if failed:
            return None
        step = step.reshape(weights.shape)
        if np.abs(step @ columns).max() < 1e-3:  # the error after this step is its square
            return weights + step
        if not penalised and np.abs(gradient).max() < 1e-9 * count:
            return None  # flat, yet still moving
        for _ in range(30):
            lower, logs = evaluate(weights + step)
            if lower <= cost * (1 + 1e-12):
                break
            step /= 2
        weights, cost = weights + step, lower
    return None
