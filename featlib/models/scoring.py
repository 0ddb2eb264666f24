"""Scoring a user's rows: the table's own that lack a target, or a file read as the table was."""

from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from featlib.errors import FeatlibError
from featlib.models.fitted import FittedModel
from featlib.standalone.pieces import label
from featlib.tables.formats.source import PathOrFile
from featlib.tables.reader import Written, read_whole
from featlib.tables.report import Options, Reading
from featlib.tables.values.cells import MISSING
from featlib.tables.values.columns import likely_options


class Scorer:
    """A fit's `intervals` as `predict`, and its rows with all that is known of them as `score`."""

    def __init__(self, fit: FittedModel) -> None:
        self.fit = fit
        self.predict, self.score = fit.model.intervals, fit.model.score


def rows_without_target(fit: FittedModel) -> np.ndarray:
    """The positions of the table's rows whose target is blank."""
    columns = fit.design.columns
    return np.flatnonzero(columns.absent(columns.source(fit.recipe.target, fit.recipe)))


def read_new_file(
    source: PathOrFile, fit: FittedModel, training: Options | None = None, **options: Any
) -> tuple[Reading, Written]:
    """With the training table's kinds and spellings. What the file leaves open, the options of
    the `training` file settle. Only the columns that the model reads raise doubts and warnings."""
    table, recipe = _as_modelled(fit), fit.recipe
    if training:
        options = {"match_case": training.match_case} | options
    reading, written = read_whole(source, table, **options)
    used = {*recipe.inputs, *recipe.reads(recipe.target)}
    for take_over in (_sheet_and_encoding, _marks_and_order) if training else ():
        taken = take_over(reading, training or Options()) | options
        if taken == options:
            continue
        with suppress(FeatlibError):  # they are only where to start
            again = read_whole(source, table, **taken)
            if used & set(again[0].table) >= used & set(reading.table):
                (reading, written), options = again, taken

    # In a column of numeric codes, a code with letters is a new level and not a bad number.
    levelled = {name for name, each in fit.model.inputs.items() if each.kind == "category"}
    lossy = levelled & {each.column for each in reading.conversions if each.lossy}
    rows = reading.table.copy(deep=False)
    if codes := [name for name in lossy if table[name].dtype.kind in "iuf"]:
        as_text = read_whole(source, table.astype(dict.fromkeys(codes, "str")), **options)[0].table
        for name in codes:
            texts = as_text[name].astype("str")
            texts = texts.mask([bool(MISSING.fullmatch(text)) for text in texts.fillna("")])
            rows[name] = rows[name].map(label, na_action="ignore").astype("str").fillna(texts)
    conversions = tuple(each for each in reading.conversions if each.column in used - {*codes})
    doubts = tuple(each for each in reading.ambiguities if each.column in used)
    return replace(reading, table=rows, conversions=conversions, ambiguities=doubts), written


def _as_modelled(fit: FittedModel) -> pd.DataFrame:
    """The training table, with the numbers and dates that the recipe makes of text."""
    columns = fit.design.columns
    table = columns.table.copy(deep=False)
    for name, kind in fit.recipe.kinds:
        if name in table and kind in ("number", "date"):
            source = columns.source(name, fit.recipe)
            table[name] = (
                columns.dates(source) if kind == "date" else columns.numbers(source).values
            )
    return table


def _sheet_and_encoding(reading: Reading, training: Options) -> dict[str, Any]:
    taken: dict[str, Any] = {}
    if training.sheet in reading.sheets and training.sheet != reading.options.sheet:
        taken["sheet"] = training.sheet
    # Any bytes pass for Western text, so that finding is no evidence.
    was_named = training.encoding and not training.encoding.startswith(("utf", "cp1252"))
    if reading.options.encoding == "cp1252" and was_named:
        taken["encoding"] = training.encoding
    return taken


def _marks_and_order(reading: Reading, training: Options) -> dict[str, Any]:
    """Those of the training file that this file leaves open, and does not speak against: commas
    or semicolons where the training file had none come from another country's settings."""
    taken: dict[str, Any] = {}
    separator = reading.options.separator
    is_foreign = separator in (",", ";") and separator != training.separator
    usual = likely_options(Options(separator=separator))
    for doubt in reading.ambiguities:
        way = getattr(training, doubt.option)
        if way is not None and not (is_foreign and way != getattr(usual, doubt.option)):
            taken[doubt.option] = way
    return taken
