"""The lasso and the elastic net, solved exactly. Exported scripts copy these definitions."""

from typing import Self

import numpy as np
from scipy.linalg import qr, qr_delete, solve_triangular
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.linear_model import enet_path
from sklearn.utils import check_array

from featlib.standalone.quiet import quietly


class ActiveSet:
    """A lasso's non-zero slopes, with the QR of their columns, which have length 1 and are kept
    independent. While no slope changes sign, the best ones solve a linear system."""

    def __init__(self, columns: np.ndarray, target: np.ndarray, start: np.ndarray) -> None:
        self.columns, self.target = columns, target
        self.slopes, self.signs = start.copy(), np.sign(start)
        self.active = np.argsort(-np.abs(start))[: min(np.count_nonzero(start), len(columns))]
        self.basis, self.triangle = qr(columns[:, self.active], mode="economic")
        for place in np.flatnonzero(np.abs(self.triangle.diagonal()) < 1e-9)[::-1]:
            self.drop(int(place))

    def minimise(self, penalties: np.ndarray, slack: float) -> np.ndarray:
        """Admit columns until none has a correlation with the residuals above its penalty."""
        seen, rounding = set(), 1e-14 * np.linalg.norm(self.target)
        while True:
            projection = self.target @ self.basis
            shrinkage = self.solve((penalties * self.signs)[self.active], "T")
            step = self.solve(projection - shrinkage) - self.slopes[self.active]
            if self.move(step, 1.0) < 1:
                continue
            unexplained = (self.target - self.basis @ projection) @ self.columns
            unexplained[np.abs(unexplained) <= rounding] = 0
            correlations = unexplained + (self.basis @ shrinkage) @ self.columns
            excess = np.abs(correlations) - penalties * (1 + slack)
            excess[self.active] = 0
            # Each round lowers the cost, so only rounding error can bring one back.
            state = frozenset((self.active + 1) * self.signs[self.active])
            if excess.max() <= 0 or state in seen:
                return np.bincount(self.active, self.slopes[self.active], len(penalties))
            seen.add(state)
            strongest = excess.argmax()
            self.admit(strongest, np.sign(correlations[strongest]))

    def admit(self, index: np.intp, sign: float) -> None:
        column = self.columns[:, index]
        self.slopes[index] = 0
        self.signs[index] = sign
        while True:
            along = column @ self.basis
            rest = column - self.basis @ along
            rest -= self.basis @ (rest @ self.basis)
            size = np.linalg.norm(rest)
            if size > 1e-9:
                break
            # The active columns add up to this one, so it takes the place of one of them.
            share = self.move(-sign * self.solve(along), np.inf)
            if np.isinf(share):
                return
            self.slopes[index] += sign * share
        self.active = np.append(self.active, index)
        self.basis = np.vstack([self.basis.T, rest / size]).T
        self.triangle = np.block([[self.triangle, along[:, None]], [0 * along, size]])

    def move(self, step: np.ndarray, most: float) -> float:
        """Take `most` steps, or stop where a slope reaches zero and drop it. Gives the steps."""
        falling = np.flatnonzero(step * self.signs[self.active] < 0)
        shares = -self.slopes[self.active[falling]] / step[falling]
        share = shares.min(initial=most)
        if np.isfinite(share):
            self.slopes[self.active] += share * step
        if share < most:
            self.drop(falling[shares.argmin()])
        return share

    def drop(self, place: int) -> None:
        self.active = np.delete(self.active, place)
        q, r = qr_delete(self.basis, self.triangle, place, which="col", check_finite=False)
        self.basis, self.triangle = q[:, : len(self.active)], r[: len(self.active)]

    def solve(self, right: np.ndarray, transposed: str = "N") -> np.ndarray:
        return solve_triangular(self.triangle, right, transposed, check_finite=False)


def elastic_net(
    columns: np.ndarray, target: np.ndarray, lasso: float, ridge: float, start: np.ndarray
) -> np.ndarray:
    """The w that minimises ½ |target − columns w|² + lasso |w|₁ + ½ ridge |w|²."""
    # Coordinate descent soon finds roughly which slopes are not zero, and then crawls.
    rough = quietly(
        enet_path,
        np.asfortranarray(columns),
        target.copy(),
        l1_ratio=lasso / (lasso + ridge) if ridge else 1.0,
        alphas=[(lasso + ridge) / len(columns)],
        coef_init=start.copy(),
        precompute=False,
        check_input=False,
        max_iter=30,
        tol=1e-9,
    )[1][:, 0]
    if ridge:
        columns = np.vstack([columns, np.sqrt(ridge) * np.eye(len(start))])
        target = np.append(target, np.zeros(len(start)))
    sizes = np.linalg.norm(columns, axis=0)
    sizes[sizes == 0] = 1
    problem = ActiveSet(columns / sizes, target, rough * sizes)
    if not ridge:
        # Later columns cost a shade more at first, so that ties go the same way from any start.
        shade = 1e-4 * np.linspace(0, 1, len(start)) ** 0.9
        problem.minimise(lasso * (1 + shade) / sizes, slack=0)
    return problem.minimise(lasso / sizes, slack=1e-6) / sizes


class ExactElasticNet(RegressorMixin, BaseEstimator):
    """ElasticNet, solved exactly where columns overlap too much for its coordinate descent.
    Of solutions that are equally good, it takes the one that leans on the earliest columns."""

    def __init__(
        self, alpha: float = 1.0, l1_ratio: float = 0.5, fit_intercept: bool = True
    ) -> None:
        self.alpha, self.l1_ratio, self.fit_intercept = alpha, l1_ratio, fit_intercept

    def fit(self, X: np.ndarray, y: np.ndarray, sample_weight: np.ndarray | None = None) -> Self:
        both = check_array(np.column_stack([X, y]), dtype=float)
        weights = np.ones(len(both)) if sample_weight is None else np.asarray(sample_weight, float)
        mean = np.zeros(both.shape[1])
        if self.fit_intercept:
            mean = np.average(both, axis=0, weights=weights)
        triangle = np.asarray(np.linalg.qr((both - mean) * np.sqrt(weights)[:, None], mode="r"))
        total = self.alpha * weights.sum()
        lasso, ridge = total * self.l1_ratio, total * (1 - self.l1_ratio)
        start = np.zeros(len(mean) - 1)
        self.coef_ = elastic_net(triangle[:, :-1], triangle[:, -1], lasso, ridge, start)
        self.intercept_ = mean[-1] - mean[:-1] @ self.coef_
        return self

    def predict(self, X: np.ndarray) -> np.ndarray:
        return X @ self.coef_ + self.intercept_
