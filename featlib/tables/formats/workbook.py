"""A sheet of an xlsx, xls or ods workbook, as a grid of cells."""

import datetime as dt
import io
from dataclasses import replace
from typing import Any
from xml.etree.ElementTree import ParseError
from xml.parsers import expat

import numpy as np
import pyarrow as pa
import python_calamine as calamine

from featlib.errors import FeatlibError, listed
from featlib.tables.formats.grid import Grid
from featlib.tables.formats.header import NO_ROWS, find_header, find_run
from featlib.tables.formats.inspection import SHEET_TEXT, inspect
from featlib.tables.formats.run import HEAD_ROWS, Run, head_of
from featlib.tables.formats.source import ARCHIVE_ERRORS, check_bytes, check_shape, damaged
from featlib.tables.report import Format, Lines, Options

_ERRORS = (calamine.CalamineError, expat.ExpatError, ParseError, KeyError, ValueError)
_LONG_RUN = 100  # rows


def read_workbook(data: bytes, kind: Format, options: Options) -> tuple[Grid, Options, list[str]]:
    """The chosen sheet, the options with its name, and the names of all the sheets."""
    with damaged("workbook", *_ERRORS, *ARCHIVE_ERRORS):
        facts = inspect(data, kind)
        try:
            book = calamine.CalamineWorkbook.from_filelike(io.BytesIO(data))
        except calamine.PasswordError as error:
            raise FeatlibError("The workbook has a password. Save a copy without it.") from error
        with book:
            names = book.sheet_names
            sheet = _choose_sheet(book, options.sheet, with_merges=kind != "ods")
    check_shape(sheet.height, sheet.width, HEAD_ROWS)
    top, left = sheet.start or (0, 0)
    stored: list[list[Any]] = sheet.to_python(skip_empty_area=False, preserve_errors=True)
    rows = [[_as_text(cell) for cell in row[left:]] for row in stored]
    lines = np.arange(len(rows)) + 1
    head = head_of(rows, max(top, options.first_row or options.header or 0))
    head_lines = lines[: len(head)].tolist()
    run = find_run(head, head_lines, options)
    header = find_header(run, head_lines, options)
    if header.start >= len(rows):
        raise FeatlibError(NO_ROWS)
    typed = np.array([[type(cell) in (int, float) for cell in row[left:]] for row in stored], bool)

    # A cell merged down over several rows is stored in the first, and holds for all of them.
    merged, text_bytes = set(), 0
    for (first, column), (last, _) in sheet.merged_cell_ranges if kind != "ods" else ():
        if first >= header.start and 0 <= column - left < sheet.width:
            for row in range(first + 1, min(last + 1, len(rows))):
                rows[row][column - left] = rows[first][column - left]
                typed[row, column - left] = typed[first, column - left]
                text_bytes += len(rows[row][column - left])
                merged.add(row + 1)
    check_bytes(text_bytes, SHEET_TEXT)

    body = slice(header.start, None)
    columns = [
        pa.chunked_array([[cell or None for cell in cells]], pa.string())
        for cells in zip(*rows[body], strict=True)
    ]
    stored = [[cell.value if _is_error(cell) else cell for cell in row] for row in stored]
    grid = Grid(header, run, stored[: header.start], columns, lines[body], stored=stored[body])
    grid.typed, grid.from_1904 = list(typed[body].T), facts.from_1904
    reason = (
        "with a formula that was never calculated, and so is blank; open the workbook in a "
        "spreadsheet program and save it again"
    )
    grid.repaired = [
        *Lines.of("given the value of a cell merged from above", sorted(merged)),
        *Lines.of(reason, facts.uncalculated.get(sheet.name, []), lossy=True),
    ]
    return grid, replace(options, sheet=sheet.name, encoding=None, separator=None), names


def _choose_sheet(
    book: calamine.CalamineWorkbook, wanted: str | int | None, with_merges: bool
) -> calamine.CalamineSheet:
    """The first whose run is not far shorter than another's, as those of covers and notes are."""
    names = book.sheet_names
    if wanted is not None:
        if isinstance(wanted, int) and 0 <= wanted < len(names):
            wanted = names[wanted]
        if wanted not in names:
            raise FeatlibError(f"There is no sheet '{wanted}'. Choose from {listed(names, 20)}.")
        sheet = book.get_sheet_by_name(str(wanted), load_merged_cells=with_merges)
        if not sheet.height:
            raise FeatlibError(f"Sheet '{wanted}' is empty. The sheets are {listed(names, 20)}.")
        return sheet
    worksheets = [s for s in book.sheets_metadata if s.typ == calamine.SheetTypeEnum.WorkSheet]
    visible = [s for s in worksheets if s.visible == calamine.SheetVisibleEnum.Visible]
    for candidates in (visible, worksheets):
        weights: dict[str, float] = {}
        for candidate in candidates:
            sheet = book.get_sheet_by_name(candidate.name, load_merged_cells=with_merges)
            if sheet.height:
                weights[sheet.name] = _weight(sheet)
                if weights[sheet.name] >= _LONG_RUN:
                    break
        for name, weight in weights.items():
            if 3 * weight >= min(max(weights.values()), 3 * _LONG_RUN):
                is_loaded = name == sheet.name
                return (
                    sheet
                    if is_loaded
                    else book.get_sheet_by_name(name, load_merged_cells=with_merges)
                )
    raise FeatlibError("The workbook is empty: no sheet has a filled cell.")


def _weight(sheet: calamine.CalamineSheet) -> float:
    run = Run(head_of(list(map(_as_text, row)) for row in sheet.to_python(nrows=HEAD_ROWS)))
    return sum(map(run.weight, run.members)) if sheet.height > 1 else 0


def _is_error(cell: Any) -> bool:
    return isinstance(cell, calamine.CellError)


def _as_text(cell: Any) -> str:
    """A cell in a spelling that reads back as the same value."""
    if isinstance(cell, float):
        return repr(cell).removesuffix(".0")
    if isinstance(cell, dt.timedelta):
        minutes, seconds = divmod(round(abs(cell.total_seconds()), 3), 60)
        sign = "-" if cell < dt.timedelta(0) else ""
        clock = f"{sign}{minutes // 60:02.0f}:{minutes % 60:02.0f}:{seconds:06.3f}"
        return clock.removesuffix(".000")
    return str(cell.value if _is_error(cell) else cell)
