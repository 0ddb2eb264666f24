"""A finite answer where no best fit exists. Exported scripts copy these definitions.

If some rows' outcomes can be told without error, the likelihood rises for ever in some directions.
The other directions keep the fit on the remaining rows. Only the separating ones are held finite.
"""

from typing import NamedTuple

import numpy as np
from scipy.linalg import lapack

from featlib.standalone.loss import Loss
from featlib.standalone.newton import Newton, descend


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
    """The best point that differs from `limit` only in these directions, under scikit-learn's
    default ridge penalty on the slopes."""
    start = limit - directions @ (limit @ directions)
    slopes = np.diag(np.arange(loss.rank) >= intercept)
    ridge = np.kron(loss.shares, slopes) / loss.size
    held = loss.along(directions, start)
    held.by_rows = 4 * directions.shape[1] < len(limit)  # quicker for a few directions
    held.penalty = directions.T @ ridge @ directions + (0 if held.penalty is None else held.penalty)
    held.penalty_slope = held.penalty_slope + start @ ridge @ directions
    descent = Newton(held, np.zeros(directions.shape[1]))
    descend([descent])
    return start + directions @ descent.trial
