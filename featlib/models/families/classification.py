"""Categorical targets: logistic regression, multinomial past two classes."""

from typing import Any, ClassVar

import numpy as np
import pandas as pd
from scipy import special
from sklearn.dummy import DummyClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import FixedThresholdClassifier
from sklearn.preprocessing import StandardScaler

from featlib.errors import FeatlibError, listed
from featlib.features.recipe import Recipe
from featlib.models.families.family import Family, Metric, NewRows
from featlib.models.families.fitter import Floats, Solution
from featlib.models.families.likelihood import LikelihoodFitter
from featlib.standalone.estimators import NewtonLogistic
from featlib.standalone.likelihoods import Likelihood, LogitLikelihood, probabilities
from featlib.standalone.solvers import NEWTON, logistic_penalty

_TINY = np.finfo(float).eps


class Classification(Family):
    name = "logistic"
    ratio = "odds"
    boosting_loss = "log_loss"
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

    def __init__(self, recipe: Recipe, classes: tuple[str, ...], labels: pd.Index) -> None:
        super().__init__(recipe, classes, labels)
        if recipe.positive not in (None, *classes):
            raise FeatlibError(
                f"'{recipe.positive}' is not a class of '{recipe.target}'. "
                f"Choose from {listed(classes)}."
            )
        self.positive = self.code_of(recipe.positive)

    def respond(self, linear: np.ndarray) -> np.ndarray:
        return probabilities(linear).T

    def variance(self, linear: np.ndarray) -> np.ndarray:
        expected = probabilities(linear)[-len(linear) :]
        return expected * (1 - expected)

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

    def intervals(self, new: NewRows, shown_class: str | None) -> dict[str, np.ndarray]:
        """Each class's probability, and an interval for the shown one's. That is by the delta
        method on its log odds, which keeps it within 0 and 1."""
        shown = np.full(len(new.responses), self.code_of(shown_class))
        if shown_class is None and not self.binary:
            shown = self.decide(new.responses)
        is_shown = shown[:, None] == np.arange(len(self.classes))
        others = np.where(is_shown, 0, new.responses.clip(np.finfo(float).tiny))
        log_odds = np.log(new.responses[is_shown]) - np.log(others.sum(axis=1))
        gradient = (is_shown - others / others.sum(axis=1, keepdims=True))[:, 1:].T
        margin = new.quantile * np.sqrt(new.variance(gradient))
        low, high = special.expit([log_odds - margin, log_odds + margin])
        by_class = {f"P({name})": new.responses[:, k] for k, name in enumerate(self.classes)}
        return {**by_class, "ci_low": low, "ci_high": high}

    def slopes(self, responses: np.ndarray, outcome: int) -> np.ndarray:
        is_own = np.arange(1, len(responses))[:, None] == outcome
        return responses[outcome] * (is_own - responses[1:])


class ClassificationFitter(LikelihoodFitter):
    deviance_per_loss = 2

    @property
    def needs_codes(self) -> bool:
        """Whether scikit-learn would refuse the labels, or be misled by their order."""
        labels = self.family.labels
        if labels.inferred_type == "floating" and not (labels % 1 == 0).all():
            return True
        if labels.inferred_type not in ("string", "boolean", "integer", "floating"):
            return True
        order_matters = self.design.encodes_target or self.design.width == 1
        return order_matters and not labels.is_monotonic_increasing

    def likelihood(self, rows: slice | np.ndarray) -> Likelihood:
        used = self.design.rows
        return LogitLikelihood(used.target[rows], len(self.family.classes), used.weights_of(rows))

    def residuals(self, linear: np.ndarray) -> np.ndarray:
        actual = self.design.rows.target == np.arange(len(self.family.classes))[:, None]
        return (actual - probabilities(linear))[-len(linear) :]

    def null_deviance(self) -> float:
        totals = np.bincount(self.design.rows.target, self.design.rows.weights)
        return float(-2 * special.xlogy(totals, totals / totals.sum()).sum())

    def log_likelihood(self, deviance: Floats) -> Floats:
        return -deviance / 2

    def estimates(self, solution: Solution) -> pd.Series:
        """Log odds of the positive class or, past two classes, of each against the first."""
        values, first = solution.coefficients, 0 if self.recipe.intercept else 1
        names = self.design.names[first:]
        if self.family.binary:
            values = values * self.family.sign + 0.0
        else:
            values = values[1:] - values[0]
            names = [f"{level}: {name}" for level in self.family.classes[1:] for name in names]
        if solution.span is not None:
            values = np.where(solution.span.kept, values, np.nan)
        return pd.Series(values[:, first:].ravel(), names)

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
        if not self.family.binary or self.recipe.threshold == 0.5:
            return estimator
        positive = self.family.labels.tolist()[self.family.positive]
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
