"""The options for reading a file, and the account of how it was read."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Literal

import numpy as np
import pandas as pd

from featlib.errors import counted, listed

Format = Literal["text", "xlsx", "xls", "ods", "parquet", "spss", "stata"]
Role = Literal["names", "data", "left out"]
FORMAT_NAMES = {"parquet": "Parquet", "spss": "SPSS", "stata": "Stata"}  # whose columns have types
SEPARATOR_NAMES = {"\t": "tabs", ";": "semicolons", "|": "bars", ",": "commas", " ": "spaces"}
WAYS: dict[object, str] = {
    ".": "a decimal point",
    ",": "a decimal comma",
    True: "the day first",
    False: "the month first",
}


@dataclass(frozen=True)
class Options:
    """How to read a file. None asks for detection; in a Reading it means "does not apply"."""

    encoding: str | None = None
    separator: str | None = None
    decimal: str | None = None
    header: int | None = None  # the line or sheet row of the names, from 1; 0 if there are none
    header_rows: int | None = None
    day_first: bool | None = None
    sheet: str | int | None = None
    match_case: bool = False  # keep even Yes and yes apart
    first_row: int | None = None  # the first and last line of data; in a Reading, only if given
    last_row: int | None = None


@dataclass(frozen=True)
class Conversion:
    """Cells of one column that were not taken just as they were written."""

    column: str
    change: str  # completes "12 cells ..."
    count: int
    examples: tuple[str, ...]
    first_line: int
    lossy: bool = False  # the cells may have meant more than what was made of them

    def __str__(self) -> str:
        return (
            f"'{self.column}': {counted(self.count, 'cell')} {self.change}, such as "
            f"{listed(self.examples)} (first on line {self.first_line})."
        )


@dataclass(frozen=True)
class Lines:
    """Lines of the file that were left out or repaired for one reason."""

    reason: str  # completes "3 lines ..."
    count: int
    numbers: tuple[int, ...]  # the first hundred
    lossy: bool = False  # they may have held data

    @classmethod
    def of(cls, reason: str, numbers: Sequence[int], lossy: bool = False) -> list[Lines]:
        """One entry, or none if there are no such lines."""
        first = tuple(int(number) for number in numbers[:100])
        return [cls(reason, len(numbers), first, lossy)] if first else []

    def __str__(self) -> str:
        shown = ", ".join(map(str, self.numbers[:5])) + (", …" if self.count > 5 else "")
        where = "line" if self.count == 1 else "lines"
        return f"{counted(self.count, 'line')} {self.reason} ({where} {shown})."


@dataclass(frozen=True)
class Ambiguity:
    """A column that can be read two ways, with nothing in the file to settle it."""

    column: str
    line: int
    value: str
    option: Literal["decimal", "day_first"]
    choices: dict[str | bool, str]  # each setting of the option, and what it makes of the value
    chosen: str | bool

    @property
    def question(self) -> str:
        meanings = " or ".join(self.choices.values())
        return f"'{self.value}' in column '{self.column}' (line {self.line}) can be {meanings}."

    def __str__(self) -> str:
        return f"{self.question} It was read as {self.choices[self.chosen]}."


@dataclass(frozen=True)
class RawLine:
    """A line as the file has it, and what it was taken for."""

    number: int
    role: Role
    text: str


@dataclass(frozen=True, eq=False)
class Reading:
    """A table, with everything that was decided or changed on the way from the file."""

    table: pd.DataFrame
    format: Format
    options: Options  # as used; passing them back reads the file the same way
    sheets: tuple[str, ...] = ()
    conversions: tuple[Conversion, ...] = ()
    skipped: tuple[Lines, ...] = ()
    repaired: tuple[Lines, ...] = ()
    ambiguities: tuple[Ambiguity, ...] = ()
    remarks: tuple[str, ...] = ()  # columns that were named, renamed or left out
    lines: np.ndarray = field(default_factory=lambda: np.zeros(0, int))  # of the table's rows
    outline: tuple[RawLine, ...] = ()  # the lines around the ends of the file and of the table

    @property
    def warnings(self) -> list[str]:
        """The notes on whatever may have lost data."""
        events: list[Lines | Conversion] = [*self.skipped, *self.repaired, *self.conversions]
        return [str(event) for event in events if event.lossy]

    @property
    def settled(self) -> Options:
        """The options as used, less those that were only guessed."""
        guessed: dict[str, Any] = {doubt.option: None for doubt in self.ambiguities}
        return replace(self.options, **guessed)

    @property
    def notes(self) -> list[str]:
        events = (*self.ambiguities, *self.skipped, *self.repaired, *self.remarks)
        return [self.summary, *map(str, events), *map(str, self.conversions)]

    @property
    def summary(self) -> str:
        rows, columns = self.table.shape
        source = f"sheet '{self.options.sheet}'"
        if name := FORMAT_NAMES.get(self.format):
            source = f"{'an' if name == 'SPSS' else 'a'} {name} file"
        if self.format == "text":
            source = f"{self.options.encoding} text"
        if len(self.sheets) > 1:
            source += f", one of {len(self.sheets)} sheets"
        if mark := self.options.separator:
            source += f" separated by {SEPARATOR_NAMES.get(mark, repr(mark))}"
        return f"Read {counted(rows, 'row')} and {counted(columns, 'column')} from {source}."
