"""Diagnostics for numeric targets. Residuals are on the scale that the model is fitted on."""

from functools import cached_property
from typing import ClassVar

import numpy as np
from scipy import linalg, special

from featlib.diagnostics import features, residual_tests
from featlib.diagnostics.base import PENALISED, TARGET_ENCODED
from featlib.diagnostics.residual_tests import Test
from featlib.diagnostics.residuals import ResidualDiagnostics
from featlib.engine.threads import one_thread
from featlib.errors import counted
from featlib.features.rows import ALL
from featlib.models import inference

EXACT = "The model passes through every row, so there are no errors to study."
_CONSTANT = "The model has no features."


class RegressionDiagnostics(ResidualDiagnostics):
    test_name = "F"
    statistics: ClassVar[dict[str, str]] = {
        "R²": "The share of variance explained on the training rows, on the fitted scale. "
        "Without an intercept it is measured about zero, not about the mean.",
        "Adjusted R²": "R² less what the same number of useless columns would explain by luck.",
        "F": "Tests all the features together against a constant, with the chosen standard errors.",
        "F p-value": "The chance of so large an F if no feature mattered.",
        "Log-likelihood": "How probable the rows are under the model, with normal errors.",
        "AIC": "−2 log-likelihood + 2 for each coefficient. Lower is better. Compare it only on "
        "the same rows and the same target transform.",
        "BIC": "Like AIC, with ln(rows) for each coefficient, so it favours smaller models.",
        "Leave-one-out RMSE": "The RMSE when each row is predicted from all the others, in the "
        "target's units.",
        "Residual standard error": "The estimated standard deviation of the errors.",
        "Breusch-Pagan": "Rows × the R² of the squared residuals on the features. Large when the "
        "size of the errors depends on the features.",
        "Breusch-Pagan p-value": "The chance of so large a value if the spread were even.",
        "Durbin-Watson": "About 2 when each residual is unrelated to the one before it, and near "
        "0 when they move together.",
        "Jarque-Bera": "How far the residuals' skew and tails are from the normal's.",
        "Jarque-Bera p-value": "The chance of so large a value if the errors were normal.",
    }

    @property
    def fitted(self) -> np.ndarray:
        return self.fit.linear[0][0]

    @cached_property
    def residuals(self) -> np.ndarray:
        return self.design.target.values - self.fitted

    @cached_property
    def squares(self) -> float:
        return np.square(self.even_residuals).sum()

    @cached_property
    def exact(self) -> bool:
        """Whether the residuals are only rounding error."""
        target = self.design.target.values
        rounding = 1e-22 * target.var() * len(target) + 1e-30 * np.square(target).sum()
        return self.degrees_of_freedom == 0 or bool(np.square(self.residuals).sum() <= rounding)

    @property
    def dispersion(self) -> float:
        return np.nan if self.exact else self.squares / self.degrees_of_freedom

    @property
    def why_no_tests(self) -> str | None:
        return PENALISED if self.solution.span is None else EXACT if self.exact else None

    @cached_property
    @one_thread
    def leverage(self) -> np.ndarray:
        """NaN under a penalty."""
        design, span = self.design, self.solution.span
        if span is None:
            return np.full(len(self.rows), np.nan)
        # With an intercept no scaler changes the span, so its leverages can be used again.
        scalers = None if self.recipe.intercept else design.scalers
        key = "leverage", self.rows.key, *design.keys, design.penalties, scalers
        return design.columns.cache.get(key, lambda: inference.leverage(span))

    @cached_property
    def leave_one_out_rmse(self) -> float:
        """Over the rows that can be left out: all but those with leverage 1."""
        linear = self.design.target.values - self.residuals / self._room
        predicted = self.fit.total_factor * self.fit.family.respond(linear[None])
        known = np.flatnonzero(~np.isnan(linear))
        if not len(known):
            return np.nan
        squares = np.square(self.rows.target - predicted)[known]
        return float(np.sqrt(np.average(squares, weights=self.rows.weights_of(known))))

    @cached_property
    @one_thread
    def breusch_pagan(self) -> Test:
        return residual_tests.breusch_pagan(self.design, self.even_residuals)

    @cached_property
    @one_thread
    def reset(self) -> Test:
        return residual_tests.reset(self.design, self.fitted, self.residuals)

    @cached_property
    def normality(self) -> residual_tests.Normality:
        return residual_tests.jarque_bera(self.even_residuals)

    @cached_property
    def autocorrelation(self) -> residual_tests.Autocorrelation:
        """In time order if the folds are, and otherwise in the table's order."""
        order = self.rows.table_order
        if self.rows.is_timed:
            order = order[np.argsort(self.design.times[order], kind="stable")]
        return residual_tests.autocorrelation(self.even_residuals[order])

    def wald_test(self, directions: np.ndarray, held_back: float = 0) -> tuple[float, float, float]:
        span, uncertainty = self.solution.span, self.fit.uncertainty
        size = directions.shape[1] - held_back
        assert span is not None
        assert uncertainty is not None
        if self.recipe.standard_errors == "classical" and directions.size:
            wald = np.square(span.target @ directions).sum() / uncertainty.dispersion
        else:
            wald = features.wald(directions, span.target, uncertainty.covariance)
        statistic = wald / (size or 1)
        return size, statistic, special.fdtrc(size, uncertainty.degrees_of_freedom, statistic)

    def _measure(self) -> dict[str, float | str]:
        count, span, target = len(self.rows), self.solution.span, self.design.target.values
        ones = None if span is None else span.columns[:, 0]
        # Columns that add up to a constant count as an intercept, as in statsmodels.
        weight = self.rows.training_weights[ALL]
        centred = self.recipe.intercept or (ones is not None and ones @ ones > weight * (1 - 1e-12))
        centre = np.average(target, weights=self.rows.weights) if centred else 0
        unexplained = self.squares / self.rows.weighted(np.square(target - centre)).sum()
        found: dict[str, float | str] = {"R²": 1 - unexplained}
        if self.exact:
            return found

        spread, shape = self.breusch_pagan, self.normality
        varies = self.design.factor(ALL).kept.sum() > 1
        found |= {
            "Breusch-Pagan": spread.statistic if varies else _CONSTANT,
            "Breusch-Pagan p-value": spread.p if varies else _CONSTANT,
            "Durbin-Watson": self.autocorrelation.durbin_watson,
            "Jarque-Bera": shape.statistic,
            "Jarque-Bera p-value": shape.p,
        }
        if ones is None:
            return found

        rank = len(ones)
        directions = linalg.null_space(ones[None]) if centred else np.eye(rank)
        size, f, p = self.wald_test(directions, self.fit.held_back.sum())
        no_f = "These standard errors cannot judge so many columns at once." if size else _CONSTANT
        if self.design.encodes_target:
            f, no_f = np.nan, TARGET_ENCODED
        found |= {
            "Adjusted R²": 1 - unexplained * (count - centred) / self.degrees_of_freedom,
            "F": no_f if np.isnan(f) else f,
            "F p-value": no_f if np.isnan(f) else p,
            "Leave-one-out RMSE": self.leave_one_out_rmse,
            "Residual standard error": np.sqrt(self.squares / self.degrees_of_freedom),
        }
        if alone := len(self.full_leverage):
            found["Leave-one-out RMSE"] = (
                f"The other rows cannot predict {counted(alone, 'row')} with leverage 1. On the "
                f"rest it is {self.leave_one_out_rmse:,.5g}."
            )
        return found
