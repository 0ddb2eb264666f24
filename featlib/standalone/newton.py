"""Newton's method for logistic and Poisson regression. Exported scripts copy these definitions.

If some rows' outcomes can be told without error, the likelihood rises for ever in some directions.
The other directions keep the fit on the remaining rows. Only the separating ones are held finite.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.linalg import lapack

from featlib.standalone.lasso import elastic_net
from featlib.standalone.loss import Loss, evaluate_together


class Newton:
    """The state of one descent. `trial` is the point to evaluate next, and at last the answer.

    A Hessian costs several gradients, so one is kept, and corrected by BFGS, for as long as the
    steps shrink fast. `hessian` is a guess to begin with. A start that is worse than zero
    is given up. With `exact`, the descent ends with the true Hessian in hand.
    """

    def __init__(
        self,
        loss: Loss,
        start: np.ndarray,
        hessian: np.ndarray | None = None,
        tolerance: float = 1e-9,
        exact: bool = False,
    ) -> None:
        self.loss, self.tolerance, self.exact = loss, tolerance, exact
        self.hessian: np.ndarray = np.empty((0, 0)) if hessian is None else hessian
        self.point, self.trial = np.zeros(len(start)), start
        self.value, self.gradient = loss.at_origin, np.zeros(len(start))
        self.decrement = np.inf  # twice the fall in loss that the last step promised
        self.steps = self.failures = 0
        self.stretch = 1.0
        self.done = self.converged = not len(start)
        self.perfect = False
        self.perfect_value = -np.inf
        if loss.penalty is None and loss.lasso is None:
            self.perfect_value = loss.likelihood.perfect_loss() / loss.size

    def advance(self, value: float, gradient: np.ndarray) -> None:
        """Take in the loss and the gradient at `trial`, and choose the next."""
        distance = (self.point @ self.point + self.loss.origin @ self.loss.origin) ** 0.5
        rounding = 1e-13 * (1 + abs(self.value)) + 1e-15 * distance
        if not (np.isfinite(value) and value <= self.value + rounding):
            self._retreat()
            return
        if self.steps:
            self._correct(self.trial - self.point, gradient - self.gradient)
        self.point, self.value, self.gradient = self.trial, value, gradient
        self.steps += 1
        if value < self.perfect_value:
            self.done = self.perfect = True
            return

        step = None if self.failures or not self.hessian.size else self._step()
        if step is None or self._needs_hessian(step):
            self.hessian = self.loss.hessian(self.point)
            step = self._step()
            # Where classes separate the steps never shrink, but the loss ends up flat.
            self.converged = self._is_flat(step, 1e-12 / self.loss.count) or self._is_last(step)
        else:
            self.converged = self._is_last(step)
        # Long steps with no curvature to steer by: the caller must find better coordinates.
        is_lost = step @ step > 1e6 and self._curvature(step) < 1e-14 * (step @ step)
        self.done = self.converged or self.steps >= 80 or (is_lost and self.steps > 20)
        # Where classes separate, each step adds just 1 to their log odds. Take four at a time.
        crawls = self.steps > 4 and self._shrinkage(step) > 0.5 and self.loss.lasso is None
        self.stretch = 4.0 if crawls and self.stretch == 1 and not self.done else 1.0
        self.decrement, self.failures = self._curvature(step), 0
        self.trial = self.point + self.stretch * step

    def _needs_hessian(self, step: np.ndarray) -> bool:
        """Whether the one in hand, which proposed this step, has stopped being of use."""
        is_wild = step @ step > 100
        is_slow = self._shrinkage(step) > 0.2
        return bool(is_wild or is_slow or (self.exact and self._is_last(step)))

    def _curvature(self, step: np.ndarray) -> float:
        return abs(step @ self.hessian @ step)

    def _is_flat(self, step: np.ndarray, most: float) -> bool:
        # A direction with no curvature can still slope. A lasso's slope is held by its price.
        is_level = self.loss.lasso is not None or abs(step @ self.gradient) < 1e-12
        return bool(is_level and self._curvature(step) < most)

    def _step(self) -> np.ndarray:
        if self.loss.lasso is not None:
            return lasso_step(self.hessian, self.gradient, self.point, self.loss.lasso)
        damping = 1e-14
        while True:
            damped = self.hessian + damping * np.eye(len(self.point))
            _, step, failed = lapack.dposv(damped, -self.gradient)
            if not failed or damping > 1e100:
                return step
            damping *= 100

    def _shrinkage(self, step: np.ndarray) -> float:
        """A step's length over the last one's, as the Hessian measures them."""
        return np.sqrt(np.divide(self._curvature(step), self.decrement))

    def _is_last(self, step: np.ndarray) -> bool:
        """Whether what is left after this step is negligible."""
        share_left = 1 if self.steps == 1 else min(max(self._shrinkage(step), 0.02), 1)
        is_short = share_left * (step @ step) ** 0.5 < self.tolerance
        return bool(is_short or self._is_flat(step, 1e-20))

    def _correct(self, moved: np.ndarray, change: np.ndarray) -> None:
        expected = self.hessian @ moved
        actual_curvature, expected_curvature = moved @ change, moved @ expected
        if min(actual_curvature, expected_curvature) > 1e-18:
            gained = np.outer(change, change / actual_curvature)
            self.hessian = self.hessian + gained - np.outer(expected, expected / expected_curvature)

    def _retreat(self) -> None:
        """The trial was worse, so shorten the step: by more each time, as it may be huge."""
        self.failures += 1
        share = 0.5**self.failures / max(self.stretch / 2, 1) if self.steps else 0.0
        self.trial, self.stretch = self.point + share * (self.trial - self.point), 1.0
        if not self.steps:
            self.value = np.inf
        if self.failures > 12:
            self.trial, self.done, self.converged = self.point, True, self.decrement < 1e-10


def descend(descents: Sequence[Newton]) -> None:
    """Run these to their ends. Those on one matrix share each pass over its rows."""
    by_matrix: dict[int, list[Newton]] = {}
    for descent in descents:
        by_matrix.setdefault(id(descent.loss.matrix), []).append(descent)
    with np.errstate(all="ignore"):  # a step too far overflows, and is then shortened
        for group in by_matrix.values():
            while not all(each.done for each in group):
                active = [each for each in group if not each.done]
                found = evaluate_together([x.loss for x in active], [x.trial for x in active])
                for descent, (value, gradient) in zip(active, found, strict=True):
                    descent.advance(value, gradient)


def lasso_step(
    hessian: np.ndarray, gradient: np.ndarray, point: np.ndarray, prices: np.ndarray
) -> np.ndarray:
    """The step to the least of the loss's quadratic approximation plus prices·|point|.

    scikit-learn's saga needs hundreds of passes over the rows, and columns of like size; these
    steps need about five.
    """
    free, priced = prices == 0, prices > 0
    linear_term = hessian @ point - gradient
    # Solve out the coordinates that have no price, and write the rest as least squares.
    inverse = np.linalg.pinv(hessian[np.ix_(free, free)], rtol=1e-10, hermitian=True)
    between = hessian[np.ix_(free, priced)]
    reduced = hessian[np.ix_(priced, priced)] - between.T @ inverse @ between
    sizes = np.sqrt(hessian.diagonal()[priced].clip(0))
    sizes[sizes == 0] = 1
    values, vectors = np.linalg.eigh(reduced / sizes / sizes[:, None])
    roots, vectors = np.sqrt(values[values > 1e-12]), vectors[:, values > 1e-12]
    best = np.zeros(len(point))
    if len(roots):
        remainder = linear_term[priced] - linear_term[free] @ inverse @ between
        columns = (vectors * roots).T * sizes / prices[priced]
        target = (remainder / sizes) @ vectors / roots
        best[priced] = elastic_net(columns, target, 1, 0, (point * prices)[priced]) / prices[priced]
    best[free] = inverse @ (linear_term[free] - between @ best[priced])
    return best - point


class Optimum(NamedTuple):
    """In a loss's coordinates. Directions are columns."""

    point: np.ndarray
    limit: np.ndarray  # the same, but far out along any separating directions
    separating: np.ndarray  # orthonormal
    identified: np.ndarray | None  # the other directions, if some are too flat to use as they are
    converged: bool


def finite_optimum(descent: Newton, intercept: bool) -> Optimum:
    """From a finished descent whose axes are uncorrelated, with any constant first."""
    loss, limit, converged = descent.loss, descent.trial, descent.converged
    count = len(limit)
    if descent.perfect:
        separating, identified, converged = np.eye(count), np.zeros((count, 0)), True
        limit = 1e4 * limit
    elif not count or (converged and not lapack.dpotrf(descent.hessian - 1e-7 * np.eye(count))[1]):
        return Optimum(limit, limit, np.zeros((count, 0)), None, converged)
    else:
        separating, identified, stretched = split_directions(loss, limit)
        if stretched or not converged:
            # A far outlier has squeezed the other rows together. Carry on at their own scale.
            directions = np.hstack([identified, separating])
            again = Newton(loss.along(directions, limit), np.zeros(count))
            descend([again])
            limit, converged = limit + directions @ again.trial, again.converged
            separating, identified, _ = split_directions(loss, limit)
    if not separating.size:
        return Optimum(limit, limit, separating, identified, converged)
    point = held_finite(loss, limit, separating, intercept)
    return Optimum(point, limit, separating, identified, converged)


def split_directions(loss: Loss, point: np.ndarray) -> tuple[np.ndarray, np.ndarray, bool]:
    """The directions that change no outcome still in doubt; the others, scaled to unit spread on
    those outcomes; and whether any of them had to be stretched far."""
    spreads, directions = np.linalg.eigh(loss.hessian(point, doubtful=True))
    faint = spreads < 1e-8
    if faint.any():
        # Products cannot tell "none" from "very little". The rows can.
        among_faint = loss.along(directions[:, faint], point)
        if among_faint.penalty is not None:
            penalties, axes = np.linalg.eigh(among_faint.penalty)
            among_faint.penalty = axes * np.where(penalties > 1e-14, penalties, 0) @ axes.T
        hessian = among_faint.hessian(np.zeros(faint.sum()), doubtful=True)
        spreads[faint], rotation = np.linalg.eigh(hessian)
        directions[:, faint] = directions[:, faint] @ rotation
    flat = spreads < 1e-20
    identified = directions[:, ~flat] / np.sqrt(spreads[~flat])
    return directions[:, flat], identified, bool((faint & ~flat).any())


def held_finite(
    loss: Loss, limit: np.ndarray, directions: np.ndarray, intercept: bool
) -> np.ndarray:
    """The best point that differs from `limit` only in these directions, under a ridge penalty on
    the slopes: scikit-learn's default, or a weaker one if that would cost the rows their fit."""
    start = limit - directions @ (limit @ directions)
    slopes = np.diag(np.arange(loss.rank) >= intercept)
    affordable = 4 * directions.shape[1] / loss.size  # in log likelihood, 4 for each direction
    steps = np.zeros(directions.shape[1])
    for strength in 0.1 ** np.arange(12):
        ridge = strength * np.kron(loss.shares, slopes) / loss.size
        held = loss.along(directions, start)
        held.by_rows = 4 * directions.shape[1] < len(limit)  # quicker for a few directions
        own = directions.T @ ridge @ directions
        held.penalty = own if held.penalty is None else own + held.penalty
        held.penalty_slope = held.penalty_slope + start @ ridge @ directions
        descend([descent := Newton(held, steps)])
        steps = descent.trial
        point = start + directions @ steps
        with np.errstate(all="ignore"):
            (reached, _), (least, _) = evaluate_together([loss, loss], [point, limit])
        if not reached - least > affordable:
            break
    return point
