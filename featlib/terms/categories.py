"""Categories: a 0/1 column for each level, or each level as a number."""

from abc import abstractmethod
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from sklearn.preprocessing import OrdinalEncoder

from featlib.errors import counted
from featlib.features.choices import default_order, unread_content, visible_counts
from featlib.features.columns import Columns
from featlib.features.rows import Rows
from featlib.features.summaries import commonest
from featlib.standalone import pieces
from featlib.standalone.pieces import MISSING
from featlib.terms.blocks import Block, Coded
from featlib.terms.measures import Measure, filled
from featlib.terms.numbers import quartiles
from featlib.terms.term import (
    Axis,
    Baseline,
    Contrast,
    Flagged,
    Learned,
    Term,
    Trained,
    function_step,
)

YES_OR_NO = {"0": "no", "1": "yes"}


class Category(Term):
    """Its values are places in `context.levels`, and -1 for a level that is not there."""

    @property
    @abstractmethod
    def unseen_as(self) -> str:
        """What a level that training lacks is predicted as."""

    @property
    def stand_in(self) -> str | None:
        """The level whose column an unknown level sets, if it sets one."""
        if self.pooled:
            return pieces.OTHER
        return self.contrasted.context.reference if self.contrasted else None

    def values(self, columns: Columns) -> np.ndarray:
        levels = self.levels(columns)
        return self.values_at(levels.labels)[levels.codes]

    def values_at(self, places: Sequence[Any]) -> np.ndarray:
        """None stands for no level at all."""
        unknown = -1 if self.stand_in is None else self._codes[self.stand_in]
        codes = [-1 if label is None else self._codes.get(label, unknown) for label in places]
        return np.array(codes, dtype=np.min_scalar_type(-len(self._codes) - 1))

    def completed(self, learned: Learned, columns: Columns, rows: Rows) -> Learned:
        def count() -> dict[str, int]:
            levels = self.levels(columns)
            pairs = zip(levels.labels, levels.counts_in(rows.positions).tolist(), strict=True)
            return {label: count for label, count in pairs if count}

        counts = columns.cache.get(("level counts", rows.key, self.source, self.date_part), count)
        return replace(super().completed(learned, columns, rows), counts=counts)

    def axis(self, sample: Columns, learned: Learned, points: int, most_levels: int) -> Axis:
        """The commonest levels, in their own order."""
        seen, sampled = list(learned.counts), self.levels(sample)
        shown = commonest(np.array(list(learned.counts.values())), most_levels)
        labels = [seen[place] for place in np.sort(shown)]
        order = self.context.levels if self.encoding == "ordinal" else None
        if order is None and len(seen) <= most_levels:
            order = default_order(sampled)
        if order:
            labels.sort(key=lambda label: order.index(label) if label in order else len(order))
        values = pd.Index(labels)
        members = values.get_indexer(sampled.labels)[sampled.codes]
        if pieces.OTHER in labels:
            members[members < 0] = labels.index(pieces.OTHER)
        is_ordered = bool(order) or not self.source.is_category
        return Axis(self.name, "levels", values, members, ordered=is_ordered)

    def notes(self, columns: Columns, rows: Rows, trained: Trained) -> Iterator[str]:
        if absent := int(np.count_nonzero(self.absent(columns)[rows.positions])):
            count = counted(absent, "row")
            yield f"'{self.name}' is missing in {count}, kept as a level of its own."

    def unseen(self, columns: Columns, learned: Learned) -> np.ndarray:
        """Which of a table's rows have a level that no row in use has."""
        return ~self.levels(columns).among(learned.counts) & (not self.unlearnable)

    def stand_ins(self, columns: Columns, learned: Learned) -> Flagged:
        unseen, absent = self.unseen(columns, learned), self.levels(columns).absent
        treatment = f"predicted as {self.unseen_as}"
        yield f"'{self.name}' is missing, {treatment}", unseen & absent
        yield f"'{self.name}' has a level not seen in training, {treatment}", unseen & ~absent

    def reading_steps(self, columns: Columns) -> list[Any]:
        if self.source.is_category and self.stand_in is None and columns.is_ready(self.source):
            return []
        return [function_step(pieces.as_labels, missing=self.source.missing, **self._pooling())]

    @cached_property
    def _codes(self) -> dict[str, int]:
        return {level: code for code, level in enumerate(self.context.levels)}

    @property
    def _subject(self) -> str:
        return self.feature.source_name

    def _spoken(self, level: str) -> str:
        is_yes_or_no = self._codes.keys() <= {"0", "1", MISSING}
        return YES_OR_NO.get(level, level) if is_yes_or_no else level or "blank"

    def _rather(self, high: str, low: str | None, spans_curve: bool = False) -> Contrast:
        other = "the average level" if low is None else self._spoken(low)
        words = f"{self._subject} being {self._spoken(high)} rather than {other}"
        return Contrast(words, low, high, spans_curve)

    def _pooling(self) -> dict[str, Any]:
        """The arguments that make `as_labels` replace unknown levels."""
        if self.pooled:
            return {"keep": list(self.context.levels[:-1])}
        if self.stand_in is None:
            return {}
        return {"keep": list(self.context.levels), "other": self.stand_in}


class OneHot(Category):
    """Each row sets at most one of its columns, to 1."""

    @property
    def stem(self) -> str:
        return f"({self.name})" if self._is_written_out else self.name

    @property
    def reference(self) -> str | None:
        """The baseline level, even if it has a column."""
        return (self.contrasted or self).context.reference

    @property
    def unseen_as(self) -> str:
        if self.pooled:
            return f"'{pieces.OTHER}'"
        return f"the reference level '{self.reference}'"

    @property
    def zero_point(self) -> str:
        return super().zero_point if self.is_smooth else f"{self.name} = {self.context.reference}"

    def train(self, columns: Columns, rows: Rows, target: np.ndarray) -> Trained:
        block = self.block(self.values(columns).take(rows.positions), Learned())
        return Trained(block, [Learned()] * len(rows.splits))

    def block(self, values: np.ndarray, learned: Learned) -> Block:
        return Coded(len(self.outputs), self._column_of[values])

    def stored_cells(self, columns: Columns, rows: Rows) -> int:
        return 0

    def contrasts(self, sample: Columns, learned: Learned, bends: bool) -> list[Contrast]:
        """Other terms know nothing of the pool, so for their sake its commonest level stands in."""
        pool = {x: count for x, count in learned.counts.items() if x not in self._codes}
        real: dict[Any, str] = (
            {pieces.OTHER: max(pool, key=pool.__getitem__)} if bends and pool else {}
        )
        low, *highs = (
            real.get(x, x) for x in (self.reference, *(each.level for each in self.outputs))
        )
        return [self._rather(str(high), low) for high in highs]

    def baseline_in(self, sample: Columns) -> Baseline | None:
        if self.reference is None:
            return None
        return Baseline(f"{self.name} = {self._spoken(self.reference)}", self.reference)

    def notes(self, columns: Columns, rows: Rows, trained: Trained) -> Iterator[str]:
        yield from super().notes(columns, rows, trained)
        if not self.pooled:
            return
        yield f"Pooled {counted(self.pooled, 'rare level')} of '{self.name}' as '{pieces.OTHER}'."
        if content := unread_content(columns, self.source):
            kind = "date" if content == "dates" else "number"
            yield (
                f"'{self.name}' is text that looks like {content}. To use it well, make its kind "
                f"'{kind}'."
            )

    @cached_property
    def _column_of(self) -> np.ndarray:
        """By code. The last entry serves -1: an unknown level is predicted as the reference."""
        width = len(self.outputs)
        level = self.context.reference
        reference = width if level is None else self._codes[level]
        columns = [*range(reference), width, *range(reference, width), width]
        return np.array(columns, dtype=np.min_scalar_type(width))


class Encoded(Category, Measure):
    """Each level is a number that is learned: its share of the rows, or its mean target."""

    @property
    def unseen_as(self) -> str:
        return "an average row" if self.encoding == "target" else "a level with frequency 0"

    def contrasts(self, sample: Columns, learned: Learned, bends: bool) -> list[Contrast]:
        """Between the levels at the quartiles of its first column."""
        levels = self.levels(sample)
        by_level = self.transformed(self.values_at(levels.labels), learned)[0]
        low, high = quartiles(levels.codes[np.argsort(by_level[levels.codes], kind="stable")])
        return [self._rather(levels.labels[high], levels.labels[low])]

    def notes(self, columns: Columns, rows: Rows, trained: Trained) -> Iterator[str]:
        yield from super().notes(columns, rows, trained)
        if self.feature.encoding == "shrunk":
            yield (
                f"'{self.name}' has {len(self.context.levels):,} levels, too many for a column "
                "each, so their shrunk means make one column."
            )
        if self.feature.encoding is None:
            count = np.count_nonzero(visible_counts(self.levels(columns), rows))
            yield f"'{self.name}' has {count:,} levels, so it is target-encoded."


class Ordinal(Category, Measure):
    """Each level is its place in an order. One that has none is filled, like a missing number."""

    unseen_as = "the median level"

    def values_at(self, places: Sequence[Any]) -> np.ndarray:
        return np.array([self._codes.get(label, np.nan) for label in places], dtype=float)

    def contrasts(self, sample: Columns, learned: Learned, bends: bool) -> list[Contrast]:
        order, codes = self.context.levels, np.sort(filled(self.values(sample), learned))
        if bends or self.feature.degree > 1 or len(order) < 3:
            low, high = (order[int(code)] for code in quartiles(codes))
            return [self._rather(high, low, spans_curve=len(order) > 2)]
        middle = min(int(codes[len(codes) // 2]), len(order) - 2)
        return [Contrast(f"one step up in {self.name}", order[middle], order[middle + 1])]

    def notes(self, columns: Columns, rows: Rows, trained: Trained) -> Iterator[str]:
        return Measure.notes(self, columns, rows, trained)

    def unseen(self, columns: Columns, learned: Learned) -> np.ndarray:
        return ~self.levels(columns).among([MISSING, *self.context.levels])

    def stand_ins(self, columns: Columns, learned: Learned) -> Flagged:
        yield from Measure.stand_ins(self, columns, learned)
        yield from super().stand_ins(columns, learned)

    def steps(self, centre_powers: bool = False) -> list[Any]:
        coder = OrdinalEncoder(
            categories=[list(self.context.levels)],
            handle_unknown="use_encoded_value",
            unknown_value=np.nan,
        )
        return [coder, *super().steps(centre_powers)]
