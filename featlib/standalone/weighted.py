"""Row weights and exposures in a pipeline. Exported scripts copy these definitions."""

from typing import Any, Self

import numpy as np
from sklearn.base import clone
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.validation import has_fit_parameter


def read_amount(reader: Any, X: Any) -> np.ndarray:
    """`reader` is a column's name, or a transformer that makes one column. None gives ones."""
    if reader is None:
        return np.ones(len(X))
    values = X[reader] if isinstance(reader, str) else clone(reader).fit_transform(X)
    return np.asarray(values, dtype=float).ravel()


class WeightedScaler(StandardScaler):
    """Carries its rows' weights. Metadata routing could pass them, but makes TargetEncoder fail."""

    def __init__(self, weights: np.ndarray) -> None:
        super().__init__()
        self.weights = weights

    def fit(self, X: Any, y: Any = None) -> Self:
        return super().fit(X, y, sample_weight=self.weights)


class WeightedPipeline(Pipeline):
    """A Pipeline that finds each row's weight and exposure among the table's own columns.

    The model and the standard scalers take the weights. With an exposure the steps are fitted to
    the rate, y / exposure, and a prediction is the rate times the row's exposure.
    """

    def __init__(self, steps: list[Any], weights: Any = None, exposure: Any = None) -> None:
        super().__init__(steps)
        self.weights, self.exposure = weights, exposure

    def __getitem__(self, index: Any) -> Any:
        if isinstance(index, slice):
            return WeightedPipeline(self.steps[index], self.weights, self.exposure)
        return super().__getitem__(index)

    def fit(self, X: Any, y: Any) -> Self:
        weights, exposure = read_amount(self.weights, X), read_amount(self.exposure, X)
        columns, model = self[:-1].fit_transform(X, y), self[-1]
        if self.exposure is None:
            model.fit(columns, y, sample_weight=weights)
        elif has_fit_parameter(model, "exposure"):
            model.fit(columns, y, sample_weight=weights, exposure=exposure)
        else:  # the same likelihood, for a model that takes no exposure
            model.fit(columns, np.asarray(y) / exposure, sample_weight=weights * exposure)
        return self

    def fit_transform(self, X: Any, y: Any) -> Any:
        weights = read_amount(self.weights, X)
        if self.exposure is not None:
            y = np.asarray(y) / read_amount(self.exposure, X)
        for _, step in self.steps:
            for name, part in step.get_params().items():
                if isinstance(part, StandardScaler):
                    step.set_params(**{name: WeightedScaler(weights)})
            X = step.fit_transform(X, y)
        return X

    def predict(self, X: Any) -> np.ndarray:
        predicted = super().predict(X)
        return predicted if self.exposure is None else predicted * read_amount(self.exposure, X)
