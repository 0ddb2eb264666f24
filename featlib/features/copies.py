"""Rows that repeat another row, as after a join or an append that went wrong."""

import numpy as np
import pandas as pd

from featlib.features import roles
from featlib.features.columns import Columns
from featlib.features.source import Source
from featlib.features.summaries import evenly
from featlib.tables.kinds import infer_kind, stored_kind

_FEWEST_COPIES = 0.02  # of the rows: fewer hardly move a score
_BEYOND_CHANCE = 10
_FEWEST_ORIGINALS = 10
_MOST_VARIED = 8  # columns that near repeats are looked for in
_MANY_VALUES, _ENOUGH_MEASUREMENTS = 20, 3
_SAMPLE = 50_000


def compared_columns(columns: Columns) -> list[str]:
    """A copy may have been given a number of its own, or the name of the file that it came in. So
    identifiers are passed over, and so are labels if there are measurements enough to go by."""

    def is_compared(name: str) -> bool:
        column = columns.series(name)
        if column.dtype == object and pd.api.types.infer_dtype(column) == "mixed":
            return False  # it may hold lists
        is_label = roles.holds_codes(columns, Source(name, stored_kind(column)))
        return not ((is_label or infer_kind(column) == "identifier") and column.is_unique)

    def find() -> list[str]:
        sample = evenly(columns.table, _SAMPLE)[list(filter(is_compared, columns.table))]
        varied = [name for name in sample if sample[name].nunique() > _MANY_VALUES]
        if len(varied) < _ENOUGH_MEASUREMENTS:
            return list(sample)
        return [name for name in sample if name in varied or sample[name].dtype.kind != "O"]

    return columns.cache.get(("compared",), find)


def originals(columns: Columns) -> np.ndarray:
    """For each of the table's rows, the position of the first row that is the same."""

    def find() -> np.ndarray:
        return _first_alike(columns.table[compared_columns(columns)])

    return columns.cache.get(("originals",), find)


def count_copies(columns: Columns, positions: np.ndarray, target: np.ndarray) -> int:
    """How many of these rows repeat another, or 0 if that is few, or what chance would give."""
    first = originals(columns)[positions]
    distinct = np.count_nonzero(np.bincount(first))
    copies = len(first) - int(distinct)
    if copies < _FEWEST_COPIES * len(first) or distinct < _FEWEST_ORIGINALS:
        return 0
    if pd.DataFrame({"row": first, "target": target}).duplicated().sum() < 0.9 * copies:
        return 0  # alike, but with outcomes of their own
    # Sampled by original, so that each row's copies come with it.
    kept = first % -(-len(first) // _SAMPLE) == 0
    table = columns.table[compared_columns(columns)].iloc[positions[kept]]
    return copies if _are_beyond_chance(table, _pairs(first[kept])) else 0


def _are_beyond_chance(table: pd.DataFrame, pairs: int) -> bool:
    """Columns of few values repeat whole rows by chance. Related ones do so more often still, but
    then many rows also differ in just one column."""
    all_pairs = len(table) * (len(table) - 1) / 2
    alike = {name: _pairs(_first_alike(table[[name]])) / max(all_pairs, 1) for name in table}
    if pairs <= _BEYOND_CHANCE * all_pairs * np.prod(list(alike.values())):
        return False
    varied = sorted(alike, key=alike.__getitem__)[:_MOST_VARIED]
    near = sum(_pairs(_first_alike(table.drop(columns=name))) - pairs for name in varied)
    return near < pairs


def _pairs(codes: np.ndarray) -> int:
    """Of rows with the same code."""
    counts = np.bincount(codes)
    return int(counts @ (counts - 1) // 2)


def _first_alike(table: pd.DataFrame) -> np.ndarray:
    """A row that is alone so far needs no more columns, so most tables take only one or two."""
    first, pending = np.arange(len(table)), np.arange(len(table))
    group = np.zeros(len(table), dtype=np.int64)
    for name in sorted(table, key=lambda name: table[name].dtype.kind != "f"):
        codes, values = pd.factorize(table[name].iloc[pending], use_na_sentinel=False)
        group = pd.factorize(group * len(values) + codes)[0]
        is_shared = np.bincount(group)[group] > 1
        pending, group = pending[is_shared], group[is_shared]
    _, earliest, own = np.unique(group, return_index=True, return_inverse=True)
    first[pending] = pending[earliest[own]]
    return first
