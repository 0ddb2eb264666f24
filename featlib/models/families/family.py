"""A family's facts, which need no rows: its link, variance, metrics, intervals and words."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import ClassVar, NamedTuple

import numpy as np
import pandas as pd
from scipy import special

from featlib.errors import FeatlibError, listed
from featlib.features.recipe import Recipe


@dataclass(frozen=True)
class Metric:
    label: str
    higher_is_better: bool
    help: str  # Markdown, with the formula


class Spread(NamedTuple):
    """How single rows lie about their mean: one of weight 1 has the variance scale × mean^power."""

    scale: float = np.nan
    power: float = 0.0
    is_whole: bool = False  # they are counts
    least: float = 0.0  # if some are 0: the least that is not


@dataclass(frozen=True, eq=False)
class Uncertainty:
    """Of an unpenalised fit, under the recipe's kind of standard errors. Its coordinates are
    those of the fit's span, contrast by contrast."""

    whitener: np.ndarray  # from the base columns to one contrast's coordinates
    root: np.ndarray  # R with R Rᵀ the covariance, which keeps more digits
    degrees_of_freedom: float  # of Student's t; infinite for the normal
    spread: Spread
    dispersion: float = 1.0  # a row's variance over what the family's `variance` says
    separating: np.ndarray | None = None  # directions that the covariance says nothing of

    @cached_property
    def covariance(self) -> np.ndarray:
        return self.root @ self.root.T

    def variances(self, gradients: np.ndarray) -> np.ndarray:
        """Of some functions of the fit, whose gradients are columns. NaN for one that depends on
        a separating direction."""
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
    spread: Spread
    weights: np.ndarray | float


class Family(ABC):
    """One target's. A *response* is a prediction in numbers, with a row for each table
    row: values in the target's units, or class probabilities. The *linear outputs* are what the
    inverse link turns into responses."""

    name: ClassVar[str]  # as in Recipe.family
    label: ClassVar[str]
    target_description: ClassVar[str]  # completes "the target is ..."
    least_squares: ClassVar[bool] = False  # whether cross-products alone give the fit, with no rows
    predicts_counts: ClassVar[bool] = False  # on a log scale, and over any exposure
    boosting_loss: ClassVar[str]  # the same loss, as scikit-learn's boosted trees call it
    ratio: ClassVar[str | None] = None  # what a coefficient's exponential is the ratio of
    metrics: ClassVar[dict[str, Metric]]
    loss: ClassVar[str]  # the metric that comparisons and searches go by
    headline: ClassVar[str]  # the metric that reads best alone
    baseline_name: ClassVar[str]

    def __init__(self, recipe: Recipe, classes: tuple[str, ...], labels: pd.Index) -> None:
        """`labels` are the classes as the table holds them: True, 1 or 'Yes'."""
        self.recipe, self.classes, self.labels = recipe, classes, labels
        self.binary = len(classes) == 2
        self.positive = len(classes) - 1  # of two classes, the one that the odds are of

    @classmethod
    def penalty_scale(cls, recipe: Recipe, count: float) -> float:
        """What alpha is multiplied by to stand beside a loss summed over `count` rows: 1 if the
        model sums its loss, and `count` if it averages."""
        return 1

    @property
    def contrasts(self) -> int:
        """How many coefficients each column has: past two classes, one fewer than the classes."""
        return max(1, len(self.classes) - 1)

    def check_target(self, values: np.ndarray) -> None:  # noqa: B027 - most take any
        """Refuse numbers that the family cannot predict."""

    @abstractmethod
    def respond(self, linear: np.ndarray) -> np.ndarray:
        """The inverse link: responses from linear outputs, which are (outputs, rows)."""

    def to_fitted_scale(self, values: np.ndarray) -> np.ndarray:
        """From a numeric target's units to those that its errors are measured in."""
        return values

    def from_fitted_scale(self, values: np.ndarray) -> np.ndarray:
        return values

    def scale_name(self, write: Callable[[str], str] = str) -> str:
        """What a lone linear output stands for, with each name passed through `write`."""
        target, transform = write(self.recipe.target), self.recipe.target_transform
        return f"{write(transform)}({target})" if transform else target

    @abstractmethod
    def variance(self, linear: np.ndarray) -> np.ndarray:
        """Each row's variance, up to a factor, as (outputs, rows). Every link here is its
        family's canonical one, so this is also the row's weight in a Newton step."""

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

    def predictions(self, responses: np.ndarray, index: pd.Index) -> pd.Series:
        return pd.Series(responses, index, name=self.recipe.target)

    def by_class(self, responses: np.ndarray, index: pd.Index) -> pd.DataFrame:
        if not self.classes:
            raise FeatlibError(
                f"'{self.recipe.target}' is a number, so it has no class probabilities. Use "
                "predict, or make it a category in the recipe's kinds."
            )
        return pd.DataFrame(responses, index, self.labels)

    def code_of(self, name: str | None) -> int:
        if name is not None and name not in self.classes:
            raise FeatlibError(f"'{name}' is not a class. Choose from {listed(self.classes)}.")
        return self.positive if name is None else self.classes.index(name)

    def slopes(self, responses: np.ndarray, outcome: int) -> np.ndarray:
        """Of one of the (outcomes, rows) responses, in each contrast."""
        raise NotImplementedError  # least squares has no marginal effects

    @property
    def positive_class(self) -> str:
        return self.classes[self.positive]

    @property
    def sign(self) -> int:
        """What a lone linear output is multiplied by, to be that of the positive class."""
        return -1 if self.binary and self.positive == 0 else 1

    def ratios(self, table: pd.DataFrame) -> pd.DataFrame:
        """The coefficient table, with any columns that put the estimates in plainer units."""
        if self.ratio is None:
            return table
        with np.errstate(over="ignore"):
            ratios = np.exp(table[["estimate", "ci_low", "ci_high"]].to_numpy().T)
        names = (f"{self.ratio}_{end}" for end in ("ratio", "low", "high"))
        return table.assign(**dict(zip(names, ratios, strict=True)))

    @abstractmethod
    def intervals(self, new: NewRows, shown_class: str | None) -> dict[str, np.ndarray]:
        """The columns that go beside the predictions for new rows."""
