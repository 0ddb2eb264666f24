"""How much memory the work on a design takes, worked out before any is spent.

Sizes are in cells of 8 bytes. `python -m tests.extremes.walk` compares them with what is used.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from math import ceil

from featlib.errors import FeatlibError
from featlib.features.columns import Columns
from featlib.features.rows import Rows
from featlib.runtime import limits, running
from featlib.terms.term import Term

CELL_BYTES = 8
FOLDS_TOGETHER = 10  # Newton's method descends on so many training sets at once

# Cells for each row and linear output: predictions, residuals, and their diagnostics.
_ROW_CELLS, _OUTPUT_CELLS = 16, 10
# Square matrices for each split: two of products, two triangles, a factor, a basis, a whitener.
_SPLIT_SQUARES = 7
_SPARE_SQUARES = 8  # while solving, and for covariances
_SPLIT_CELLS, _LEARNED_CELLS = 500, 500  # Python's own objects
_RUN_ROWS, _RUN_COPIES = 1024, 4  # a pass over the rows copies a run of them a few times
_WIDE_SHARE = 0.1  # of the limit on columns: a term with fewer is not to blame for passing it


@dataclass(frozen=True)
class Size:
    """Of a fit, its diagnostics and its report."""

    count: int  # of rows
    folds: int
    width: int
    outputs: int
    stored: dict[str, int]  # by feature: cells for each row
    learned: int  # cells of what features learn, for each split

    @property
    def blocks(self) -> int:
        return self.count * sum(self.stored.values())

    @property
    def squares(self) -> int:
        """The cells of one square matrix for each split."""
        return (self.folds + 1) * (self.width + 1) ** 2

    @property
    def by_split(self) -> int:
        return _SPLIT_SQUARES * self.squares + (self.folds + 1) * (_SPLIT_CELLS + self.learned)

    @property
    def by_row(self) -> int:
        return self.count * (_ROW_CELLS + _OUTPUT_CELLS * self.outputs)

    @property
    def kept(self) -> int:
        """What a finished fit holds on to, beside its blocks."""
        return self.by_split + self.by_row // 2 + 2 * (self.outputs * self.width) ** 2

    @property
    def cells(self) -> int:
        runs = _RUN_COPIES * min(self.count, _RUN_ROWS) * self.width
        return self.blocks + self.by_split + self.by_row + runs + _SPARE_SQUARES * self.width**2

    @property
    def newton(self) -> int:
        """What Newton's method adds: the columns multiplied out, and each descent's Hessians."""
        hessians = 4 * min(self.folds, FOLDS_TOGETHER) + _SPARE_SQUARES
        return 2 * self.count * self.width + hessians * (self.outputs * self.width) ** 2

    def claim(self, extra: int = 0, purpose: str = "The model") -> None:
        self.check(extra, purpose)
        self.make_room(extra)

    def make_room(self, extra: int) -> None:
        """Wait until the process's other jobs leave so much room. For a small or bounded `extra`,
        which a model that was accepted should never be refused for."""
        running.claim(CELL_BYTES * int(self.cells + extra))

    def check(self, extra: int = 0, purpose: str = "The model") -> None:
        """Refuse the work if, with `extra` cells, it is too large."""
        cells, most = self.cells + extra, limits.current().design_cells
        if cells > most:
            raise FeatlibError(
                f"{purpose} would take {_megabytes(cells)} of memory, and the limit is "
                f"{_megabytes(most)}. {self._way_out(cells)}"
            )

    def _way_out(self, cells: int) -> str:
        largest = max(self.stored, key=self.stored.__getitem__, default=None)
        if largest is not None and 2 * self.count * self.stored[largest] > cells:
            return (
                f"Most is for '{largest}', which each of the {self.folds:,} folds learns anew. "
                "Use fewer folds, or a plainer form of it."
            )
        if 2 * self.by_split > cells:
            return (
                f"Most is for {self.folds:,} folds of {self.width:,} columns. Use fewer folds or "
                "features."
            )
        classes = f", for {self.outputs} classes" if self.outputs > 1 else ""
        return (
            f"It has {self.width:,} columns on {self.count:,} rows, in {self.folds:,} folds"
            f"{classes}. Use fewer features, folds or rows."
        )


def check_width(widths: Mapping[str, int]) -> None:
    """`widths` has the number of columns that each term makes."""
    total, most = sum(widths.values()), limits.current().design_columns
    if total <= most:
        return
    widest = max(widths, key=widths.__getitem__)
    way_out = f"They come from {len(widths):,} features and interactions: use fewer."
    if widths[widest] > _WIDE_SHARE * most:
        way_out = (
            f"'{widest}' makes {widths[widest]:,}: remove it, pool its rare levels, or "
            "target-encode it."
        )
    raise FeatlibError(
        f"The model would have {total:,} columns, and the limit is {most:,}. {way_out}"
    )


def size_of(columns: Columns, rows: Rows, width: int, sides: Sequence[Term]) -> Size:
    """`sides` are the terms whose blocks are stored; products and powers never are."""
    stored: dict[str, int] = {}
    learned = 0
    for term in {side.first_key: side for side in sides}.values():
        stored[term.name] = stored.get(term.name, 0) + term.stored_cells(columns, rows)
        if term.learns:
            learned += _LEARNED_CELLS + 4 * len(term.context.levels) * rows.outputs
    return Size(len(rows), rows.folds, width, rows.outputs, stored, learned)


def _megabytes(cells: int) -> str:
    return f"{ceil(CELL_BYTES * cells / limits.MB):,} MB"
