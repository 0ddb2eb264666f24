"""CSV and other delimited text, as a grid of cells."""

import csv
import io
import re
from collections import Counter, deque
from collections.abc import Iterator
from dataclasses import replace
from itertools import islice

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv as arrow_csv

from featlib.errors import FeatlibError
from featlib.tables.formats.grid import Grid
from featlib.tables.formats.header import HEAD_ROWS, NO_ROWS, Header, find_header, is_value
from featlib.tables.formats.source import SAVE_AS, check_shape
from featlib.tables.formats.text import as_utf8
from featlib.tables.report import SEPARATOR_NAMES, Lines, Options

_NO_SEPARATOR = "\x1f"  # for a file of one column
# No Western word has four such characters in a row.
_OTHER_SCRIPT = re.compile(r"(?=.{0,3}[À-ÿ])[^\0-\x7f]{4}")
_DECLARED = re.compile(rb'"?sep=([ -~\t])"?\r?\n')  # Excel's way to name the separator
_OTHER_FORMATS = {
    "a PDF": rb"%PDF-",
    "a web page or XML": rb"\s*<(?i:!doctype|html|\?xml|table)",
    "JSON": rb'\s*(\[\s*[\[{]|\{\s*")',
}


def read_delimited(data: bytes, options: Options) -> tuple[Grid, Options]:
    data, encoding = as_utf8(data, options.encoding)
    for name, signature in _OTHER_FORMATS.items():
        if re.match(signature, data):
            raise FeatlibError(f"The file is {name}, not a table. {SAVE_AS}")
    declared = _DECLARED.match(data)
    if declared:
        data = data[declared.end() - 1 :]
    separator = options.separator or (declared[1].decode() if declared else _separator(data))
    if separator == " " or f'{separator} "'.encode() in data[:100_000]:
        data = _without_padding(data, separator)

    head = list(islice(_records(data, separator), HEAD_ROWS + (options.header or 0)))
    for _, _, row in head if separator == " " else ():
        if row[:1] == ["#"] and len(row) == len(head[-1][2]) + 1:
            del row[0]  # NumPy and gnuplot write the names as a comment
    header = find_header([row for _, _, row in head], [line for line, _, _ in head], options)
    if header.start >= len(head):
        raise FeatlibError(NO_ROWS)
    grid = _body(data, separator, header, head[header.start :])
    if encoding == "cp1252" and not options.encoding:
        lines = [line for line, _, row in head if _OTHER_SCRIPT.search(",".join(row))]
        reason = "read as Western text, and perhaps garbled; if so, give the text encoding"
        grid.repaired += Lines.of(reason, lines, lossy=True)
    used = None if separator == _NO_SEPARATOR else separator
    return grid, replace(options, encoding=encoding, separator=used)


def _records(data: bytes, separator: str) -> Iterator[tuple[int, int, list[str]]]:
    """Each record's first line, its offset in the data, and its fields."""
    line, offset = 1, 0
    stream = io.BytesIO(data)
    reader = csv.reader(map(bytes.decode, stream), delimiter=separator, skipinitialspace=True)
    try:
        for row in reader:
            yield line, offset, row
            line, offset = reader.line_num + 1, stream.tell()
    except csv.Error as error:  # a field beyond the csv module's 128 KiB
        raise _open_quote(line) from error


def _open_quote(line: int) -> FeatlibError:
    return FeatlibError(
        f"A cell from line {line} on does not end: a quotation mark is never closed, or the file "
        "is truncated. Close or remove the mark, or export the file again."
    )


def _separator(data: bytes) -> str:
    """The separator that gives the most rows the same number of fields.

    Unlike csv.Sniffer, counting fields is not misled by titles, footnotes or decimal commas.
    """
    best, best_score = _NO_SEPARATOR, (0, False)
    for separator in SEPARATOR_NAMES:
        if separator == " " and best != _NO_SEPARATOR:
            break
        try:
            records = islice(_records(data, separator), HEAD_ROWS)
            rows = [row for _, _, row in records if "".join(row).strip()]
        except FeatlibError:
            continue
        widths = Counter(len(row) for row in rows if len(row) > 1)
        if not widths:
            continue
        width, agreeing = widths.most_common(1)[0]
        split = [row for row in rows if len(row) > 1]
        if len(rows[0]) == 1 and (
            all(is_value(separator.join(row).strip()) for row in split)  # 1,5 or 1 234
            or (separator in ", " and len(split) < len(rows) / 3)
            or (separator == "," and _are_phrases(data, rows))
        ):
            continue
        if separator == " " and not _are_spaced_columns(rows):
            continue
        score = (agreeing, len(rows[0]) == width)
        if score > best_score:
            best, best_score = separator, score
    return best


def _are_phrases(data: bytes, rows: list[list[str]]) -> bool:
    """Whether the lines under a single name are like "Lee, Ann", with commas as in prose."""
    _, *lines = data[:100_000].lstrip().splitlines()[:HEAD_ROWS]
    in_prose = all(line and not re.search(rb',\S|"', line) for line in lines[:-1])
    return in_prose and not any(is_value(cell) for row in rows for cell in row)


def _are_spaced_columns(rows: list[list[str]]) -> bool:
    """As opposed to one column of words, or of values such as "5 €" and "1 Jan 2024"."""
    rows = [row for row in rows if not row[0].startswith("#")] or rows
    width, agreeing = Counter(map(len, rows)).most_common(1)[0]
    last = rows[-1]
    one_value = is_value(" ".join(last)) and not all(map(is_value, last))
    return width > 1 and agreeing >= 0.9 * len(rows) and any(map(is_value, last)) and not one_value


def _without_padding(data: bytes, separator: str) -> bytes:
    """Arrow's parser cannot skip spaces after a separator, and would miss a quote behind them."""
    text = io.StringIO()
    writer = csv.writer(text, delimiter=separator, lineterminator="\n")
    writer.writerows(row for _, _, row in _records(data, separator))
    return text.getvalue().encode()


def _body(
    data: bytes,
    separator: str,
    header: Header,
    sample: list[tuple[int, int, list[str]]],
) -> Grid:
    first_line, offset, _ = sample[0]
    rows = [row for _, _, row in sample if "".join(row).strip()]
    if not rows:
        raise FeatlibError(NO_ROWS)
    named = len(header.names)
    widths = Counter(len(row) for row in rows)
    usual = max(widths, key=lambda width: (widths[width], width == named, width))
    header_line = data[data.rfind(b"\n", 0, max(0, offset - 1)) + 1 : offset]
    if header.rows and usual > max(named, header_line.count(separator.encode()) + 1):
        header = _with_row_names(header, rows, data[offset : offset + 1] == b'"', first_line)
    width = max(usual, len(header.names))
    line_count = data.count(b"\n", offset, -1) + 1
    try:
        check_shape(line_count, width, HEAD_ROWS)
    except FeatlibError:
        if data.find(b'"', offset) < 0:
            raise
        # Cells with line breaks make rows fewer than lines, but by no great factor.
        check_shape(line_count // 4, width, HEAD_ROWS)

    try:
        table, ragged = _parse(pa.py_buffer(data)[offset:], separator, usual)
    except pa.ArrowInvalid as error:  # a record of megabytes
        last = deque(_records(data, separator), maxlen=1).pop()
        raise _open_quote(last[0]) from error
    check_shape(len(table) + len(ragged), width, HEAD_ROWS)
    grid = _merge(table, ragged, separator, header, width)
    grid.lines += first_line
    if len(grid.lines) < line_count:
        breaks = np.zeros_like(grid.lines)
        for column in grid.columns:
            breaks += pc.count_substring(column, "\n").fill_null(0).to_numpy()
        grid.lines[1:] += np.cumsum(breaks)[:-1]
        _check_quotes(data, separator, grid.lines[np.flatnonzero(breaks)])
    _check_last_line(data, separator, grid, first_line + line_count - 1)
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


def _with_row_names(header: Header, rows: list[list[str]], quoted: bool, line: int) -> Header:
    """Explain rows that are longer than the header, or refuse rather than shift the columns."""
    named = len(header.names)
    longer = [row for row in rows if "".join(row[named:]).strip()]
    if len(longer) < len(rows) / 2:
        return header
    if quoted and len({row[0] for row in rows if len(row) == named + 1}) == len(rows):
        return replace(header, names=["", *header.names])  # as R's write.table saves a table
    raise FeatlibError(
        f"The header on line {header.line} has {named} names, but rows from line {line} on have "
        f"{len(longer[0])} fields. Name every column, put quotation marks around values that "
        "contain the separator, or give another separator or header."
    )


def _merge(
    table: pa.Table, ragged: dict[int, str], separator: str, header: Header, width: int
) -> Grid:
    """Put the ragged records back in their places, cut or padded to the table's width."""
    count = len(table) + len(ragged)
    fields = np.broadcast_to(np.int32(table.num_columns), count)
    blanks = (pa.nulls(len(table), pa.string()) for _ in range(width - table.num_columns))
    columns = table.columns + [pa.chunked_array([blank]) for blank in blanks]
    if ragged:
        rows, fields = [], fields.copy()
        for position, text in ragged.items():
            row = next(_records(text.encode(), separator), (0, 0, []))[2]
            if "".join(row[width:]).strip():
                # Kept in the last cell, so that the line breaks among them are counted.
                fields[position], row[width - 1 :] = len(row), ["".join(row[width - 1 :])]
            else:
                fields[position] = min(len(row), width)
            rows.append(row[:width] + [""] * (width - len(row)))
        aside = np.zeros(count, bool)
        aside[list(ragged)] = True
        order = np.argsort(np.argsort(aside, kind="stable"), kind="stable")
        for position, cells in enumerate(zip(*rows, strict=True)):
            extra = pa.array([cell or None for cell in cells], pa.string())
            column = pa.chunked_array([*columns[position].chunks, extra])
            columns[position] = column if aside[len(table) :].all() else column.take(order)
    return Grid(header, columns, np.arange(count, dtype=np.int32), fields)


def _check_quotes(data: bytes, separator: str, lines: np.ndarray) -> None:
    """A stray quotation mark swallows the rows after it; a true multi-line cell ends properly."""
    ends = np.flatnonzero(np.frombuffer(data, np.uint8) == ord("\n"))
    starts = np.append(0, ends + 1)
    for line in lines:
        try:
            stream = io.BytesIO(data)
            stream.seek(starts[line - 1])
            next(csv.reader(map(bytes.decode, stream), delimiter=separator, strict=True))
        except csv.Error as error:
            raise _open_quote(line) from error


def _check_last_line(data: bytes, separator: str, grid: Grid, last_line: int) -> None:
    # Copying and editing often strip the tabs of a last row's empty cells.
    grid.cut_off = data[-1:] != b"\n" and separator != "\t"
    last = data[data.rfind(b"\n", 0, len(data) - 1) + 1 :].decode()
    mark = re.escape(separator)
    unclosed = re.fullmatch(
        rf'(?:(?:"(?:[^"]|"")*+"|(?!"))[^{mark}]*+{mark})*+"(?:[^"]|"")*+', last
    )
    if unclosed and grid.lines[-1] == last_line:
        raise _open_quote(last_line)
