"""What a model family supplies: its solver, its metrics, and which way is better."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np
import pandas as pd

from featlib.engine.design import Design
from featlib.engine.span import Span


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
    separated: bool = False
    information: np.ndarray | None = None  # Fisher's, in the span's orthonormal coordinates

    @property
    def coefficients(self) -> np.ndarray:
        if self.span is None:
            assert self.resulting is not None
            return self.resulting
        return self.span.coefficients(self.weights.T).T


class Family(ABC):
    """One design's model. A *response* is a prediction in numbers, with a row for each table
    row: values in the target's units, or class probabilities."""

    name: ClassVar[str]
    metrics: ClassVar[dict[str, Metric]]
    loss: ClassVar[str]  # the metric that comparisons and searches go by
    headline: ClassVar[str]  # the metric that reads best alone
    baseline_name: ClassVar[str]

    def __init__(self, design: Design) -> None:
        self.design, self.recipe = design, design.recipe

    @abstractmethod
    def solve(self) -> list[Solution]:
        """One solution for each split, the one on all rows last."""

    @abstractmethod
    def respond(self, linear: np.ndarray) -> np.ndarray:
        """Responses from linear outputs, which are (outputs, rows)."""

    @abstractmethod
    def score(self, target: np.ndarray, responses: np.ndarray) -> list[float]:
        """Each of `metrics`, in order."""

    @abstractmethod
    def losses(self, target: np.ndarray, responses: np.ndarray) -> np.ndarray:
        """Each row's share of the loss."""

    @abstractmethod
    def predictions(self, responses: np.ndarray, index: pd.Index) -> pd.Series: ...

    @abstractmethod
    def coefficients(self, solution: Solution, linear: np.ndarray) -> pd.DataFrame:
        """The coefficient table, given the linear outputs on the training rows."""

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
