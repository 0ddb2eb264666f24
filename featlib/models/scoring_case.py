"""Why one case gets its prediction: each feature's contribution, and a profile through it."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from featlib.engine.design import Design
from featlib.engine.factor import solve_upper
from featlib.engine.threads import one_thread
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


def contributions(fit: FittedModel, case: pd.DataFrame, centred: bool = False) -> Contributions:
    """For the first row of `case`: each coefficient times how far its column is from the training
    mean, added up by feature. With classes, in log odds; past two, of the likeliest two.

    `centred` measures a product's numbers from their middles. From zero, year × origin and origin
    would get huge amounts that cancel.
    """
    row = contribution_table(fit, case[:1], centred).iloc[0]
    return Contributions(row.iloc[2:].astype(float).rename(None), row.iloc[1], row.iloc[0])


@one_thread
def contribution_table(fit: FittedModel, rows: pd.DataFrame, centred: bool = False) -> pd.DataFrame:
    """A row's scale and average, and then its amount for each feature and interaction."""
    design, columns = fit.design, fit.read_and_warn(rows)
    stack, count = design.stack_for(columns), len(columns.table)
    means = design.products[0][ALL][0, : design.width] / fit.rows.training_weights[ALL]
    scales, averages = np.empty(count, dtype=object), np.empty(count)
    amounts = np.empty((len(design.parts), count))
    for scale, weights, members in _linear_scales(fit, columns):
        scales[members], averages[members] = scale, weights @ means
        by_part = _weights_by_part(design, weights, centred)
        for chunk in stack.chunks(slice(0, len(members)), stack.width):
            gaps = stack.matrix(ALL, members[chunk]) - means[:, None]
            for place, own in enumerate(by_part):
                # Only its own columns, so that a gap in another feature leaves it alone.
                read = np.flatnonzero(own)
                with np.errstate(invalid="ignore"):
                    amounts[place, members[chunk]] = own[read] @ gaps[read]
    table = pd.DataFrame(amounts.T, columns.table.index, [part.name for part in design.parts])
    table.insert(0, "average", averages, allow_duplicates=True)
    table.insert(0, "scale", scales, allow_duplicates=True)
    return table


def _linear_scales(
    fit: FittedModel, columns: Columns
) -> Iterator[tuple[str, np.ndarray, np.ndarray]]:
    """Each scale's name, its weights on the base columns, and the rows explained on it."""
    family, outputs = fit.family, fit.solutions[ALL].weights
    every = np.arange(len(columns.table))
    if not isinstance(family, Classification):
        yield family.scale_name(), outputs[0], every
        return
    if family.binary:
        outputs = np.vstack([np.zeros_like(outputs), outputs])
        pairs = np.tile([family.positive, 1 - family.positive], (len(every), 1))
    else:
        pairs = np.argsort(-fit.respond(columns), axis=1, kind="stable")[:, :2]
    for first, second in np.unique(pairs, axis=0):
        scale = f"log odds of {family.classes[first]} against {family.classes[second]}"
        yield scale, outputs[first] - outputs[second], every[(pairs == (first, second)).all(axis=1)]


def _weights_by_part(design: Design, weights: np.ndarray, centred: bool) -> np.ndarray:
    """The weights shared out, as (parts, base columns)."""
    basis, left = design.basis(ALL).matrix, weights.copy()
    by_part = np.zeros((len(design.parts), design.width))
    # Interactions come last. Each takes back the share of its features that centring moved.
    for own, part in zip(by_part[::-1], reversed(design.parts), strict=True):
        at, earlier = part.at, slice(1, part.at.start)
        own[at] = left[at]
        if len(part.features) > 1 and at.stop > at.start and not centred:
            own[earlier] = basis[earlier, at] @ solve_upper(basis[at, at], left[at])
            left[earlier] -= own[earlier]
    return by_part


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
    wanted = inputs if names is None else names
    grids = {x: _grid(fit, inputs[x], case[x]) for x in wanted if not inputs[x].is_text}
    if not grids:
        return []
    height, title, shown = "prediction", fit.recipe.target, None
    if isinstance(family, Classification):
        probabilities = fit.respond(Columns(rows_at(inputs, case)))
        shown = scorer.shown_class(family.classes[family.decide(probabilities)[0]])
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
