"""What a family of models supplies: its link, variance, deviance, solver, metrics and intervals."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np
import pandas as pd
from scipy import special

from featlib.engine.design import Design
from featlib.engine.span import Span
from featlib.features.recipe import Recipe

Floats = np.ndarray | float


@dataclass(frozen=True)
class Metric:
    label: str
    higher_is_better: bool
    help: str  # Markdown, with the formula


@dataclass(frozen=True, eq=False)
class Solution:
    """A model fitted on one training set. Arrays have a row for each linear output."""

    weights: np.ndarray  # on the base columns
    span: Span | None = None  # if unpenalised
    resulting: np.ndarray | None = None  # coefficients of the resulting columns, if it has no span
    converged: bool = True
    nearly_flat: bool = False  # in some direction, where scikit-learn's solver stops short
    # The next two are in the span's orthonormal coordinates, contrast by contrast.
    covariance_root: np.ndarray | None = None  # R Rᵀ is the inverse of Fisher's information
    separating: np.ndarray | None = None  # directions, as columns, in which no best fit exists
    limit: np.ndarray | None = None  # `weights`, but far out in those directions

    @property
    def nbytes(self) -> int:
        arrays = self.weights, self.resulting, self.covariance_root, self.separating, self.limit
        return sum(each.nbytes for each in arrays if each is not None)

    @property
    def separated(self) -> bool:
        return self.separating is not None

    @property
    def completely_separated(self) -> bool:
        return self.separating is not None and self.separating.shape[1] == len(self.separating)

    @property
    def coefficients(self) -> np.ndarray:
        if self.span is None:
            assert self.resulting is not None
            return self.resulting
        return self.span.coefficients(self.weights.T).T


@dataclass(frozen=True, eq=False)
class Uncertainty:
    """Of an unpenalised fit, under the recipe's kind of standard errors."""

    covariance: np.ndarray  # in the span's orthonormal coordinates, contrast by contrast
    degrees_of_freedom: float  # of Student's t; infinite for the normal
    dispersion: float = 1.0  # a row's variance over what the family's `variance` says
    root: np.ndarray | None = None  # R with R Rᵀ the covariance, which keeps more digits
    separating: np.ndarray | None = None  # directions that the covariance says nothing of
    variance_law: tuple[float, float] | None = None  # see NewRows; by default, the dispersion

    def variances(self, gradients: np.ndarray) -> np.ndarray:
        """Of some functions of the fit, whose gradients are columns. NaN for one that depends on
        a separating direction."""
        if self.root is None:
            variances = np.abs(np.einsum("ij,ij->j", self.covariance @ gradients, gradients))
        else:
            variances = np.square(self.root.T @ gradients).sum(axis=0)
        if self.separating is not None:
            outside = np.linalg.norm(self.separating.T @ gradients, axis=0)
            variances[outside > 1e-7 * np.linalg.norm(gradients, axis=0)] = np.nan
        return variances

    def quantile(self, level: float) -> float:
        """How many standard errors a two-sided interval reaches."""
        return special.stdtrit(self.degrees_of_freedom, (1 + level) / 2)


@dataclass(frozen=True, eq=False)
class NewRows:
    """What a family needs to put intervals around predictions. Without a covariance, the quantile
    and the variances are NaN."""

    linear: np.ndarray  # (outputs, rows)
    responses: np.ndarray
    # Each row's variance of a sum of its contrasts, given their multiples as (contrasts, rows).
    variance: Callable[[np.ndarray], np.ndarray]
    level: float
    quantile: float
    variance_law: tuple[float, float]  # a row of weight 1 has the variance a × mean ** b
    weights: np.ndarray | float


class Family(ABC):
    """One design's model. A *response* is a prediction in numbers, with a row for each table
    row: values in the target's units, or class probabilities. The *linear outputs* are what the
    inverse link turns into responses."""

    name: ClassVar[str]  # as in Recipe.family
    label: ClassVar[str]
    target_description: ClassVar[str]  # completes "the target is ..."
    least_squares: ClassVar[bool]  # whether cross-products alone give the fit, with no rows
    link_name: ClassVar[str]  # "identity", "logit" or "log": how an effect reads
    metrics: ClassVar[dict[str, Metric]]
    loss: ClassVar[str]  # the metric that comparisons and searches go by
    headline: ClassVar[str]  # the metric that reads best alone
    baseline_name: ClassVar[str]

    def __init__(self, design: Design) -> None:
        self.design, self.recipe = design, design.recipe

    @classmethod
    @abstractmethod
    def penalty_scale(cls, recipe: Recipe, count: float) -> float:
        """What alpha is multiplied by to stand beside a loss summed over `count` rows: 1 if the
        model sums its loss, and `count` if it averages."""

    @property
    def contrasts(self) -> int:
        """How many coefficients each column has: past two classes, one fewer than the classes."""
        return self.design.rows.contrasts

    def check_target(self, values: np.ndarray) -> None:  # noqa: B027 - most take any
        """Refuse numbers that the family cannot predict."""

    @abstractmethod
    def solve(self) -> list[Solution]:
        """One solution for each split, the one on all rows last."""

    @abstractmethod
    def respond(self, linear: np.ndarray) -> np.ndarray:
        """The inverse link: responses from linear outputs, which are (outputs, rows)."""

    @abstractmethod
    def link(self, responses: np.ndarray) -> np.ndarray:
        """Linear outputs from responses."""

    def scale_name(self, write: Callable[[str], str] = str) -> str:
        """What a lone linear output stands for, with each name passed through `write`."""
        target, transform = write(self.recipe.target), self.recipe.target_transform
        return f"{write(transform)}({target})" if transform else target

    def from_fitted_scale(self, values: np.ndarray, rows: slice) -> np.ndarray:
        """Responses for some rows in use, from another learner's guesses of `design.target`."""
        return self.respond(values[None])

    @abstractmethod
    def variance(self, linear: np.ndarray) -> np.ndarray:
        """Each row's variance, up to a factor, as (outputs, rows). Every link here is its
        family's canonical one, so this is also the row's weight in a Newton step."""

    @abstractmethod
    def residuals(self, linear: np.ndarray) -> np.ndarray:
        """Actual less expected for the rows in use, on the fitted scale, as (outputs, rows)."""

    @abstractmethod
    def deviance(self, linear: np.ndarray) -> float:
        """Of the rows in use. For least squares, the sum of squares on the fitted scale."""

    @abstractmethod
    def null_deviance(self) -> float:
        """Of the model with no features."""

    @abstractmethod
    def log_likelihood(self, deviance: Floats) -> Floats: ...

    def information_criterion(self, name: str, deviance: Floats, rank: Floats) -> Floats:
        """The "aic" or "bic" of a model whose columns have this rank. Lower is better."""
        price = {"aic": 2, "bic": np.log(len(self.design.rows))}[name]
        return price * rank * self.contrasts - 2 * self.log_likelihood(deviance)

    def adjusted_r2(self, deviance: Floats, rank: Floats) -> Floats:
        """McFadden's: the share of the null deviance removed, less 2 for each coefficient."""
        return 1 - (deviance + 2 * rank * self.contrasts) / self.null_deviance()

    @abstractmethod
    def deviance_saved(self, before: float, after: float, count: int) -> float:
        """Twice the gain in log likelihood on `count` rows, when the `loss` metric falls so."""

    @abstractmethod
    def score(
        self, target: np.ndarray, responses: np.ndarray, weights: np.ndarray | None
    ) -> list[float]:
        """Each of `metrics`, in order."""

    @abstractmethod
    def losses(self, target: np.ndarray, responses: np.ndarray) -> np.ndarray:
        """Each row's loss, before its weight."""

    @abstractmethod
    def predictions(self, responses: np.ndarray, index: pd.Index) -> pd.Series: ...

    @abstractmethod
    def uncertainty(self, solution: Solution, linear: np.ndarray) -> Uncertainty | None:
        """From the linear outputs on the rows in use. None if the fit has no standard errors."""

    def estimates(self, solution: Solution) -> pd.Series:
        """The coefficients as they are reported, by name; NaN for a redundant column."""
        values = solution.coefficients[0]
        if solution.span is not None:
            values = np.where(solution.span.kept, values, np.nan)
        first = 0 if self.recipe.intercept else 1
        return pd.Series(values[first:], self.design.names[first:])

    def ratios(self, table: pd.DataFrame) -> pd.DataFrame:
        """The coefficient table, with any columns that put the estimates in plainer units."""
        return table

    @abstractmethod
    def intervals(self, new: NewRows, shown_class: str | None) -> dict[str, np.ndarray]:
        """The columns that go beside the predictions for new rows."""

    @abstractmethod
    def estimator_steps(self, plain: bool) -> list[Any]:
        """The scikit-learn steps that follow the resulting columns. `plain` ones do without the
        guards against redundant columns and separated classes."""

    @abstractmethod
    def constant_estimator(self) -> Any:
        """The scikit-learn model for a design with no columns."""

    @abstractmethod
    def wrap(self, estimator: Any) -> Any:
        """Add what acts on the target's side: a transform, or a decision threshold."""
