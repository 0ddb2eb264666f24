"""Finding the column names among the first rows of a file."""

import re
from dataclasses import dataclass
from itertools import pairwise, takewhile, zip_longest

from featlib.errors import FeatlibError, listed
from featlib.tables.report import Lines, Options
from featlib.tables.values.cells import MISSING, stripped
from featlib.tables.values.dates import is_date
from featlib.tables.values.numbers import CURRENCY, is_number

HEAD_ROWS = 200  # how many rows are looked at
NO_ROWS = "The file has a header but no rows of data. Export the table again with its rows."
_UNIT = re.compile(
    r"[(\[].*[)\]]|.*[%°/$€£²³µ].*|in .+|[kcmd]?[gmlsw]|km|h|min|lbs?|ft|mph|kwh?|"
    rf"{CURRENCY}|"
    r"units?|count|years?|days?|hours?|people|persons|pcs|dollars|euros?|percent|text",
)
_NO_NAME = re.compile(
    r"[<>≤≥~] ?[\d.,]+|unknown|pending|tb[acd]|on request|n\.?d\.?", re.IGNORECASE
)


@dataclass(frozen=True)
class Header:
    names: list[str]  # as written: some may be blank or repeated
    start: int  # the position of the first row below the header
    line: int  # as in Options.header
    rows: int
    skipped: list[Lines]


def is_value(cell: str) -> bool:
    return is_number(cell) or is_date(cell)


def find_header(head: list[list[str]], lines: list[int], options: Options) -> Header:
    """`head` holds a file's first rows, and `lines` the line on which each starts."""
    rows = [[" ".join(stripped(cell).split()) for cell in row] for row in head]
    for row in rows:
        while row and not row[-1]:
            row.pop()
    if not any(rows):
        raise FeatlibError("The file is empty: no cell has anything in it. Export the table again.")
    sample = _Sample(rows)
    if options.header is None:
        first, count = sample.locate_header()
    elif options.header == 0:
        first, count = 0, 0
    elif options.header in lines and rows[lines.index(options.header)]:
        first, count = lines.index(options.header), 1
    else:
        raise FeatlibError(
            f"There are no column names on line {options.header}. Give as header the number of "
            "the line that has them, counting from 1, or 0 if there are none."
        )
    count = count and (options.header_rows or count)
    names, unused = _names(rows[first : first + count])
    above = [position for position in range(first) if rows[position]]
    held_data = options.header is None and any(map(sample.is_data, above))
    guessed = options.header is None and options.header_rows is None
    doubtful = sample.doubtful_names(first, count) if guessed else []
    unused = [row for row in unused if first + row not in doubtful]
    reason = "taken for column names; if it is data, say which lines hold the header"
    skipped = [
        *Lines.of(reason, [lines[row] for row in doubtful], lossy=True),
        *Lines.of("above the table left out", [lines[row] for row in above], held_data),
        *Lines.of("of units or group names left out", [lines[first + row] for row in unused]),
    ]
    return Header(names, first + count, lines[first] if count else 0, count, skipped)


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


class _Sample:
    """The first rows, with what their lower part shows about the columns."""

    def __init__(self, rows: list[list[str]]) -> None:
        self.rows = rows
        filled = [position for position, row in enumerate(rows) if row]
        counts = sorted(_filled(rows[position]) for position in filled)
        self.width = counts[len(counts) * 3 // 4]
        # Titles and notes fill one or two cells; the table's own rows fill most.
        least = min(self.width, max(2, self.width // 2 + 1))
        self.wide = [position for position in filled if _filled(rows[position]) >= least]
        comments = list(takewhile(lambda row: re.match(r"#+ ?[^#]", rows[row][0]), self.wide))
        rest = self.wide[len(comments) :]
        if (
            len(rest) > 1
            and not any(map(is_value, rows[rest[0]]))
            and any(map(is_value, rows[rest[-1]]))
        ):
            self.wide = rest  # comments with separators in them, above the names
        self.below = [rows[position] for position in self.wide[max(1, len(self.wide) // 3) :]][-30:]
        self.columns = [
            [cell for cell in column if cell and not MISSING.fullmatch(cell)]
            for column in zip_longest(*self.below, fillvalue="")
        ]
        self.valued = [
            position
            for position, column in enumerate(self.columns)
            if column and 2 * sum(map(is_value, column)) >= len(column)
        ]

    def locate_header(self) -> tuple[int, int]:
        """The position of the first header row and the number of them, which may be 0."""
        first = self._first_of_table()
        if self.is_data(first):
            above = self.rows[first - 1] if first else []
            # A header can leave most of its names blank, and so not count as wide.
            named = _filled(above) > 1 and not any(map(is_value, above))
            return (first - 1, 1) if named else (first, 0)
        last = first
        while last - first < 2 and self._continues_header(last + 1):
            last += 1
        if first and not _names_all(self.rows[last]) and any(self.rows[first - 1][1:]):
            first -= not any(map(is_value, self.rows[first - 1]))
        return first, last - first + 1

    def doubtful_names(self, first: int, count: int) -> list[int]:
        """The rows of a detected header that could as well be data."""
        if count > 1 and _names_all(self.rows[first]):
            lower = range(first + 1, first + count)
            return [row for row in lower if not _is_units(self.rows[row], share=0.99)]
        cells = self._in_value_columns(first)
        numbers = count == 1 and cells and all(map(is_number, cells))
        usual = all(map(_is_year, cells)) or cells[:3] == ["0", "1", "2"]
        return [first] if numbers and not usual else []

    def _first_of_table(self) -> int:
        """Passes over lines such as "Exported,2024-01-31", which can be as wide as the table."""
        for position, following in pairwise(self.wide[:30]):
            if self._is_labels(position) and self.is_data(following):
                start = position
                while start - 1 in self.wide and self._could_head(start - 1, position):
                    start -= 1
                earlier = [row for row in self.wide if row < start]
                if not earlier or not self.rows[start - 1]:
                    return start
                narrower = [len(self.rows[row]) < len(self.rows[position]) for row in earlier]
                if all(narrower) or all(self._is_detail(row, position) for row in earlier):
                    return start
                break
        first, *rest = self.wide
        set_apart = len(rest) > 1 and not self.rows[rest[0] - 1] and self.rows[rest[0] + 1]
        if set_apart and len(self.rows[first]) < self.width:
            return rest[0]
        return first

    def _could_head(self, position: int, names: int) -> bool:
        return not self._is_detail(position, names) and not any(map(is_value, self.rows[position]))

    def _is_detail(self, position: int, names: int) -> bool:
        """Whether a row above the names is a label and its value."""
        row = self.rows[position]
        if row[0].endswith(":"):
            return True
        dated = not is_value(row[0]) and is_date(row[-1]) and not self.is_data(position)
        return len(row) == 2 and (len(self.rows[names]) > 2 or dated)

    def _in_value_columns(self, position: int) -> list[str]:
        row = self.rows[position]
        cells = (row[column] for column in self.valued if column < len(row))
        return [cell for cell in cells if cell and not MISSING.fullmatch(cell)]

    def _is_labels(self, position: int) -> bool:
        cells = self._in_value_columns(position)
        return bool(cells) and not self.is_data(position) and not any(map(is_date, cells[:1]))

    def is_data(self, position: int) -> bool:
        row, cells = self.rows[position], self._in_value_columns(position)
        if not self.valued:
            return self._share_recurring(row) > 0.5
        if not cells or len(row) <= self.width / 2 or not all(map(is_value, cells)):
            return False
        # Years, dates, 5% and 0, 1, 2 also serve as names, over columns that hold something else.
        headed = any(len(self.rows[above]) >= len(row) for above in self.wide if above < position)
        under = [self.columns[column][0] for column in self.valued if column < len(row)]
        periods = any(all(map(t, cells)) and not all(map(t, under)) for t in _NAME_LIKE)
        if headed:
            return not (periods and len(cells) > 1)
        return not (periods or self._counts_up(position))

    def _counts_up(self, position: int) -> bool:
        """Whether the row's numbers rise like names, such as 400, 410, 420, and unlike the rest."""
        steps = self._steps(position)
        if not steps:
            return False
        lower = [self._steps(row) for row in self.wide if row > position][:30]
        start = self._in_value_columns(position)[0]
        if len(set(steps)) == 1 and (start == "0" or steps not in lower):
            fractions = any(
                re.search(r"[.,]", cell) for at in self.valued for cell in self.columns[at]
            )
            if len(steps) > 1 or (
                steps == [1] and (_is_year(start) or (fractions and int(start) < 2))
            ):
                return True
        return self._names_levels(self.rows[position])

    def _steps(self, position: int) -> list[int]:
        """The differences along a row, if it has only rising whole numbers."""
        cells = self._in_value_columns(position)
        steps = (
            [int(b) - int(a) for a, b in pairwise(cells)]
            if all(re.fullmatch(r"\d{1,9}", cell) for cell in cells)
            else []
        )
        return steps if min(steps, default=0) > 0 else []

    def _share_recurring(self, row: list[str]) -> float:
        """How much of a row is found again further down. Names seldom are."""
        others = [other for other in self.rows if other != row]
        found = (
            any(other[at : at + 1] == [cell] for other in others)
            for at, cell in enumerate(row)
            if cell
        )
        return sum(found) / max(2, self.width)

    def _names_levels(self, row: list[str]) -> bool:
        """Whether the row's text is foreign to every column of repeating labels."""
        foreign = [
            cell
            not in {
                other[position] for other in self.rows if other is not row and len(other) > position
            }
            for position, (cell, column) in enumerate(zip(row, self.columns, strict=False))
            if position not in self.valued and len(set(column)) * 4 <= len(column) > 0
        ]
        return bool(foreign) and all(foreign)

    def _continues_header(self, position: int) -> bool:
        if position >= self.wide[-1] or any(map(is_value, self.rows[position])):
            return False
        row, labels = self.rows[position], self._in_value_columns(position)
        if row and not "".join(row).strip("-–—= "):  # a rule, or "no unit" throughout
            return True
        if not labels or 2 * len(labels) < len(self.valued) or any(map(_NO_NAME.fullmatch, labels)):
            return False
        if _is_units(row):
            return True
        if any(cell in column for cell, column in zip(row, self.columns, strict=False)):
            return False
        # "Sofa,on request" is a row of data, so one word among the numbers is not enough.
        above = self.rows[position - 1]
        return len(set(labels)) > 1 or not all(above[1:]) or len(above) < len(row)


def _filled(row: list[str]) -> int:
    return sum(map(bool, row))


def _is_year(cell: str) -> bool:
    return re.fullmatch(r"(19|20)\d\d", cell) is not None


def _has_unit(cell: str) -> bool:
    return cell[-1] == "%" or cell[-1].isalpha()


_NAME_LIKE = (_is_year, is_date, _has_unit)


def _is_units(row: list[str], share: float = 0.5) -> bool:
    cells = [cell for cell in row if cell.strip("-–—= ") and not MISSING.fullmatch(cell)]
    units = sum(bool(_UNIT.fullmatch(cell)) for cell in cells)
    return units > share * len(cells) or not cells


def _names_all(row: list[str]) -> bool:
    """Whether a row tells the columns apart. The first, an index, may go unnamed."""
    return all(row[1:]) and len(set(row)) == len(row)


def _names(rows: list[list[str]]) -> tuple[list[str], list[int]]:
    """One name a column from the header's rows, and which of those rows were not needed."""
    width = max(map(len, rows), default=0)
    rows = [row + [""] * (width - len(row)) for row in rows]
    complete = [position for position, row in enumerate(rows) if _names_all(row)]
    if complete:
        main = complete[0]
        if all(map(_is_units, rows[main + 1 :])):
            return rows[main], [position for position in range(len(rows)) if position != main]
    for upper, lower in pairwise(rows):
        for column in range(1, width):  # a merged cell is written in its first column only
            if not upper[column] and lower[column] and lower[column - 1]:
                upper[column] = upper[column - 1]
    return [" ".join(dict.fromkeys(filter(None, parts))) for parts in zip(*rows, strict=True)], []
