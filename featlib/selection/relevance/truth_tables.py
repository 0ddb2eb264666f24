"""Exact relevance, for a small table that is the whole distribution and not a sample of one."""

from collections.abc import Collection
from dataclasses import dataclass
from itertools import combinations
from math import prod
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from featlib.engine.design import Design
from featlib.errors import FeatlibError
from featlib.features.columns import Columns
from featlib.features.recipe import Recipe
from featlib.features.rows import ALL, choose_rows
from featlib.selection.candidates import target_matrix
from featlib.terms.words import Words

MOST_FEATURES, MOST_VALUES, MOST_ROWS = 12, 8, 4096
_SURELY_NO_SAMPLE = 16  # rows


class Verdict(NamedTuple):
    relevance: str
    given: Collection[Any]  # the features that it improves on, which proves its relevance
    gain: float
    threshold: float  # the gain that noise could give


@dataclass(frozen=True)
class Example:
    about: str
    columns: dict[str, list[int]]  # the target, y, comes last
    intercept: bool = True

    @property
    def table(self) -> pd.DataFrame:
        return pd.DataFrame(self.columns)


EXAMPLES = {
    "AND with a copy": Example(
        "y is a AND b, and c is a copy of b. Either of b and c can go, but not both.",
        {"a": [0, 0, 1, 1], "b": [0, 1, 0, 1], "c": [0, 1, 0, 1], "y": [0, 0, 0, 1]},
    ),
    "XOR": Example(
        "y is a XOR b, and c is a coin toss. Alone, a and b tell as little as c does, so a "
        "filter that looks at one feature at a time misses both.",
        {"a": [0, 0, 1, 1] * 2, "b": [0, 1] * 4, "c": [0] * 4 + [1] * 4, "y": [0, 1, 1, 0] * 2},
    ),
    "A useful constant": Example(
        "y is NOT a, and c is always 1. It tells nothing about y, yet a linear model with no "
        "intercept needs it, to stand in for one.",
        {"a": [0, 0, 1, 1], "b": [0, 1, 0, 1], "c": [1, 1, 1, 1], "y": [1, 1, 0, 0]},
        intercept=False,
    ),
}


def as_truth_table(columns: Columns, recipe: Recipe, insist: bool) -> Design | None:
    """The design, if the table is small and discrete and, unless the caller insists, also looks
    designed: tiny, or every combination of some inputs, with all rows equally common."""
    recipe = recipe.update(standard_errors="classical")
    if len(recipe.features) <= MOST_FEATURES and len(columns.table) <= MOST_ROWS:
        design = _with_enough_rows(columns, recipe)
        codes = _codes(design)
        if codes.max() < MOST_VALUES and (insist or _designed(design, codes, len(columns.table))):
            return design
    if insist:
        raise FeatlibError(
            f"Exact relevance takes at most {MOST_ROWS:,} rows and {MOST_FEATURES} features, each "
            f"with at most {MOST_VALUES} different values. Use fewer, or ask for an estimate."
        )
    return None


def verdicts(design: Design) -> dict[int, Verdict]:
    codes, target = _codes(design), target_matrix(design)
    target = target - target.mean(axis=0)
    count, total = len(codes), np.square(target).sum()
    subsets = [s for size in range(count + 1) for s in combinations(range(count), size)]
    explained = {}
    for subset in subsets:
        groups = _groups(codes[list(subset)])
        sums = np.array([np.bincount(groups, output) for output in target.T])
        explained[frozenset(subset)] = (sums**2 / np.bincount(groups)).sum() / total

    def verdict(index: int) -> Verdict:
        others = frozenset(range(count)) - {index}
        trials = [("strong", others), *(("weak", s) for s in explained if index not in s)]
        for kind, given in trials:
            if (gain := explained[given | {index}] - explained[given]) > 1e-12:
                return Verdict(kind, given, gain, 0.0)
        return Verdict("irrelevant", (), 0.0, 0.0)

    return {index: verdict(index) for index in range(count)}


def _with_enough_rows(columns: Columns, recipe: Recipe) -> Design:
    """Repeating a table changes no probability, and lets a class of one row reach every fold."""
    try:
        choose_rows(columns, recipe)
    except FeatlibError:
        table = columns.table.reset_index(drop=True).drop(list(recipe.excluded), errors="ignore")
        columns = Columns(pd.concat([table] * 3))
        recipe = recipe.update(excluded=(), folds=2, split="shuffle")
    return Design(columns, recipe)


def _codes(design: Design) -> np.ndarray:
    """(features, rows): each row's place among a feature's distinct values."""
    codes = []
    for name, term in design.terms.items():
        if term.encoding:
            own = (
                term.levels(design.columns).codes
                if isinstance(term, Words)
                else term.values(design.columns)
            )
            values = own[None, design.rows.positions]
        else:
            values = design.trained[name].block.take(ALL, slice(None))
        codes.append(_groups(np.array([np.unique(v, return_inverse=True)[1] for v in values])))
    return np.array(codes)


def _groups(codes: np.ndarray) -> np.ndarray:
    """A number from 0 for each distinct combination of codes."""
    groups = np.zeros(codes.shape[1], dtype=np.intp)
    for row in codes:
        groups = pd.factorize(groups * (row.max() + 1) + row)[0]
    return groups


def _designed(design: Design, codes: np.ndarray, rows: int) -> bool:
    if rows <= _SURELY_NO_SAMPLE:
        return True
    outcomes = np.unique(design.rows.target, return_inverse=True)[1]
    counts = np.bincount(_groups(np.vstack([codes, outcomes])))
    if counts.min() < counts.max():
        return False
    sizes = (codes.max(axis=1) + 1).tolist()
    return any(
        prod(sizes[index] for index in inputs) == len(counts) == _groups(codes[[*inputs]]).max() + 1
        for size in range(1, len(codes) + 1)
        for inputs in combinations(range(len(codes)), size)
    )
