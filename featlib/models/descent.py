"""Lasso and elastic-net solutions, by scikit-learn's coordinate descent on small matrices."""

import warnings

import numpy as np
from sklearn.linear_model import enet_path

from featlib.models.logistic import information, probabilities

DESCENT = {"tol": 1e-9, "max_iter": 20_000}
_NEWTON_STEPS = 50
_CHUNK = 4096


def least_squares_descent(
    columns: np.ndarray,
    target: np.ndarray,
    alpha: float,
    l1_share: float,
    start: np.ndarray | None = None,
) -> tuple[np.ndarray, bool]:
    """Slopes that minimise half the summed squared error plus the penalty; whether it converged."""
    with warnings.catch_warnings(action="ignore"):
        _, slopes, _, (sweeps,) = enet_path(
            np.asfortranarray(columns),
            target.copy(),
            l1_ratio=l1_share,
            alphas=[alpha / len(columns)],
            coef_init=None if start is None else start.copy(),
            precompute=False,
            check_input=False,
            return_n_iter=True,
            **DESCENT,
        )
    return slopes[:, 0], sweeps < DESCENT["max_iter"]


def logistic_descent(
    columns: np.ndarray,
    target: np.ndarray,
    start: np.ndarray,
    free: np.ndarray,
    alpha: float,
    l1_share: float,
) -> tuple[np.ndarray, bool]:
    """Proximal Newton: each step is a lasso on the loss's quadratic approximation.

    scikit-learn's only solver for this, saga, needs hundreds of passes over the rows; this needs
    about five. `start` is (outputs, columns), and `free` marks the unpenalised columns.
    """
    outputs, weights = len(start), start
    actual = target == np.arange(max(outputs, 2))[-outputs:, None]
    unpenalised = np.tile(free, outputs)

    def cost(weights: np.ndarray) -> tuple[float, np.ndarray]:
        chances, slopes = probabilities(weights @ columns.T), weights[:, ~free]
        penalty = l1_share * np.abs(slopes).sum() + (1 - l1_share) * np.square(slopes).sum() / 2
        loss = -np.log(chances[target, np.arange(len(target))].clip(1e-300)).sum()
        return loss + alpha * penalty, chances

    current, chances = cost(weights)
    for _ in range(_NEWTON_STEPS):
        # `information` passes over its first class, and here every class has weights.
        padded = chances if outputs == 1 else np.vstack([chances[:1], chances])
        runs = (slice(first, first + _CHUNK) for first in range(0, len(target), _CHUNK))
        curvature = np.asarray(sum(information(columns[run].T, padded[:, run]) for run in runs))
        pull = ((actual - chances[-outputs:]) @ columns).ravel() + curvature @ weights.ravel()
        best, converged = _quadratic(curvature, pull, weights.ravel(), unpenalised, alpha, l1_share)
        step = best.reshape(weights.shape) - weights
        for share in 0.5 ** np.arange(30):
            lower, chances = cost(weights + share * step)
            if lower <= current * (1 + 1e-14):
                break
        weights, gain, current = weights + share * step, current - lower, lower
        if gain < 1e-10 * current or not converged:
            return weights, converged
    return weights, False


def _quadratic(
    curvature: np.ndarray,
    pull: np.ndarray,
    start: np.ndarray,
    free: np.ndarray,
    alpha: float,
    l1_share: float,
) -> tuple[np.ndarray, bool]:
    """Minimise ½ wᵀ curvature w − pullᵀ w plus the penalty, with the free weights solved out."""
    inverse = np.linalg.pinv(curvature[np.ix_(free, free)], rtol=1e-10, hermitian=True)
    link = curvature[np.ix_(free, ~free)]
    reduced = curvature[np.ix_(~free, ~free)] - link.T @ inverse @ link
    sizes = np.sqrt(curvature.diagonal()[~free])
    sizes[sizes == 0] = 1
    values, vectors = np.linalg.eigh(reduced / sizes / sizes[:, None])
    roots, vectors = np.sqrt(values[values > 1e-12]), vectors[:, values > 1e-12]
    weights, converged = np.zeros(len(start)), True
    if len(roots):
        target = ((pull[~free] - pull[free] @ inverse @ link) / sizes) @ vectors / roots
        columns = (vectors * roots).T * sizes
        weights[~free], converged = least_squares_descent(
            columns, target, alpha, l1_share, start[~free]
        )
    weights[free] = inverse @ (pull[free] - link @ weights[~free])
    return weights, converged
