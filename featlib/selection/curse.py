"""The curse of dimensionality: how fast subsets multiply, and what useless features cost."""

from math import comb

import numpy as np
import pandas as pd

from featlib.engine.design import Design
from featlib.errors import FeatlibError
from featlib.features.columns import Columns
from featlib.features.recipe import Recipe
from featlib.features.rows import choose_rows
from featlib.models.fitted import FittedModel
from featlib.runtime import limits
from featlib.selection.candidates import lay_out

_POINTS = 10


def search_sizes(candidates: int, size: int) -> dict[str, int]:
    """How many subsets each approach must weigh.

    >>> search_sizes(10, 3)
    {'forward': 27, 'of_size': 120, 'all': 1024}
    """
    return {
        "forward": sum(range(candidates - size + 1, candidates + 1)),
        "of_size": comb(candidates, size),
        "all": 2**candidates,
    }


def noise_curve(columns: Columns, recipe: Recipe) -> pd.DataFrame:
    """The family's loss, "train" and "cv", by the number of random features added to a recipe.
    On a small sample, where a few dozen are enough to show it; `attrs["rows"]` is its size."""
    width = Design(columns, recipe).width
    design = lay_out(columns, recipe, max(250, 4 * width))[0]
    table = columns.table.iloc[np.sort(design.rows.positions)].reset_index(drop=True)
    room = min(design.rows.training_sizes) - design.width
    outputs = design.rows.contrasts
    most = max(0, min(room * 3 // 5, 150 // outputs, limits.current().design_columns - width))

    prefix = "noise " + "_" * max(map(len, [*table.columns, *recipe.names]))  # clashes with none
    names = [f"{prefix}{number}" for number in range(most)]
    values = np.random.default_rng(recipe.seed).normal(size=(len(table), most))
    noisy = Columns(pd.concat([table, pd.DataFrame(values, columns=names)], axis=1))
    recipe = design.recipe.update(excluded=(), alpha=recipe.alpha)
    rows, curve = choose_rows(noisy, recipe), {}
    for count in np.unique(np.linspace(0, most, _POINTS + 1).astype(int)):
        longer = recipe.update(features=[*recipe.features, *names[:count]])
        try:
            curve[count] = _losses(Design(noisy, longer, rows))
        except FeatlibError:
            if len(curve) < 2:
                raise
            break  # it has outgrown the memory limit
    result = pd.DataFrame(curve).T.rename_axis("noise_features")
    result.attrs["rows"] = len(rows)
    return result


def _losses(design: Design) -> pd.Series:
    fit = FittedModel(design)
    return fit.metrics[fit.family.loss]
