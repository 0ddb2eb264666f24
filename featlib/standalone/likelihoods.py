"""All that Newton's method needs to know of a family. Exported scripts copy these definitions.

Linear outputs are (contrasts, rows), or (models, contrasts, rows) for several models at once.
"""

import numpy as np
from scipy.special import expit, softmax

CERTAIN = 1e-8  # an outcome with less probability than this has been ruled out


def probabilities(linear: np.ndarray) -> np.ndarray:
    """(classes, rows), from one logit for two classes or one for each of more."""
    if len(linear) > 1:
        return softmax(linear, axis=0)
    return expit(np.vstack([-linear, linear]))


class Likelihood:
    """A target under a canonical link, with optional row weights and an offset."""

    contrasts = 1
    loss_at_zero = np.inf  # over the size, if it is the same for any rows

    def __init__(
        self,
        target: np.ndarray,
        weights: np.ndarray | None = None,
        offset: np.ndarray | None = None,
    ) -> None:
        self.target, self.weights, self.offset = target, weights, offset

    def weighted(self, values: np.ndarray, rows: slice) -> np.ndarray:
        return values if self.weights is None else values * self.weights[rows]

    def size(self, rows: slice) -> float:
        """About how much information the rows hold, so that tolerances need no units."""
        raise NotImplementedError

    def constant(self) -> np.ndarray:
        """The intercepts of the model with no features."""
        raise NotImplementedError

    def evaluate(self, linear: np.ndarray, rows: slice) -> tuple[np.ndarray, np.ndarray]:
        """Each model's negative log likelihood, and its derivative in each linear output."""
        raise NotImplementedError

    def variance_root(self, linear: np.ndarray, rows: slice, doubtful: bool = False) -> np.ndarray:
        """R as (any, contrasts, rows), where RᵀR is a row's variance times its weight. With
        `doubtful`, all outcomes that the model has not ruled out count alike."""
        raise NotImplementedError

    def perfect_loss(self) -> float:
        """A loss that only a model which tells every row's outcome can get below."""
        return -np.inf


class LogitLikelihood(Likelihood):
    """The target holds places among the classes. Contrasts are log odds against the first."""

    def __init__(self, target: np.ndarray, classes: int, weights: np.ndarray | None = None) -> None:
        super().__init__(target, weights)
        self.contrasts, self.loss_at_zero = classes - 1, np.log(classes)
        self.actual = target == np.arange(1, classes)[:, None]

    def size(self, rows: slice) -> float:
        return float(rows.stop - rows.start if self.weights is None else self.weights[rows].sum())

    def constant(self) -> np.ndarray:
        totals = np.bincount(self.target, self.weights)
        return np.log(totals[1:] / totals[0])

    def evaluate(self, linear: np.ndarray, rows: slice) -> tuple[np.ndarray, np.ndarray]:
        actual = self.actual[:, rows].astype(float)
        # Odds are shifted down only where they could overflow, which is rare.
        shift = linear.max(axis=1, keepdims=True).clip(0) if linear.max() > 500 else None
        odds = np.exp(linear if shift is None else linear - shift)
        total = odds.sum(axis=1, keepdims=True) if self.contrasts > 1 else odds
        total = total + (1 if shift is None else np.exp(-shift))
        logs = np.log(total) if shift is None else np.log(total) + shift
        observed = linear.reshape(len(linear), -1) @ self.weighted(actual, rows).ravel()
        odds /= total
        odds -= actual
        return self.weighted(logs[:, 0], rows).sum(axis=1) - observed, self.weighted(odds, rows)

    def variance_root(self, linear: np.ndarray, rows: slice, doubtful: bool = False) -> np.ndarray:
        if self.contrasts == 1:
            odds = np.exp(-np.abs(linear))
            variance = (odds > CERTAIN) / 4 if doubtful else odds / np.square(1 + odds)
            return np.sqrt(self.weighted(variance, rows))[None]
        expected = softmax(np.vstack([np.zeros(linear.shape[1]), linear]), axis=0)
        if doubtful:
            possible = expected > CERTAIN
            expected = possible / possible.sum(axis=0)
        deviations = np.eye(len(expected))[:, 1:, None] - expected[1:]
        return np.sqrt(self.weighted(expected, rows))[:, None] * deviations

    def perfect_loss(self) -> float:
        return 0.69 * (1 if self.weights is None else self.weights.min())  # just under ln 2


class PoissonLikelihood(Likelihood):
    """The offset is the log of the exposure."""

    def size(self, rows: slice) -> float:
        return float(self.weighted(self.target[rows], rows).sum())

    def constant(self) -> np.ndarray:
        everything = slice(0, len(self.target))
        exposure = self.means(np.zeros(len(self.target)), everything)
        return np.log([self.size(everything) / self.weighted(exposure, everything).sum()])

    def means(self, linear: np.ndarray, rows: slice) -> np.ndarray:
        return np.exp(linear if self.offset is None else linear + self.offset[rows])

    def evaluate(self, linear: np.ndarray, rows: slice) -> tuple[np.ndarray, np.ndarray]:
        expected = self.weighted(self.means(linear, rows), rows)
        actual = self.weighted(self.target[rows], rows)
        return expected[:, 0].sum(axis=1) - linear[:, 0] @ actual, expected - actual

    def variance_root(self, linear: np.ndarray, rows: slice, doubtful: bool = False) -> np.ndarray:
        variance = self.means(linear, rows)
        if doubtful:
            typical = self.target.mean()
            variance = typical * ((variance > CERTAIN * typical) | (self.target[rows] > 0))
        return np.sqrt(self.weighted(variance, rows))[None]
