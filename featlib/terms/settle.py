"""From a feature to its term: the kind, and every default that the table decides."""

from dataclasses import replace

import numpy as np
import pandas as pd

from featlib.errors import FeatlibError, counted, listed
from featlib.features import registry
from featlib.features.choices import (
    MAX_DEFAULT_ONE_HOT_LEVELS,
    default_min_count,
    default_order,
    encoding_of,
    visible_counts,
)
from featlib.features.columns import Columns, Levels
from featlib.features.entries import Context
from featlib.features.recipe import Feature, Recipe
from featlib.features.rows import Rows
from featlib.features.source import Source
from featlib.features.texts import FEWEST_ROWS, ROWS_A_WORD, texts_of
from featlib.standalone import pieces, smooth
from featlib.tables.kinds import natural_order
from featlib.terms.categories import Encoded, OneHot, Ordinal
from featlib.terms.dates import OF_A_DATE
from featlib.terms.numbers import Bins, Gap, Number, Spline, Steps
from featlib.terms.smooths import Curve, Shrunk
from featlib.terms.term import Term, empty_column
from featlib.terms.words import Words

MAX_SHRUNK_COLUMNS = 300  # past this, the levels' shrunk means make a single column
MOST_ROWS_TO_LEARN_KNOTS = 20_000
_FEWEST_SEEN = 0.1  # of held-out rows: those whose level a target encoding can know

# By transform or encoding, where that needs more than its entry in the registry.
_KINDS: dict[str | None, type[Term]] = {
    "spline": Spline,
    "threshold": Steps,
    "bins": Bins,
    "quantile_bins": Bins,
    "missing": Gap,
    "smooth": Curve,
    "one_hot": OneHot,
    "shrunk": Shrunk,
    "ordinal": Ordinal,
    "words": Words,
}


def kind_for(feature: Feature, encoding: str | None, is_date: bool) -> type[Term]:
    kind = _KINDS.get(encoding or feature.transform, Encoded if encoding else Number)
    return OF_A_DATE[kind] if is_date else kind


def settle(columns: Columns, rows: Rows, recipe: Recipe, feature: Feature) -> Term:
    """Fill in a feature's defaults, or say why it does not suit its column."""
    source = columns.source_of(feature, recipe)
    key = ("term", rows.key, feature, source, recipe.target_transform)
    return columns.cache.get(key, lambda: _settle(columns, rows, recipe, feature, source))


def settle_all(
    columns: Columns, rows: Rows, recipe: Recipe, all_in_full: bool = False
) -> dict[str, Term]:
    """Without an intercept, nothing stands in for a dropped level. So the first category keeps
    every level, as in R, and under a penalty, which needs no baseline, they all do."""
    terms = {each.name: settle(columns, rows, recipe, each) for each in recipe.features}
    if recipe.intercept:
        return terms
    dropping = [term for term in terms.values() if term.baseline and not term.unlearnable]
    if recipe.model == "ols" and not all_in_full:
        dropping = dropping[:1]
    return terms | {term.name: term.in_full() for term in dropping}


def _settle(columns: Columns, rows: Rows, recipe: Recipe, feature: Feature, source: Source) -> Term:
    date_part = _date_part(feature, source)
    encoding = encoding_of(columns, source, feature, rows)
    _check_kind(feature, encoding is not None, date_part)
    context = Context(
        training_rows=min(rows.training_sizes), classes=rows.classes, seed=recipe.seed
    )
    start, pooled, unlearnable = None, 0, False
    if encoding == "words":
        context = _with_words(context, columns, rows, feature, source)
    elif encoding:
        levels = columns.levels(source, date_part)
        if levels.labels == (pieces.MISSING,):
            raise empty_column(feature.name)
        encoding, context, pooled = _with_levels(context, encoding, feature, levels, rows)
        if encoding == "target" and recipe.split != "shuffle" and _always_new(levels, rows):
            # Its means would take over what other features explain, and then fail on new levels.
            encoding, pooled, unlearnable = "one_hot", len(levels.labels), True
            context = context._replace(levels=(pieces.OTHER,), reference=pieces.OTHER)
    elif date_part:
        start = _first_day(columns, rows, feature, source)
    if feature.transform in registry.TRANSFORMS:
        context = _with_setting(context, columns, rows, feature, source)
    decisive = (
        *(rows.key, source, feature.transform, context.setting, encoding, feature.order),
        *(context.reference, feature.min_count, pooled, context.learns_setting, feature.knots),
        (recipe.target_transform, context.penalty) if encoding == "target" else None,
    )
    kind = kind_for(feature, encoding, date_part is not None)
    term = kind(feature, source, context, repr(decisive), encoding, date_part, start, pooled)
    if unlearnable:
        return replace(term, unlearnable=True)
    if encoding == "target" and recipe.group_column:
        term = replace(term, groups=columns.source(recipe.group_column, recipe))
    if isinstance(term, Curve):
        term = replace(term, context=_with_knots(columns, rows, recipe, term))
    if feature.degree > 1 and not term.takes_powers:
        raise FeatlibError(
            f"Powers need a single numeric column, which '{feature.name}' does not give. "
            "Set its degree to 1."
        )
    if encoding == "target" and context.training_rows < 2:
        raise FeatlibError(f"There are too few rows to target-encode '{feature.name}'.")
    return term


def _with_levels(
    context: Context, encoding: str, feature: Feature, levels: Levels, rows: Rows
) -> tuple[str, Context, int]:
    """The encoding in the end, its context, and how many rare levels were pooled."""
    if encoding == "ordinal":
        return encoding, context._replace(levels=_order(feature, levels, rows)), 0
    if encoding == "shrunk":
        kept, _, pooled = _one_hot_levels(feature.update(reference=None), levels, rows)
        if len(kept) > MAX_SHRUNK_COLUMNS:
            return "target", context._replace(levels=levels.labels, penalty=feature.penalty), 0
        return encoding, context._replace(levels=kept), pooled
    if encoding != "one_hot":
        return encoding, context._replace(levels=levels.labels), 0
    if not (feature.encoding or feature.min_count) and feature.reference is None:
        feature = feature.update(min_count=default_min_count(visible_counts(levels, rows)))
    kept, reference, pooled = _one_hot_levels(feature, levels, rows)
    return encoding, context._replace(levels=kept, reference=reference), pooled


def _first_day(columns: Columns, rows: Rows, feature: Feature, source: Source) -> str:
    is_visible = np.ones(len(columns.table), dtype=bool)
    is_visible[rows.test_positions] = False
    first = columns.dates(source)[is_visible].min()
    if pd.isna(first):
        raise empty_column(feature.name)
    return first.date().isoformat()


def _with_setting(
    context: Context, columns: Columns, rows: Rows, feature: Feature, source: Source
) -> Context:
    setting = registry.TRANSFORMS[str(feature.transform)].setting
    if feature.knots:
        return context._replace(setting=len(feature.knots))
    if setting is None or feature.setting is not None:
        return context._replace(setting=feature.setting)
    values = columns.numbers(source).values
    visible = np.delete(values, rows.test_positions)
    learns = setting.learned(visible[~np.isnan(visible)])
    values = values[rows.positions] if learns else visible
    known = values[~np.isnan(values)]
    if not len(known):
        raise empty_column(feature.name)
    return context._replace(setting=setting.default(known), learns_setting=learns)


def _with_words(
    context: Context, columns: Columns, rows: Rows, feature: Feature, source: Source
) -> Context:
    if not source.is_category:
        raise FeatlibError(f"Words need text, and '{source.column}' is a {source.kind}.")
    if columns.absent(source).all():
        raise empty_column(feature.name)
    setting = registry.ENCODINGS["words"].setting
    assert setting is not None
    affordable = max(1, context.training_rows // ROWS_A_WORD)
    most = int(feature.setting or min(setting.default(rows.target), affordable))
    fewest_rows, texts = feature.min_count or FEWEST_ROWS, texts_of(columns, source)
    chosen = texts.words[texts.commonest(rows.positions, most, fewest_rows)]
    if not len(chosen):
        raise FeatlibError(
            f"No word of '{feature.name}' is in at least {counted(fewest_rows, 'row')} and absent "
            "from as many. Choose another encoding, or lower its min_count."
        )
    return context._replace(setting=most, words=tuple(chosen), fewest_rows=fewest_rows)


def _always_new(levels: Levels, rows: Rows) -> bool:
    """Whether hardly any held-out row has a level that its training set has seen."""
    codes, known = levels.codes[rows.positions], ~levels.absent[rows.positions]
    total = np.count_nonzero(known[rows.scored])
    return bool(total - rows.unseen_count(codes, known) < _FEWEST_SEEN * total)


def _with_knots(columns: Columns, rows: Rows, recipe: Recipe, term: Term) -> Context:
    if term.feature.knots:
        return term.context._replace(knots=tuple(term.feature.knots))

    def knots() -> tuple[float, ...]:
        values = term.values(columns)[rows.positions]
        if np.isnan(values).all():
            raise empty_column(term.name)
        return tuple(smooth.quantile_knots(values, term.context.setting).tolist())

    found = columns.cache.get(("knots", term.first_key), knots)
    # Large shuffled training sets would find all but the same knots, at a pass over the rows each.
    is_settled = recipe.split == "shuffle" and len(rows) > MOST_ROWS_TO_LEARN_KNOTS
    return term.context._replace(knots=found, learns_knots=not is_settled)


def _date_part(feature: Feature, source: Source) -> str | None:
    is_date = source.kind == "date"
    if feature.transform in registry.DATE_PARTS and not is_date:
        raise FeatlibError(
            f"'{feature.transform}' needs a date, and '{feature.source_name}' is not one."
        )
    if is_date and feature.transform == "smooth":
        return "trend"
    if is_date and feature.transform in registry.TRANSFORMS:
        raise FeatlibError(
            f"'{feature.column}' is a date, so it cannot take '{feature.transform}'. "
            f"Choose from {listed(registry.DATE_PARTS)}."
        )
    return (feature.transform or "trend") if is_date else None


def _check_kind(feature: Feature, has_levels: bool, date_part: str | None) -> None:
    name = feature.name
    if feature.encoding and date_part == "trend":
        raise FeatlibError(f"'{name}' is a computed number, so it takes no encoding.")
    if has_levels and feature.transform in registry.TRANSFORMS:
        raise FeatlibError(
            f"'{name}' is used as a category, and '{feature.transform}' needs numbers. "
            "Remove the transform."
        )
    if not has_levels and (feature.order or feature.reference is not None or feature.min_count):
        raise FeatlibError(
            f"'{name}' is a number, so it has no levels. Give it an encoding to make some."
        )


def _present(levels: Levels, rows: Rows) -> np.ndarray:
    if len(rows) == len(levels.codes):
        return np.ones(len(levels.labels), dtype=bool)
    return levels.counts_in(rows.positions) > 0


def _order(feature: Feature, levels: Levels, rows: Rows) -> tuple[str, ...]:
    order = tuple(feature.order or default_order(levels) or ())
    present = np.array(levels.labels, dtype=object)[_present(levels, rows)]
    known = {*order, pieces.MISSING}
    unplaced = [level for level in present if level not in known]
    if not order:
        raise FeatlibError(
            f"The levels of '{feature.name}' ({listed(unplaced)}) imply no order. "
            "Give the order from lowest to highest, or use one-hot encoding."
        )
    if unplaced:
        raise FeatlibError(
            f"The order of '{feature.name}' leaves out {counted(len(unplaced), 'level')}: "
            f"{listed(unplaced)}. Add every level to it."
        )
    return order


def _one_hot_levels(
    feature: Feature, levels: Levels, rows: Rows
) -> tuple[tuple[str, ...], str, int]:
    """The levels in use, the reference among them, and how many rare ones were pooled."""
    present = _present(levels, rows)
    sizes = visible_counts(levels, rows)
    rare = present & (sizes < (feature.min_count or 0))
    counts = {levels.labels[code]: int(sizes[code]) for code in np.flatnonzero(present & ~rare)}
    order = None
    if len(counts) <= MAX_DEFAULT_ONE_HOT_LEVELS:
        visible = [levels.labels[code] for code in np.flatnonzero(sizes[levels.known])]
        order = levels.order or natural_order(visible)
    if order:
        counts = {level: counts[level] for level in (*order, pieces.MISSING) if level in counts}
    if rare.any():
        counts[pieces.OTHER] = counts.pop(pieces.OTHER, 0) + int(sizes[rare].sum())
    reference = feature.reference
    if reference is None:
        reference = min(counts, key=lambda level: (level == pieces.MISSING, -counts[level]))
    elif reference not in counts:
        raise FeatlibError(
            f"The reference '{reference}' is not a level of '{feature.name}' in the rows used. "
            f"Choose from {listed(counts)}."
        )
    return tuple(counts), reference, int(rare.sum())
