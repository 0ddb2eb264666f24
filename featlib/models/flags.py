"""Reasons to doubt a prediction, row by row."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd

from featlib.engine.design import Design
from featlib.features.amounts import amount_sources
from featlib.features.columns import Columns
from featlib.features.entries import outside_domain
from featlib.features.terms import Term
from featlib.models import notes
from featlib.models.fitted import FittedModel
from featlib.models.inputs import describe_input, inputs_of

Found = Iterator[tuple[str, np.ndarray]]  # a flag, and the rows that have it
NO_PREDICTION = "no prediction: "


@dataclass(frozen=True, eq=False)
class Flags:
    by_row: pd.Categorical  # each row's flags joined by "; ", or "" if it has none
    counts: dict[str, int]  # rows with each flag, the gravest first

    @property
    def flagged(self) -> np.ndarray:
        return np.asarray(self.by_row != "")


def flag_rows(fit: FittedModel, columns: Columns, responses: np.ndarray) -> Flags:
    # Each distinct set of flags is written once, so a million rows cost no million strings.
    codes, texts, counts = np.zeros(len(responses), dtype=np.intp), [""], {}
    for flag, rows in _flags(fit, columns, responses):
        if rows.any():
            counts[flag] = int(rows.sum())
            joined, before = pd.factorize(codes[rows])
            codes[rows] = len(texts) + joined
            texts += [f"{texts[code]}; {flag}".removeprefix("; ") for code in before]
    codes, used = pd.factorize(codes)
    return Flags(pd.Categorical(np.array(texts, dtype=object)[used]).take(codes), counts)


def _flags(fit: FittedModel, columns: Columns, responses: np.ndarray) -> Found:
    design = fit.design
    undefined = np.isnan(responses if responses.ndim == 1 else responses[:, 0])
    unexplained = undefined.copy()
    for term in design.terms.values():
        for reason, rows in _obstacles(design, term, columns):
            unexplained &= ~rows
            yield NO_PREDICTION + reason, rows
    exposure = amount_sources(design.columns, design.recipe).get("exposure")
    if exposure is not None:
        lacking = ~(columns.numbers(exposure).values >= 0)
        unexplained &= ~lacking
        yield f"{NO_PREDICTION}the exposure '{exposure.column}' is missing or negative", lacking
    yield NO_PREDICTION + "the values are too extreme to compute with", unexplained

    doubts = [_impossible(fit, responses), _outside_range(design, columns)]
    doubts += [_stand_ins(design, term, columns) for term in design.terms.values()]
    for found in doubts:
        for flag, rows in found:
            yield flag, rows & ~undefined


def _obstacles(design: Design, term: Term, columns: Columns) -> Found:
    if design.recipe.requires(term.feature):
        yield f"'{term.name}' is missing, and the model drops such rows", term.absent(columns)
    if (transform := term.transform) and transform.domain:
        yield (
            f"'{term.name}' is {transform.domain.rejected}, where {transform.label} is undefined",
            outside_domain(transform, term.values(columns)),
        )


def _impossible(fit: FittedModel, responses: np.ndarray) -> Found:
    if fit.rows.classes:
        return
    columns, name = fit.design.columns, fit.recipe.target
    low, high = describe_input(columns, fit.rows, columns.source(name, fit.recipe)).extent
    rounding = 1e-9 * (high - low)
    if low >= 0:
        yield f"the prediction is negative, which '{name}' never is", responses < -rounding
    if low >= 0 and 0.5 < high <= 1:  # a share, or a yes/no written as numbers
        yield f"the prediction is above 1, which '{name}' never is", responses > 1 + rounding


def _outside_range(design: Design, columns: Columns) -> Found:
    # A month or a weekday comes round again, so only a date's trend can be extrapolated.
    measured = {
        source.column
        for term in design.terms.values()
        if not term.encoding and term.feature.transform != "missing"
        for source in term.table_sources
        if not source.is_category
    }
    for name, source in ((x.name, x.source) for x in inputs_of(design).values()):
        if name in measured:
            seen = design.columns.numbers(source).values[design.rows.positions]
            low, high = np.fmin.reduce(seen), np.fmax.reduce(seen)
            values = columns.numbers(source).values
            yield f"'{name}' is below the training range", values < low
            yield f"'{name}' is above the training range", values > high


def _stand_ins(design: Design, term: Term, columns: Columns) -> Found:
    """Missing values and unseen levels, with what took their place."""
    if term.fills:
        yield f"'{term.name}' is missing, filled with the median", term.absent(columns)
    if not term.encoding:
        return
    unseen, absent = notes.unseen_rows(design, term, columns), term.levels(columns).absent
    treatment = f"predicted as {notes.unseen_treatment(term)}"
    yield f"'{term.name}' is missing, {treatment}", unseen & absent
    yield f"'{term.name}' has a level not seen in training, {treatment}", unseen & ~absent
