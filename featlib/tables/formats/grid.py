"""A file's cells as they were written, before anything is made of them."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from featlib.tables.formats.header import Header
from featlib.tables.formats.run import Row, Run, tidy
from featlib.tables.report import Lines, RawLine, Role
from featlib.tables.values.cells import stripped

_SHOWN = 5  # lines on each side of where the table begins and ends
_SHOWN_CHARACTERS = 300


@dataclass
class Grid:
    """The cells below the header, as text. Blank cells are null."""

    header: Header
    run: Run
    above: list[list[Any]]  # the rows down to the header's last
    columns: list[pa.ChunkedArray]
    lines: np.ndarray
    repaired: list[Lines] = field(default_factory=list)
    # Of a text:
    text: bytes | None = None
    fields: np.ndarray | None = None  # how many each row has
    overflow: dict[int, Row] = field(default_factory=dict)  # cells beyond the last column, by row
    cut_off: bool = False  # a short last line would mean truncation
    # Of a sheet:
    stored: list[list[Any]] | None = None  # the rows, in the sheet's own types
    typed: list[np.ndarray] | None = None  # by column, as in Cells
    from_1904: bool = False

    def row(self, position: int) -> Row:
        return [stripped(column[position].as_py() or "") for column in self.columns]

    def cells(self) -> pd.DataFrame:
        """Every cell below the header, under its column's position."""
        if self.stored is not None:
            return pd.DataFrame(self.stored, dtype=object)
        columns = {at: pd.array(column, dtype="str") for at, column in enumerate(self.columns)}
        cells = pd.DataFrame(columns)
        beyond = pd.DataFrame(list(self.overflow.values()), list(self.overflow), dtype="str")
        return pd.concat([cells, beyond.reindex(cells.index)], axis=1, ignore_index=True)

    def raw_lines(self, numbers: list[int]) -> list[str]:
        if self.text is None:
            first = int(self.lines[0])
            rows = (self.row(n - first) if n >= first else self.run.rows[n - 1] for n in numbers)
            return [" | ".join(tidy(row)) for row in rows]
        ends = np.flatnonzero(np.frombuffer(self.text, np.uint8) == ord("\n"))
        bounds = np.concatenate([[-1], ends, [len(self.text)]])
        return [self.text[bounds[n - 1] + 1 : bounds[n]].decode() for n in numbers]

    def outline(self, data_lines: np.ndarray) -> tuple[RawLine, ...]:
        """The lines around the file's ends and the table's, with what each was taken for."""
        header, last = self.header, int(self.lines[-1])
        marks = (1, header.line, int(data_lines[0]), int(data_lines[-1]), last)
        near = {mark + step for mark in marks for step in range(1 - _SHOWN, _SHOWN)}
        numbers = sorted(number for number in near if 1 <= number <= last)

        def role(number: int) -> Role:
            if number < self.lines[0]:
                return "names" if 0 < header.line <= number else "left out"
            # A row with line breaks in its cells goes on over several lines.
            begins = self.lines[np.searchsorted(self.lines, number, "right") - 1]
            place = min(int(np.searchsorted(data_lines, begins)), len(data_lines) - 1)
            return "data" if data_lines[place] == begins else "left out"

        texts = zip(numbers, self.raw_lines(numbers), strict=True)
        return tuple(RawLine(n, role(n), text[:_SHOWN_CHARACTERS]) for n, text in texts)
