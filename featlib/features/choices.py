"""What a column gets by default, and which columns, transforms and encodings are worth offering."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
import pandas as pd

from featlib.features import registry, roles
from featlib.features.columns import Columns, Levels
from featlib.features.entries import outside_domain
from featlib.features.folds import MAX_CLASSES
from featlib.features.recipe import Feature, Recipe
from featlib.features.rows import Rows
from featlib.features.source import Source
from featlib.features.summaries import evenly
from featlib.features.texts import has_common_words
from featlib.standalone.pieces import MISSING
from featlib.tables.kinds import Kind, infer_kind, natural_order

_SAMPLE = 5000
MAX_DEFAULT_ONE_HOT_LEVELS = 100
_WIDEST_SPACING = {"month": 300, "weekday": 5, "weekend": 5, "hour": 0.9}  # in days
_FEWEST_BLANKS = 3


def kind_of(columns: Columns, recipe: Recipe, column: str) -> Kind:
    """The user's choice, or else what the values suggest."""
    if chosen := dict(recipe.kinds).get(column):
        return chosen
    if column in dict(recipe.formulas):
        return columns.source(column, recipe).kind
    return columns.cache.get(("kind", column), lambda: infer_kind(columns.series(column)))


def why_unusable(columns: Columns, recipe: Recipe, column: str) -> str | None:
    """Why "add all" leaves a column out, if it does."""
    if column != recipe.target and recipe.shares_target(column):
        return "it would give the target away"
    kind = kind_of(columns, recipe, column)
    if kind == "identifier":
        return "an identifier says nothing of new rows"
    if kind == "text":
        return "free text (pick it to use its words)"
    source = columns.source(column, recipe)
    if kind == "nominal" and (content := unread_content(columns, source)):
        return f"text that looks like {content} is no category"
    return columns.cache.get(("uniform", source), lambda: _uniformity(columns, source)) or None


class Usable(NamedTuple):
    features: list[Feature]
    left_out: dict[str, str]  # columns, each with the reason


def informative_columns(
    columns: Columns, recipe: Recipe, names: Iterable[str] | None = None, words: bool = False
) -> Usable:
    """Which columns could tell a model something: of those named, or of the table's that the
    recipe does not use yet. Free text counts only with `words`. Leaks are among them."""
    reserved = {recipe.target, recipe.weights, recipe.exposure, recipe.group_column}
    if recipe.exposure is not None:  # days are the exposure still, when it is days / 365
        reserved.update(recipe.reads(recipe.exposure))
    if names is None:
        names = columns.table.columns
        reserved.update(recipe.names, (f.column for f in recipe.features if not f.operation))
    usable = Usable([], {})
    for name in dict.fromkeys(name for name in names if name not in reserved):
        reason = why_unusable(columns, recipe, name)
        if reason and words and default_feature(columns, recipe, name).encoding == "words":
            reason = None
        if reason:
            usable.left_out[name] = reason
        else:
            usable.features.append(default_feature(columns, recipe, name))
    return usable


def default_feature(columns: Columns, recipe: Recipe, column: str) -> Feature:
    """A bare feature, except that an ordinal column with no known order starts one-hot, and
    so does text that looks like dates or quantities. Free text starts as its words."""
    source = columns.source(column, recipe)
    is_text = kind_of(columns, recipe, column) == "text"
    if is_text and not unread_content(columns, source) and has_common_words(columns, source):
        return Feature(column, encoding="words")
    if source.kind != "ordinal" and unread_content(columns, source):
        rare = default_min_count(columns.levels(source).counts)
        return Feature(column, encoding="one_hot", min_count=rare)
    unordered = source.kind == "ordinal" and not default_order(columns.levels(source))
    return Feature(column, encoding="one_hot" if unordered else None)


def can_be_target(columns: Columns, recipe: Recipe, column: str) -> bool:
    source = columns.source(column, recipe)
    if source.kind == "date" or why_unusable(columns, recipe, column):
        return False
    if not source.is_category:
        return True
    levels = columns.levels(source)
    counts = levels.counts[levels.known]
    return 2 <= len(counts) <= MAX_CLASSES and counts.min() >= recipe.folds


def transforms_for(columns: Columns, rows: Rows, recipe: Recipe, feature: Feature) -> list[str]:
    """The transforms that are defined on a numeric feature and do not degenerate on it."""
    source = columns.source_of(feature, recipe)

    def suitable() -> tuple[str, ...]:
        values = columns.numbers(source).values[rows.positions]
        known = values[~np.isnan(values)]
        if not len(known):
            return ()
        # The extremes and the gaps are what a sample would miss.
        rare = [known.min(), known.max(), known[np.abs(known).argmin()]]
        gap = [np.nan] if len(known) < len(values) else []
        if len(known) > _SAMPLE:
            known = np.append(known[:: len(known) // _SAMPLE], rare)
        sample = np.append(known, gap)
        return tuple(
            key
            for key, entry in registry.TRANSFORMS.items()
            if not outside_domain(entry, sample).any()
            and not entry.degenerates(sample, entry.setting and entry.setting.default(known))
        )

    return list(columns.cache.get(("transforms", rows.key, source), suitable))


def target_transforms_for(rows: Rows) -> list[str]:
    if rows.classes:
        return []
    lowest = rows.target.min(keepdims=True)
    entries = registry.TARGET_TRANSFORMS.items()
    return [key for key, entry in entries if not outside_domain(entry, lowest).any()]


def date_parts_for(columns: Columns, source: Source) -> list[str]:
    """The parts that vary, and are no finer than the dates' spacing: the first days of quarters
    have weekdays, which mean nothing."""

    def spacing() -> float:
        days = columns.numbers(source).values
        gaps = np.diff(np.unique(days[~np.isnan(days)]))
        return float(np.quantile(gaps, 0.1)) if len(gaps) else 0.0

    days = columns.cache.get(("spacing", source), spacing)
    return [
        part
        for part in registry.DATE_PARTS
        if part == "trend"
        or (
            days < _WIDEST_SPACING[part]
            and len(set(columns.levels(source, part).labels) - {MISSING}) > 1
        )
    ]


def can_be_category(columns: Columns, source: Source) -> bool:
    """Whether a numeric column repeats its values enough to be used as levels."""

    def repeats() -> bool:
        values = columns.numbers(source).values
        sample = pd.Series(evenly(values, _SAMPLE)).dropna()
        most = min(MAX_DEFAULT_ONE_HOT_LEVELS, len(sample) // 3)
        return 2 < sample.nunique() <= most

    return columns.cache.get(("repeats", source), repeats)


def _uniformity(columns: Columns, source: Source) -> str:
    if columns.absent(source).all():
        return "an empty column says nothing"
    if source.is_category:
        levels = columns.levels(source)
        # One value and some blanks is a tick box, unless the blanks are only a stray or two.
        blanks = len(levels.codes) - levels.counts[0]
        constant = len(levels.labels[levels.known]) == 1 and blanks < _FEWEST_BLANKS
    else:
        values = columns.numbers(source).values
        constant = np.nanmin(values) == np.nanmax(values)
    return "a constant column says nothing" if constant else ""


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
