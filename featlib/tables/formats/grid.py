"""The cells below a header, and the removal of rows among them that are not data."""

import re
from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from featlib.errors import FeatlibError, counted
from featlib.tables.formats.header import HEAD_ROWS, NO_ROWS, Header, is_value, unique_names
from featlib.tables.formats.source import check_shape
from featlib.tables.report import Lines
from featlib.tables.values.cells import MISSING, Cells, mask, stripped, trimmed
from featlib.tables.values.numbers import is_number, parse_numbers

_NOTE = re.compile(r"[#*†©]|```|(sources?|notes?|quelle|copyright)\b|[^:]+: ", re.IGNORECASE)
_SURE_NOTE = re.compile(r"[#*†©]+ |```|(sources?|notes?|quelle) ?:", re.IGNORECASE)
_PERHAPS_TOTAL = re.compile(r".*\b(totals?|totale|totaal|sum|all)\b.*", re.IGNORECASE)
_SUBTOTAL = r"(?i)^sub-? ?total\b|. total$"
_TOTAL = re.compile(
    r"((grand |sub-?)?totals?|sum|summe|gesamt|average|mean|overall):?", re.IGNORECASE
)


@dataclass
class Grid:
    """Cells as a file has them, as text. Blank cells are null."""

    header: Header
    columns: list[pa.ChunkedArray]
    lines: np.ndarray
    fields: np.ndarray | None = None  # how many fields each line of a text file has
    typed: list[np.ndarray] | None = None  # by column, as in Cells
    repaired: list[Lines] = field(default_factory=list)
    cut_off: bool = False  # a short last line would mean truncation

    def row(self, position: int) -> list[str]:
        cells = (column[position].as_py() for column in self.columns)
        return [stripped(cell or "") for cell in cells]

    def rows_where(self, test: Callable[[int, pa.Array], pa.Array]) -> np.ndarray:
        """The rows that pass a test in every column."""
        rows = np.arange(len(self.lines))
        for position, column in enumerate(self.columns):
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
    first, count = int(keep.argmax()), int(np.count_nonzero(keep))
    unbroken = keep[first : first + count].all()
    lines = grid.lines[first : first + count] if unbroken else grid.lines[keep]
    written = grid.header.names + [""] * (len(grid.columns) - len(grid.header.names))
    kept = []
    for position, name in enumerate(written):
        text = grid.columns.pop(0)
        text = text.slice(first, count) if unbroken else text.filter(keep)
        if name or not pc.all(_is_blank(position, text)).as_py():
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
        if not name:
            return _is_blank(position, cells)
        return pc.equal(trimmed(cells), name)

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
    return bool(re.match(r"#(?!\d)|//", grid.row(row)[0]))


def _ends(keep: np.ndarray, span: int = 50_000) -> np.ndarray:
    """The positions of the rows kept, less the middle of a long table."""
    tail = max(span, len(keep) - span)
    rows = np.append(np.flatnonzero(keep[:span]), tail + np.flatnonzero(keep[tail:]))
    return rows if keep[:span].any() and keep[tail:].any() else np.flatnonzero(keep)


def _footnotes(grid: Grid, keep: np.ndarray) -> tuple[list[int], bool]:
    """The closing rows that are notes, and whether any of them could be a sparse row of data."""
    rows = _ends(keep)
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
            # "Star Wars: IV" with no values looks marked too.
            sure = _SURE_NOTE.match(cell) or (
                marked and (set_apart or alone or position in numeric)
            )
            unsure |= not sure or (len(pending) > 1 and not set_apart)
            notes += pending
            pending = []
    return notes, unsure


def _totals(grid: Grid, keep: np.ndarray) -> list[int]:
    """The closing rows that sum up the others. A label that rows above also have is a level."""
    totals: list[int] = []
    for row in _ends(keep)[:0:-1][:3]:
        cells = grid.row(row)
        labels = [(i, cell) for i, cell in enumerate(cells) if cell and not is_value(cell)]
        labels = [(position, cell) for position, cell in labels if not MISSING.fullmatch(cell)]
        position, label = labels[0] if labels else (0, "")
        if len(labels) > 1:
            break
        if _TOTAL.fullmatch(label):
            if any(cells[:position]) or mask(pc.equal(grid.columns[position], label)).sum() > 1:
                break
        else:  # with a vaguer label or none, the arithmetic has to agree
            if label and not _PERHAPS_TOTAL.fullmatch(label):
                break
            hinted = label or not all(cells)
            if not _sums_up(grid, keep & (grid.lines <= grid.lines[row]), 2 if hinted else None):
                break
        totals.append(row)
        if label:
            totals += np.flatnonzero(
                mask(pc.match_substring_regex(grid.columns[position], _SUBTOTAL))
            ).tolist()
    return sorted(set(totals))


def _sums_up(grid: Grid, keep: np.ndarray, enough: int | None) -> bool:
    """Whether the last row kept holds the sums of the others, in `enough` columns or in all."""
    cells = grid.row(_ends(keep)[-1])
    positions = [position for position, cell in enumerate(cells) if is_number(cell)][:enough]
    if enough is None and len(positions) < 2:
        return False  # one column can add up by chance
    for position in positions:
        text = trimmed(grid.columns[position].filter(keep)).combine_chunks()
        numbers = parse_numbers(Cells("", text, grid.lines[keep]), ".", forced=True)
        values = np.nan_to_num(np.asarray(numbers.values if numbers else [0]), posinf=0, neginf=0)
        if np.count_nonzero(values) < 4 or not np.isclose(values[:-1].sum(), values[-1], 1e-3, 0):
            return False
    return bool(positions)
