"""The honest score: any procedure that chooses a model, repeated inside each fold."""

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd

from featlib.engine.design import Design
from featlib.errors import FeatlibError
from featlib.features.rows import Rows
from featlib.models.families.family import Family
from featlib.models.sampling import design_within
from featlib.runtime import limits
from featlib.runtime.budget import Budget, Progress


@dataclass(frozen=True, eq=False)
class Honest:
    """Metrics are pooled over held-out rows, on the same folds."""

    metrics: pd.Series  # of models that were chosen without the rows they are scored on
    optimistic: pd.Series  # of the model chosen on all the rows
    frequency: pd.Series  # the share of the folds that chose each term, highest first
    finished: bool  # no fold's search ran out of time


class Procedure[T](NamedTuple):
    """`choose` is given a split and the design on its training rows. It gives its choice, and
    whether it had time to finish."""

    choose: Callable[[int, Design, Budget], tuple[T, bool]]
    seconds: float | None  # for one search


def seconds_in_a_fold(seconds: float | None, rows: Rows) -> float:
    return min(Budget(seconds).seconds, limits.current().search_seconds / rows.folds)


def repeat_in_folds[T](
    design: Design, procedures: Sequence[Procedure[T]], progress: Progress | None
) -> list[tuple[list[T], bool]]:
    """For each procedure, its choice on each training set, and whether all were finished. They
    share the work of laying out each training set."""
    rows, results = design.rows, list[tuple[T, bool]]()

    def report(share: float) -> object:
        return progress and progress((len(results) + share) / rows.folds / len(procedures))

    def choose_within(split: int) -> None:
        training = np.flatnonzero(rows.training_mask(split))
        try:
            inner = design_within(design.columns, design.recipe, rows, training)
        except FeatlibError as error:
            raise FeatlibError(f"A training set is too small to search within. {error}") from None
        for choose, seconds in procedures:
            result = choose(
                split, inner, budget := Budget(seconds_in_a_fold(seconds, rows), report)
            )
            if budget.cancelled or report(1) is True:
                raise FeatlibError("The honest score was stopped before every fold had been tried.")
            results.append(result)

    for split in range(rows.folds):
        choose_within(split)
    own = (results[place :: len(procedures)] for place in range(len(procedures)))
    return [([choice for choice, _ in each], all(whole for _, whole in each)) for each in own]


def pooled_metrics(family: Family, rows: Rows, predict: Callable[[int], np.ndarray]) -> pd.Series:
    """Of any learner, given its responses for each split's held-out rows."""
    target, weights = rows.target[rows.scored], rows.weights_of(rows.scored)
    return pd.Series(family.score(target, rows.out_of_fold(predict), weights), list(family.metrics))


def frequency_of(choices: Sequence[Iterable[str]], candidates: Iterable[str] = ()) -> pd.Series:
    times = Counter(dict.fromkeys(candidates, 0))
    times.update(name for choice in choices for name in choice)
    return pd.Series(dict(times.most_common()), dtype=float) / len(choices)
