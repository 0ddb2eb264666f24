"""Learners that do and do not care about scale, each for a number and for classes."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.compose import TransformedTargetRegressor
from sklearn.linear_model import LinearRegression, LogisticRegression, Ridge
from sklearn.neighbors import KNeighborsClassifier, KNeighborsRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC, SVR
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

from featlib.selection.scorers.learners import leaf_size, neighbour_count
from featlib.standalone.estimators import NewtonLogistic, NewtonPoisson
from featlib.standalone.solvers import Orthonormal, logistic_penalty

_ROWS_PER_ALPHA = 20  # a penalty strong enough to show at any number of rows


class Ranks(TransformerMixin, BaseEstimator):
    """Makes a tree cut at training values. scikit-learn cuts at 32-bit midpoints, where rounding
    alone can send a row either way."""

    def fit(self, X: np.ndarray, y: object = None) -> Self:
        self.values_ = [np.unique(column) for column in X.T]
        return self

    def transform(self, X: np.ndarray) -> np.ndarray:
        return np.column_stack([*map(np.searchsorted, self.values_, X.T, strict=True)])


@dataclass(frozen=True)
class Learner:
    label: str
    why: str
    make: Callable[[int], Any]  # from the number of training rows


def _tree(kind: type) -> Learner:
    return Learner(
        "Decision tree",
        "Asks only which values are larger, and scaling keeps their order.",
        lambda rows: make_pipeline(Ranks(), kind(min_samples_leaf=leaf_size(rows), random_state=0)),
    )


_MACHINE = "RBF support vector machine", "Its kernel is a distance, which wide columns dominate."
_NEAREST = "Nearest neighbours", "Wide columns decide which rows count as near."
_PENALTY = "The penalty is on coefficients, whose sizes depend on the units."
_UNDOES = "Each coefficient changes to undo the scaling exactly."

COMPARED_LEARNERS = {
    "linear": {
        # The machine's margin and cost are in the target's units, so those are made standard.
        "svm": Learner(
            *_MACHINE, lambda rows: TransformedTargetRegressor(SVR(), transformer=StandardScaler())
        ),
        "knn": Learner(*_NEAREST, lambda rows: KNeighborsRegressor(neighbour_count(rows))),
        "ridge": Learner(
            "Ridge", _PENALTY, lambda rows: Ridge(rows / _ROWS_PER_ALPHA, solver="svd")
        ),
        "linear": Learner(
            "Least squares", _UNDOES, lambda rows: make_pipeline(Orthonormal(), LinearRegression())
        ),
        "tree": _tree(DecisionTreeRegressor),
    },
    "logistic": {
        "svm": Learner(*_MACHINE, lambda rows: SVC()),
        "knn": Learner(*_NEAREST, lambda rows: KNeighborsClassifier(neighbour_count(rows))),
        "ridge": Learner(
            "Ridge logistic regression",
            _PENALTY,
            lambda rows: LogisticRegression(
                solver="newton-cholesky", **logistic_penalty(rows / _ROWS_PER_ALPHA)
            ),
        ),
        "linear": Learner(
            "Logistic regression",
            _UNDOES,
            lambda rows: NewtonLogistic(),
        ),
        "tree": _tree(DecisionTreeClassifier),
    },
}
COMPARED_LEARNERS["poisson"] = COMPARED_LEARNERS["linear"] | {
    "ridge": Learner(
        "Ridge Poisson regression", _PENALTY, lambda rows: NewtonPoisson(rows / _ROWS_PER_ALPHA)
    ),
    "linear": Learner("Poisson regression", _UNDOES, lambda rows: NewtonPoisson()),
}
