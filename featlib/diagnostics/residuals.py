"""What the families that predict a number have in common: residuals, leverage and influence."""

from abc import abstractmethod
from functools import cached_property

import numpy as np
import pandas as pd

from featlib.diagnostics.base import Diagnostics
from featlib.models.inference import FULL_LEVERAGE


class ResidualDiagnostics(Diagnostics):
    residual_name = "Residual"

    @property
    @abstractmethod
    def fitted(self) -> np.ndarray: ...

    @cached_property
    @abstractmethod
    def residuals(self) -> np.ndarray: ...

    @cached_property
    @abstractmethod
    def leverage(self) -> np.ndarray:
        """NaN under a penalty."""

    @property
    @abstractmethod
    def dispersion(self) -> float:
        """The variance of `even_residuals`; NaN if they are only rounding error."""

    @property
    def degrees_of_freedom(self) -> float:
        """The residuals' degrees of freedom. Under a penalty, simply the rows."""
        return len(self.rows) - (self.fit.parameters or 0)

    @cached_property
    def full_leverage(self) -> np.ndarray:
        """The rows that the model must pass through, whatever their target."""
        return self.in_table_order(np.flatnonzero(self.leverage >= FULL_LEVERAGE))

    @cached_property
    def studentised(self) -> np.ndarray:
        """Residuals over their own standard errors or, under a penalty, over their RMSE."""
        room = 1 if self.solution.span is None else self._room
        with np.errstate(invalid="ignore", divide="ignore"):
            return self.even_residuals / np.sqrt(self.dispersion * room)

    @cached_property
    def cooks_distance(self) -> np.ndarray:
        rank = max(len(self.rows) - self.degrees_of_freedom, 1)
        return np.square(self.studentised) * self.leverage / self._room / rank

    def row_details(self, indexes: np.ndarray | None = None) -> pd.DataFrame:
        indexes = self.rows.table_order if indexes is None else indexes
        details = {
            "actual": self.rows.target,
            "predicted": self.fit.responses[0],
            "out_of_fold": self.fit.responses[1],
            "residual": self.residuals,
            "studentised": self.studentised,
            "leverage": self.leverage,
            "cooks_distance": self.cooks_distance,
        }
        return pd.DataFrame({k: v[indexes] for k, v in details.items()}, self.labels(indexes))

    @cached_property
    def _room(self) -> np.ndarray:
        return np.where(self.leverage < FULL_LEVERAGE, 1 - self.leverage, np.nan)
