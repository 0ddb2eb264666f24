"""CSV and other delimited text, as a grid of cells."""

import csv
import io
import re
from collections import deque
from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv as arrow_csv

from featlib.errors import FeatlibError
from featlib.tables.formats import dialect
from featlib.tables.formats.dialect import NO_SEPARATOR, open_quote, records
from featlib.tables.formats.grid import Grid
from featlib.tables.formats.header import NO_ROWS, Header, find_header, find_run
from featlib.tables.formats.run import HEAD_ROWS, Run
from featlib.tables.formats.source import SAVE_AS, check_shape, refuse_other_formats
from featlib.tables.formats.text import as_utf8
from featlib.tables.kinds import named_as_identifier
from featlib.tables.report import Lines, Options

# No Western word has four such characters in a row.
_OTHER_SCRIPT = re.compile(r"(?=.{0,3}[À-ÿ])[^\0-\x7f]{4}")
_DECLARED = re.compile(rb'"?sep=([ -~\t])"?(?=\n)')  # Excel's way to name the separator


def read_delimited(data: bytes, options: Options, names: set[str]) -> tuple[Grid, Options]:
    """A text that begins with one of the expected `names` is a table, however it looks."""
    text, encoding = as_utf8(data, options.encoding)
    refuse_other_formats(text)
    declared = _DECLARED.match(text)
    data = dialect.with_doubled_quotes(text[declared.end() :] if declared else text)
    given = options.separator or (declared and declared[1].decode())
    separator = given or dialect.find_separator(data, options)

    lines, run = _head(data, separator, options)
    if not given and dialect.is_prose(data, run, separator):
        separator = NO_SEPARATOR
        lines, run = _head(data, separator, options)
    if separator == NO_SEPARATOR and options.header is None and dialect.is_running_text(run):
        _check_named(run, names)
    stray: list[int] = []
    if separator != " ":
        data, stray = dialect.without_stray_quotes(data, separator, run)
    if stray:
        lines, run = _head(data, separator, options)
    if separator == " " or f'{separator} "'.encode() in data[:100_000]:
        data = dialect.without_padding(data, separator)

    used = replace(options, encoding=encoding, separator=separator, sheet=None)
    header = find_header(run, lines, used)
    if not any(run.rows[header.start :]):
        raise FeatlibError(NO_ROWS)
    grid = _body(data, separator, header, run, lines[header.start])
    grid.text = text
    grid.repaired += Lines.of("with a lone quotation mark, which was kept as text", stray, True)
    if header.rows and run.fields == len(run.records[lines.index(header.line)]) + 1:
        _explain_extra_field(grid, separator)
    elif header.rows and run.fields > len(run.records[lines.index(header.line)]):
        _refuse_extra_fields(grid)
    if encoding == "cp1252" and not options.encoding:
        rows = zip(lines, run.rows, strict=False)
        garbled = [line for line, row in rows if _OTHER_SCRIPT.search(",".join(row))]
        reason = "read as Western text, and perhaps garbled; if so, give the text encoding"
        grid.repaired += Lines.of(reason, garbled, lossy=True)
    return grid, replace(used, separator=None if separator == NO_SEPARATOR else separator)


def _head(data: bytes, separator: str, options: Options) -> tuple[list[int], Run]:
    lines, rows = dialect.head(data, separator, options)
    run = find_run(rows, lines, options)
    if separator != " " or not run.members:
        return lines, run
    # Between spaces, any sentence above the table falls into fields.
    for at, row in enumerate(rows[: run.members[0]]):
        if row[:1] == ["#"] and len(row) == run.fields + 1 and at == run.members[0] - 1:
            rows[at] = row[1:]  # NumPy and gnuplot write the names as a comment
        elif row[:1] == ["#"] or not run.fields - 1 <= len(row) <= run.fields:
            rows[at] = [" ".join(row)]
    return lines, find_run(rows, lines, options)


def _check_named(run: Run, names: set[str]) -> None:
    if next(row[0] for row in run.rows if row) not in names:
        raise FeatlibError(
            f"The file is running text, not a table: its lines do not fall into columns. {SAVE_AS} "
            "If it is a table, give its separator or its header row."
        )


def _body(data: bytes, separator: str, header: Header, run: Run, first_line: int) -> Grid:
    stream = io.BytesIO(data)
    offset = sum(len(stream.readline()) for _ in range(first_line - 1))
    width = max(run.fields, len(header.names))
    line_count = data.count(b"\n", offset, -1) + 1
    # Cells with line breaks make rows fewer than lines, but by no great factor.
    check_shape(line_count // 4 if b'"' in data else line_count, width, HEAD_ROWS)
    try:
        table, ragged = _parse(pa.py_buffer(data)[offset:], separator, run.fields)
    except pa.ArrowInvalid as error:  # a record of megabytes
        last_line, _ = deque(records(data, separator), maxlen=1).pop()
        raise open_quote(last_line) from error
    count = len(table) + len(ragged)
    check_shape(count, width, HEAD_ROWS)

    blanks = [pa.chunked_array([pa.nulls(len(table), pa.string())])] * (width - run.fields)
    above = list(run.records[: header.start])
    grid = Grid(header, run, above, table.columns + blanks, first_line + np.arange(count))
    grid.fields = np.full(count, run.fields)
    if ragged:
        _merge(grid, ragged, separator)
    if count < line_count:
        breaks = np.zeros(count, int)
        for column in grid.columns:
            breaks += pc.count_substring(column, "\n").fill_null(0).to_numpy()
        for position, text in ragged.items():
            breaks[position] = text.count("\n")
        grid.lines[1:] += np.cumsum(breaks)[:-1]
        _check_quotes(data, separator, grid.lines[np.flatnonzero(breaks)])
    if grid.lines[-1] == first_line + line_count - 1:
        _check_last_line(data, separator, int(grid.lines[-1]))
    # Copying and editing often strip the tabs of a last row's empty cells.
    grid.cut_off = data[-1:] != b"\n" and separator != "\t"
    return grid


def _parse(text: pa.Buffer, separator: str, fields: int) -> tuple[pa.Table, dict[int, str]]:
    """The records with the usual number of fields, and the text of the others by position."""
    names = [str(position) for position in range(fields)]
    ragged: dict[int, str] = {}

    def set_aside(record: arrow_csv.InvalidRow) -> str:
        ragged[record.number - 1] = record.text
        return "skip"

    # Arrow tells a record's position only without its own threads, and with empty lines kept.
    table = arrow_csv.read_csv(
        text,
        arrow_csv.ReadOptions(use_threads=False, column_names=names, block_size=1 << 22),
        arrow_csv.ParseOptions(
            delimiter=separator,
            newlines_in_values=True,
            ignore_empty_lines=False,
            invalid_row_handler=set_aside,
        ),
        arrow_csv.ConvertOptions(
            check_utf8=False,
            column_types=dict.fromkeys(names, pa.string()),
            null_values=[""],
            strings_can_be_null=True,
        ),
    )
    return table, ragged


def _merge(grid: Grid, ragged: dict[int, str], separator: str) -> None:
    """Put the ragged records back in their places, cut or padded to the table's width."""
    assert grid.fields is not None
    width, rows = len(grid.columns), []
    for position, text in ragged.items():
        try:
            row = next(csv.reader([text], delimiter=separator), [])
        except csv.Error as error:
            raise open_quote(grid.lines[position]) from error
        grid.fields[position] = min(len(row), width)
        if "".join(row[width:]).strip():
            grid.fields[position] = len(row)
            grid.overflow[position] = row[width:]
        rows.append(row[:width] + [""] * (width - len(row)))
    aside = np.zeros(len(grid.lines), bool)
    aside[list(ragged)] = True
    order = np.argsort(np.argsort(aside, kind="stable"), kind="stable")
    for position, cells in enumerate(zip(*rows, strict=True)):
        extra = pa.array([cell or None for cell in cells], pa.string())
        column = pa.chunked_array([*grid.columns[position].chunks, extra])
        grid.columns[position] = column.take(order)


def _explain_extra_field(grid: Grid, separator: str) -> None:
    """R writes each row's name in front, and no name for that column. But an extra field can
    also come from a separator at each line's end, or from a decimal comma."""
    header, run = grid.header, grid.run
    rows = [run.rows[at] for at in run.members if at >= header.start]
    longer = [row for row in rows if len(row) > len(header.names)]
    firsts = [row[0] for row in rows]
    if not longer or len(set(firsts)) < len(firsts):
        return _refuse_extra_fields(grid)
    counts = firsts == [str(number + 1) for number in range(len(firsts))]
    quoted = grid.raw_lines([int(grid.lines[0])])[0].lstrip().startswith('"')
    mostly = len(longer) >= len(rows) / 2
    sure = (quoted and mostly) or (counts and not named_as_identifier(header.names[0]))
    has_points = any("." in cell for row in rows for cell in run.in_value_columns(row))
    if not sure and not (mostly and (separator != "," or has_points)):
        return _refuse_extra_fields(grid)
    grid.header = replace(header, names=["", *header.names])
    for row in range(header.start - header.rows, header.start):
        grid.above[row] = ["", *grid.above[row]]
    reason = "of names, one fewer than the fields, taken to leave the first column unnamed"
    grid.repaired += Lines.of(reason, [header.line], lossy=not sure)


def _refuse_extra_fields(grid: Grid) -> None:
    """If most rows have more cells than there are names. The columns might be shifted."""
    header, run = grid.header, grid.run
    rows = [run.rows[at] for at in run.members if at >= header.start]
    if 2 * sum(len(row) > len(header.names) for row in rows) >= max(1, len(rows)):
        raise FeatlibError(
            f"The header on line {header.line} has {len(header.names)} names, but rows from line "
            f"{grid.lines[0]} on have {run.fields} fields. Name every column, put quotation marks "
            "around values that contain the separator, or give another separator or header row."
        )


def _check_quotes(data: bytes, separator: str, lines: np.ndarray) -> None:
    """A stray quotation mark swallows the rows after it; a true multi-line cell ends properly."""
    ends = np.flatnonzero(np.frombuffer(data, np.uint8) == ord("\n"))
    starts = np.append(0, ends + 1)
    stream = io.BytesIO(data)
    for line in lines:
        stream.seek(starts[line - 1])
        try:
            next(csv.reader(map(bytes.decode, stream), delimiter=separator, strict=True))
        except csv.Error as error:
            raise open_quote(line) from error


def _check_last_line(data: bytes, separator: str, line: int) -> None:
    last = data[data.rfind(b"\n", 0, len(data) - 1) + 1 :].decode()
    mark = re.escape(separator)
    if re.fullmatch(rf'(?:(?:"(?:[^"]|"")*+"|(?!"))[^{mark}]*+{mark})*+"(?:[^"]|"")*+', last):
        raise open_quote(line)
