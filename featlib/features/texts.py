"""The words of a text column, as `WordColumns` would learn them, reading each text only once."""

from dataclasses import dataclass
from statistics import fmean

import numpy as np
from scipy import sparse

from featlib.features.columns import Columns, Levels
from featlib.features.source import Source
from featlib.features.summaries import evenly
from featlib.standalone.words import commonest_words, plain_texts, word_counter

ROWS_A_WORD = 10  # by default a model has at most one word for this many training rows
FEWEST_ROWS = 5  # that have a word, and that lack it, by default


@dataclass(frozen=True, eq=False)
class Texts:
    """A column's distinct texts, with the words that each has."""

    levels: Levels
    words: np.ndarray  # in alphabetical order
    has: sparse.csr_array  # (texts, words)

    @property
    def nbytes(self) -> int:
        return self.has.data.nbytes + self.has.indices.nbytes + 70 * len(self.words)

    def rows_with(self, positions: np.ndarray) -> np.ndarray:
        """How many of some rows have each word."""
        return self.levels.counts_in(positions) @ self.has

    def commonest(self, positions: np.ndarray, most: int, fewest_rows: int) -> np.ndarray:
        return commonest_words(self.rows_with(positions), len(positions), most, fewest_rows)


def texts_of(columns: Columns, source: Source) -> Texts:
    def read() -> Texts:
        levels, counter = columns.levels(source), word_counter()
        if not any(map(counter.build_analyzer(), plain_texts(levels.labels))):
            nothing = sparse.csr_array((len(levels.labels), 0), dtype=np.uint8)
            return Texts(levels, np.array([], dtype=object), nothing)
        has = sparse.csr_array(counter.fit_transform(plain_texts(levels.labels)))
        return Texts(levels, counter.get_feature_names_out(), has)

    return columns.cache.get(("texts", source), read)


def has_common_words(columns: Columns, source: Source) -> bool:
    everything = np.arange(len(columns.table))
    return len(texts_of(columns, source).commonest(everything, 1, FEWEST_ROWS)) > 0


def is_wordy(levels: Levels) -> bool:
    """Whether a category's labels are phrases, so that their words may say more than they do."""
    sample = evenly(levels.labels, 500)
    return len(levels.labels) > 10 and fmean(len(text.split()) for text in sample) >= 1.5
