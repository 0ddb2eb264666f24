"""Why a case gets its prediction: what each term adds to the average."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from featlib.engine.factor import solve_upper
from featlib.engine.threads import one_thread
from featlib.features.rows import ALL
from featlib.models.cases import Cases
from featlib.models.function import Function


@one_thread
def contribution_table(cases: Cases, centred: bool = False) -> pd.DataFrame:
    """A row's scale and average, and then its amount for each feature and interaction."""
    model, stack, count = cases.model, cases.stack, cases.count
    means, basis = model.estimates.means, model.basis().matrix
    scales, averages = np.empty(count, dtype=object), np.empty(count)
    amounts = np.empty((len(model.parts), count))
    for scale, weights, members in _linear_scales(cases):
        scales[members], averages[members] = scale, weights @ means
        by_part = _weights_by_part(model, basis, weights, centred)
        for chunk in stack.chunks(slice(0, len(members)), stack.width):
            gaps = stack.matrix(ALL, members[chunk]) - means[:, None]
            for place, own in enumerate(by_part):
                # Only its own columns, so that a gap in another feature leaves it alone.
                read = np.flatnonzero(own)
                with np.errstate(invalid="ignore"):
                    amounts[place, members[chunk]] = own[read] @ gaps[read]
    table = pd.DataFrame(amounts.T, cases.columns.table.index, [part.name for part in model.parts])
    table.insert(0, "average", averages, allow_duplicates=True)
    table.insert(0, "scale", scales, allow_duplicates=True)
    return table


def _linear_scales(cases: Cases) -> Iterator[tuple[str, np.ndarray, np.ndarray]]:
    """Each scale's name, its weights on the base columns, and the rows explained on it."""
    family, outputs = cases.model.family, cases.model.weights
    every = np.arange(cases.count)
    if not family.classes:
        yield family.scale_name(), outputs[0], every
        return
    if family.binary:
        outputs = np.vstack([np.zeros_like(outputs), outputs])
        pairs = np.tile([family.positive, 1 - family.positive], (len(every), 1))
    else:
        pairs = np.argsort(-cases.responses, axis=1, kind="stable")[:, :2]
    for first, second in np.unique(pairs, axis=0):
        scale = f"log odds of {family.classes[first]} against {family.classes[second]}"
        yield scale, outputs[first] - outputs[second], every[(pairs == (first, second)).all(axis=1)]


def _weights_by_part(
    model: Function, basis: np.ndarray, weights: np.ndarray, centred: bool
) -> np.ndarray:
    """The weights shared out, as (parts, base columns)."""
    left = weights.copy()
    by_part = np.zeros((len(model.parts), model.width))
    # Interactions come last. Each takes back the share of its features that centring moved.
    for own, part in zip(by_part[::-1], reversed(model.parts), strict=True):
        at, earlier = part.at, slice(1, part.at.start)
        own[at] = left[at]
        if len(part.features) > 1 and at.stop > at.start and not centred:
            own[earlier] = basis[earlier, at] @ solve_upper(basis[at, at], left[at])
            left[earlier] -= own[earlier]
    return by_part
