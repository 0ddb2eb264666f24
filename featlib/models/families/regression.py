"""Numeric targets: least squares, ridge, lasso and elastic net, solved on the small triangles."""

from functools import cached_property
from typing import Any, ClassVar

import numpy as np
from sklearn.compose import TransformedTargetRegressor
from sklearn.dummy import DummyRegressor
from sklearn.linear_model import ElasticNet, Lasso, LinearRegression, Ridge
from sklearn.preprocessing import StandardScaler

from featlib.engine.ridge import ridge_slopes
from featlib.engine.span import span_of
from featlib.engine.threads import one_thread
from featlib.features import registry
from featlib.features.recipe import Recipe
from featlib.features.rows import ALL
from featlib.models import inference
from featlib.models.families.family import Family, Metric, NewRows, Spread, Uncertainty
from featlib.models.families.fitter import Fitter, Floats, Solution
from featlib.standalone.lasso import ExactElasticNet, elastic_net
from featlib.standalone.smooth import PenalisedLeastSquares
from featlib.standalone.solvers import Orthonormal
from featlib.standalone.weighted import MatchTotal

_REFINED_CELLS = 100_000
_DESCENT = {"tol": 1e-9, "max_iter": 20_000}
_DESCENT_CONDITION = 2000  # of the cross-products: roughly the sweeps that each digit takes


class Regression(Family):
    name = "linear"
    boosting_loss = "squared_error"
    label = "Linear regression"
    target_description = "a number"
    least_squares = True
    loss = "rmse"
    headline = "r2"
    baseline_name = "Constant model"
    metrics: ClassVar[dict[str, Metric]] = {
        "rmse": Metric(
            "RMSE",
            False,
            r"Root mean squared error: $\sqrt{\frac1n \sum (y_i - \hat y_i)^2}$. A typical miss, "
            "in the target's units. Large misses weigh most. Lower is better.",
        ),
        "mae": Metric(
            "MAE",
            False,
            r"Mean absolute error: $\frac1n \sum |y_i - \hat y_i|$. The average miss, in the "
            "target's units. Lower is better.",
        ),
        "r2": Metric(
            "R²",
            True,
            r"$1 - \sum (y_i - \hat y_i)^2 / \sum (y_i - \bar y)^2$: the share of the target's "
            "variance that the model accounts for. A **negative** cross-validated R² means that "
            "on rows it has not seen, the model misses by more than the plain mean does: it has "
            "learned noise.",
        ),
    }

    @classmethod
    def penalty_scale(cls, recipe: Recipe, count: float) -> float:
        """As in scikit-learn, where Ridge sums its squared errors and ElasticNet averages them."""
        return 1 if recipe.model == "ridge" else count

    def respond(self, linear: np.ndarray) -> np.ndarray:
        return self.from_fitted_scale(linear[0])

    def to_fitted_scale(self, values: np.ndarray) -> np.ndarray:
        transform = registry.TARGET_TRANSFORMS.get(self.recipe.target_transform or "")
        return transform.forward(values) if transform else values

    def from_fitted_scale(self, values: np.ndarray) -> np.ndarray:
        transform = registry.TARGET_TRANSFORMS.get(self.recipe.target_transform or "")
        with np.errstate(over="ignore"):
            return transform.inverse(values) if transform and transform.inverse else values

    def variance(self, linear: np.ndarray) -> np.ndarray:
        return np.ones_like(linear)

    def deviance_saved(self, before: float, after: float, count: int) -> float:
        return 2 * count * np.log(before / after)

    def score(
        self, target: np.ndarray, responses: np.ndarray, weights: np.ndarray | None
    ) -> list[float]:
        return error_scores(target, responses, weights)

    def losses(self, target: np.ndarray, responses: np.ndarray) -> np.ndarray:
        with np.errstate(over="ignore"):
            return np.square(target - responses)

    def intervals(self, new: NewRows, shown_class: str | None) -> dict[str, np.ndarray]:
        """Symmetric on the fitted scale, then carried back to the target's units."""
        variance = new.variance(np.ones_like(new.linear))
        noise = new.spread.scale / new.weights
        deviations = {"ci": np.sqrt(variance), "pi": np.sqrt(variance + noise)}
        return {
            f"{kind}_{end}": self.respond(new.linear + sign * new.quantile * deviation)
            for kind, deviation in deviations.items()
            for end, sign in (("low", -1), ("high", 1))
        }


class RegressionFitter(Fitter):
    def solve(self) -> list[Solution]:
        design, splits = self.design, range(len(self.design.rows.splits))
        if not self.recipe.penalised:
            return [self._least_squares(split) for split in splits]
        # A start changes no answer: each split's own at the last alpha, or else its neighbour's.
        memo = "last slopes", design.rows.key, *design.keys, design.scalers, self.recipe.model
        last, slopes = design.columns.cache.peek(memo), np.zeros((len(splits), design.width - 1))
        solutions = []
        for split in splits:
            start = slopes[split - 1] if last is None else last[split]
            solutions.append(self._penalised(split, start))
            slopes[split] = solutions[-1].coefficients[0, 1:]
        design.columns.cache.put(memo, slopes)
        return solutions

    def residuals(self, linear: np.ndarray) -> np.ndarray:
        return self.design.target.values - linear

    def deviance(self, linear: np.ndarray) -> float:
        residuals = self.residuals(linear)
        return float(np.vdot(self.design.rows.weighted(residuals), residuals))

    def null_deviance(self) -> float:
        """About the mean or, without an intercept, about zero."""
        sums, centre = self.design.products[0][ALL], self.design.target.centre
        count, total, squares = sums[0, 0], sums[0, -1], sums[-1, -1]
        if self.recipe.intercept:
            return float(squares - total**2 / count)
        return float(squares + 2 * centre * total + centre**2 * count)

    def log_likelihood(self, deviance: Floats) -> Floats:
        count = len(self.design.rows)
        return (self._log_weights - count * (np.log(2 * np.pi * deviance / count) + 1)) / 2

    @cached_property
    def _log_weights(self) -> float:
        weights = self.design.rows.weights
        return 0.0 if weights is None else float(np.log(weights).sum())

    def adjusted_r2(self, deviance: Floats, rank: Floats) -> Floats:
        count = len(self.design.rows)
        null_variance = self.null_deviance() / (count - self.recipe.intercept)
        return 1 - deviance / np.maximum(count - rank, 1) / null_variance

    def uncertainty(self, solution: Solution, linear: np.ndarray) -> Uncertainty | None:
        span = solution.span
        if span is None:
            return None
        degrees_of_freedom = len(self.design.rows) - span.degrees_of_freedom
        if degrees_of_freedom < 1e-6:
            return None
        dispersion = self.deviance(linear) / degrees_of_freedom
        if self.recipe.standard_errors == "classical":
            root = np.eye(span.rank) * np.sqrt(dispersion)
        else:
            hat = inference.leverage(span) if self.recipe.standard_errors == "hc3" else None
            covariance, clusters = inference.score_covariance(span, self.residuals(linear), hat)
            root = inference.root_of(covariance)
            degrees_of_freedom = clusters - 1 if clusters else degrees_of_freedom
        return Uncertainty(span.whitener, root, degrees_of_freedom, Spread(dispersion), dispersion)

    def estimator_steps(self, plain: bool) -> list[Any]:
        recipe, intercept = self.recipe, self.recipe.intercept
        if self.design.penalty is not None:
            model = PenalisedLeastSquares(self.design.penalty[1:, 1:], fit_intercept=intercept)
            if recipe.model == "ridge":
                model.set_params(ridge=recipe.alpha)
            elif recipe.penalised:
                model.set_params(lasso=recipe.alpha, l1_ratio=recipe.l1_share)
            return [model]
        if not recipe.penalised and plain:
            # LinearRegression ignores columns much smaller than others unless they are scaled.
            scaler = StandardScaler(with_mean=intercept)
            return [scaler, LinearRegression(fit_intercept=intercept, tol=1e-13)]
        if not recipe.penalised:
            return [Orthonormal(centre=intercept), LinearRegression(fit_intercept=intercept)]
        if recipe.model == "ridge":
            return [Ridge(recipe.alpha, fit_intercept=intercept)]
        if not self._descent_suffices():
            return [ExactElasticNet(recipe.alpha, recipe.l1_share, intercept)]
        if recipe.model == "lasso":
            return [Lasso(recipe.alpha, fit_intercept=intercept, **_DESCENT)]
        mix = recipe.l1_ratio
        return [ElasticNet(recipe.alpha, l1_ratio=mix, fit_intercept=intercept, **_DESCENT)]

    def constant_estimator(self) -> Any:
        if self.recipe.intercept:
            return DummyRegressor()
        return DummyRegressor(strategy="constant", constant=0)

    def wrap(self, estimator: Any) -> Any:
        if self.recipe.target_transform is None:
            return estimator
        transform = registry.TARGET_TRANSFORMS[self.recipe.target_transform]
        kind = MatchTotal if self.recipe.match_total else TransformedTargetRegressor
        return kind(
            estimator, func=transform.forward, inverse_func=transform.inverse, check_inverse=False
        )

    def _least_squares(self, split: int) -> Solution:
        design = self.design
        span = span_of(design, split)
        weights = span.whitener @ span.target
        is_small = len(design.rows) * design.width <= _REFINED_CELLS
        if split == design.rows.folds and is_small and design.penalty is None:
            # One step of refinement in extended precision wins back the last digits.
            base = design.stack.matrix(ALL, slice(None)).astype(np.longdouble)
            residuals = design.target.values - weights.astype(np.longdouble).dot(base)
            gradient = base.dot(design.rows.weighted(residuals))
            weights += span.whitener @ (gradient.astype(float) @ span.whitener)
        return Solution(weights[None], span)

    def _penalised(self, split: int, start: np.ndarray) -> Solution:
        lasso, ridge = self._penalties(split)
        design, ridges = self.design, None if lasso else self.design.ridges_of(split)
        coefficients = ridges.coefficients(ridge) if ridges else None
        if coefficients is None:
            coefficients = self._penalised_coefficients(split, start)
        return Solution((design.basis(split) @ coefficients)[None], None, coefficients[None])

    def _penalised_coefficients(self, split: int, start: np.ndarray) -> np.ndarray:
        design, first = self.design, int(self.recipe.intercept)
        resulting, target = design.resulting(split), design.resulting_target(split)
        columns, slopes = resulting[first:, 1:], np.zeros(design.width - 1)
        lasso, ridge = self._penalties(split)
        if columns.size and lasso:
            slopes = elastic_net(columns, target[first:], lasso, ridge, start)
        elif columns.size:
            slopes = ridge_slopes(columns, target[first:], ridge)
        intercept = (target[0] - resulting[0, 1:] @ slopes) / resulting[0, 0] if first else 0.0
        return np.append(intercept, slopes)

    def _penalties(self, split: int) -> tuple[float, float]:
        """The lasso's and the ridge's, beside summed squared errors."""
        recipe, count = self.recipe, self.design.rows.training_weights[split]
        total = recipe.alpha * self.family.penalty_scale(recipe, count)
        return total * recipe.l1_share, total * (1 - recipe.l1_share)

    @one_thread
    def _descent_suffices(self) -> bool:
        """Whether each training set has one solution, which scikit-learn's own solver reaches."""
        for split in range(len(self.design.rows.splits)):
            columns = self.design.resulting(split)[int(self.recipe.intercept) :, 1:]
            columns = columns[:, columns.any(axis=0)]
            products = columns.T @ columns + self._penalties(split)[1] * np.eye(columns.shape[1])
            sizes = np.sqrt(products.diagonal())
            spread = np.linalg.eigvalsh(products / sizes / sizes[:, None])
            if len(spread) and spread[-1] > _DESCENT_CONDITION * spread[0]:
                return False
        return True


def error_scores(
    target: np.ndarray, responses: np.ndarray, weights: np.ndarray | None
) -> list[float]:
    """RMSE, MAE and R². One scratch array serves throughout, as a refit spends its time here."""
    size = len(target) if weights is None else weights.sum()

    def total(values: np.ndarray) -> float:
        return values.sum() if weights is None else values @ weights

    def squares(values: np.ndarray) -> float:
        return values @ values if weights is None else total(np.square(values, out=values))

    with np.errstate(all="ignore"):
        work = target - responses
        absolute = total(np.abs(work, out=work))
        squared = squares(work)
        variation = squares(np.subtract(target, total(target) / size, out=work))
        r2 = 1 - squared / variation if variation else np.nan
        return [np.sqrt(squared / size), absolute / size, r2]
