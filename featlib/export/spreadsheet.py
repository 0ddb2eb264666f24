"""Tables as files. Text stays text: no cell or header becomes a formula or a link.

The index is not written to CSV or xlsx; make it a column first if it matters.
"""

import datetime as dt
import re
from io import BytesIO
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv

from featlib.errors import FeatlibError
from featlib.standalone.pieces import label

XLSX_TYPE = "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet"
_SHEET_ROWS, _SHEET_COLUMNS, _CELL_CHARACTERS = 1_048_575, 16_384, 32_767  # Excel's own limits
_MOST_XLSX_CELLS = 3_000_000  # more would keep the user waiting for minutes
_SIGNS = "-=+@＝＋－＠"
_HARMLESS = r"-+|[-+][$€£]?[\d.,][\d.,: ]*(?:[eE][-+]?\d+)?[ %$€£°/a-zA-Z]*"  # -1.5, -$5, -3 °C
_DATE_FORMATS = {
    dt.date: "yyyy-mm-dd",
    dt.datetime: "yyyy-mm-dd hh:mm:ss",
    dt.time: "hh:mm:ss",
    dt.timedelta: "[h]:mm:ss",
}
Rows = list[list[Any]]


def to_csv(
    frame: pd.DataFrame, above: Rows | None = None, separator: str = ",", decimal: str = "."
) -> bytes:
    """UTF-8 with the mark that Excel looks for. CSV has no types, so an apostrophe goes before
    text that a spreadsheet would run, even one that splits the lines at another separator.

    `above` are rows to write in place of the frame's names.

    >>> print(to_csv(pd.DataFrame({"=a": ["b;@c", "-1"], "x": [-1.5, None]})).decode("utf-8-sig"))
    "'=a","x"
    "b;'@c",-1.5
    "-1",
    <BLANKLINE>
    """
    file = BytesIO()
    file.write("\ufeff".encode())
    options = csv.WriteOptions(include_header=False, delimiter=separator)
    for part in (pd.DataFrame(above or [list(frame.columns)], dtype=object), frame):
        arrays = [_cells(column, separator, decimal) for _, column in part.items()]
        csv.write_csv(pa.table(arrays, list(map(str, range(len(arrays))))), file, options)
    return file.getvalue()


def why_not_xlsx(rows: int, columns: int) -> str | None:
    """The reason, if a table of this shape cannot be a workbook."""
    if rows > _SHEET_ROWS or columns > _SHEET_COLUMNS or rows * columns > _MOST_XLSX_CELLS:
        return (
            f"{rows:,} rows of {columns:,} columns are too many for a workbook, which takes "
            f"{_SHEET_ROWS:,} rows and {_MOST_XLSX_CELLS:,} cells. Use CSV."
        )
    return None


def to_xlsx(frame: pd.DataFrame, above: Rows | None = None, sheet_name: str | None = None) -> bytes:
    """One sheet with a frozen header, in which numbers, dates and text keep their types."""
    from xlsxwriter import Workbook  # only downloads need it

    if reason := why_not_xlsx(*frame.shape):
        raise FeatlibError(reason)
    file = BytesIO()
    with Workbook(file, {"constant_memory": True, "remove_timezone": True}) as book:
        sheet, regular = book.add_worksheet(sheet_name), book.add_format()
        formats = {kind: book.add_format({"num_format": x}) for kind, x in _DATE_FORMATS.items()}

        def write(row: int, at: int, value: Any) -> None:
            if isinstance(value, bool):
                sheet.write_boolean(row, at, value)
            elif isinstance(value, int | float) and (abs(value) < 1e15 or _is_real(value)):
                sheet.write_number(row, at, value)
            elif kind := _kind_of_time(value):
                sheet.write_datetime(row, at, value, formats[kind])
            elif (text := str(value)[:_CELL_CHARACTERS]).startswith("<r>"):
                # XlsxWriter would take such a string for its own markup, and not escape it.
                sheet.write_rich_string(row, at, text[0], regular, text[1:])
            elif text:
                sheet.write_string(row, at, text)

        above = above or [list(map(str, frame.columns))]
        sheet.freeze_panes(len(above) if len(above) < 8 else 0, 0)
        sheet.set_row(len(above) - 1, None, book.add_format({"bold": True}))
        for at, name in enumerate(above[-1]):
            sheet.set_column(at, at, min(max(len(str(name)) + 2, 12), 40))
        for row, cells in enumerate(above):
            for at, cell in enumerate(cells):
                write(row, at, cell)
        rows = zip(frame.itertuples(index=False, name=None), frame.notna().to_numpy(), strict=False)
        for row, (values, present) in enumerate(rows, start=len(above)):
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


def _is_real(value: float) -> bool:
    """Excel has no infinity, and would round a long whole number such as an identifier."""
    return isinstance(value, float) and bool(np.isfinite(value))


def _kind_of_time(value: object) -> type | None:
    """None also for a date before Excel's calendar begins."""
    if isinstance(value, dt.date):
        has_time = isinstance(value, dt.datetime) and value.time() != dt.time()
        return None if value.year <= 1900 else dt.datetime if has_time else dt.date
    return next((kind for kind in (dt.time, dt.timedelta) if isinstance(value, kind)), None)


def _cells(column: pd.Series, separator: str, decimal: str) -> pa.Array:
    if column.dtype.kind in "iuf":
        numbers = pa.array(column)
        return numbers if decimal == "." else pc.replace_substring(numbers.cast("string"), ".", ",")
    if column.dtype == object:
        column = column.map(label, na_action="ignore")
    texts = pa.array(column.astype("str").replace("", None), pa.large_string())
    suspect = pc.and_not(
        pc.match_substring_regex(texts, f"[{_SIGNS}]|^[\t\r\n]"),
        pc.match_substring_regex(texts, f"^({_HARMLESS})$"),
    )
    suspects = texts.filter(suspect).unique()
    safe = pa.array([_defused(text, separator) for text in suspects.to_pylist()], texts.type)
    return pc.coalesce(safe.take(pc.index_in(texts, suspects)), texts)


def _defused(text: str, separator: str) -> str:
    """Split at another separator, a line loses the guard of its quotation marks, and a cell can
    begin after any separator or line break."""
    splits = ";\t\r\n" if separator == "," else ",;\t\r\n"
    if text[0] in "\t\r\n" or re.match(rf"\s*[{_SIGNS}]", text):
        text = "'" + text
    after_split = rf"(?<=[{splits}])(?<!^'\t)"
    formula = rf'(?!(?:{_HARMLESS})(?:\Z|[{splits}]))(?=[ "]*[{_SIGNS}])'
    return re.sub(after_split + formula, "'", text)
