"""Row weights, exposures, groups and matched totals in a pipeline. Exported scripts copy these."""

from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import clone
from sklearn.compose import TransformedTargetRegressor
from sklearn.model_selection import PredefinedSplit
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import StandardScaler, TargetEncoder
from sklearn.utils.validation import has_fit_parameter


def read_amount(reader: Any, X: Any) -> np.ndarray:
    """`reader` is a column's name, or a transformer that makes one column. None gives ones."""
    if reader is None:
        return np.ones(len(X))
    values = X[reader] if isinstance(reader, str) else clone(reader).fit_transform(X)
    return np.asarray(values, dtype=float).ravel()


def counted_rows(model: Any, X: Any) -> np.ndarray:
    """Which rows have a weight and an exposure above 0. The others are left out of a fit."""
    readers = (getattr(model, name, None) for name in ("weights", "exposure"))
    amounts = np.array([read_amount(reader, X) for reader in readers])
    if (amounts < 0).any():
        raise ValueError("A weight or an exposure is negative.")
    return (np.isfinite(amounts) & (amounts > 0)).all(axis=0)


def cross_fit_by_group(encoder: TargetEncoder, groups: np.ndarray) -> None:
    """Or a subject's other rows would tell the encoder this row's target."""
    codes, distinct = pd.factorize(np.ravel(groups))
    if len(distinct) > 1:
        encoder.set_params(cv=PredefinedSplit(codes % 5))


class WeightedScaler(StandardScaler):
    """Carries its rows' weights. Metadata routing could pass them, but makes TargetEncoder fail."""

    def __init__(self, weights: np.ndarray, with_mean: bool = True, with_std: bool = True) -> None:
        super().__init__(with_mean=with_mean, with_std=with_std)
        self.weights = weights

    def fit(self, X: Any, y: Any = None) -> Self:
        return super().fit(X, y, sample_weight=self.weights)


class WeightedPipeline(Pipeline):
    """A Pipeline that finds each row's weight and exposure among the table's own columns.

    The model and the standard scalers take the weights. With an exposure the steps are fitted to
    the rate, y / exposure, and a prediction is the rate times the row's exposure. With `groups`,
    a row's target encoding is learned from other groups' rows.
    """

    def __init__(
        self, steps: list[Any], weights: Any = None, exposure: Any = None, groups: Any = None
    ) -> None:
        super().__init__(steps)
        self.weights, self.exposure, self.groups = weights, exposure, groups

    def __getitem__(self, index: Any) -> Any:
        if isinstance(index, slice):
            return WeightedPipeline(self.steps[index], self.weights, self.exposure, self.groups)
        return super().__getitem__(index)

    def fit(self, X: Any, y: Any) -> Self:
        kept = counted_rows(self, X)
        X, y = X[kept], np.asarray(y)[kept]
        weights, exposure = read_amount(self.weights, X), read_amount(self.exposure, X)
        columns, model = self[:-1].fit_transform(X, y), self[-1]
        if self.exposure is None:
            model.fit(columns, y, sample_weight=weights)
        elif has_fit_parameter(model, "exposure"):
            model.fit(columns, y, sample_weight=weights, exposure=exposure)
        else:  # the same likelihood, for a model that takes no exposure
            model.fit(columns, y / exposure, sample_weight=weights * exposure)
        return self

    def fit_transform(self, X: Any, y: Any) -> Any:
        if not (kept := counted_rows(self, X)).all():
            self.fit_transform(X[kept], np.asarray(y)[kept])
            return self.transform(X)
        weights = read_amount(self.weights, X)
        if self.exposure is not None:
            y = np.asarray(y) / read_amount(self.exposure, X)
        for _, step in self.steps:
            for name, part in step.get_params().items():
                if isinstance(part, StandardScaler):
                    weighted = WeightedScaler(weights, part.with_mean, part.with_std)
                    step.set_params(**{name: weighted})
                elif isinstance(part, TargetEncoder) and self.groups is not None:
                    cross_fit_by_group(part, clone(self.groups).fit_transform(X))
            X = step.fit_transform(X, y)
        return X

    def predict(self, X: Any) -> np.ndarray:
        predicted = super().predict(X)
        if self.exposure is None:
            return predicted
        exposure = read_amount(self.exposure, X)
        return np.where(exposure >= 0, predicted * exposure, np.nan)


def total_factor(actual: Any, predicted: Any) -> np.ndarray:
    """What scales one total to the other, or 1 if no positive number does."""
    with np.errstate(all="ignore"):
        factor = np.divide(actual, predicted)
    return np.where(np.isfinite(factor) & (factor > 0), factor, 1.0)


class MatchTotal(TransformedTargetRegressor):
    """Undoing a log gives the median, which is below the mean. This scales the predictions so
    that those of the training rows add up to the training total."""

    def fit(self, X: Any, y: Any, **options: Any) -> Self:
        kept = counted_rows(self.regressor, X)
        X, y = X[kept], np.asarray(y, dtype=float)[kept]
        model = super().fit(X, y, **options).regressor_
        weights = read_amount(getattr(model, "weights", None), X)
        if isinstance(model, Pipeline):  # target encoding gives training rows values of their own
            model, X = model[-1], clone(model[:-1]).fit_transform(X, self.func(y))
        predicted = self.inverse_func(model.predict(X))
        self.factor_ = float(total_factor(weights @ y, weights @ predicted))
        return self

    def predict(self, X: Any, **options: Any) -> np.ndarray:
        return self.factor_ * super().predict(X, **options)
