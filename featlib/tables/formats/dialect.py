"""How a text is split into fields, and its rewriting as the plain CSV that Arrow reads."""

import csv
import io
import re
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice, tee

import numpy as np

from featlib.errors import FeatlibError
from featlib.tables.formats.header import find_run
from featlib.tables.formats.run import Row, Run, head_of, is_value
from featlib.tables.report import SEPARATOR_NAMES, Options
from featlib.tables.values.numbers import may_be_number

NO_SEPARATOR = "\x1f"  # for a file of one column
_SENTENCE_OR_CODE = re.compile(r"( [a-z]+){3}[.!?]$|[={};]|^#+ ")


def records(data: bytes, separator: str) -> Iterator[tuple[int, Row]]:
    """Each record's first line, and its fields. A space stands for any run of spaces and tabs."""
    lines: Iterator[str] = map(bytes.decode, io.BytesIO(data))
    if separator == " ":
        lines = (line.replace("\t", " ").strip(" \n") + "\n" for line in lines)
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
    line = 1
    try:
        for row in reader:
            yield line, row
            line = reader.line_num + 1
    except csv.Error as error:  # a field beyond the csv module's 128 KiB
        raise open_quote(line) from error


def head(data: bytes, separator: str, options: Options) -> tuple[list[int], list[Row]]:
    """The first records' lines, and their fields."""
    numbered, unnumbered = tee(records(data, separator))
    rows = head_of((row for _, row in unnumbered), options.first_row or options.header or 0)
    return [line for line, _ in islice(numbered, len(rows))], rows


def open_quote(line: int) -> FeatlibError:
    return FeatlibError(
        f"A cell from line {line} on does not end: a quotation mark is never closed, or the file "
        "is truncated. Close or remove the mark, or export the file again."
    )


def find_separator(data: bytes, options: Options) -> str:
    """Of the separators that give a long run, the one that fits the line above it, and then the
    one that leaves the most text in whole values: 1,5;2 has 1,5 and 2, and not just 1."""
    runs: dict[str, Run] = {}
    for separator in SEPARATOR_NAMES:
        with suppress(FeatlibError):
            lines, rows = head(data, separator, options)
            if any(len(row) > 1 for row in rows):
                runs[separator] = find_run(rows, lines, options)
    runs = {separator: run for separator, run in runs.items() if _is_table(run, separator)}
    longest = max(map(_length, runs.values()), default=0)

    if not runs and data.startswith(b'"') and b'" "' in data[: data.find(b"\n")]:
        return " "  # quotation marks show where words alone do not
    shared = set.intersection(*(set(run.members) for run in runs.values())) if runs else set()

    def merit(separator: str) -> tuple[bool, int, int]:
        run, above = runs[separator], _fields_above(runs[separator])
        fit = 2 if above in (None, run.fields) else int(above == run.fields - 1 > 1)
        cells = (cell for at in sorted(shared or run.members)[:10] for cell in run.rows[at][:50])
        in_values = sum(len(cell) for cell in cells if is_value(cell) or may_be_number(cell))
        return _length(run) >= 0.7 * longest, fit, in_values

    return max(runs, key=merit, default=NO_SEPARATOR)


def _length(run: Run) -> int:
    """How many of the run's lines, and the one above, have its number of fields."""
    span = run.records[max(0, run.members[0] - 1) : run.members[-1] + 1]
    return sum(len(record) == run.fields for record in span)


def _fields_above(run: Run) -> int | None:
    """Of the nearest line above the run that is no comment."""
    above = (run.records[at] for at in range(run.members[0] - 1, -1, -1) if run.rows[at])
    return next((len(row) for row in above if not row[0].startswith("#")), None)


def _is_table(run: Run, separator: str) -> bool:
    """As opposed to prose, or one column of phrases or of values such as 1,5 and 1 Jan 2024."""
    if run.fields < 2:
        return False
    rows = [run.rows[at] for at in run.members]
    span = run.rows[run.members[0] : run.members[-1] + 1] if run.value_columns else run.rows
    share = _length(run) / sum(map(bool, span))
    under_one_name = _fields_above(run) == 1
    if all(is_value(separator.join(row)) for row in rows) and (
        under_one_name or (separator == " " and not all(map(is_value, rows[-1])))
    ):
        return False
    if separator == " ":
        enough = 2 if under_one_name or len(rows) < 3 < run.fields else 1
        return len(run.value_columns) >= enough and share >= 0.8 and 3 * len(rows) >= _lines(run)
    return separator != "," or share >= 0.4 or len(run.value_columns) > 1


def _lines(run: Run) -> int:
    """How many lines from the run's first on could be rows."""
    return sum(bool(row) and not row[0].startswith("#") for row in run.rows[run.members[0] :]) - 3


def is_prose(data: bytes, run: Run, separator: str) -> bool:
    """Whether a text's commas are those of phrases such as "Lee, Ann", or of sentences."""
    if separator != "," or run.value_columns or re.search(rb',[^\s\d]|^"', data[:10_000], re.M):
        return False
    cells = [cell for at in run.members for cell in run.rows[at]]
    words = np.mean([len(cell.split()) for cell in cells])
    return bool(_fields_above(run) == 1 or words >= 3)


def is_running_text(run: Run) -> bool:
    """Whether the lines of a single column are sentences or code, and not values or labels."""
    lines = [row[0] for row in run.rows if row]
    odd = [line for line in lines if len(line.split()) > 5 or _SENTENCE_OR_CODE.search(line)]
    return not run.value_columns and len(odd) > len(lines) / 4


def with_doubled_quotes(data: bytes) -> bytes:
    """Databases write a quotation mark within a cell as \\", where spreadsheets double it."""
    if not re.search(rb'\\"[^"\n,;|\t]', data):
        return data
    return re.sub(rb'\\([\\"])', lambda mark: b'""' if mark[1] == b'"' else b"\\", data)


def without_padding(data: bytes, separator: str) -> bytes:
    """Arrow cannot skip spaces after a separator, and would miss a quotation mark behind them."""
    return _as_csv((row for _, row in records(data, separator)), separator)


def without_stray_quotes(data: bytes, separator: str, run: Run) -> tuple[bytes, list[int]]:
    """Two lone quotation marks make one cell of all between them. Where each of their lines is a
    whole row of the table, the marks are text: inches, or ditto marks. Gives those lines too."""
    if b'"' not in data:
        return data, []
    characters = np.frombuffer(data, np.uint8)
    ends = np.flatnonzero(characters == ord("\n"))
    marks = np.searchsorted(ends, np.flatnonzero(characters == ord('"')))
    odd = np.flatnonzero(np.bincount(marks) % 2).tolist()
    lines = data.split(b"\n") if odd else []

    def fields(at: int) -> Row:
        return lines[at].decode().split(separator)

    def is_row(at: int) -> bool:
        typed = run.value_columns and run.agrees([cell.strip() for cell in fields(at)])
        return bool(typed) and len(fields(at)) == run.fields

    stray: list[int] = []
    opener = None
    for at in odd:
        if opener is not None:
            if is_row(opener) and is_row(at):
                stray += [opener, at]
            opener = None
        elif any(cell.startswith('"') for cell in fields(at)):
            opener = at
    if stray and opener is not None and is_row(opener):
        stray.append(opener)
    for at in stray:
        lines[at] = _as_csv(iter([fields(at)]), separator).removesuffix(b"\n")
    return b"\n".join(lines) if stray else data, [at + 1 for at in stray]


def _as_csv(rows: Iterator[Row], separator: str) -> bytes:
    text = io.StringIO()
    csv.writer(text, delimiter=separator, lineterminator="\n").writerows(rows)
    return text.getvalue().encode()
