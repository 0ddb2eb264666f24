"""A fit's scores without its rows: small enough to keep for every pinned or earlier model."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy import special


@dataclass(frozen=True)
class Difference:
    amount: float  # in the pooled cross-validated metric
    clear: bool  # of fold-to-fold noise
    large: bool = False  # over a tenth of the earlier value


@dataclass(frozen=True, eq=False)
class Scorecard:
    metrics: pd.DataFrame
    fold_metrics: pd.DataFrame
    rows: int
    fingerprint: str  # equal for models scored on the same rows, folds and target values
    family: str
    name: str | None = None  # of a baseline other than the family's own

    def change_from(
        self, other: Scorecard, metric: str, confidence: float = 0.95
    ) -> Difference | None:
        """None if the two cannot be compared. A clear change passes a paired t-test over the
        folds, and is more than a sliver of the metric's own standard error."""
        if other.fingerprint != self.fingerprint or metric not in other.metrics:
            return None
        with np.errstate(all="ignore"):
            amount = float(self.metrics.at["cv", metric] - other.metrics.at["cv", metric])
            new, old = (each.fold_metrics[metric].to_numpy() for each in (self, other))
            gaps = new - old
            if abs(amount) <= 1e-8 * abs(self.metrics.at["cv", metric]):
                return Difference(0.0, False)
            noise = gaps.std(ddof=1) / np.sqrt(len(gaps))
            margin = special.stdtrit(len(gaps) - 1, (1 + confidence) / 2) * noise
            sliver = min(new.std(ddof=1), old.std(ddof=1)) / np.sqrt(len(gaps)) / 4
            clear = gaps.mean() * np.sign(amount) > max(margin, sliver)
            return Difference(
                amount, bool(clear), abs(amount) > abs(other.metrics.at["cv", metric]) / 10
            )
