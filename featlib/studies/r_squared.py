"""Four definitions of R², which agree only for least squares with an intercept on its own rows."""

import numpy as np
import pandas as pd
from sklearn.metrics import r2_score

from featlib.models.fitted import FittedModel


def four_ways(fit: FittedModel) -> pd.DataFrame:
    """Rows variance_ratio, squared_correlation, score and from_rmse; columns train and cv."""
    sides, table = {"train": slice(None), "cv": fit.rows.scored}, {}
    for (side, rows), responses in zip(sides.items(), fit.responses, strict=True):
        actual, predicted, weights = (
            fit.rows.target[rows],
            responses[rows],
            fit.rows.weights_of(rows),
        )
        with np.errstate(all="ignore"):
            varies = predicted.std() > 1e-12 * np.abs(predicted).max()
            usable = np.isfinite(predicted).all() and len(actual) > 1
            (variance, both), (_, explained) = np.cov(actual, predicted, ddof=0, aweights=weights)
            table[side] = {
                "variance_ratio": explained / variance if varies else 0.0,
                "squared_correlation": both / variance * both / explained if varies else np.nan,
                "score": r2_score(actual, predicted, sample_weight=weights) if usable else np.nan,
                "from_rmse": 1 - fit.metrics.at[side, "rmse"] ** 2 / variance,
            }
    return pd.DataFrame(table)


def why_they_differ(fit: FittedModel) -> list[str]:
    """What keeps the four apart on the training rows. Empty when they agree."""
    recipe = fit.recipe
    causes = {
        "it has no intercept": not recipe.intercept,
        "it is not fitted by least squares": not fit.family.least_squares,
        "a penalty shrinks it": recipe.penalised or bool(fit.design.penalties),
        "it is fitted to a transformed target": recipe.target_transform is not None,
    }
    return [cause for cause, applies in causes.items() if applies]
