"""Categorical targets: logistic regression, multinomial past two classes."""

from functools import cached_property
from typing import Any, ClassVar

import numpy as np
import pandas as pd
from scipy import special
from sklearn.dummy import DummyClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import FixedThresholdClassifier
from sklearn.preprocessing import StandardScaler

from featlib.engine.design import Design
from featlib.errors import FeatlibError, listed
from featlib.models.families.family import Floats, Metric, NewRows, Solution
from featlib.models.families.likelihood import LikelihoodFamily
from featlib.standalone.estimators import NewtonLogistic
from featlib.standalone.likelihoods import Likelihood, LogitLikelihood, probabilities
from featlib.standalone.solvers import NEWTON, logistic_penalty

_TINY = np.finfo(float).eps


class Classification(LikelihoodFamily):
    name = "logistic"
    link_name = "logit"
    label = "Logistic regression"
    target_description = "a category"
    loss = "log_loss"
    headline = "accuracy"
    baseline_name = "Majority class"
    metrics: ClassVar[dict[str, Metric]] = {
        "log_loss": Metric(
            "Log loss",
            False,
            r"$-\frac1n \sum \ln \hat p_i$, where $\hat p_i$ is the probability given to the "
            "row's true class. Confident mistakes cost most. Lower is better.",
        ),
        "accuracy": Metric(
            "Accuracy",
            True,
            "The share of rows whose predicted class is right. Compare it with the majority "
            "class: if 95% of rows are 'No', always saying 'No' scores 0.95.",
        ),
        "auc": Metric(
            "AUC",
            True,
            "Area under the ROC curve: the chance that a random row of a class gets a higher "
            "probability of that class than a random other row. 0.5 is guessing and 1 is "
            "perfect. Past two classes it is the mean over classes.",
        ),
    }

    def __init__(self, design: Design) -> None:
        super().__init__(design)
        self.classes = design.rows.classes
        self.binary = len(self.classes) == 2
        positive = self.classes[-1] if self.recipe.positive is None else self.recipe.positive
        if positive not in self.classes:
            raise FeatlibError(
                f"'{positive}' is not a class of '{self.recipe.target}'. "
                f"Choose from {listed(self.classes)}."
            )
        self.positive = self.classes.index(positive)

    @cached_property
    def labels(self) -> pd.Index:
        """The classes as the table holds them: True, 1 or 'Yes'."""
        rows = self.design.rows
        first = [np.argmax(rows.target == code) for code in range(len(self.classes))]
        columns = self.design.columns
        target = columns.read(columns.source(self.recipe.target, self.recipe))
        values = target.iloc[rows.positions[first]]
        return pd.Index(values.tolist(), tupleize_cols=False)

    @property
    def needs_codes(self) -> bool:
        """Whether scikit-learn would refuse the labels, or be misled by their order."""
        labels = self.labels
        if labels.inferred_type == "floating" and not (labels % 1 == 0).all():
            return True
        if labels.inferred_type not in ("string", "boolean", "integer", "floating"):
            return True
        order_matters = self.design.encodes_target or self.design.width == 1
        return order_matters and not labels.is_monotonic_increasing

    def likelihood(self, rows: slice | np.ndarray) -> Likelihood:
        used = self.design.rows
        return LogitLikelihood(used.target[rows], len(self.classes), used.weights_of(rows))

    def respond(self, linear: np.ndarray) -> np.ndarray:
        return probabilities(linear).T

    def link(self, responses: np.ndarray) -> np.ndarray:
        logs = np.log(responses.T)
        return logs[1:] - logs[0] if self.binary else logs - logs[0]

    def variance(self, linear: np.ndarray) -> np.ndarray:
        expected = probabilities(linear)[-len(linear) :]
        return expected * (1 - expected)

    def residuals(self, linear: np.ndarray) -> np.ndarray:
        actual = self.design.rows.target == np.arange(len(self.classes))[:, None]
        return (actual - probabilities(linear))[-len(linear) :]

    def deviance(self, linear: np.ndarray) -> float:
        rows = self.design.rows
        return float(2 * rows.weighted(self.losses(rows.target, self.respond(linear))).sum())

    def null_deviance(self) -> float:
        totals = np.bincount(self.design.rows.target, self.design.rows.weights)
        return float(-2 * special.xlogy(totals, totals / totals.sum()).sum())

    def log_likelihood(self, deviance: Floats) -> Floats:
        return -deviance / 2

    def deviance_saved(self, before: float, after: float, count: int) -> float:
        return 2 * count * (before - after)

    def decide(self, responses: np.ndarray) -> np.ndarray:
        """Each row's predicted class, as a place in `classes`."""
        if not self.binary or self.recipe.threshold == 0.5:
            return responses.round(6).argmax(axis=1)  # so that rounding error breaks no tie
        likely = responses[:, self.positive] >= self.recipe.threshold
        return np.where(likely, self.positive, 1 - self.positive)

    def score(
        self, target: np.ndarray, responses: np.ndarray, weights: np.ndarray | None
    ) -> list[float]:
        scored = [1] if self.binary else range(len(self.classes))
        areas = [_auc(responses[:, code].round(7), target == code, weights) for code in scored]
        return [
            float(np.average(self.losses(target, responses), weights=weights)),
            float(np.average(self.decide(responses) == target, weights=weights)),
            float(np.mean(areas)),
        ]

    def losses(self, target: np.ndarray, responses: np.ndarray) -> np.ndarray:
        return -np.log(responses[np.arange(len(target)), target].clip(_TINY, 1 - _TINY))

    def predictions(self, responses: np.ndarray, index: pd.Index) -> pd.Series:
        labels = pd.Series(self.labels.take(self.decide(responses)), index, name=self.recipe.target)
        undefined = np.isnan(responses[:, 0])
        return labels.astype(object).mask(undefined) if undefined.any() else labels

    def estimates(self, solution: Solution) -> pd.Series:
        """Log odds of the positive class or, past two classes, of each against the first."""
        values, first = solution.coefficients, 0 if self.recipe.intercept else 1
        names = self.design.names[first:]
        if self.binary:
            values = values * (1 if self.positive else -1) + 0.0
        else:
            values = values[1:] - values[0]
            names = [f"{level}: {name}" for level in self.classes[1:] for name in names]
        if solution.span is not None:
            values = np.where(solution.span.kept, values, np.nan)
        return pd.Series(values[:, first:].ravel(), names)

    def ratios(self, table: pd.DataFrame) -> pd.DataFrame:
        with np.errstate(over="ignore"):
            odds = np.exp(table[["estimate", "ci_low", "ci_high"]].to_numpy())
        return table.assign(odds_ratio=odds[:, 0], odds_low=odds[:, 1], odds_high=odds[:, 2])

    def intervals(self, new: NewRows, shown_class: str | None) -> dict[str, np.ndarray]:
        """Each class's probability, and an interval for the shown one's. That is by the delta
        method on its log odds, which keeps it within 0 and 1."""
        shown = self._shown_codes(new.responses, shown_class)
        is_shown = shown[:, None] == np.arange(len(self.classes))
        others = np.where(is_shown, 0, new.responses.clip(np.finfo(float).tiny))
        log_odds = np.log(new.responses[is_shown]) - np.log(others.sum(axis=1))
        gradient = (is_shown - others / others.sum(axis=1, keepdims=True))[:, 1:].T
        margin = new.quantile * np.sqrt(new.variance(gradient))
        low, high = special.expit([log_odds - margin, log_odds + margin])
        by_class = {f"P({name})": new.responses[:, k] for k, name in enumerate(self.classes)}
        return {**by_class, "ci_low": low, "ci_high": high}

    def _shown_codes(self, responses: np.ndarray, name: str | None) -> np.ndarray:
        if name is None:
            return np.full(len(responses), self.positive) if self.binary else self.decide(responses)
        if name not in self.classes:
            raise FeatlibError(f"'{name}' is not a class. Choose from {listed(self.classes)}.")
        return np.full(len(responses), self.classes.index(name))

    def estimator_steps(self, plain: bool) -> list[Any]:
        recipe, intercept = self.recipe, self.recipe.intercept
        newton = {**NEWTON, "fit_intercept": intercept}
        if not plain or (recipe.penalised and recipe.l1_share):
            return [NewtonLogistic(*self.estimator_arguments)]
        if recipe.penalised:
            return [LogisticRegression(**logistic_penalty(recipe.alpha), **newton)]
        scaler = StandardScaler(with_mean=intercept)
        return [scaler, LogisticRegression(**logistic_penalty(0), **newton)]

    def constant_estimator(self) -> Any:
        if self.recipe.intercept:
            return DummyClassifier()
        return DummyClassifier(strategy="uniform", random_state=self.recipe.seed)

    def wrap(self, estimator: Any) -> Any:
        if not self.binary or self.recipe.threshold == 0.5:
            return estimator
        positive = self.labels.tolist()[self.positive]
        return FixedThresholdClassifier(
            estimator, threshold=self.recipe.threshold, pos_label=positive
        )


def _auc(scores: np.ndarray, positive: np.ndarray, weights: np.ndarray | None) -> float:
    """From two sorts, which is many times quicker than tracing the curve. Ties count half."""
    if positive.all() or not positive.any():
        return np.nan
    if weights is None:
        hits, others = np.sort(scores[positive]), np.sort(scores[~positive])
        beaten = sum(np.searchsorted(others, hits, side).sum() for side in ("left", "right"))
        return beaten / (2 * len(hits) * len(others))
    rank = np.unique(scores, return_inverse=True)[1]
    hits, others = (np.bincount(rank, weights * side) for side in (positive, ~positive))
    return hits @ (np.cumsum(others) - others / 2) / (hits.sum() * others.sum())
