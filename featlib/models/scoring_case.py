"""Why one case gets its prediction: each feature's contribution, and a profile through it."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from featlib.engine.factor import solve_upper
from featlib.features.columns import Columns
from featlib.features.rows import ALL
from featlib.models.families.classification import Classification
from featlib.models.fitted import FittedModel
from featlib.models.inputs import Input, inputs_of, rows_at
from featlib.models.scoring import Scorer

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


def contributions(fit: FittedModel, case: pd.DataFrame) -> Contributions:
    """For the first row of `case`: each coefficient times how far its column is from the training
    mean, added up by feature. With classes, in log odds; past two, of the likeliest two."""
    design, family, columns = fit.design, fit.family, Columns(case[:1])
    outputs, scale = fit.solutions[ALL].weights, fit.recipe.target
    weights = outputs[0].copy()
    if isinstance(family, Classification):
        first, second = family.positive, 1 - family.positive
        if family.binary:
            weights *= first - second
        else:
            first, second = np.argsort(-fit.respond(columns)[0], kind="stable")[:2]
            weights = outputs[first] - outputs[second]
        scale = f"log odds of {family.classes[first]} against {family.classes[second]}"
    elif fit.recipe.target_transform:
        scale = f"{fit.recipe.target_transform}({scale})"

    means = design.products[0][ALL][0, : design.width] / len(fit.rows)
    average, basis, amounts = float(weights @ means), design.basis(ALL), []
    with np.errstate(invalid="ignore"):
        gaps = design.stack_for(columns).matrix(ALL, slice(0, 1))[:, 0] - means
        # Interactions come last. Each takes back the share of its features that centring moved.
        for part in reversed(design.parts):
            at, earlier = part.at, slice(1, part.at.start)
            amount = weights[at] @ gaps[at]
            if len(part.features) > 1 and at.stop > at.start:
                moved = basis[earlier, at] @ solve_upper(basis[at, at], weights[at])
                weights[earlier] -= moved
                amount += moved @ gaps[earlier]
            amounts.append(amount)
    names = [part.name for part in design.parts]
    return Contributions(pd.Series(amounts[::-1], names, dtype=float), average, scale)


def profiles(
    scorer: Scorer,
    values: Mapping[str, Any],
    names: Iterable[str] | None = None,
    level: float = 0.95,
) -> list[Profile]:
    """The prediction as one input moves and the others stay at `values`, or at typical ones.
    With classes it is the probability of the positive one or, past two, of the predicted one."""
    fit = scorer.fit
    inputs, family = inputs_of(fit.design), fit.family
    case = {name: values.get(name, each.typical) for name, each in inputs.items()}
    grids = {x: _grid(fit, inputs[x], case[x]) for x in (inputs if names is None else names)}
    if not grids:
        return []
    height, title, shown = "prediction", fit.recipe.target, None
    if isinstance(family, Classification):
        chances = fit.respond(Columns(rows_at(inputs, case)))
        shown = scorer.shown_class(family.classes[family.decide(chances)[0]])
        height = title = f"P({shown})"
    varied = [rows_at(inputs, case | {name: grid}, len(grid)) for name, grid in grids.items()]
    results = scorer.predict(pd.concat(varied, keys=range(len(varied))), level, shown)
    curves = results[[height, "ci_low", "ci_high"]].set_axis(["height", "low", "high"], axis=1)
    return [
        Profile(inputs[name], title, curves.loc[at].assign(value=grid, chosen=grid == case[name]))
        for at, (name, grid) in enumerate(grids.items())
    ]


def _grid(fit: FittedModel, each: Input, value: Any) -> pd.Index:
    if each.kind == "category":
        shown = pd.Index([*each.levels[:_PROFILE_LEVELS], value]).unique()
        terms = (x for x in fit.design.terms.values() if each.source in x.sources and x.encoding)
        order = next((term.context.levels for term in terms), ())
        places = pd.Index(order, dtype=object).get_indexer(shown)
        return shown[np.lexsort([places, places < 0])]  # in the model's order, if it has one
    low, high = min(each.bulk[0], value), max(each.bulk[1], value)
    return replace(each, bulk=(low, high)).grid(_PROFILE_POINTS).union([value]).unique()
