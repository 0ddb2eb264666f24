"""Where a table is: the long run of lines that agree in their fields and types.

The run decides a text's separator and a workbook's sheet. The names are looked for above it, and
it ends where something else begins.
"""

import re
from collections import Counter
from collections.abc import Iterable
from functools import cache
from itertools import pairwise

from featlib.tables.values.cells import MISSING, shape, stripped
from featlib.tables.values.dates import is_date
from featlib.tables.values.durations import is_duration
from featlib.tables.values.numbers import is_number

HEAD_ROWS = 300  # how many rows are looked at
_HEAD_CELLS, _FEWEST_ROWS = 20_000, 15  # of a wide table, fewer
VALUE, WORD, BLANK = "v", "w", " "
Row = list[str]

NO_NAME = re.compile(r"[<>≤≥~] ?[\d.,]+|unknown|pending|tb[acd]|on request|n\.?d\.?", re.IGNORECASE)


def is_value(cell: str) -> bool:
    return is_number(cell) or is_date(cell) or is_duration(cell)


def head_of(rows: Iterable[Row], passed: int = 0) -> list[Row]:
    """Enough rows to find the run in, after some that are only `passed`."""
    head, cells = [], 0
    for position, row in enumerate(rows, -passed):
        if position >= (HEAD_ROWS if cells < _HEAD_CELLS else _FEWEST_ROWS):
            break
        head.append(row)
        cells += filled(row) if position >= 0 else 0
    return head


def tidy(row: Row) -> Row:
    """Without padding, and without the blank cells at its end."""
    cells = [" ".join(stripped(cell).split()) for cell in row]
    while cells and not cells[-1]:
        cells.pop()
    return cells


def filled(row: Row) -> int:
    return sum(map(bool, row))


def _cell_type(cell: str) -> str:
    if not cell or MISSING.fullmatch(cell):
        return BLANK
    return VALUE if is_value(cell) else WORD


class Run:
    """The longest run among some rows. `members` are the positions of its rows.

    >>> rows = [["Prices"], ["item", "price"], ["tea", "1.5"], ["bun", "2"], [], ["Source: till"]]
    >>> Run(rows).members, Run(rows).value_columns
    ([2, 3], [1])
    """

    def __init__(self, records: list[Row], first: int = 0) -> None:
        """Rows before the position `first` have no say."""
        self.records = records
        self.rows = [tidy(record) for record in records]
        self._type = cache(_cell_type)
        self._types = [self.types(row) for row in self.rows]
        voters = [at for at in range(first, len(records)) if self.rows[at]]

        weights: dict[int, float] = {}
        for at in voters:
            weights[len(records[at])] = weights.get(len(records[at]), 0) + self.weight(at)
        self.fields = max(weights, key=lambda count: (count > 1, weights[count], count), default=0)
        alike = [at for at in voters if len(records[at]) == self.fields]
        counts = sorted(filled(self.rows[at]) for at in alike)
        self.width = counts[len(counts) * 3 // 4] if counts else 0
        self.value_columns = self._vote([at for at in alike if self.is_wide(self.rows[at])])

        agreeing = [at for at in voters if self._agrees(self.rows[at], self._types[at])]
        labelled = agreeing if self.value_columns else []
        self._labels = {cell for at in labelled for cell in enumerate(self.rows[at]) if cell[1]}
        runs = [agreeing[:1]]
        for previous, at in pairwise(agreeing):
            if self._parts(runs[-1], range(previous + 1, at)):
                runs.append([])
            runs[-1].append(at)
        self.members = max(runs, key=len) or alike

    def types(self, row: Row) -> str:
        return "".join(self._type(shape(cell)) for cell in row)

    def weight(self, position: int) -> float:
        """How much a row is like a table's. Any text has words, but few have values in columns."""
        types = self._types[position]
        return types.count(VALUE) + types.count(WORD) / 10

    def is_wide(self, row: Row) -> bool:
        """Titles and notes fill one or two cells; the table's own rows fill most."""
        return filled(row) >= max(1, min(self.width, max(2, self.width // 2 + 1)))

    def in_value_columns(self, row: Row) -> Row:
        cells = (row[column] for column in self.value_columns if column < len(row))
        return [cell for cell in cells if self._type(shape(cell)) != BLANK]

    def agrees(self, row: Row) -> bool:
        return self._agrees(row, self.types(row))

    def could_be_names(self, row: Row) -> bool:
        """Whether a row has words where the table has values."""
        cells = self.in_value_columns(row)
        words = [cell for cell in cells if not is_value(cell) and not NO_NAME.fullmatch(cell)]
        return 2 * len(words) > len(cells) and filled(row) >= min(2, self.width)

    def could_open_table(self, row: Row) -> bool:
        """A row that shares a label with the run is one of its own, with a word for a value."""
        return self.could_be_names(row) and self._labels.isdisjoint(enumerate(row))

    def _agrees(self, row: Row, types: str) -> bool:
        found = {types[column] for column in self.value_columns if column < len(types)}
        if not self.value_columns:
            return self.is_wide(row)
        is_label = self.width > 1 and any(cell.endswith(":") for cell in row[:1])
        return found - {BLANK} == {VALUE} and len(row) > self.width / 2 and not is_label

    def _vote(self, wide: list[int]) -> list[int]:
        """The columns that hold values in most rows."""
        voters = [at for at in wide if VALUE in self._types[at]]
        if 4 * len(voters) < len(wide):
            return []
        votes: Counter[int] = Counter()
        for at in voters:
            weight = self._types[at].count(VALUE)
            for column, found in enumerate(self._types[at]):
                if found != BLANK:
                    votes[column] += weight if found == VALUE else -weight
        # A first row of years, alone in holding values, names columns of something else.
        if voters == wide[:1] and len(wide) > 2:
            return []
        return sorted(column for column, lead in votes.items() if lead >= 0)

    def _parts(self, above: list[int], between: range) -> bool:
        """Whether the rows between two that agree hold the names of a new table."""
        earlier = self.rows[: above[0]]
        for at in between:
            names, before = self.rows[at], range(between.start, at)
            if len(names) < 2 or not self.could_open_table(names):
                continue
            repeats = names in earlier and not any(self.rows[row] for row in before)
            if self._gap(before) and not repeats:
                return True
            narrower = all(len(self.rows[row]) < len(names) for row in above)
            if narrower and not any(map(self.could_be_names, earlier)):
                return True
        return False

    def _gap(self, rows: range) -> bool:
        """In a file with a blank line after every row, a blank line means nothing."""
        double_spaced = rows.start > 1 and not self.rows[rows.start - 2]
        return not double_spaced and not all(self.rows[at] for at in rows)
