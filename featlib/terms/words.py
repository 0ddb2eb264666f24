"""Words: a 0/1 column for each common word of a text."""

from collections.abc import Iterator, Sequence
from math import ceil
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from featlib.errors import counted
from featlib.features.columns import Columns
from featlib.features.rows import ALL, Rows
from featlib.features.texts import texts_of
from featlib.standalone import pieces
from featlib.standalone.words import plain_texts, word_counter
from featlib.terms.blocks import Block, Packed, versions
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

_TEXTS_AT_ONCE = 20_000


class Words(Term):
    """Its values are a bit for each of its words, as (rows, bytes)."""

    @property
    def zero_point(self) -> str:
        return f"{self.name} with none of its words"

    def values(self, columns: Columns) -> np.ndarray:
        levels = self.levels(columns)
        return self.values_at(levels.labels)[levels.codes]

    def values_at(self, places: Sequence[Any]) -> np.ndarray:
        has = sparse.csr_array(word_counter(self.context.words).transform(plain_texts(places)))
        return self._packed(has)

    def train(self, columns: Columns, rows: Rows, target: np.ndarray) -> Trained:
        """With the words that each training set gives."""
        texts, width = texts_of(columns, self.source), len(self.outputs)
        training = (rows.positions[rows.training_mask(split)] for split in rows.splits)
        chosen = [texts.commonest(each, width, self.context.fewest_rows) for each in training]
        codes = texts.levels.codes[rows.positions]
        bits = (self._packed(texts.has[:, each])[codes] for each in versions(chosen))
        return Trained(Packed(width, *bits), [Learned()] * len(rows.splits))

    def block(self, values: np.ndarray, learned: Learned) -> Block:
        return Packed(len(self.outputs), values)

    def stored_cells(self, columns: Columns, rows: Rows) -> int:
        return ceil(len(self.outputs) * len(rows.splits) / 64)

    def axis(self, sample: Columns, learned: Learned, points: int, most_levels: int) -> Axis:
        """A word's effect is that of adding it to a text."""
        has_word = self.block(self.values(sample), learned).take(ALL, slice(None)) > 0
        words = pd.Index(self.context.words)
        return Axis(self.name, "words", words, has_word, ordered=False, against="")

    def contrasts(self, sample: Columns, learned: Learned, bends: bool) -> list[Contrast]:
        name = self.feature.source_name
        return [Contrast(f"{name} having the word '{x}'", "", x) for x in self.context.words]

    def baseline_in(self, sample: Columns) -> Baseline | None:
        return Baseline(f"{self.name} = (none of its words)", "")

    def notes(self, columns: Columns, rows: Rows, trained: Trained) -> Iterator[str]:
        yield (
            f"'{self.name}' gives a column for its {counted(len(self.outputs), 'commonest word')}, "
            f"of those in at least {counted(self.context.fewest_rows, 'row')} (in "
            "cross-validation, each training set's own)."
        )

    def stand_ins(self, columns: Columns, learned: Learned) -> Flagged:
        yield f"'{self.name}' is missing, read as a text with no words", self.absent(columns)

    def reading_steps(self, columns: Columns) -> list[Any]:
        if columns.is_ready(self.source):
            return []
        return [function_step(pieces.as_labels, missing=self.source.missing)]

    def _packed(self, has: sparse.csr_array) -> np.ndarray:
        bits = np.zeros((has.shape[0], (len(self.outputs) + 7) // 8), dtype=np.uint8)
        for start in range(0, len(bits), _TEXTS_AT_ONCE):
            run = slice(start, start + _TEXTS_AT_ONCE)
            some = np.packbits(has[run].toarray(), axis=1)
            bits[run, : some.shape[1]] = some
        return bits
