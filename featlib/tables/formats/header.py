"""What lies above a table's rows: a preamble, the names, and units or other facts."""

import re
from bisect import bisect_left
from dataclasses import dataclass
from itertools import pairwise

from featlib.errors import FeatlibError, listed
from featlib.standalone.spelling import CURRENCY
from featlib.tables.formats.run import NO_NAME, Row, Run, filled, is_value
from featlib.tables.report import Lines, Options
from featlib.tables.values.cells import MISSING
from featlib.tables.values.dates import is_date
from featlib.tables.values.durations import is_duration
from featlib.tables.values.numbers import is_number

NO_ROWS = "The file has a header but no rows of data. Export the table again with its rows."
_MOST_ROWS = 4  # of a header
_UNIT = re.compile(
    r"[(\[{].*[)\]}]|.*[%°/$€£²³µ].*|in .+|[kcmd]?[gmlsw]|km|h|min|lbs?|ft|mph|kwh?|"
    rf"{CURRENCY}|units?|count|(second|minute|hour|day|week|month|year|dollar|euro)s?|"
    r"[kMGhm]?(Pa|W|V|J|Hz|Wh|bar|mol)|K|pp[mb]|psi|[rb]pm|mmHg|deg(rees?)? ?[CF]?|hp|cc|sec|"
    r"#?yr|mo|dy|hr|mn|"
    r"people|persons|pcs|percent|text|number|thousands?|millions?",
)
_COMMENT = re.compile(r"#+ ?[^#]")


@dataclass(frozen=True)
class Header:
    names: list[str]  # as written: some may be blank or repeated
    start: int  # the position of the first row below the header
    line: int  # as in Options.header
    rows: int
    skipped: list[Lines]
    main: int  # the last of its rows that has names, from 0


def find_run(head: list[Row], lines: list[int], options: Options) -> Run:
    """Among the rows that the options allow. `lines` holds the line on which each starts."""
    first = bisect_left(lines, options.first_row or options.header or 0)
    stop = bisect_left(lines, options.last_row + 1) if options.last_row else len(head)
    return Run(head[:stop], first)


def find_header(run: Run, lines: list[int], options: Options) -> Header:
    rows = run.rows
    if not any(rows):
        if options.last_row:
            raise FeatlibError(f"There is nothing in the file down to line {options.last_row}.")
        raise FeatlibError("The file is empty: no cell has anything in it. Export the table again.")
    if not run.members:
        line = options.first_row or options.header
        raise FeatlibError(f"There is nothing in the file from line {line} on.")
    if options.header:
        first, count = bisect_left(lines, options.header), 1
        if lines[first : first + 1] != [options.header] or not any(rows[first : first + 1]):
            raise FeatlibError(
                f"There are no column names on line {options.header}. Give as the header row the "
                "number of the line that has them, counting from 1, or 0 if there are none."
            )
    else:
        first, count = _locate(run, stacks=options.separator != " ")
    count = 0 if options.header == 0 else count and (options.header_rows or count)
    if options.first_row:
        first_data = bisect_left(lines, options.first_row)
        first, count = min(first, first_data), max(0, min(count, first_data - first))

    names, unused = _names(run, rows[first : first + count])
    main = max(set(range(count)) - set(unused), default=0)
    above = [position for position in range(first) if rows[position]]
    guessed = options.header is None and options.first_row is None
    held_data = guessed and any(
        sum(map(is_value, rows[at])) > 1 or _is_data(run, at) for at in above
    )
    doubtful = _doubtful(run, first, count) if guessed and not options.header_rows else []
    unused = [first + row for row in unused if first + row not in doubtful]
    reason = "taken for column names; if it is data, say which lines hold the header"
    skipped = [
        *Lines.of(reason, [lines[row] for row in doubtful], lossy=True),
        *Lines.of("above the table left out", [lines[row] for row in above], held_data),
        *Lines.of("of units or group names left out", [lines[row] for row in unused]),
    ]
    return Header(names, first + count, lines[first] if count else 0, count, skipped, main)


def unique_names(written: list[str]) -> tuple[list[str], list[str]]:
    """A distinct name for every column, and a remark on each kind of change.

    >>> unique_names(["", "x", "x", "x_2"])[0]
    ['column_1', 'x', 'x_3', 'x_2']
    """
    names: dict[str, None] = {}
    taken = set(written)
    changes: dict[bool, list[str]] = {}
    for position, original in enumerate(written, 1):
        name = stem = original or f"column_{position}"
        copy = 1
        while name in names or (name != original and name in taken):
            copy += 1
            name = f"{stem}_{copy}"
        names[name] = None
        if name != original:
            changes.setdefault(bool(original), []).append(name)
    return list(names), [
        f"Columns with {'a repeated' if repeated else 'no'} name are called {listed(new)}."
        for repeated, new in changes.items()
    ]


def is_period(cell: str) -> bool:
    return _is_year(cell) or is_date(cell)


def _locate(run: Run, stacks: bool) -> tuple[int, int]:
    """The position of the header's first row and the number of its rows, which may be 0."""
    rows = run.rows
    if not run.value_columns:
        first = next((at for at in run.members if not _is_remark(run, at)), run.members[0])
        return first, 0 if _recurs(run, first) else 1

    start = run.members[0]
    nearest = _nearest_names(run, start)
    if _values_are_names(run, start, headed=nearest is not None):
        nearest, stacks = start, False
    if nearest is None:
        return start, 0
    first = nearest
    while first and (stacks or _are_known_units(rows[first])) and _also_heads(run, first - 1):
        first -= 1
    last = first
    while last + 1 - first < _MOST_ROWS and _continues_header(run, last + 1):
        last += 1
    # Group names leave most cells blank.
    while first and last + 1 - first < _MOST_ROWS and not _names_all(rows[last]):
        above = rows[first - 1]
        if not any(above[1:]) or any(map(is_value, above)) or _is_remark(run, first - 1):
            break
        first -= 1
    return first, last + 1 - first


def _nearest_names(run: Run, start: int) -> int | None:
    """The last row of names above the run, or else a row that is in part names."""
    above = [at for at in range(start - 1, -1, -1) if run.rows[at]]
    in_part = None
    for at in above:
        row = run.rows[at]
        if run.could_be_names(row) and not _is_detail(run, row):
            return at if in_part is None or run.is_wide(row) else in_part
        if filled(row) > 1 and not _is_detail(run, row) and not _COMMENT.match(row[0]):
            is_words = not any(map(is_value, row))
            if is_words or not all(map(is_value, run.in_value_columns(row))):
                in_part = at
    return in_part


def _also_heads(run: Run, position: int) -> bool:
    row, below = run.rows[position], run.rows[position + 1]
    if not run.is_wide(row) or any(map(is_value, row)):
        return False
    if _are_known_units(below):
        return True
    is_complete = _names_all(below) and len(below) >= run.width
    return not _is_remark(run, position) and not (is_complete and filled(row) < filled(below))


def _is_remark(run: Run, position: int) -> bool:
    """Whether a row is a comment, a label with its value, or a title with separators in it."""
    row = run.rows[position]
    if _is_detail(run, row) or len(run.records[position]) > max(run.fields + 1, run.width):
        return True
    # Where the table's own rows begin with #, as colours do, it marks no comment.
    return bool(_COMMENT.match(row[0])) and not _COMMENT.match(run.rows[run.members[-1]][0])


def _is_detail(run: Run, row: Row) -> bool:
    if len(row) == 2 and is_date(row[1]) and not is_value(row[0]) and not run.agrees(row):
        return True
    return row[0].endswith(":") and len(row) == 2 < run.width


def _is_data(run: Run, position: int) -> bool:
    return bool(run.value_columns) and run.agrees(run.rows[position])


def _values_are_names(run: Run, position: int, headed: bool) -> bool:
    """Years, dates, times, 5% and 0, 1, 2 serve as names, over columns that hold something else."""
    row = run.rows[position]
    cells = run.in_value_columns(row)
    lower = [run.in_value_columns(run.rows[at]) for at in run.members if at > position][:30]
    if not lower:
        return False
    foreign = any(
        all(map(test, cells)) and not all(map(test, lower[-1]))
        for test in (_is_year, is_date, is_duration, _has_unit)
    )
    steps = _steps(cells)
    if headed and any(len(above) >= len(row) for above in run.rows[:position]):
        stands_out = set(steps) == {1} or not run.rows[position - 1]
        return foreign and len(cells) > 1 and stands_out
    if foreign or not steps:
        return foreign
    if len(set(steps)) == 1 and (cells[0] == "0" or steps not in map(_steps, lower)):
        fractions = any(re.search(r"[.,]", cell) for below in lower for cell in below)
        counts = steps == [1] and (_is_year(cells[0]) or (fractions and int(cells[0]) < 2))
        if len(steps) > 1 or counts:
            return True
    return _names_levels(run, position)


def _steps(cells: Row) -> list[int]:
    """The differences along a row, if it has only rising whole numbers."""
    if not all(re.fullmatch(r"\d{1,9}", cell) for cell in cells):
        return []
    steps = [int(right) - int(left) for left, right in pairwise(cells)]
    return steps if min(steps, default=0) > 0 else []


def _labels_below(run: Run, position: int, column: int) -> Row:
    rows = (run.rows[at] for at in run.members if at > position)
    return [row[column] for row in rows if column < len(row) and row != run.rows[position]]


def _recurs(run: Run, position: int) -> bool:
    """Whether most of a row is found again further down. Names seldom are."""
    cells = enumerate(run.rows[position])
    found = sum(cell in _labels_below(run, position, column) for column, cell in cells if cell)
    return found > max(2, run.width) / 2


def _names_levels(run: Run, position: int) -> bool:
    """Whether a row's words are foreign to every column of repeating labels."""
    foreign = []
    for column, cell in enumerate(run.rows[position]):
        labels = [] if column in run.value_columns else _labels_below(run, position, column)
        if labels and 4 * len(set(labels)) <= len(labels):
            foreign.append(cell not in labels)
    return bool(foreign) and all(foreign)


def _continues_header(run: Run, position: int) -> bool:
    if position >= run.members[-1] or any(map(is_value, run.rows[position])):
        return False
    row, above = run.rows[position], run.rows[position - 1]
    if row and not "".join(row).strip("-–—= "):  # a rule, or "no unit" throughout
        return True
    words = run.in_value_columns(row)
    if not words or any(map(NO_NAME.fullmatch, words)):
        return False
    if _is_units(run, row):
        return True
    if 2 * len(words) < len(run.value_columns):
        return False
    if any(cell in _labels_below(run, position, column) for column, cell in enumerate(row) if cell):
        return False
    # "Sofa,on request" is a row of data, so one word among the numbers is not enough.
    return len(set(words)) > 1 or not all(above[1:]) or len(above) < len(row)


def _doubtful(run: Run, first: int, count: int) -> list[int]:
    """The rows of a detected header that could as well be data."""
    if count > 1 and _names_all(run.rows[first]):
        last = run.rows[first + count - 1]
        has_labels = len(run.in_value_columns(last)) < len(_words(last))
        return [first + count - 1] if has_labels and not _are_known_units(last, 0.99) else []
    cells = run.in_value_columns(run.rows[first])
    numbers = count == 1 and cells and all(map(is_number, cells))
    usual = all(map(_is_year, cells)) or cells[:3] == ["0", "1", "2"]
    return [first] if numbers and not usual else []


def _is_year(cell: str) -> bool:
    return re.fullmatch(r"(19|20)\d\d", cell) is not None


def _has_unit(cell: str) -> bool:
    return cell[-1] == "%" or cell[-1].isalpha()


def _words(row: Row) -> Row:
    return [cell for cell in row if cell.strip("-–—= ") and not MISSING.fullmatch(cell)]


def _are_known_units(row: Row, share: float = 0.5) -> bool:
    words = _words(row)
    return sum(bool(_UNIT.fullmatch(word)) for word in words) > share * len(words) or not words


def _is_units(run: Run, row: Row) -> bool:
    """A row with words only over the columns of values needs little to pass for units."""
    words = _words(row)
    unlabelled = words == _words(run.in_value_columns(row))
    hinted = len(words) < run.width or _are_known_units(row, share=0)
    return _are_known_units(row) or (unlabelled and hinted)


def _names_all(row: Row) -> bool:
    """Whether a row tells the columns apart. The first, an index, may go unnamed."""
    return all(row[1:]) and len(set(row)) == len(row)


def _names(run: Run, rows: list[Row]) -> tuple[list[str], list[int]]:
    """One name a column from the header's rows, and which of those rows were not needed."""
    width = max(map(len, rows), default=0)
    rows = [row + [""] * (width - len(row)) for row in rows]
    main = next((at for at, row in enumerate(rows) if _names_all(row)), None)
    used = list(range(len(rows)))
    if main is not None:
        lower = [at for at in used[main + 1 :] if not _is_units(run, rows[at])]
        used = [*used[: main + 1], *lower] if lower else [main]
    elif len(rows) > 1 and all(map(_UNIT.fullmatch, _words(rows[-1]))) and all(rows[-2][1:]):
        used.pop()
    parts = [rows[at] for at in used]
    if not _names_all(_joined(parts)):
        for upper, below in pairwise(parts):
            for column in range(1, width):  # a merged cell is written in its first column only
                if not upper[column] and below[column] and below[column - 1]:
                    upper[column] = upper[column - 1]
    return _joined(parts), [at for at in range(len(rows)) if at not in used]


def _joined(rows: list[Row]) -> Row:
    return [" ".join(dict.fromkeys(filter(None, parts))) for parts in zip(*rows, strict=True)]
