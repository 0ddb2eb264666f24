"""Reasons to doubt a prediction, row by row."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import chain

import numpy as np
import pandas as pd

from featlib.errors import counted, listed
from featlib.features.columns import Columns
from featlib.models.cases import Cases
from featlib.models.function import Function
from featlib.models.held_out_errors import possible_range
from featlib.standalone import pieces
from featlib.terms.categories import Category
from featlib.terms.term import Flagged

NO_PREDICTION = "no prediction: "


@dataclass(frozen=True, eq=False)
class Flags:
    by_row: pd.Categorical  # each row's flags joined by "; ", or "" if it has none
    counts: dict[str, int]  # rows with each flag, the gravest first

    @property
    def flagged(self) -> np.ndarray:
        return np.asarray(self.by_row != "")


def flag_rows(cases: Cases) -> Flags:
    # Each distinct set of flags is written once, so a million rows cost no million strings.
    codes, texts, counts = np.zeros(cases.count, dtype=np.intp), [""], {}
    for flag, rows in _flags(cases):
        if rows.any():
            counts[flag] = int(rows.sum())
            joined, before = pd.factorize(codes[rows])
            codes[rows] = len(texts) + joined
            texts += [f"{texts[code]}; {flag}".removeprefix("; ") for code in before]
    codes, used = pd.factorize(codes)
    return Flags(pd.Categorical(np.array(texts, dtype=object)[used]).take(codes), counts)


def warnings_about(cases: Cases) -> list[str]:
    """For callers who get no flags: the values that were not what training had."""
    return [*_unreadable(cases), *_unseen_levels(cases)]


def extrapolates(cases: Cases) -> np.ndarray:
    """Which rows have an input outside its training range."""
    outside = [rows for _, rows in _outside_range(cases.model, cases.columns)]
    return np.any([np.zeros(cases.count, dtype=bool), *outside], axis=0)


def _flags(cases: Cases) -> Flagged:
    model, columns, undefined = cases.model, cases.columns, cases.undefined
    unexplained = undefined.copy()
    for reason, rows in _obstacles(model, columns):
        unexplained &= ~rows
        yield NO_PREDICTION + reason, rows
    yield NO_PREDICTION + "the values are too extreme to compute with", unexplained
    stand_ins = (term.stand_ins(columns, model.learned[term]) for term in model.terms.values())
    for flag, rows in chain(_impossible(cases), _outside_range(model, columns), *stand_ins):
        yield flag, rows & ~undefined


def _obstacles(model: Function, columns: Columns) -> Flagged:
    for term in model.terms.values():
        if model.recipe.requires(term.feature):
            yield f"'{term.name}' is missing, and the model drops such rows", term.absent(columns)
        yield from term.obstacles(columns)
    if exposure := model.sources.get("exposure"):
        lacking = ~(columns.numbers(exposure).values >= 0)
        yield f"the exposure '{exposure.column}' is missing or negative", lacking


def _impossible(cases: Cases) -> Flagged:
    if (seen := cases.model.estimates.target_range) is None:
        return
    low, high = possible_range(*seen)
    name, responses, rounding = cases.model.recipe.target, cases.responses, 1e-9 * np.ptp(seen)
    yield f"the prediction is negative, which '{name}' never is", responses < low - rounding
    yield f"the prediction is above 1, which '{name}' never is", responses > high + rounding


def _outside_range(model: Function, columns: Columns) -> Flagged:
    measured = {x for term in model.terms.values() if term.has_range for x in term.source.inputs}
    for name, each in model.inputs.items():
        if each.source in measured and not each.source.is_category:
            values = columns.numbers(each.source).values
            low, high = each.span
            yield f"'{name}' is below the training range", values < low
            yield f"'{name}' is above the training range", values > high


def _unreadable(cases: Cases) -> Iterator[str]:
    columns, terms = cases.columns, cases.model.terms.values()
    for source in dict.fromkeys(x for term in terms for x in term.source.inputs):
        column = columns.series(source.column)
        readable = "M" if source.kind == "date" else "biufmM"
        if source.is_category or column.dtype.kind in readable:
            continue
        written = map(pieces.label, column[columns.absent(source)].dropna().tolist())
        if lost := [text for text in written if text not in source.missing]:
            yield (
                f"'{source.column}' is not a {source.kind} ({listed(dict.fromkeys(lost))}) in "
                f"{counted(len(lost), 'row')}, which counts as missing."
            )


def _unseen_levels(cases: Cases) -> Iterator[str]:
    model, columns = cases.model, cases.columns
    for term in model.terms.values():
        if not isinstance(term, Category) or term.pooled:
            continue
        unseen, levels = term.unseen(columns, model.learned[term]), term.levels(columns)
        if model.recipe.missing == "drop":  # such rows get no prediction at all
            unseen &= ~levels.absent
        if unseen.any():
            names = [levels.labels[code] for code in np.unique(levels.codes[unseen])]
            yield (
                f"'{term.name}' has a level not seen in training ({listed(names)}) in "
                f"{counted(int(unseen.sum()), 'row')}, predicted as {term.unseen_as}."
            )
