"""Tables as files. Text stays text: no cell or header becomes a formula or a link.

The index is not written to CSV or xlsx; make it a column first if it matters.
"""

import re
from io import BytesIO
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
from pyarrow import csv

from featlib.errors import FeatlibError
from featlib.standalone.pieces import label

XLSX_TYPE = "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet"
_SHEET_ROWS, _SHEET_COLUMNS, _CELL_CHARACTERS = 1_048_575, 16_384, 32_767  # Excel's own limits
_MOST_XLSX_CELLS = 3_000_000  # more would keep the user waiting for minutes
_FORMULA = re.compile(r"(?![-+]?[\d.,]*\Z)(\s*[-=+@＝＋－＠]|[\t\r\n])")


def to_csv(frame: pd.DataFrame) -> bytes:
    """UTF-8 with the mark that Excel looks for. CSV has no types, so an apostrophe goes before
    text that a spreadsheet would run.

    >>> print(to_csv(pd.DataFrame({"=a": ["@b", "-1"], "x": [-1.5, None]})).decode("utf-8-sig"))
    "'=a","x"
    "'@b",-1.5
    "-1",
    <BLANKLINE>
    """
    arrays = [
        pa.array(column) if _is_number(column) else _texts(column) for _, column in frame.items()
    ]
    file = BytesIO()
    file.write("\ufeff".encode())
    csv.write_csv(pa.table(arrays, [_defused(name) for name in frame.columns]), file)
    return file.getvalue()


def why_not_xlsx(rows: int, columns: int) -> str | None:
    """The reason, if a table of this shape cannot be a workbook."""
    if rows > _SHEET_ROWS or columns > _SHEET_COLUMNS or rows * columns > _MOST_XLSX_CELLS:
        return (
            f"{rows:,} rows of {columns:,} columns are too many for a workbook, which takes "
            f"{_SHEET_ROWS:,} rows and {_MOST_XLSX_CELLS:,} cells. Use CSV."
        )
    return None


def to_xlsx(frame: pd.DataFrame) -> bytes:
    """One sheet with a frozen header, in which numbers, dates and text keep their types."""
    from xlsxwriter import Workbook  # only downloads need it

    if reason := why_not_xlsx(*frame.shape):
        raise FeatlibError(reason)
    file = BytesIO()
    with Workbook(file, {"constant_memory": True, "remove_timezone": True}) as book:
        sheet, regular = book.add_worksheet(), book.add_format()
        day, moment = (book.add_format({"num_format": f"yyyy-mm-dd{x}"}) for x in ("", " hh:mm:ss"))

        def write(row: int, at: int, value: Any) -> None:
            if isinstance(value, bool):
                sheet.write_boolean(row, at, value)
            elif isinstance(value, int | float) and (abs(value) < 1e15 or _is_real(value)):
                sheet.write_number(row, at, value)
            elif isinstance(value, pd.Timestamp) and value.year > 1900:
                sheet.write_datetime(row, at, value, day if value == value.normalize() else moment)
            elif (text := str(value)[:_CELL_CHARACTERS]).startswith("<r>"):
                # XlsxWriter would take such a string for its own markup, and not escape it.
                sheet.write_rich_string(row, at, text[0], regular, text[1:])
            else:
                sheet.write_string(row, at, text)

        sheet.freeze_panes(1, 0)
        sheet.set_row(0, None, book.add_format({"bold": True}))
        for at, name in enumerate(map(str, frame.columns)):
            sheet.set_column(at, at, min(max(len(name) + 2, 12), 40))
            write(0, at, name)
        rows = zip(frame.itertuples(index=False, name=None), frame.notna().to_numpy(), strict=False)
        for row, (values, present) in enumerate(rows, start=1):
            for at in np.flatnonzero(present).tolist():
                value = values[at]
                write(row, at, value.item() if isinstance(value, np.generic) else value)
    return file.getvalue()


def to_parquet(frame: pd.DataFrame) -> bytes:
    """With its types. A column that mixes types is saved as the labels that a fit sees."""
    frame = frame.copy(deep=False)
    for name, column in frame.items():
        if "mixed" in pd.api.types.infer_dtype(getattr(column.dtype, "categories", column)):
            frame[name] = column.astype(object).map(label, na_action="ignore")
    return frame.to_parquet(index=False)


def _is_number(column: pd.Series) -> bool:
    return column.dtype.kind in "iuf"


def _is_real(value: float) -> bool:
    """Excel has no infinity, and would round a long whole number such as an identifier."""
    return isinstance(value, float) and bool(np.isfinite(value))


def _texts(column: pd.Series) -> pa.Array:
    codes, values = pd.factorize(column.astype("str") if column.dtype == object else column)
    texts = pa.array([_defused(text) for text in values.astype("str").tolist()], pa.large_string())
    return texts.take(pa.array(codes, mask=codes < 0))


def _defused(value: object) -> str:
    text = str(value)
    return "'" + text if _FORMULA.match(text) else text
