"""Terms with a penalty of their own: smooth curves and shrunk levels."""

from collections.abc import Iterator
from math import ceil

import numpy as np

from featlib.errors import counted
from featlib.features.columns import Columns
from featlib.features.rows import Rows
from featlib.standalone.smooth import quantile_knots
from featlib.terms.blocks import Block, Interpolated, versions
from featlib.terms.categories import OneHot
from featlib.terms.numbers import Number
from featlib.terms.term import Flagged, Learned, Term, Trained


class Curve(Number):
    """A column for each knot."""

    is_smooth = True

    def train(self, columns: Columns, rows: Rows, target: np.ndarray) -> Trained:
        values, width = self.values(columns).take(rows.positions), len(self.outputs)
        knots = [self.context.knots]
        if self.context.learns_knots:
            training = (values[rows.training_mask(split)] for split in range(rows.folds))
            knots[:0] = [tuple(quantile_knots(each, width)) for each in training]
        block = Interpolated(values, width, *versions(knots))
        return Trained(block, [Learned()] * len(rows.splits))

    def block(self, values: np.ndarray, learned: Learned) -> Block:
        return Interpolated(values, len(self.outputs), self.context.knots)

    def stored_cells(self, columns: Columns, rows: Rows) -> int:
        return ceil(1.2 * len(rows.splits)) if self.context.learns_knots else 1

    def notes(self, columns: Columns, rows: Rows, trained: Trained) -> Iterator[str]:
        if absent := int(np.count_nonzero(self.absent(columns)[rows.positions])):
            count = counted(absent, "row")
            yield f"'{self.name}' is missing in {count}, given its curve's average."

    def stand_ins(self, columns: Columns, learned: Learned) -> Flagged:
        yield f"'{self.name}' is missing, given its curve's average", self.absent(columns)

    def _stems(self) -> list[str]:
        return Term._stems(self)


class Shrunk(OneHot):
    """A column for every level, with none for a baseline."""

    is_smooth = True

    @property
    def unseen_as(self) -> str:
        return super().unseen_as if self.pooled else "an average level"
