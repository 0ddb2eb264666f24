"""Why one case gets its prediction: each feature's contribution, and a profile through it."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from featlib.models.cases import Cases
from featlib.models.contributions import contribution_table
from featlib.models.fitted import FittedModel
from featlib.models.inputs import Input, rows_at
from featlib.models.model import Model

_PROFILE_POINTS = 80
_PROFILE_LEVELS = 10


@dataclass(frozen=True, eq=False)
class Contributions:
    """`average` and the `amounts` add up to the case's prediction on the model's linear scale."""

    amounts: pd.Series  # by feature or interaction
    average: float  # over the training rows
    scale: str

    @property
    def total(self) -> float:
        return self.average + float(self.amounts.sum(skipna=False))


@dataclass(frozen=True, eq=False)
class Profile:
    input: Input
    title: str  # of the heights
    curve: pd.DataFrame  # columns value, height, low, high, and chosen for the case itself


def contributions(fit: FittedModel, case: pd.DataFrame, centred: bool = False) -> Contributions:
    """For the first row of `case`: each coefficient times how far its column is from the training
    mean, added up by feature. With classes, in log odds; past two, of the likeliest two.

    `centred` measures a product's numbers from their middles. From zero, year × origin and origin
    would get huge amounts that cancel.
    """
    row = contribution_table(fit.model.cases(case[:1]), centred).iloc[0]
    return Contributions(row.iloc[2:].astype(float).rename(None), row.iloc[1], row.iloc[0])


def profiles(
    model: Model,
    values: Mapping[str, Any],
    names: Iterable[str] | None = None,
    level: float = 0.95,
) -> list[Profile]:
    """The prediction as one input moves and the others stay at `values`, or at typical ones.
    With classes it is the probability of the positive one or, past two, of the predicted one."""
    inputs, family = model.inputs, model.family
    case = {name: values.get(name, each.typical) for name, each in inputs.items()}
    wanted = inputs if names is None else names
    grids = {x: _grid(model, inputs[x], case[x]) for x in wanted if inputs[x].kind != "text"}
    if not grids:
        return []
    height, title, shown = "prediction", model.recipe.target, None
    if family.classes:
        likeliest = Cases.typical(model, case).responses.round(6).argmax()
        shown = family.classes[family.positive if family.binary else likeliest]
        height = title = f"P({shown})"
    varied = [rows_at(inputs, case | {name: grid}, len(grid)) for name, grid in grids.items()]
    results = model.intervals(
        pd.concat(varied, keys=range(len(varied))), level, shown, method="textbook"
    )
    curves = results[[height, "ci_low", "ci_high"]].set_axis(["height", "low", "high"], axis=1)
    return [
        Profile(inputs[name], title, curves.loc[at].assign(value=grid, chosen=grid == case[name]))
        for at, (name, grid) in enumerate(grids.items())
    ]


def _grid(model: Model, each: Input, value: Any) -> pd.Index:
    if each.kind == "category":
        shown = pd.Index([*each.levels[:_PROFILE_LEVELS], value]).unique()
        terms = (x for x in model.terms.values() if x.source == each.source)
        order = next((term.context.levels for term in terms), ())
        places = pd.Index(order, dtype=object).get_indexer(shown)
        return shown[np.lexsort([places, places < 0])]  # in the model's order, if it has one
    low, high = min(each.bulk[0], value), max(each.bulk[1], value)
    return replace(each, bulk=(low, high)).grid(_PROFILE_POINTS).union([value]).unique()
