"""The cells below a header, and the removal of rows among them that are not data."""

import re
from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from featlib.errors import FeatlibError, counted
from featlib.tables.cells import MISSING, Cells, mask, stripped, trimmed
from featlib.tables.header import HEAD_ROWS, NO_ROWS, Header, is_value, unique_names
from featlib.tables.report import Lines
from featlib.tables.source import check_shape

_NOTE = re.compile(r"[#*†©]|```|(sources?|notes?|quelle|copyright)\b|[^:]+: ", re.IGNORECASE)
_TOTAL = re.compile(
    r"((grand |sub-?)?totals?|sum|summe|gesamt|average|mean|overall):?", re.IGNORECASE
)


@dataclass
class Grid:
    """Text cells as a file has them. Blank cells are null."""

    header: Header
    columns: list[pa.ChunkedArray]
    lines: np.ndarray
    fields: np.ndarray | None = None  # how many fields each line of a text file has
    typed: list[np.ndarray] | None = None  # by column, as in Cells
    repaired: list[Lines] = field(default_factory=list)
    cut_off: bool = False  # a short last line would mean truncation

    def row(self, position: int) -> list[str]:
        return [stripped(column[position].as_py() or "") for column in self.columns]

    def rows_where(self, test: Callable[[int, pa.Array], pa.Array]) -> np.ndarray:
        """The rows that pass a test in every column."""
        rows = np.flatnonzero(mask(test(0, self.columns[0])))
        for position, column in enumerate(self.columns[1:], 1):
            if len(rows):
                cells = column if len(rows) == len(column) else column.take(rows)
                rows = rows[mask(test(position, cells))]
        return rows


def _is_blank(_: int, cells: pa.Array) -> pa.Array:
    return trimmed(cells).is_null()


def data_cells(grid: Grid) -> tuple[list[Cells], list[Lines], list[str]]:
    """The named columns of the data rows, the lines left out, and remarks on the columns.

    Takes the columns out of the grid.
    """
    keep, skipped = _data_rows(grid)
    if not keep.any():
        raise FeatlibError(NO_ROWS)
    lines = grid.lines[keep]
    first, count = int(keep.argmax()), len(lines)
    unbroken = keep[first : first + count].all()
    written = grid.header.names + [""] * (len(grid.columns) - len(grid.header.names))
    kept = []
    for position, name in enumerate(written):
        text = grid.columns.pop(0)
        text = text.slice(first, count) if unbroken else text.filter(keep)
        if name or trimmed(text).null_count < count:
            kept.append((name, text, grid.typed[position][keep] if grid.typed else None))
    check_shape(count, len(kept))
    names, remarks = unique_names([name for name, _, _ in kept])
    if empty := len(written) - len(kept):
        remarks.append(f"{counted(empty, 'column')} with no name and no values left out.")
    columns = [
        Cells(name, text, lines, typed) for name, (_, text, typed) in zip(names, kept, strict=True)
    ]
    return columns, skipped, remarks


def _data_rows(grid: Grid) -> tuple[np.ndarray, list[Lines]]:
    keep = np.ones(len(grid.lines), bool)
    skipped = list(grid.header.skipped)
    names = grid.header.names

    def leave_out(rows: np.ndarray | list[int], reason: str, lossy: bool = False) -> None:
        rows = np.sort(np.asarray(rows, int))
        rows = rows[keep[rows]]
        keep[rows] = False
        skipped.extend(Lines.of(f"{reason} left out", grid.lines[rows].tolist(), lossy))

    def repeats_name(position: int, cells: pa.Array) -> pa.Array:
        name = names[position] if position < len(names) else ""
        return pc.equal(trimmed(cells), name) if name else _is_blank(position, cells)

    if grid.fields is not None:
        too_long = np.flatnonzero(grid.fields > len(grid.columns))
        leave_out(too_long, "with more fields than the table has columns", lossy=True)
    blank = grid.rows_where(_is_blank)
    leave_out(blank, "with nothing in any cell")
    if len(grid.columns) > 1:
        if names and not all(is_value(name) for name in names if name):
            leave_out(grid.rows_where(repeats_name), "repeating the header")
        notes, unsure = _footnotes(grid, keep)
        leave_out(notes, "of notes below the table", lossy=unsure)
        leave_out(_totals(grid, keep), "of totals", lossy=True)
    if grid.fields is not None:
        short = np.flatnonzero(keep & (grid.fields < len(names or grid.columns)))
        leave_out(
            [row for row in short[grid.fields[short] == 1] if _is_remark(grid, row)], "of comment"
        )
        short = short[keep[short]]
        if grid.cut_off and short.tolist() == [len(keep) - 1]:
            raise FeatlibError(
                f"The file seems truncated: it ends in the middle of line {grid.lines[-1]}. "
                "Export or download it again, or delete that line."
            )
        reason = "with too few fields filled up with missing values at the end"
        grid.repaired += Lines.of(reason, grid.lines[short].tolist(), lossy=True)
        grid.repaired += _overhanging(grid, keep)
    return keep, skipped


def _overhanging(grid: Grid, keep: np.ndarray) -> list[Lines]:
    """Where every line ends in a separator, a row with one too many still fits the table."""
    named = len(grid.header.names)
    if not 0 < named < len(grid.columns):
        return []
    rows = keep & ~mask(_is_blank(named, grid.columns[named]))
    if rows.sum() > keep.sum() / 2:
        return []
    reason = "with a value beyond the last named column kept, though perhaps shifted"
    return Lines.of(reason, grid.lines[rows].tolist(), lossy=True)


def _is_remark(grid: Grid, row: int) -> bool:
    return (grid.columns[0][row].as_py() or "").startswith(("#", "//"))


def _footnotes(grid: Grid, keep: np.ndarray) -> tuple[list[int], bool]:
    """The closing rows that are notes, and whether any of them could be a sparse row of data."""
    rows = np.flatnonzero(keep)
    model = [grid.row(row) for row in rows[: min(5, len(rows) // 2)]]
    numeric = {
        position
        for position, cells in enumerate(zip(*model, strict=True))
        if any(cells) and all(is_value(cell) for cell in cells if cell)
    }
    notes: list[int] = []
    pending: list[int] = []
    unsure = False
    for row in rows[:0:-1][:HEAD_ROWS]:
        filled = [(position, cell) for position, cell in enumerate(grid.row(row)) if cell]
        position, cell = filled[0]
        sparse = len(filled) <= max(1, min(2, len(grid.columns) // 2))
        if not sparse and not (len(filled) == 2 and position in numeric):
            break
        pending.append(row)
        if is_value(cell) or MISSING.fullmatch(cell):
            break
        marked = len(filled) == 1 and bool(_NOTE.match(cell))
        set_apart = not keep[row - 1]
        alone = len(filled) == 1 and grid.fields is not None and grid.fields[row] == 1
        if marked or set_apart or alone or (position in numeric and len(filled) == 1):
            unsure |= not marked or (len(pending) > 1 and not set_apart)
            notes += pending
            pending = []
    return notes, unsure


def _totals(grid: Grid, keep: np.ndarray) -> list[int]:
    """The closing rows that sum up the others. A label that rows above also have is a level."""
    totals = []
    for row in np.flatnonzero(keep)[:0:-1][:3]:
        labels = [(i, cell) for i, cell in enumerate(grid.row(row)) if cell and not is_value(cell)]
        labels = [(position, cell) for position, cell in labels if not MISSING.fullmatch(cell)]
        if len(labels) != 1 or not _TOTAL.fullmatch(labels[0][1]):
            break
        position, label = labels[0]
        if any(grid.row(row)[:position]) or mask(pc.equal(grid.columns[position], label)).sum() > 1:
            break
        totals.append(row)
    return totals
