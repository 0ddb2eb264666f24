"""The plainest forecast: that the target stays as it last was."""

from dataclasses import replace

import numpy as np
import pandas as pd

from featlib.engine.design import Design
from featlib.models.families.family import Family
from featlib.models.scorecard import Scorecard

LAST_VALUE = "Last value"


def last_value_scores(design: Design, family: Family, constant: Scorecard) -> Scorecard:
    """On folds in time order. It is fitted to nothing, so it has no training score."""
    rows, times, forecasts = design.rows, design.times, np.empty(len(design.rows))
    for split in range(rows.folds):
        before = rows.segments[split]
        latest = before.start + np.flatnonzero(times[before] == times[before].max())
        forecasts[rows.held(split)] = np.average(
            rows.target[latest], weights=rows.weights_of(latest)
        )

    def score(part: slice) -> list[float]:
        return family.score(rows.target[part], forecasts[part], rows.weights_of(part))

    metrics = constant.metrics * np.nan
    metrics.loc["cv"] = score(rows.scored)
    by_fold = pd.DataFrame(map(score, rows.segments[1:]), columns=metrics.columns)
    return replace(constant, metrics=metrics, fold_metrics=by_fold, name=LAST_VALUE)
