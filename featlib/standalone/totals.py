"""Predictions of the mean after a transformed target. Exported scripts copy these definitions."""

from typing import Any, Self

import numpy as np
from sklearn.base import clone
from sklearn.compose import TransformedTargetRegressor
from sklearn.pipeline import Pipeline

from featlib.standalone.weighted import read_amount


def total_factor(actual: Any, predicted: Any) -> np.ndarray:
    """What scales one total to the other, or 1 if no positive number does."""
    with np.errstate(all="ignore"):
        factor = np.divide(actual, predicted)
    return np.where(np.isfinite(factor) & (factor > 0), factor, 1.0)


class MatchTotal(TransformedTargetRegressor):
    """Undoing a log gives the median, which is below the mean. This scales the predictions so
    that those of the training rows add up to the training total."""

    def fit(self, X: Any, y: Any, **options: Any) -> Self:
        super().fit(X, y, **options)
        model, y = self.regressor_, np.asarray(y, dtype=float)
        weights = read_amount(getattr(model, "weights", None), X)
        if isinstance(model, Pipeline):  # target encoding gives training rows values of their own
            model, X = model[-1], clone(model[:-1]).fit_transform(X, self.func(y))
        predicted = self.inverse_func(model.predict(X))
        self.factor_ = float(total_factor(weights @ y, weights @ predicted))
        return self

    def predict(self, X: Any, **options: Any) -> np.ndarray:
        return self.factor_ * super().predict(X, **options)
