"""Which of the rows below a header are data, and why the others are not."""

import re
from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from featlib.errors import FeatlibError, counted
from featlib.tables.formats.grid import Grid
from featlib.tables.formats.header import NO_ROWS, is_period, unique_names
from featlib.tables.formats.run import HEAD_ROWS, NO_NAME, Row, filled, is_value, tidy
from featlib.tables.formats.source import check_shape
from featlib.tables.report import Lines, Options
from featlib.tables.values.cells import DAY_ZERO, DAY_ZERO_1904, MISSING, Cells, mask, trimmed
from featlib.tables.values.numbers import is_number, parse_numbers

_NOTE = re.compile(r"[#*†©]|```|(sources?|notes?|quelle|copyright)\b|[^:]+: ", re.IGNORECASE)
_SURE_NOTE = re.compile(r"[#*†©]+ |```|(sources?|notes?|quelle) ?:", re.IGNORECASE)
_PERHAPS_TOTAL = re.compile(r".*\b(totals?|totale|totaal|sum|all)\b.*", re.IGNORECASE)
_SUBTOTAL = r"(?i)^sub-? ?total\b|. total$"
_TOTAL = re.compile(
    r"((grand |sub-?)?totals?|sum|summe|gesamt|average|mean|overall):?", re.IGNORECASE
)


@dataclass
class Choice:
    """The rows of a grid that are data."""

    grid: Grid
    keep: np.ndarray
    skipped: list[Lines]
    left_out: dict[str, np.ndarray] = field(default_factory=dict)  # the others, by reason

    def leave_out(self, rows: np.ndarray | list[int], reason: str, lossy: bool = False) -> None:
        rows = np.sort(np.asarray(rows, int))
        rows = rows[self.keep[rows]]
        self.keep[rows] = False
        self.left_out[reason] = rows
        self.skipped += Lines.of(f"{reason} left out", self.grid.lines[rows].tolist(), lossy)


def choose_data(grid: Grid, options: Options, with_totals: bool = False) -> Choice:
    """A first or last row in the options is taken at its word."""
    choice = Choice(grid, np.ones(len(grid.lines), bool), list(grid.header.skipped))
    names, keep, leave_out = grid.header.names, choice.keep, choice.leave_out

    def repeats_name(position: int, cells: pa.Array) -> pa.Array:
        name = names[position] if position < len(names) else ""
        return pc.equal(trimmed(cells), name) if name else _is_blank(position, cells)

    leave_out(np.flatnonzero(grid.lines < (options.first_row or 0)), "above the first row")
    leave_out(np.flatnonzero(grid.lines > (options.last_row or np.inf)), "below the last row")
    blank = np.setdiff1d(_rows_where(grid, _is_blank), list(grid.overflow))
    has_columns = len(grid.columns) > 1
    end = len(keep)
    page_titles: list[int] = []
    if has_columns and not options.last_row:
        end, page_titles = _end_of_table(grid, blank[keep[blank]])
    too_long = [row for row in grid.overflow if row < end]
    leave_out(too_long, "with more fields than the table has columns", lossy=True)
    leave_out(blank, "with nothing in any cell")
    leave_out(page_titles, "repeating the title")
    leave_out(np.arange(end, len(keep)), "of another table or notes below the table", lossy=True)
    if has_columns and names and not all(is_value(name) for name in names if name):
        leave_out(_rows_where(grid, repeats_name), "repeating the header")
    if has_columns and names and not options.first_row:
        facts = _facts_above(grid, keep)
        has_values = any(is_value(cell) for row in facts[-1:] for cell in grid.row(row))
        leave_out(facts, "describing the columns", lossy=has_values)
    if has_columns and not options.last_row:
        notes, unsure = _footnotes(grid, keep)
        leave_out(notes, "of notes below the table", lossy=unsure)
        leave_out([] if with_totals else _totals(grid, keep), "of totals", lossy=True)
    if grid.fields is not None:
        short = np.flatnonzero(keep & (grid.fields < len(names or grid.columns)))
        leave_out([row for row in short.tolist() if _is_remark(grid, row)], "of comment")
        short = short[keep[short]]
        if grid.cut_off and short.tolist() == [len(keep) - 1]:
            raise FeatlibError(
                f"The file seems truncated: it ends in the middle of line {grid.lines[-1]}. "
                "Export or download it again, or delete that line."
            )
        reason = "with too few fields filled up with missing values at the end"
        grid.repaired += Lines.of(reason, grid.lines[short].tolist(), lossy=True)
        grid.repaired += _overhanging(grid, keep)
    if not keep.any():
        chosen = options.first_row or options.last_row
        raise FeatlibError(
            "There is no data from the first row to the last." if chosen else NO_ROWS
        )
    return choice


def data_cells(choice: Choice) -> tuple[dict[int, Cells], list[str]]:
    """The named columns of the data rows, by their position in the grid, and remarks on them."""
    grid, keep = choice.grid, choice.keep
    written = grid.header.names + [""] * (len(grid.columns) - len(grid.header.names))
    texts = grid.columns if keep.all() else [column.filter(keep) for column in grid.columns]
    used = [
        at for at, name in enumerate(written) if name or not mask(_is_blank(at, texts[at])).all()
    ]
    lines = grid.lines[keep]
    check_shape(len(lines), len(used))
    names, remarks = unique_names([written[at] for at in used])
    if empty := len(written) - len(used):
        remarks.append(f"{counted(empty, 'column')} with no name and no values left out.")
    day_zero = DAY_ZERO_1904 if grid.from_1904 else DAY_ZERO
    columns = {
        at: Cells(name, texts[at], lines, grid.typed[at][keep] if grid.typed else None, day_zero)
        for at, name in zip(used, names, strict=True)
    }
    return columns, remarks


def _rows_where(grid: Grid, test: Callable[[int, pa.Array], pa.Array]) -> np.ndarray:
    """The rows that pass a test in every column."""
    rows = np.arange(len(grid.lines))
    for position, column in enumerate(grid.columns):
        if len(rows):
            cells = column if len(rows) == len(column) else column.take(rows)
            rows = rows[mask(test(position, cells))]
    return rows


def _is_blank(_: int, cells: pa.Array) -> pa.Array:
    return trimmed(cells).is_null()


def _end_of_table(grid: Grid, blank: np.ndarray) -> tuple[int, list[int]]:
    """The first row that, set apart by a blank line, does not go on with the run. Also gives the
    titles that came again, as on each page of a report."""
    run, count = grid.run, len(grid.lines)
    above = run.rows[: grid.header.start]
    known_titles = {re.sub(r"\d+", "", " ".join(row)) for row in above}
    width = max(len(grid.header.names), *(len(run.rows[at]) for at in run.members))

    def is_foreign(position: int, row: Row) -> bool:
        other_fields = grid.fields is not None and grid.fields[position] != run.fields
        is_short = bool(run.value_columns) and run.agrees(row)
        return (other_fields and not is_short) or len(row) > width or run.could_open_table(row)

    page_titles: list[int] = []
    # In a file with a blank line after every row, a blank line means nothing.
    gaps = blank[(blank > 0) & ~np.isin(blank - 1, blank) & ~np.isin(blank - 2, blank)]
    for gap in gaps[gaps > run.members[0] - grid.header.start + 1][:HEAD_ROWS]:
        titles: list[int] = []
        for position in range(gap + 1, min(gap + 20, count)):
            row = tidy(grid.row(position) + grid.overflow.get(position, []))
            agrees = filled(row) > 1 and run.agrees(row) and row not in above
            if agrees and not is_foreign(position, row):
                break
            if row in above or re.sub(r"\d+", "", " ".join(row)) in known_titles:
                if filled(row) > 1 and titles:
                    return gap + 1, page_titles
                page_titles += [position] if filled(row) == 1 else []
            elif filled(row) == 1:
                titles.append(position)
            elif row and is_foreign(position, row) and not _goes_on(grid, position, row):
                return gap + 1, page_titles
            elif row:
                break
    return count, page_titles


def _goes_on(grid: Grid, position: int, row: Row) -> bool:
    """Whether an odd row with values in it is just that, and the run goes on below it."""
    following = position + 1
    if following == len(grid.lines) or not any(map(is_value, row)):
        return False
    same_fields = grid.fields is None or grid.fields[following] == grid.run.fields
    return same_fields and grid.run.agrees(tidy(grid.row(following)))


def _facts_above(grid: Grid, keep: np.ndarray) -> list[int]:
    """In a table of periods, the first rows that have a label for one, such as "series id"."""
    start = grid.run.members[0] - grid.header.start
    if not all(is_period(grid.run.rows[at][0]) for at in grid.run.members[1:]) or start < 1:
        return []
    labels = {row: grid.row(row)[0] for row in np.flatnonzero(keep[:start]).tolist()}
    return [
        row
        for row, label in labels.items()
        if label and not (is_value(label) or MISSING.fullmatch(label) or NO_NAME.fullmatch(label))
    ]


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
    cells = grid.row(row)
    return bool(re.match(r"#(?!\d)|//", cells[0])) and not grid.run.agrees(cells)


def _footnotes(grid: Grid, keep: np.ndarray) -> tuple[list[int], bool]:
    """The closing rows that are notes, and whether any of them could be a sparse row of data."""
    rows, run = np.flatnonzero(keep), grid.run
    notes: list[int] = []
    pending: list[int] = []
    unsure = False
    for row in rows[:0:-1][:HEAD_ROWS].tolist():
        cells = tidy(grid.row(row))
        position = next((at for at, cell in enumerate(cells) if cell), 0)
        cell, lone = "".join(cells[position : position + 1]), filled(cells) == 1
        misplaced = position in run.value_columns
        # Separators in a sentence spread its words over the columns.
        words = {word for word in run.in_value_columns(cells) if not is_value(word)}
        is_sentence = len(words) > 1 and run.could_be_names(cells)
        is_sentence |= bool(_SURE_NOTE.match(" ".join(cells))) and not run.agrees(cells)
        sparse = filled(cells) <= max(1, min(2, len(grid.columns) // 2))
        if not (is_sentence or sparse or (filled(cells) == 2 and misplaced)):
            break
        if not is_sentence and (is_value(cell) or MISSING.fullmatch(cell)):
            break
        pending.append(row)
        marked = lone and bool(_NOTE.match(cell))
        set_apart = not keep[row - 1]
        alone = lone and grid.fields is not None and grid.fields[row] == 1
        if is_sentence or marked or set_apart or alone or (lone and misplaced):
            # "Star Wars: IV" with no values looks marked too.
            sure = _SURE_NOTE.match(" ".join(cells)) or (
                marked and (set_apart or alone or misplaced)
            )
            unsure |= not sure or (len(pending) > 1 and not set_apart)
            notes += pending
            pending = []
    return notes, unsure


def _totals(grid: Grid, keep: np.ndarray) -> list[int]:
    """The closing rows that sum up the others. A label that rows above also have is a level."""
    totals: list[int] = []
    for row in np.flatnonzero(keep)[:0:-1][:3].tolist():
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
    cells = grid.row(int(np.flatnonzero(keep)[-1]))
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
