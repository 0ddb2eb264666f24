"""What a category gets by default: its encoding, its order and the pooling of rare levels."""

import numpy as np

from featlib.features import roles
from featlib.features.columns import Columns, Levels
from featlib.features.recipe import Feature
from featlib.features.rows import Rows
from featlib.features.source import Source
from featlib.tables.kinds import natural_order

MAX_DEFAULT_ONE_HOT_LEVELS = 100


def encoding_of(
    columns: Columns, source: Source, feature: Feature, rows: Rows | None = None
) -> str | None:
    """The encoding that a feature asks for or gets by default. None if it is used as a number."""
    if feature.encoding:
        return feature.encoding
    is_date_part = source.kind == "date" and feature.transform not in (None, "trend", "smooth")
    if not (source.is_category or is_date_part):
        return None
    if feature.reference is not None or feature.min_count:
        return "one_hot"
    if feature.order or source.kind == "ordinal":
        return "ordinal"
    if is_date_part or unread_content(columns, source):
        return "one_hot"
    levels = columns.levels(source)
    counts = levels.counts if rows is None else visible_counts(levels, rows)
    return "one_hot" if np.count_nonzero(counts) <= MAX_DEFAULT_ONE_HOT_LEVELS else "target"


def visible_counts(levels: Levels, rows: Rows) -> np.ndarray:
    """The table's rows of each level, less the test set's, which must decide nothing."""
    return levels.counts - levels.counts_in(rows.test_positions)


def unread_content(columns: Columns, source: Source) -> str | None:
    """Dates or quantities, if a category too wide for one-hot encoding really holds those. Their
    target encoding would learn each day's own target, and know nothing of the next day's."""
    if not source.is_category or len(columns.levels(source).labels) <= MAX_DEFAULT_ONE_HOT_LEVELS:
        return None
    key = "unread content", source
    return columns.cache.get(key, lambda: roles.written_as_text(columns, source) or "") or None


def default_min_count(counts: np.ndarray) -> int | None:
    """The pooling that keeps a one-hot encoding of very many levels to the most frequent."""
    if np.count_nonzero(counts) <= MAX_DEFAULT_ONE_HOT_LEVELS:
        return None
    return int(np.sort(counts)[-MAX_DEFAULT_ONE_HOT_LEVELS]) + 1


def default_order(levels: Levels) -> tuple[str, ...] | None:
    """The order that the column itself gives or implies, if any."""
    implied = levels.order or natural_order(levels.labels[levels.known])
    return tuple(implied) if implied else None
