"""Prediction intervals that follow a model's errors on held-out rows. docs/predicting.md has the
method.

Errors are on the fitted scale, in *units* of the standard deviation that the family and the row's
weight would give. What is learned is how their size and their quantiles move with the prediction.
"""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from scipy import special

from featlib.engine.design import Design
from featlib.features.rows import Rows
from featlib.models.families.family import Family, NewRows
from featlib.standalone.smooth import knot_columns

SCORES = np.arange(-3, 3.1, 0.25)  # normal scores, at which the quantiles are kept
_MOST_ROWS = 10_000
_ROWS_A_KNOT, _MOST_KNOTS = 80, 7
_HALF_TRUST = 60  # rows, at which the errors and the formula count alike
_LOCAL_ROWS = 100  # near a knot, at which its own quantiles and all the rows' count alike
_STIFFNESS = 5  # the price of a step in the log of the size, from one knot to the next
_DOUBLINGS = 2.0 ** np.arange(-4, 3)  # horizons that double the variance, over the folds' longest
_PILED_UP = 0.03  # the share of the rows at an end of the target's range that makes it a limit


class Support(NamedTuple):
    """What the target can be, as far as the training rows show."""

    low: float = -np.inf
    high: float = np.inf
    is_whole: bool = False
    is_amount: bool = False  # `low` is 0, and that is sure

    def limits(self, predictions: np.ndarray, extrapolates: np.ndarray) -> np.ndarray:
        """(low and high, rows). A limit was only seen to hold within the inputs' ranges, so a
        prediction that passes it from beyond them is not held to it."""
        passes_low = extrapolates & (predictions < self.low) & (not self.is_amount)
        passes_high = extrapolates & (predictions > self.high)
        floor = 0 if self.low > 0 else -np.inf
        return np.where([passes_low, passes_high], [[floor], [np.inf]], [[self.low], [self.high]])


class Horizon(NamedTuple):
    """How errors grow past the last time in training."""

    last: float
    doubling: float  # how much later their variance is twice as large

    def growth(self, times: np.ndarray) -> np.ndarray:
        return np.sqrt(1 + np.fmax(times - self.last, 0) / self.doubling)


@dataclass(frozen=True, eq=False)
class HeldOutErrors:
    knots: np.ndarray  # on the linear scale
    sizes: np.ndarray  # at each knot: a typical error, in units
    quantiles: np.ndarray  # (knots, SCORES), in sizes
    deviation: float  # of all the errors, in units
    count: int  # of rows
    independent: int  # of rows, groups or moments
    support: Support
    horizon: Horizon | None

    @property
    def trust(self) -> float:
        """Their share of an interval. The rest is a formula's."""
        return self.count**2 / (self.count**2 + _HALF_TRUST**2)

    def quantile(self, level: float) -> float:
        return special.stdtrit(max(self.independent - 1, 1), (1 + level) / 2)

    def bounds(
        self,
        family: Family,
        new: NewRows,
        excess: np.ndarray,
        times: np.ndarray | None,
        extrapolates: np.ndarray,
        formula: np.ndarray | None,
    ) -> np.ndarray:
        """(low and high, rows). `excess` is how much more a prediction's own variance is than
        usual, in units. Without a `formula`, few errors are taken to be normal."""
        linear, score = new.linear[0], special.ndtri((1 + new.level) / 2)
        limits = self.support.limits(family.respond(new.linear), extrapolates)
        centre, unit = _centre_and_unit(family, new.linear, new.weights, limits)
        doubt = self.quantile(new.level) * unit * np.sqrt(excess)
        if self.horizon and times is not None:
            unit = unit * self.horizon.growth(times)

        def around(below: np.ndarray, above: np.ndarray) -> np.ndarray:
            low, high = centre - np.hypot(below, doubt), centre + np.hypot(above, doubt)
            return family.from_fitted_scale(np.array([low, high]))

        size = unit * np.exp(np.interp(linear, self.knots, np.log(self.sizes)))
        below, above = (np.interp(linear, self.knots, self._at(side * score)) for side in (-1, 1))
        learned = around(size * below.clip(max=0), size * above.clip(0))
        margin = unit * self.deviation * self.quantile(new.level)
        normal = around(margin, margin)
        formula = normal if formula is None else np.where(np.isnan(formula), normal, formula)
        bounds = (self.trust * learned + (1 - self.trust) * formula).clip(*limits)
        return bounds.round() if self.support.is_whole else bounds

    def _at(self, score: float) -> np.ndarray:
        """Each knot's quantile. Past the last score, they go on in proportion."""
        reached = np.clip(score, SCORES[0], SCORES[-1])
        return (
            np.array([np.interp(reached, SCORES, own) for own in self.quantiles]) * score / reached
        )


def learn_errors(design: Design, family: Family, held_out: np.ndarray) -> HeldOutErrors | None:
    """From the out-of-fold linear outputs. None if they miss by nothing."""
    rows, support = design.rows, support_of(design.rows)
    sample = rows.sample(_MOST_ROWS)
    weights = rows.weighted(np.ones(len(sample)), sample)
    with np.errstate(all="ignore"):
        centre, unit = _centre_and_unit(family, held_out[:, sample], weights, support[:2])
        errors = (family.to_fitted_scale(rows.target[sample]) - centre) / unit
    known = np.isfinite(errors)
    sample, errors, linear = sample[known], errors[known], held_out[0, sample[known]]
    if len(errors) < 2 or not 0 < np.abs(errors).max() < 1e150:
        return None

    horizon = None
    if design.recipe.time_column in design.recipe.inputs:
        horizon, growth = _learn_horizon(rows, design.times, sample, errors)
        errors = errors / growth
    count = int(np.clip(len(errors) // _ROWS_A_KNOT, 1, _MOST_KNOTS))
    knots = np.unique(np.quantile(linear, np.linspace(0.02, 0.98, count)))
    near = knot_columns(linear, knots.tolist())
    log_sizes = _log_sizes(near, np.abs(errors))
    scaled = errors / np.exp(near @ log_sizes)
    if rows.is_timed:  # a few folds' luck in being high or low says nothing of the next
        scaled, near = np.append(scaled, -scaled), np.vstack([near, near]) / 2
    overall = _quantiles(scaled, near.sum(axis=1))
    own = np.array([_quantiles(scaled, column) for column in near.T])
    shares = (near.sum(axis=0) / (near.sum(axis=0) + _LOCAL_ROWS))[:, None]
    quantiles = shares * own + (1 - shares) * overall
    deviation = float(np.sqrt(np.mean(np.square(errors))))
    counts = len(errors), min(len(errors), rows.independent)
    return HeldOutErrors(knots, np.exp(log_sizes), quantiles, deviation, *counts, support, horizon)


def support_of(rows: Rows) -> Support:
    """An end that rows pile up at is a limit, as on a rating scale. So is 0, and 1 for a share."""
    least, most = float(rows.target.min()), float(rows.target.max())
    values = rows.target[rows.sample(_MOST_ROWS)]
    low, high = possible_range(least, most)
    piled_up = max(_PILED_UP * len(values), 5)
    if not rows.is_timed:  # a series may yet pass any level
        low = least if np.count_nonzero(values == least) >= piled_up else low
        high = most if np.count_nonzero(values == most) >= piled_up else high
    is_whole = not (values % 1).any()
    return Support(low, high, is_whole, low == 0 and (is_whole or least == 0 or not rows.is_timed))


def possible_range(least: float, most: float) -> tuple[float, float]:
    """Given a target's least and greatest value: whether it is an amount, or a share."""
    return 0.0 if least >= 0 else -np.inf, 1.0 if least >= 0 and 0.5 < most <= 1 else np.inf


def _centre_and_unit(
    family: Family, linear: np.ndarray, weights: np.ndarray | float, limits: Any
) -> tuple[np.ndarray, np.ndarray]:
    """A prediction that is impossible counts as the nearest one that is not."""
    possible = family.respond(linear).clip(*limits)
    return family.to_fitted_scale(possible), np.sqrt(family.variance(linear)[0] / weights)


def _learn_horizon(
    rows: Rows, times: np.ndarray, sample: np.ndarray, errors: np.ndarray
) -> tuple[Horizon, np.ndarray]:
    """With each error's growth. Even the slowest grows, since folds cannot see far ahead."""
    ends = np.array([times[part].max() for part in rows.segments])
    ahead = times[sample] - ends[rows.fold_numbers()[sample]]

    def cost(growth: np.ndarray) -> float:
        return np.log(np.mean(np.abs(errors) / growth)) + np.log(growth).mean()

    best = min(
        (Horizon(0, x) for x in _DOUBLINGS * ahead.max()), key=lambda x: cost(x.growth(ahead))
    )
    return Horizon(float(ends[-1]), float(best.doubling)), best.growth(ahead)


def _log_sizes(near: np.ndarray, sizes: np.ndarray) -> np.ndarray:
    """A gamma regression, by Fisher scoring. A wild error is cut down, or it would set its knot."""
    sizes = np.minimum(sizes, np.quantile(sizes, 0.995, method="higher") or np.inf)
    sizes = sizes + 1e-3 * sizes.mean()
    steps = np.diff(np.eye(near.shape[1]), axis=0)
    penalty = _STIFFNESS * steps.T @ steps
    inverse = np.linalg.inv(near.T @ near + penalty)
    logs = np.full(near.shape[1], np.log(sizes.mean()))
    for _ in range(15):
        logs += (inverse @ ((sizes / np.exp(near @ logs) - 1) @ near - penalty @ logs)).clip(-1, 1)
    return logs


def _quantiles(values: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """At `SCORES`. Of n values, a new one passes the greatest with a chance of 1 in n + 1. Further
    out than that, they go on in proportion to the score."""
    order = np.argsort(values[weights > 0])
    values, weights = values[weights > 0][order], weights[weights > 0][order]
    if not len(values):
        return np.zeros(len(SCORES))
    typical = weights @ weights / weights.sum()
    scores = special.ndtri(
        (np.cumsum(weights) - (weights - typical) / 2) / (weights.sum() + typical)
    )
    reached = np.clip(SCORES, min(scores[0], -1), max(scores[-1], 1))
    stretch = np.divide(SCORES, reached, out=np.ones(len(SCORES)), where=reached != 0)
    return np.sort(np.interp(reached, scores, values) * stretch)
