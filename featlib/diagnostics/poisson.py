"""Diagnostics for Poisson regression. Residuals are deviance residuals."""

from functools import cached_property
from typing import ClassVar

import numpy as np
from scipy import linalg, special

from featlib.diagnostics.base import NOT_NESTED, PENALISED, TARGET_ENCODED
from featlib.diagnostics.residuals import ResidualDiagnostics
from featlib.engine.threads import one_thread
from featlib.models import inference
from featlib.models.families.poisson import PoissonFitter


class PoissonDiagnostics(ResidualDiagnostics):
    residual_name = "Deviance residual"
    statistics: ClassVar[dict[str, str]] = {
        "Deviance": "Twice the log-likelihood that a perfect fit would gain, in training.",
        "Null deviance": "The deviance of one rate for every row.",
        "Deviance explained": "1 − deviance / null deviance: the R² of a Poisson model.",
        "Dispersion": "Pearson's χ² over its degrees of freedom: how many times more the rows vary "
        "than Poisson counts would.",
        "Wald χ²": "Tests all the features together against one rate, with the chosen standard "
        "errors.",
        "Wald p-value": "The chance of so large a value if no feature mattered.",
        "Log-likelihood": "How probable the rows are, if they are Poisson counts.",
        "AIC": "−2 log-likelihood + 2 for each coefficient. Lower is better, on the same rows. "
        "Under overdispersion it favours too large a model.",
        "BIC": "Like AIC, with ln(rows) for each coefficient, so it favours smaller models.",
    }

    @property
    def fitter(self) -> PoissonFitter:
        assert isinstance(self.fit.fitter, PoissonFitter)
        return self.fit.fitter

    @property
    def fitted(self) -> np.ndarray:
        return self.fit.responses[0]

    @cached_property
    def residuals(self) -> np.ndarray:
        deviances = self.rows.weighted(self.fit.family.losses(self.rows.target, self.fitted))
        return np.sign(self.rows.target - self.fitted) * np.sqrt(deviances)

    @cached_property
    def even_residuals(self) -> np.ndarray:
        return self.fitter.pearson_residuals(self.fit.best_linear)

    @property
    def dispersion(self) -> float:
        if self.solution.span is None:
            return float(np.square(self.even_residuals).mean())
        return self.fitter.dispersion(self.solution, self.fit.best_linear)

    @property
    def why_no_tests(self) -> str | None:
        if self.solution.span is None:
            return PENALISED
        return "No standard error can be estimated." if self.fit.uncertainty is None else None

    @cached_property
    @one_thread
    def leverage(self) -> np.ndarray:
        span, root = self.solution.span, self.solution.covariance_root
        if span is None or root is None:
            return np.full(len(self.rows), np.nan)
        runs = inference.whitened_chunks(span)
        variances = np.concatenate([np.square(root.T @ run).sum(axis=0) for _, run in runs])
        return self.rows.weighted(variances * self.fit.family.variance(self.fit.best_linear)[0])

    def _measure(self) -> dict[str, float | str]:
        fit, span, null = self.fit, self.solution.span, self.fitter.null_deviance()
        found: dict[str, float | str] = {
            "Deviance": fit.deviance,
            "Null deviance": null,
            "Deviance explained": 1 - fit.deviance / null,
            "Dispersion": self.dispersion,
        }
        if self.why_no_tests or span is None:
            return found
        statistic: float | str
        p: float | str
        if self.design.encodes_target:
            statistic = p = TARGET_ENCODED
        elif not self.recipe.intercept or span.rank == 1:
            statistic = p = NOT_NESTED
        else:
            slopes = linalg.null_space(span.columns[:, :1].T)
            _, statistic, p = self.wald_test(slopes, fit.held_back.sum())
        return found | {"Wald χ²": statistic, "Wald p-value": p}

    @property
    def overdispersion_p(self) -> float:
        """Cameron and Trivedi's test that the variance is above the mean."""
        rows, expected = self.rows, self.fit.family.respond(self.fit.best_linear)
        in_doubt = expected > 1e-8 * expected.mean()
        excess = (
            np.square(self.even_residuals[in_doubt]) - rows.target[in_doubt] / expected[in_doubt]
        )
        with np.errstate(all="ignore"):
            return float(special.ndtr(-excess.mean() / excess.std(ddof=1) * np.sqrt(len(excess))))
