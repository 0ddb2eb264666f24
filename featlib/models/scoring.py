"""Predictions for new rows, with their intervals and what should be known about each row."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from scipy import special

from featlib.engine.threads import one_thread
from featlib.errors import FeatlibError, listed
from featlib.features.columns import Columns
from featlib.features.rows import ALL
from featlib.models.families.classification import Classification
from featlib.models.families.regression import Regression
from featlib.models.fitted import FittedModel
from featlib.models.flags import Flags, flag_rows


@dataclass(frozen=True, eq=False)
class Scored:
    """Rows as they came, and what the model makes of each."""

    rows: pd.DataFrame
    results: pd.DataFrame
    flags: Flags

    def table(self) -> pd.DataFrame:
        """Every input row and column in order, then the results under names of their own."""
        added = self.results.assign(flags=self.flags.by_row)
        taken = {*map(str, self.rows.columns)}
        prefix = ""
        while taken & {prefix + name for name in added.columns}:
            prefix += "new_"
        return pd.concat([self.rows, added.add_prefix(prefix)], axis=1)


class Scorer:
    """Predicts from one fit, and works out the fit's covariance only once.

    >>> import featlib as fl
    >>> fit = fl.Lab(fl.load_dataset("tips")).fit(fl.Recipe("tip", ["total_bill"]))
    >>> Scorer(fit).predict(pd.DataFrame({"total_bill": [20]})).round(2)
       prediction  ci_low  ci_high  pi_low  pi_high
    0        3.02    2.89     3.15     1.0     5.04
    """

    def __init__(self, fit: FittedModel) -> None:
        self.fit = fit

    @property
    def why_no_intervals(self) -> str | None:
        solution = self.fit.solutions[ALL]
        if solution.span is None:
            return "A penalty pulls the predictions in, so classical intervals do not apply."
        if solution.separated:
            return "The classes separate perfectly, so no intervals can be estimated."
        if solution.span.whitener.shape[1] == len(self.fit.rows):
            return "The model passes through every row, so no intervals can be estimated."
        return None

    def shown_class(self, predicted: str) -> str:
        """Whose probability to show: the positive class of two, or the predicted one of more."""
        family = self.fit.family
        assert isinstance(family, Classification)
        return family.classes[family.positive] if family.binary else predicted

    def predict(
        self, rows: pd.DataFrame, level: float = 0.95, shown_class: str | None = None
    ) -> pd.DataFrame:
        """`prediction` with its confidence interval (`ci_low`, `ci_high`) and prediction interval
        (`pi_low`, `pi_high`). For classes: `P(class)` for each, and the confidence interval of
        `shown_class`, by default the positive class of two or the predicted class of more."""
        return self._results(Columns(rows), level, shown_class)[0]

    def score(self, rows: pd.DataFrame, level: float = 0.95) -> Scored:
        columns = Columns(rows)
        results, responses = self._results(columns, level)
        return Scored(rows, results, flag_rows(self.fit, columns, responses))

    @one_thread
    def _results(
        self, columns: Columns, level: float, shown_class: str | None = None
    ) -> tuple[pd.DataFrame, np.ndarray]:
        if not 0 < level < 1:
            raise FeatlibError(f"The level of an interval must lie between 0 and 1, not {level}.")
        family, index = self.fit.family, columns.table.index
        if not len(index):
            raise FeatlibError("There are no rows to predict.")
        responses = self.fit.respond(columns)
        responses[~np.isfinite(responses)] = np.nan
        results: dict[str, Any] = {"prediction": family.predictions(responses, index).array}
        with np.errstate(all="ignore"):
            if isinstance(family, Classification):
                results |= {f"P({x})": responses[:, k] for k, x in enumerate(family.classes)}
                shown = _shown_classes(family, responses, shown_class)
                bounds = self._probability_bounds(columns, responses, shown, level)
            else:
                bounds = self._value_bounds(columns, level)
        undefined = np.isnan(responses if responses.ndim == 1 else responses[:, 0])
        results |= {name: np.where(undefined, np.nan, values) for name, values in bounds.items()}
        return pd.DataFrame(results, index), responses

    @cached_property
    def _uncertainty(self) -> tuple[np.ndarray, float, float]:
        """The covariance in orthonormal coordinates, t's degrees of freedom, and the noise."""
        fit, family, solution = self.fit, self.fit.family, self.fit.solutions[ALL]
        if isinstance(family, Classification):
            return family.covariance(solution, fit.linear[0]), np.inf, 0.0
        assert isinstance(family, Regression)
        assert solution.span is not None
        residuals = fit.design.target.values - fit.linear[0][0]
        covariance, freedom = family.covariance(solution.span, residuals)
        return covariance, freedom, residuals @ residuals / (len(residuals) - len(covariance))

    def _chunks(self, columns: Columns) -> Iterator[tuple[slice, np.ndarray, np.ndarray]]:
        """Runs of rows with their base columns and their orthonormal ones."""
        span, stack = self.fit.solutions[ALL].span, self.fit.design.stack_for(columns)
        assert span is not None
        for chunk in stack.chunks(slice(0, len(columns.table)), stack.width):
            base = stack.matrix(ALL, chunk)
            yield chunk, base, span.whitener.T @ base

    def _value_bounds(self, columns: Columns, level: float) -> dict[str, np.ndarray]:
        """Symmetric on the fitted scale, then carried back to the target's units."""
        centre, variance = np.full((2, len(columns.table)), np.nan)
        quantile = noise = np.nan
        if not self.why_no_intervals:
            covariance, freedom, noise = self._uncertainty
            quantile = special.stdtrit(freedom, (1 + level) / 2)
            for chunk, base, q in self._chunks(columns):
                centre[chunk] = self.fit.solutions[ALL].weights[0] @ base
                variance[chunk] = np.einsum("ij,ij->j", covariance @ q, q).clip(0)
        return {
            f"{kind}_{end}": self.fit.family.respond((centre + sign * quantile * spread)[None])
            for kind, spread in (("ci", np.sqrt(variance)), ("pi", np.sqrt(variance + noise)))
            for end, sign in (("low", -1), ("high", 1))
        }

    def _probability_bounds(
        self, columns: Columns, chances: np.ndarray, shown: np.ndarray, level: float
    ) -> dict[str, np.ndarray]:
        """By the delta method on the shown class's log odds, which keeps them within 0 and 1."""
        is_shown = shown[:, None] == np.arange(chances.shape[1])
        others = np.where(is_shown, 0, chances.clip(np.finfo(float).tiny))
        log_odds = np.log(chances[is_shown]) - np.log(others.sum(axis=1))
        slopes = (is_shown - others / others.sum(axis=1, keepdims=True))[:, 1:].T
        variance = np.full(len(chances), np.nan)
        if not self.why_no_intervals:
            for chunk, _, q in self._chunks(columns):
                gradient = (slopes[:, None, chunk] * q).reshape(-1, q.shape[1])
                variance[chunk] = np.einsum("ij,ij->j", self._uncertainty[0] @ gradient, gradient)
        reach = special.ndtri((1 + level) / 2) * np.sqrt(variance.clip(0))
        low, high = special.expit([log_odds - reach, log_odds + reach])
        return {"ci_low": low, "ci_high": high}


def rows_without_target(fit: FittedModel) -> np.ndarray:
    """The positions of the table's rows whose target is blank."""
    columns = fit.design.columns
    return np.flatnonzero(columns.absent(columns.source(fit.recipe.target, fit.recipe)))


def _shown_classes(family: Classification, chances: np.ndarray, name: str | None) -> np.ndarray:
    if name is None:
        return np.full(len(chances), family.positive) if family.binary else family.decide(chances)
    if name not in family.classes:
        raise FeatlibError(f"'{name}' is not a class. Choose from {listed(family.classes)}.")
    return np.full(len(chances), family.classes.index(name))
