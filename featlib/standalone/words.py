"""A 0/1 column for each common word of a text. Exported scripts copy these definitions."""

from collections.abc import Iterable
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.feature_extraction.text import CountVectorizer

from featlib.standalone.pieces import MISSING, ColumnStep, label

# Not scikit-learn's list, which has "not", "never", "full" and "top".
FILLER_WORDS = (
    "an and are as at be been by for from had has have he her his in is it its me my of on or our "
    "she that the their they this to was we were will with you your"
)


def word_counter(vocabulary: Iterable[str] | None = None) -> CountVectorizer:
    """Marks whether a text has each word: two or more letters or digits, in lower case."""
    return CountVectorizer(
        binary=True, stop_words=FILLER_WORDS.split(), vocabulary=vocabulary, dtype=np.uint8
    )


def plain_texts(labels: Any) -> Iterable[str]:
    """A missing text, however it is marked, has no words."""
    texts = np.ravel(np.asarray(labels, dtype=object))
    return ("" if pd.isna(text) or text == MISSING else label(text) for text in texts)


def commonest_words(rows_with: np.ndarray, rows: int, most: int, fewest_rows: int) -> np.ndarray:
    """The places of the commonest words, of those that enough rows have and enough rows lack."""
    usable = np.flatnonzero((rows_with >= fewest_rows) & (rows - rows_with >= fewest_rows))
    return np.sort(usable[np.argsort(-rows_with[usable], kind="stable")[:most]])


class WordColumns(ColumnStep):
    """Always `width` columns: if the training rows have too few words, the last ones are 0."""

    def __init__(self, width: int, fewest_rows: int) -> None:
        self.width, self.fewest_rows = width, fewest_rows

    def fit(self, X: Any, y: object = None) -> Self:
        counter = word_counter()
        self.words_ = []
        if any(map(counter.build_analyzer(), plain_texts(X))):
            rows_with = np.bincount(counter.fit_transform(plain_texts(X)).indices)
            chosen = commonest_words(rows_with, len(X), self.width, self.fewest_rows)
            self.words_ = counter.get_feature_names_out()[chosen].tolist()
        return self

    def transform(self, X: Any) -> np.ndarray:
        columns = np.zeros((len(X), self.width))
        if self.words_:
            found = word_counter(self.words_).transform(plain_texts(X))
            columns[:, : len(self.words_)] = found.toarray()
        return columns

    def output_names(self, name: str) -> list[str]:
        return [f"{name}[{word}]" for word in [*self.words_, *range(len(self.words_), self.width)]]
