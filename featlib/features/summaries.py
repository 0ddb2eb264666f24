"""Small stand-ins for many values: an even sample, the commonest, and means by range."""

from typing import Any

import numpy as np
import pandas as pd


def evenly(values: Any, most: int) -> Any:
    """At most so many, evenly spaced. For a random sample of a model's rows, see `Rows.sample`."""
    return values[:: len(values) // most + 1]


def commonest(counts: np.ndarray, most: int | None = None) -> np.ndarray:
    """The places of the largest counts that are not 0, the largest first."""
    return np.argsort(-counts, kind="stable")[: np.count_nonzero(counts)][:most]


def equal_groups(values: pd.Series, count: int) -> pd.Series:
    """Each value's range, of so many with about equal rows. Equal values share a range."""
    return np.ceil(values.rank(pct=True) * count)


def means_by(rows: pd.DataFrame, groups: Any, weights: Any = 1.0) -> pd.DataFrame:
    """Each column's mean in each group, and the number of `rows` there."""
    weights = pd.Series(np.broadcast_to(weights, len(rows)), rows.index)
    by_group = weights.groupby(groups, observed=True)
    totals = rows.mul(weights, axis=0).groupby(groups, observed=True).sum()
    return totals.div(by_group.sum(), axis=0).assign(rows=by_group.size())
