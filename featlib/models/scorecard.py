"""A fit's scores without its rows: small enough to keep for every pinned or earlier model."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy import special


@dataclass(frozen=True)
class Change:
    amount: float  # in the pooled cross-validated metric
    clear: bool  # of fold-to-fold noise


@dataclass(frozen=True, eq=False)
class Scorecard:
    metrics: pd.DataFrame
    fold_metrics: pd.DataFrame
    rows: int
    footing: str  # equal for models scored on the same rows, folds and target values

    def change_from(
        self, other: "Scorecard", metric: str, confidence: float = 0.95
    ) -> Change | None:
        """Judged by a paired t-test over the folds. None if the two cannot be compared."""
        if other.footing != self.footing or metric not in other.metrics:
            return None
        with np.errstate(all="ignore"):
            amount = float(self.metrics.at["cv", metric] - other.metrics.at["cv", metric])
            gaps = self.fold_metrics[metric].to_numpy() - other.fold_metrics[metric].to_numpy()
            if abs(amount) <= 1e-8 * abs(self.metrics.at["cv", metric]):
                return Change(0.0, False)
            noise = gaps.std(ddof=1) / np.sqrt(len(gaps))
            reach = special.stdtrit(len(gaps) - 1, (1 + confidence) / 2) * noise
            return Change(amount, bool(gaps.mean() * np.sign(amount) > reach))
