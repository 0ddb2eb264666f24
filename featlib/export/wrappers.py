"""What `to_sklearn()` adds to a script's estimator: names for the outputs of functions, and
wrappers for targets that scikit-learn cannot take as the table holds them."""

from contextlib import suppress
from itertools import product
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin, clone
from sklearn.preprocessing import FunctionTransformer

from featlib.features.source import ColumnFormula
from featlib.standalone import pieces, smooth
from featlib.tables.values.retyping import Spelling


class NamedFunction(FunctionTransformer):
    def get_feature_names_out(self, input_features: Any = None) -> Any:
        function, arguments = self.func, self.kw_args or {}
        if function is pieces.plain_table:
            return input_features
        names = ["x0"] if input_features is None else list(input_features)
        if isinstance(function, ColumnFormula):
            names = [function.text]
        elif function is pieces.add_interactions:
            groups = arguments["pairs"]
            products = [f"{names[i]} × {names[j]}" for pair in groups for i, j in product(*pair)]
            names = names[: arguments.get("keep")] + products
        elif function is smooth.knot_columns:
            names = smooth.QuantileKnots(len(arguments["knots"])).output_names(names[0])
        elif function is pieces.sine_and_cosine:
            names = pieces.RangeCycle().output_names(names[0])
        elif isinstance(function, np.ufunc) or function is pieces.reciprocal:
            names = [f"{function.__name__}({names[0]})"]
        return np.array(names, dtype=object)


class NumericTarget(RegressorMixin, BaseEstimator):
    """Reads the target as a fit does: durations as days, and digits in text as numbers."""

    def __init__(self, estimator: Any, spelling: Spelling | None = None) -> None:
        self.estimator, self.spelling = estimator, spelling

    def fit(self, X: pd.DataFrame, y: Any) -> Self:
        self.estimator_ = clone(self.estimator).fit(X, _numbers(y, self.spelling))
        return self

    def predict(self, X: pd.DataFrame) -> np.ndarray:
        return self.estimator_.predict(X)

    def score(self, X: pd.DataFrame, y: Any, sample_weight: Any = None) -> float:
        return super().score(X, _numbers(y, self.spelling), sample_weight)


class CodedTarget(ClassifierMixin, BaseEstimator):
    """Gives the estimator `codes` in place of the sorted classes, and answers in classes."""

    def __init__(self, estimator: Any, codes: list[int]) -> None:
        self.estimator, self.codes = estimator, codes

    def fit(self, X: pd.DataFrame, y: Any) -> Self:
        self.classes_, places = sorted_classes(y)
        same_classes = len(self.classes_) == len(self.codes)
        self.codes_ = np.array(self.codes) if same_classes else np.arange(len(self.classes_))
        self.estimator_ = clone(self.estimator).fit(X, self.codes_[places])
        return self

    def predict_proba(self, X: pd.DataFrame) -> np.ndarray:
        return self.estimator_.predict_proba(X)[:, self.codes_]

    def predict(self, X: pd.DataFrame) -> np.ndarray:
        return self.classes_[self.codes_.argsort()[self.estimator_.predict(X)]]

    def score(self, X: pd.DataFrame, y: Any, sample_weight: Any = None) -> float:
        return float(np.average(_labels(self.predict(X)) == _labels(y), weights=sample_weight))


def sorted_classes(y: Any) -> tuple[np.ndarray, np.ndarray]:
    """The classes, and each value's place among them. Those of mixed types sort as text."""
    _, first, places = np.unique(_labels(y), return_index=True, return_inverse=True)
    classes, order = pd.Series(y).to_numpy()[first], np.arange(len(first))
    with suppress(TypeError):
        order = classes.argsort()
    return classes[order], order.argsort()[places]


def _column(y: Any) -> pd.Series:
    return pieces.plain_table(pd.Series(y).to_frame("y"))["y"]


def _numbers(y: Any, spelling: Spelling | None) -> np.ndarray:
    return pieces.as_numbers(spelling(_column(y)) if spelling else _column(y))[:, 0]


def _labels(y: Any) -> np.ndarray:
    return pieces.as_labels(_column(y))[:, 0]
