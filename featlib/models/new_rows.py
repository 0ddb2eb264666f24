"""Reading a file of rows to predict in the way that the training table was read."""

from dataclasses import replace
from io import BytesIO
from typing import Any

from featlib.models.fitted import FittedModel
from featlib.models.inputs import inputs_of
from featlib.standalone.pieces import label
from featlib.tables.reader import read_file
from featlib.tables.report import Options, Reading
from featlib.tables.values.cells import MISSING


def read_new_rows(
    data: bytes, fit: FittedModel, training: Options | None = None, **options: Any
) -> Reading:
    """With the training table's kinds and spellings. Where the file leaves its decimal mark or
    date order open, the `training` file's settle it."""
    table = fit.design.columns.table
    reading = read_file(BytesIO(data), like=table, **options)
    known = {str(x.option): getattr(training, x.option, None) for x in reading.ambiguities}
    if settled := {option: way for option, way in known.items() if way is not None}:
        options |= settled
        reading = read_file(BytesIO(data), like=table, **options)

    # In a column of numeric codes, a code with letters is a new level and not a bad number.
    levelled = {name for name, each in inputs_of(fit.design).items() if each.kind == "category"}
    lossy = levelled & {each.column for each in reading.conversions if each.lossy}
    if not (codes := [name for name in lossy if table[name].dtype.kind in "iuf"]):
        return reading
    as_text = read_file(BytesIO(data), like=dict.fromkeys(codes, "text"), **options).table
    rows = reading.table.copy(deep=False)
    for name in codes:
        written = as_text[name].astype("str")
        written = written.mask([bool(MISSING.fullmatch(text)) for text in written.fillna("")])
        rows[name] = rows[name].map(label, na_action="ignore").astype("str").fillna(written)
    conversions = tuple(each for each in reading.conversions if each.column not in codes)
    return replace(reading, table=rows, conversions=conversions)
