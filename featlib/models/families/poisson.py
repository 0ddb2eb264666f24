"""Counts and other amounts that cannot be negative: Poisson regression, with any exposure."""

from collections.abc import Callable
from functools import cached_property
from typing import Any, ClassVar

import numpy as np
from scipy import special, stats
from sklearn.dummy import DummyRegressor
from sklearn.linear_model import PoissonRegressor
from sklearn.preprocessing import StandardScaler

from featlib.engine.design import Design
from featlib.errors import FeatlibError, counted
from featlib.models import inference
from featlib.models.families.family import Family, Metric, NewRows, Spread
from featlib.models.families.fitter import Floats, Solution
from featlib.models.families.likelihood import LikelihoodFitter
from featlib.models.families.regression import Regression, error_scores
from featlib.standalone.estimators import NewtonPoisson
from featlib.standalone.likelihoods import Likelihood, PoissonLikelihood

_VARIANCE_POWERS = np.linspace(1, 2, 11)
_VARIANCE_SAMPLE = 5000


class Poisson(Family):
    name = "poisson"
    ratio = "rate"
    predicts_counts = True
    boosting_loss = "poisson"
    label = "Poisson regression"
    target_description = "fitted by Poisson regression"
    loss = "deviance"
    headline = "r2"
    baseline_name = "Baseline"
    metrics: ClassVar[dict[str, Metric]] = {
        "deviance": Metric(
            "Deviance",
            False,
            r"Mean Poisson deviance: $\frac2n \sum \left(y_i \ln \frac{y_i}{\hat y_i} - y_i + "
            r"\hat y_i\right)$. Like a squared error, but a miss of 2 weighs more where 1 is "
            "expected than where 100 is. Lower is better.",
        ),
        **Regression.metrics,
    }

    def check_target(self, values: np.ndarray) -> None:
        negative = int(np.count_nonzero(values < 0))
        if negative:
            raise FeatlibError(
                f"Poisson regression needs a target of 0 or more, and '{self.recipe.target}' is "
                f"negative in {counted(negative, 'row')}. Use linear regression, or filter those "
                "rows out."
            )

    def respond(self, linear: np.ndarray) -> np.ndarray:
        with np.errstate(over="ignore"):
            return np.exp(linear[0])

    def scale_name(self, write: Callable[[str], str] = str) -> str:
        names = filter(None, [self.recipe.target, self.recipe.exposure])
        return f"{write('ln')}({' / '.join(map(write, names))})"

    def variance(self, linear: np.ndarray) -> np.ndarray:
        return np.exp(linear)

    def deviance_saved(self, before: float, after: float, count: int) -> float:
        """In units of the dispersion, so that the target's own units do not matter."""
        return count * np.log(before / after)

    def slopes(self, responses: np.ndarray, outcome: int) -> np.ndarray:
        return responses

    def score(
        self, target: np.ndarray, responses: np.ndarray, weights: np.ndarray | None
    ) -> list[float]:
        deviance = np.average(self.losses(target, responses), weights=weights)
        return [float(deviance), *error_scores(target, responses, weights)]

    def losses(self, target: np.ndarray, responses: np.ndarray) -> np.ndarray:
        with np.errstate(all="ignore"):
            ratios = np.where(target > 0, target / responses, 1)
            return 2 * (target * np.log(ratios) - target + responses).clip(0)

    def intervals(self, new: NewRows, shown_class: str | None) -> dict[str, np.ndarray]:
        """For the mean, symmetric in its log. For one row, from the negative binomial with the
        variance that the training rows show or, unless the rows are whole counts, the gamma."""
        log_variance, mean = new.variance(np.ones_like(new.linear)), new.responses
        margin = new.quantile * np.sqrt(log_variance)
        scale, power, is_whole, least = new.spread
        noise, of_the_mean = scale * mean**power / new.weights, mean**2 * log_variance
        tails = np.array([[1 - new.level], [1 + new.level]]) / 2
        if is_whole:
            share = mean / (np.maximum(noise, mean * (1 + 1e-9)) + of_the_mean)
            low, high = stats.nbinom.ppf(tails, mean * share / (1 - share), share)
        else:
            spread = (noise + of_the_mean) / mean
            low, high = spread * special.gammaincinv(mean / spread, tails)
            if least:  # a gamma is never zero, where these rows can be
                low = np.where((mean < spread) | (low < least), 0.0, low)
        return {
            "ci_low": mean * np.exp(-margin),
            "ci_high": mean * np.exp(margin),
            "pi_low": np.where(mean == 0, 0, low),
            "pi_high": np.where(mean == 0, 0, high),
        }


class PoissonFitter(LikelihoodFitter):
    deviance_per_loss = 1

    def __init__(self, design: Design, family: Family) -> None:
        super().__init__(design, family)
        rows, name = design.rows, self.recipe.target
        self.family.check_target(rows.target)
        events = np.array([np.count_nonzero(rows.target[part]) for part in rows.segments])
        if not rows.training_totals(events).all():
            raise FeatlibError(
                f"'{name}' is 0 in every row of one training set, which leaves no rate to learn. "
                "Use more rows, or other folds."
            )

    def likelihood(self, rows: slice | np.ndarray) -> Likelihood:
        used = self.design.rows
        offset = None if used.offset is None else used.offset[rows]
        return PoissonLikelihood(used.target[rows], used.weights_of(rows), offset)

    def from_fitted_scale(self, values: np.ndarray, rows: slice) -> np.ndarray:
        offset = self.design.rows.offset
        return values if offset is None else values * np.exp(offset[rows])

    def residuals(self, linear: np.ndarray) -> np.ndarray:
        return self.design.rows.target - np.exp(linear)

    def pearson_residuals(self, linear: np.ndarray) -> np.ndarray:
        """Each miss over the standard deviation that a Poisson count would have."""
        rows, expected = self.design.rows, self.family.respond(linear).clip(np.finfo(float).tiny)
        return rows.root_weighted((rows.target - expected) / np.sqrt(expected))

    def null_deviance(self) -> float:
        rows = self.design.rows
        constant = np.full((1, len(rows)), self.likelihood(slice(None)).constant())
        return self.deviance(rows.with_offset(constant))

    def log_likelihood(self, deviance: Floats) -> Floats:
        return self._saturated_log_likelihood - deviance / 2

    @cached_property
    def _saturated_log_likelihood(self) -> float:
        rows, y = self.design.rows, self.design.rows.target
        return float(rows.weighted(special.xlogy(y, y) - y - special.gammaln(y + 1)).sum())

    def dispersion(self, solution: Solution, linear: np.ndarray) -> float:
        """Pearson's χ² over its degrees of freedom."""
        assert solution.span is not None
        remaining = self.remaining_rows(solution, linear)
        count = len(self.design.rows) if remaining is None else np.count_nonzero(remaining)
        held_back = inference.held_back(solution.span, solution.covariance_root, 1).sum()
        separating = 0 if solution.separating is None else solution.separating.shape[1]
        degrees_of_freedom = count - (solution.span.rank - held_back - separating)
        squares = np.square(self.pearson_residuals(linear)).sum()
        return float(squares / degrees_of_freedom) if degrees_of_freedom > 1e-6 else np.nan

    def spread(self, linear: np.ndarray, parameters: int) -> Spread:
        """The scale and the power of the mean that best give the variance of a row of weight 1.
        A power of 1 suits counts, and 2 amounts whose errors are in proportion."""
        rows = self.design.rows
        sample = rows.sample(_VARIANCE_SAMPLE)
        expected = self.family.respond(linear[:, sample])
        squares = rows.weighted(np.square(rows.target[sample] - expected), sample)
        in_doubt = expected > 1e-8 * expected.mean()
        logs, squares = np.log(expected[in_doubt]), squares[in_doubt]
        scales = (squares * np.exp(-np.outer(_VARIANCE_POWERS, logs))).mean(axis=1)
        with np.errstate(divide="ignore"):
            best = (np.log(scales) + _VARIANCE_POWERS * logs.mean()).argmin()
        correction = len(rows) / max(len(rows) - parameters, 1)
        is_whole = self.recipe.weights is None and not (rows.target % 1).any()
        least = 0.0 if rows.target.all() else float(rows.target[rows.target > 0].min())
        return Spread(
            float(scales[best] * correction), float(_VARIANCE_POWERS[best]), is_whole, least
        )

    def estimator_steps(self, plain: bool) -> list[Any]:
        recipe = self.recipe
        # scikit-learn's tolerance is in the target's units.
        is_moderate = 1e-2 < self.design.target.values.mean() < 1e4
        if plain and is_moderate and not recipe.penalised:
            options = {"solver": "newton-cholesky", "tol": 1e-10, "fit_intercept": recipe.intercept}
            return [
                StandardScaler(with_mean=recipe.intercept),
                PoissonRegressor(alpha=0, **options),
            ]
        return [NewtonPoisson(*self.estimator_arguments)]

    def constant_estimator(self) -> Any:
        if self.recipe.intercept:
            return DummyRegressor()
        return DummyRegressor(strategy="constant", constant=1)
