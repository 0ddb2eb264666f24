"""A user's own file with predictions added: every row in its place, every cell as written."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from featlib.export import spreadsheet
from featlib.models.flags import NO_PREDICTION
from featlib.models.model import Scored
from featlib.tables.reader import Written
from featlib.tables.report import Reading


@dataclass(frozen=True, eq=False)
class ScoredFile:
    reading: Reading
    written: Written
    scored: Scored

    @property
    def nbytes(self) -> int:
        """Beside the file's own cells: the predictions, and their copy in `results`."""
        return 2 * self.scored.nbytes

    @cached_property
    def results(self) -> pd.DataFrame:
        """For each row of `written.cells` that has a prediction, or a flag on why it has none."""
        written = self.written
        added = self.scored.table().iloc[:, self.scored.rows.shape[1] :].set_axis(written.rows)
        flags = added.columns[-1]
        unread = [
            pd.Series(f"{NO_PREDICTION}a line {reason}", rows, dtype="str")
            for reason, rows in self._unread.items()
        ]
        all_flags = pd.concat([added[flags].astype("str"), *unread]).sort_index()
        whole = added.select_dtypes(["integer", "bool"]).convert_dtypes().dtypes  # stay whole
        return added.astype(whole).reindex(all_flags.index).assign(**{flags: all_flags})

    @property
    def flag_counts(self) -> dict[str, int]:
        unread = {f"{NO_PREDICTION}a line {why}": len(rows) for why, rows in self._unread.items()}
        return unread | self.scored.flags.counts

    @cached_property
    def _unread(self) -> dict[str, np.ndarray]:
        """The rows that were left out, by reason. An empty line below the table is no row."""
        cells, last = self.written.cells, self.written.rows[-1]
        unread = {}
        for reason, rows in self.written.left_out.items():
            theirs = cells.iloc[rows].astype(object)
            has_cells = (theirs.notna() & (theirs != "")).any(axis=1).to_numpy()
            unread[reason] = rows[has_cells | (rows < last)]
        return {reason: rows for reason, rows in unread.items() if len(rows)}

    def table(self) -> pd.DataFrame:
        """The table's columns as they were written, and then the results."""
        columns = self.written.columns
        cells = self.written.cells.loc[self.results.index, list(columns.values())]
        table = pd.concat([cells.set_axis(list(columns), axis=1), self.results], axis=1)
        return table.reset_index(drop=True)

    @property
    def shape(self) -> tuple[int, int]:
        """Of the whole file."""
        return len(self.written.above) + len(self.written.cells), self._width + self.results.shape[
            1
        ]

    def to_csv(self) -> bytes:
        """With the file's own separator, and its decimal mark in the results."""
        separator = self.reading.options.separator
        if separator not in (";", "\t", "|"):
            return spreadsheet.to_csv(self._body(self.written.cells), self._above())
        decimal = self.reading.table.attrs.get("decimal", ".")
        return spreadsheet.to_csv(self._body(self.written.cells), self._above(), separator, decimal)

    def to_xlsx(self) -> bytes:
        cells = self.written.cells
        if self.reading.format == "text":
            cells = cells.apply(_numbers_if_unchanged)
        sheet = self.reading.options.sheet if self.reading.format in ("xlsx", "xls") else None
        return spreadsheet.to_xlsx(self._body(cells), self._above(), str(sheet) if sheet else None)

    @property
    def _width(self) -> int:
        return max([self.written.cells.shape[1], *map(len, self.written.above)])

    def _body(self, cells: pd.DataFrame) -> pd.DataFrame:
        padded = cells.reindex(columns=range(self._width))
        return pd.concat([padded, self.results.reindex(cells.index)], axis=1)

    def _above(self) -> list[list[Any]]:
        """The file's first rows, with the results' names beside its own. If it has none, those
        get a row to themselves."""
        rows, names_row = self.written.above, self.written.names_row
        if names_row is None:
            rows, names_row = [*rows, []], len(rows)
        padded = [[*row, *[""] * (self.shape[1] - len(row))] for row in rows]
        padded[names_row][self._width :] = self.results.columns
        return padded


def _numbers_if_unchanged(column: pd.Series) -> pd.Series:
    """A workbook can hold 12.5 as a number, but not 1.10, 007 or 12E3."""
    is_plain = column.str.fullmatch(r"0|-?(0(?:\.\d*[1-9])|[1-9]\d*(\.\d*[1-9])?)")
    fits = column.str.len() <= 15
    return column.astype(float) if ((is_plain & fits) | column.isna()).all() else column
