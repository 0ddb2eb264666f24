"""Newton's method on every split of a design, each descent started close to its answer.

The fit on all rows comes first. The folds start from it, borrow its Hessian, and share each pass
over the rows.
"""

from collections.abc import Callable, Iterable
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from featlib.engine.design import Design
from featlib.engine.factor import invert_upper
from featlib.engine.size import FOLDS_TOGETHER
from featlib.engine.span import Span
from featlib.engine.stack import PlainColumns, StoredColumns
from featlib.features.rows import ALL
from featlib.models.families.fitter import Solution
from featlib.standalone.estimators import penalty_terms
from featlib.standalone.likelihoods import Likelihood
from featlib.standalone.loss import Loss
from featlib.standalone.newton import Newton, Optimum, descend, finite_optimum

# Axes that magnify the columns more than this would cost a Hessian too many digits.
MOST_MAGNIFICATION = 300
_MANY_ROWS = 16_000
_ROUGH_TOLERANCE = 2e-8  # on many rows, where a last step costs a pass and no digit that is shown


class _Axes(NamedTuple):
    """One split's coordinates, and the penalties in them."""

    split: int
    axes: np.ndarray  # as combinations of the base columns
    penalty: np.ndarray | None = None
    lasso: np.ndarray | None = None


class Descents:
    def __init__(self, design: Design, likelihood: Likelihood) -> None:
        self.design, self.rows, self.intercept = design, design.rows, design.recipe.intercept
        self.likelihood = likelihood
        self.tolerance = _ROUGH_TOLERANCE if len(self.rows) > _MANY_ROWS else 1e-9
        self._shared: Any = None

    def unpenalised(self, spans: list[Span]) -> list[Solution]:
        """Smooth terms aside, which keep their own penalties."""
        everything = self._orthonormal(spans[ALL])
        loss, axes = self._loss(everything), everything.axes
        constant = np.zeros((self.likelihood.contrasts, self.design.width))
        if self.intercept:
            constant[:, 0] = self.likelihood.constant()
        start = self._coordinates(spans[ALL], constant).ravel()
        whole = Newton(loss, start, tolerance=self.tolerance, exact=True)
        descend([whole])
        best = finite_optimum(whole, self.intercept)
        root = _covariance_root(whole, best) * self._unit(ALL)

        # A point far out suits a fold only if its columns are the same.
        borrows = not best.separating.size or not (self.design.stack.varies or whole.perfect)
        guess = (best.limit if borrows else best.point).reshape(self.likelihood.contrasts, -1)

        def started(own: _Axes, fold_loss: Loss) -> Newton:
            start = self._coordinates(spans[own.split], guess @ axes.T)
            rotation = self._coordinates(spans[ALL], own.axes.T)
            rotation = np.kron(np.eye(len(guess)), rotation)
            is_alike = borrows and 0 < fold_loss.rank <= loss.rank
            borrowed = rotation @ whole.hessian @ rotation.T if is_alike else None
            return Newton(fold_loss, start.ravel(), borrowed, self.tolerance)

        def finished(own: _Axes, descent: Newton) -> Solution:
            return self._solution(own.axes, finite_optimum(descent, self.intercept))

        folds = self._folds(map(self._orthonormal, spans[:ALL]), started, finished)
        return [*folds, replace(self._solution(axes, best), covariance_root=root)]

    def penalised(self) -> list[Solution]:
        everything = self._scaled(self.rows.folds)
        folds = map(self._scaled, range(self.rows.folds))
        loss = self._loss(everything)
        start = np.zeros((len(loss.shares), loss.rank))
        if self.intercept:
            start[-self.likelihood.contrasts :, 0] = self.likelihood.constant()
        whole = Newton(loss, start.ravel(), tolerance=self.tolerance)
        descend([whole])

        def started(_: _Axes, fold_loss: Loss) -> Newton:
            return Newton(fold_loss, whole.trial, whole.hessian, self.tolerance)

        return [*self._folds(folds, started, self._shrunk), self._shrunk(everything, whole)]

    def _folds(
        self,
        folds: Iterable[_Axes],
        started: Callable[[_Axes, Loss], Newton],
        finished: Callable[[_Axes, Newton], Solution],
    ) -> list[Solution]:
        """A fold with columns of its own is finished, and let go, before the next is begun."""
        solutions: list[Solution] = []
        axes: list[_Axes] = []
        descents: list[Newton] = []
        for own in folds:
            axes.append(own)
            descents.append(started(own, self._loss(own)))
            is_full = len(axes) == FOLDS_TOGETHER or own.split == self.rows.folds - 1
            if is_full or descents[-1].loss.matrix is not self._shared:
                descend(descents)
                solutions += map(finished, axes, descents, strict=True)
                axes, descents = [], []
        return solutions

    def _unit(self, split: int) -> float:
        """The length of a column of ones on a training set."""
        return np.sqrt(self.rows.training_weights[split])

    def _coordinates(self, span: Span, weights: np.ndarray) -> np.ndarray:
        return weights @ span.columns.T / self._unit(span.split)

    def _orthonormal(self, span: Span) -> _Axes:
        axes, penalty = span.whitener * self._unit(span.split), self.design.penalty
        return _Axes(span.split, axes, None if penalty is None else axes.T @ penalty @ axes)

    def _centred(self, split: int) -> tuple[np.ndarray, np.ndarray]:
        """The resulting columns less any constant that the intercept can take up; their sizes."""
        centred = self.design.basis(split).matrix.copy()
        if self.intercept:
            centred[0, 1:] = 0
        else:
            centred[0, 0] = 0
        sizes = np.linalg.norm(self.design.factor(split).columns @ centred, axis=0)
        return centred, np.where(sizes > 0, sizes / self._unit(split), 1)

    def _scaled(self, split: int) -> _Axes:
        recipe, (centred, sizes) = self.design.recipe, self._centred(split)
        axes = centred / sizes
        penalty, lasso = penalty_terms(sizes, recipe.alpha, recipe.l1_share)
        if self.design.penalty is not None:
            penalty = penalty + axes.T @ self.design.penalty @ axes
        return _Axes(split, axes, penalty, lasso)

    def _loss(self, own: _Axes) -> Loss:
        design, count, axes = self.design, len(self.rows), own.axes
        matrix: PlainColumns | StoredColumns
        sizes = np.linalg.norm(design.factor(own.split).columns, axis=0) / self._unit(own.split)
        if np.abs(sizes[:, None] * axes).max(initial=0) > MOST_MAGNIFICATION:
            matrix = PlainColumns(design.stack.combine(axes.T, own.split, slice(0, count)))
            axes = np.eye(axes.shape[1])
        elif design.stack.varies:
            matrix = StoredColumns(design.stack, own.split, count)
        else:
            matrix = self._shared = self._shared or StoredColumns(design.stack, ALL, count)
        parts = self.rows.training(own.split)
        return Loss(self.likelihood, matrix, parts, axes, own.penalty, own.lasso)

    def _solution(self, axes: np.ndarray, best: Optimum) -> Solution:
        def weights(point: np.ndarray) -> np.ndarray:
            return own_outputs(point.reshape(self.likelihood.contrasts, -1) @ axes.T)

        is_flat = best.identified is not None
        solution = Solution(weights(best.point), converged=best.converged, nearly_flat=is_flat)
        if not best.separating.size:
            return solution
        return replace(solution, separating=best.separating, limit=weights(best.limit))

    def _shrunk(self, own: _Axes, descent: Newton) -> Solution:
        centred, sizes = self._centred(own.split)
        outputs = descent.loss.outputs
        found = own_outputs(outputs @ descent.trial.reshape(outputs.shape[1], -1) / sizes)
        coefficients = found.copy()
        coefficients[:, 0] -= found @ (self.design.basis(own.split).matrix[0] - centred[0])
        return Solution(found @ centred.T, None, coefficients, descent.converged)


def own_outputs(contrasts: np.ndarray) -> np.ndarray:
    """Past two classes each has weights of its own, and they add up to zero."""
    if len(contrasts) == 1:
        return contrasts
    outputs = np.vstack([np.zeros(contrasts.shape[1]), contrasts])
    return outputs - outputs.mean(axis=0)


def _covariance_root(descent: Newton, best: Optimum) -> np.ndarray:
    """R such that R Rᵀ is the inverse of the information, in the directions that have any."""
    loss, directions, hessian = descent.loss, best.identified, descent.hessian
    if directions is None:
        directions = np.eye(len(hessian))
    elif directions.size:
        identified = loss.along(directions, best.limit)
        identified.by_rows = np.abs(directions).max() > MOST_MAGNIFICATION
        hessian = identified.hessian(np.zeros(directions.shape[1]))
    if not directions.size:
        return directions
    return directions @ invert_upper(np.linalg.cholesky(hessian * loss.size, upper=True))
