"""A sheet of an xlsx, xls or ods workbook, as a grid of cells."""

import datetime as dt
import io
from dataclasses import replace
from typing import Any
from xml.parsers import expat

import numpy as np
import pyarrow as pa
import python_calamine as calamine

from featlib.errors import FeatlibError, listed
from featlib.tables.formats.extents import check_extents
from featlib.tables.formats.grid import Grid
from featlib.tables.formats.header import HEAD_ROWS, find_header
from featlib.tables.formats.source import ARCHIVE_ERRORS, check_shape, damaged
from featlib.tables.report import Format, Lines, Options


def read_workbook(data: bytes, kind: Format, options: Options) -> tuple[Grid, Options, list[str]]:
    """The chosen sheet, the options with its name, and the names of all the sheets."""
    with damaged("workbook", calamine.CalamineError, expat.ExpatError, ValueError, *ARCHIVE_ERRORS):
        check_extents(data, kind)
        try:
            book = calamine.CalamineWorkbook.from_filelike(io.BytesIO(data))
        except calamine.PasswordError as error:
            raise FeatlibError("The workbook has a password. Save a copy without it.") from error
        with book:
            names = book.sheet_names
            sheet = _choose_sheet(book, options.sheet, with_merges=kind != "ods")
    check_shape(sheet.height, sheet.width, HEAD_ROWS)
    rows: list[list[Any]] = sheet.to_python(preserve_errors=True)
    top, left = sheet.start or (0, 0)
    lines = np.arange(len(rows)) + top + 1
    head = [list(map(_as_text, row)) for row in rows[: HEAD_ROWS + (options.header or 0)]]
    header = find_header(head, lines[: len(head)].tolist(), options)

    # A cell merged down over several rows is stored in the first, and holds for all of them.
    filled = set()
    for (first, column), (last, _) in sheet.merged_cell_ranges if kind != "ods" else ():
        if first - top >= header.start and 0 <= column - left < sheet.width:
            for row in range(first - top + 1, min(last - top + 1, len(rows))):
                rows[row][column - left] = rows[first - top][column - left]
                filled.add(lines[row])

    columns, typed = [], []
    for position in range(sheet.width):
        cells = [row[position] for row in rows[header.start :]]
        columns.append(pa.chunked_array([[_as_text(cell) or None for cell in cells]], pa.string()))
        typed.append(np.array([type(cell) in (int, float) for cell in cells], bool))
    repaired = Lines.of("given the value of a cell merged from above", sorted(filled))
    grid = Grid(header, columns, lines[header.start :], typed=typed, repaired=repaired)
    return grid, replace(options, sheet=sheet.name), names


def _choose_sheet(
    book: calamine.CalamineWorkbook, wanted: str | int | None, with_merges: bool
) -> calamine.CalamineSheet:
    names = book.sheet_names
    if wanted is None:
        shown = calamine.SheetVisibleEnum.Visible
        tables = [s for s in book.sheets_metadata if s.typ == calamine.SheetTypeEnum.WorkSheet]
        candidates = [sheet.name for sheet in sorted(tables, key=lambda s: s.visible != shown)]
    elif wanted in names:
        candidates = [str(wanted)]
    elif isinstance(wanted, int) and 0 <= wanted < len(names):
        candidates = [names[wanted]]
    else:
        raise FeatlibError(f"There is no sheet '{wanted}'. Choose from {listed(names, 20)}.")
    small = []
    for name in candidates:
        sheet = book.get_sheet_by_name(name, load_merged_cells=with_merges)
        if sheet.height and not _is_cover(sheet):
            return sheet
        small += [sheet] if sheet.height else []
    if small:
        return small[0]
    if wanted is None:
        raise FeatlibError("The workbook is empty: no sheet has a filled cell.")
    raise FeatlibError(f"Sheet '{wanted}' is empty. The sheets are {listed(names, 20)}.")


def _is_cover(sheet: calamine.CalamineSheet) -> bool:
    """A few lines of text, as on a title or notes page."""
    if sheet.width > 1 or sheet.height > 20:
        return sheet.height == 1
    return all(isinstance(cell, str) for (cell,) in sheet.to_python())


def _as_text(cell: Any) -> str:
    """A cell in a spelling that reads back as the same value."""
    if isinstance(cell, float):
        return repr(cell).removesuffix(".0")
    if isinstance(cell, dt.timedelta):
        minutes, seconds = divmod(round(cell.total_seconds()), 60)
        return f"{minutes // 60:02}:{minutes % 60:02}:{seconds:02}"
    return str(cell.value if isinstance(cell, calamine.CellError) else cell)
