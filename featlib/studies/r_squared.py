"""Four definitions of R², which agree only for least squares with an intercept on its own rows."""

import numpy as np
import pandas as pd
from sklearn.metrics import r2_score

from featlib.models.fitted import FittedModel


def four_ways(fit: FittedModel) -> pd.DataFrame:
    """Rows variance_ratio, squared_correlation, score and from_rmse; columns train and cv."""
    scored, table = fit.rows.scored, {}
    sides = {
        "train": (fit.rows.target, fit.responses[0]),
        "cv": (fit.rows.target[scored], fit.responses[1][scored]),
    }
    for side, (actual, predicted) in sides.items():
        with np.errstate(all="ignore"):
            varies = predicted.std() > 1e-12 * np.abs(predicted).max()
            usable = np.isfinite(predicted).all() and len(actual) > 1
            table[side] = {
                "variance_ratio": predicted.var() / actual.var() * varies,
                "squared_correlation": np.corrcoef(actual, predicted)[0, 1] ** 2
                if varies
                else np.nan,
                "score": r2_score(actual, predicted) if usable else np.nan,
                "from_rmse": 1 - fit.metrics.at[side, "rmse"] ** 2 / actual.var(),
            }
    return pd.DataFrame(table)


def why_they_differ(fit: FittedModel) -> list[str]:
    """What keeps the four apart on the training rows. Empty when they agree."""
    recipe = fit.recipe
    causes = {
        "it has no intercept": not recipe.intercept,
        "a penalty shrinks it": recipe.penalised,
        "it is fitted to a transformed target": recipe.target_transform is not None,
    }
    return [cause for cause, applies in causes.items() if applies]
