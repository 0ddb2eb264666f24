"""A sensible first model for a new table. Add all, and a change of target, judge as it does."""

import re
from itertools import chain

import numpy as np
import pandas as pd

from featlib.building.leaks import SAMPLE, association, likely_leaks, usable_columns
from featlib.building.missing_codes import find_codes
from featlib.building.splits import split_in_use, with_folds
from featlib.errors import FeatlibError
from featlib.features import choices, edits, roles
from featlib.features.choices import MAX_DEFAULT_ONE_HOT_LEVELS
from featlib.features.columns import Columns
from featlib.features.recipe import Feature, Recipe
from featlib.features.rows import Rows, rows_or_none
from featlib.tables.kinds import ANSWERS, Kind, name_words

_FIRST_FEATURES = 5
_SMALL_EXPERIMENT = 100  # rows
_FEWEST_DATES = 12  # fewer, such as the waves of a survey, serve well as levels
_COUNT_NAME = re.compile(
    r"(.* )?(counts?|cnt|freq|visits|claims|cases|deaths|accidents|crashes|incidents|arrests|goals|"
    r"calls|clicks|defects|complaints|admissions|rentals|fatalities|injuries|casualties|births|"
    r"murders|absences|citations|publications|patents|trips|failures|ncases)|"
    r"(n|num|number of|no of|count) .+"
)
_SPAN_NAME = re.compile(r"(.* )?(age|tenure|exper|experience|duration|time|years|months|score)")
_SPLIT_NAME = re.compile(
    r"(is |in )?(train(ing)?|test|holdout|valid(ation)?)( (set|flag|test))?|split|fold|partition"
)
_DENIAL = re.compile(r"(no|non|not|never|without)\b.*|non[a-z]{3,}|neg(ative)?|none|absent|control")
_TARGET_WORDS = (  # the surest first
    *("target", "y", "label", "outcome", "response", "price", "value", "sales", "charges"),
    *("salary", "wage", "tip", "mpg", "survived", "churn", "score", "count", "class"),
)


def first_recipe(columns: Columns, start: Recipe | str | None = None) -> Recipe:
    """For a target, a recipe's target and rows, or the likeliest target: how to read the table,
    and a few columns that tell much about the target and do not repeat each other."""
    if not isinstance(start, Recipe):
        start = Recipe(_likely_target(columns) if start is None else start)
    recipe = prepare(columns, start.subset(()))
    if (rows := rows_or_none(columns, recipe)) is None:  # the fit will say why
        return recipe
    return _with_first_features(columns, rows, recipe)


def _with_first_features(columns: Columns, rows: Rows, recipe: Recipe) -> Recipe:
    features = _first_features(columns, rows, recipe)
    if recipe.family == "poisson":
        features = [_logged_if_skewed(columns, rows, recipe, feature) for feature in features]
    return recipe.update(features=features)


def _has_first_features(columns: Columns, recipe: Recipe) -> bool:
    bare = recipe.subset(())
    rows = rows_or_none(columns, bare)
    return rows is not None and _with_first_features(columns, rows, bare) == recipe


def prepare(columns: Columns, recipe: Recipe) -> Recipe:
    """With all that the recipe leaves open settled: missing codes, kinds, the family, the positive
    class and the folds. Features are left alone."""
    for name in (recipe.target, *recipe.ruled_out):
        columns.source(name, recipe)  # refuses a name that the table lacks
    return _for_target(columns, with_kinds(columns, _with_codes(columns, recipe)))


def _with_codes(columns: Columns, recipe: Recipe) -> Recipe:
    rows = rows_or_none(columns, recipe)
    positions = np.sort(rows.positions) if rows else np.arange(len(columns.table))
    settled = dict(recipe.missing_codes)  # even with no codes: the user then keeps its values
    for code, names in find_codes(columns, recipe, positions).items():
        recipe = edits.with_missing_code(recipe, code, [x for x in names if x not in settled])
    return recipe


def with_all_features(columns: Columns, recipe: Recipe) -> Recipe:
    """With every usable column that is no leak, and with postcodes and the like as categories."""
    recipe = with_kinds(columns, recipe)
    return edits.with_features(columns, recipe, usable_columns(columns, recipe).features)


def with_target(columns: Columns, recipe: Recipe, target: str) -> Recipe:
    """Another target, with the family that suits it, and without the features that leak it.
    Features that a first model or a search picked for the old target are picked again."""
    were_picked = bool(recipe.features) and (
        recipe.selected or _has_first_features(columns, recipe)
    )
    if recipe.split_column == target or split_in_use(columns, recipe):  # decided for the old one
        recipe = recipe.update(split="shuffle", split_by=None, keep_shuffled=False)
    recipe = _for_target(columns, edits.with_target(recipe, target))
    if (rows := rows_or_none(columns, recipe)) is None:
        return recipe
    if were_picked:
        return _with_first_features(columns, rows, recipe.subset(()))
    leaks = likely_leaks(columns, rows, recipe).keys()
    return recipe.subset([each.name for each in recipe.features if leaks.isdisjoint(each.columns)])


def is_yes_or_no(columns: Columns, recipe: Recipe) -> bool:
    """Whether the target is stored as numbers, and has just two whole values, such as 0 and 1."""
    if columns.read(columns.source(recipe.target, recipe)).dtype.kind not in "iuf":
        return False
    source = columns.source(recipe.target, recipe)._replace(kind="number")

    def has_two_values() -> bool:
        values = columns.numbers(source).values
        known = values[~np.isnan(values)]
        ends = (known.min(), known.max()) if len(known) else ()
        return ends in ((0, 1), (1, 2), (-1, 1)) and bool(np.isin(known, ends).all())

    return columns.cache.get(("yes or no", source), has_two_values)


def is_count(rows: Rows, recipe: Recipe) -> bool:
    """Whether the target is plainly a count: whole numbers from 0 up that are named like one, or
    that begin 0, 1, 2 and have a count's spread and long tail, which a rating has not."""
    values = rows.target[rows.sample(SAMPLE)]
    if rows.classes or rows.target.min() < 0 or (values % 1).any() or len(np.unique(values)) < 3:
        return False
    if _COUNT_NAME.fullmatch(name_words(recipe.target)):
        return True
    if _SPAN_NAME.fullmatch(name_words(recipe.target)):
        return False
    if not np.isin([0, 1, 2], values).all() or values.var() < 0.8 * values.mean():
        return False
    crowds_at_zero = np.mean(values <= 2) >= 0.2
    return _skewness(values) > (0.5 if crowds_at_zero else 1.25)


def likely_kind(columns: Columns, recipe: Recipe, column: str) -> Kind | None:
    """The kind that a column should be read as, where that is not the kind it is stored as."""
    as_stored = recipe.update(kinds={}) if recipe.kinds else recipe
    source, kind = columns.source(column, as_stored), choices.kind_of(columns, as_stored, column)
    if kind == "number" and roles.holds_codes(columns, source):
        counts = roles.value_counts(columns, source)
        return "identifier" if np.count_nonzero(counts == 1) > counts.sum() / 2 else "nominal"
    if source.kind != "nominal" or (content := roles.written_as_text(columns, source)) is None:
        return None
    fewest = _FEWEST_DATES if content == "dates" else MAX_DEFAULT_ONE_HOT_LEVELS
    if kind == "nominal" and len(columns.levels(source).labels) <= fewest:
        return None
    wanted: Kind = "date" if content == "dates" else "number"
    readable = ~columns.absent(source._replace(kind=wanted))
    return wanted if readable.sum() >= 0.95 * columns.series(column).count() else None


def with_kinds(columns: Columns, recipe: Recipe) -> Recipe:
    settled = {recipe.target, *recipe.inputs, *dict(recipe.kinds)}
    conditions = [*(each.column for each in recipe.filters), *recipe.holdout_columns]
    settled |= {*conditions, *recipe.reads(*dict(recipe.formulas))}
    as_stored = recipe.subset(()).update(kinds={})
    names = [name for name in columns.table.columns if name not in settled]
    likely = {name: likely_kind(columns, as_stored, name) for name in names}
    kinds = {name: kind for name, kind in likely.items() if kind}
    return recipe.update(kinds=dict(recipe.kinds) | kinds)


def _for_target(columns: Columns, recipe: Recipe) -> Recipe:
    return with_folds(columns, _with_positive(columns, _with_family(columns, recipe)))


def _with_positive(columns: Columns, recipe: Recipe) -> Recipe:
    """The rarer of two classes is the event, unless their codes or their names say which is."""
    rows = rows_or_none(columns, recipe)
    if recipe.positive is not None or rows is None or len(rows.classes) != 2:
        return recipe
    source = columns.source(recipe.target, recipe)
    if source.kind == "ordinal" or all(label.lstrip("-").isdigit() for label in rows.classes):
        return recipe
    first, second = (_denies(label) for label in rows.classes)
    if first != second:
        return recipe.update(positive=rows.classes[0]) if second else recipe
    counts = np.bincount(rows.target)
    return recipe.update(positive=rows.classes[int(counts[1] <= counts[0])])


def _denies(label: str) -> bool:
    words = name_words(label)
    return ANSWERS.get(words) == 0 or bool(_DENIAL.fullmatch(words))


def _with_family(columns: Columns, recipe: Recipe) -> Recipe:
    if recipe.family or recipe.target_transform:
        return recipe
    if is_yes_or_no(columns, recipe):
        logistic = recipe.update(family="logistic")
        return logistic if rows_or_none(columns, logistic) else recipe
    rows = rows_or_none(columns, recipe)
    return recipe.update(family="poisson") if rows and is_count(rows, recipe) else recipe


def _first_features(columns: Columns, rows: Rows, recipe: Recipe) -> list[Feature]:
    usable = usable_columns(columns, recipe, rows=rows)
    strengths = {each: association(columns, rows, recipe, each.column) for each in usable.features}
    factors = [each for each in strengths if _is_factor(columns, rows, recipe, each)]
    chosen: list[Feature] = []
    numbers: list[pd.Series] = []
    sample = rows.positions[rows.sample(SAMPLE)]
    for feature in sorted(strengths, key=lambda x: (x not in factors, -strengths[x])):
        source = columns.source(feature.column, recipe)
        if len(chosen) >= min(_FIRST_FEATURES, max(1, len(rows) // 10, len(factors))):
            break
        if source.is_category:
            if _is_wide(columns.levels(source).counts_in(rows.positions)) and len(strengths) > 1:
                continue
        else:
            values = pd.Series(columns.numbers(source).values[sample])
            if any(_squared_correlation(values, other) > 0.8 for other in numbers):
                continue
            numbers.append(values)
        chosen.append(feature)
    return chosen or [each for each in strengths if strengths[each] == max(strengths.values()) > 0]


def _is_wide(counts: np.ndarray) -> bool:
    """Whether a category has too many levels for its rows."""
    return bool(np.count_nonzero(counts) > max(2, counts.sum() // 20) and not _is_balanced(counts))


def _is_factor(columns: Columns, rows: Rows, recipe: Recipe, feature: Feature) -> bool:
    """Whether it looks like a treatment of a small experiment, which is what the table is about."""
    source = columns.source(feature.column, recipe)
    if len(rows) > _SMALL_EXPERIMENT or not source.is_category:
        return False
    return _is_balanced(columns.levels(source).counts_in(rows.positions))


def _is_balanced(counts: np.ndarray) -> bool:
    """A few levels, each with about as many rows, and enough to spare some for a fold."""
    counts = counts[counts > 0]
    return bool(1 < len(counts) <= 8 and counts.min() >= max(4, 0.7 * counts.max()))


def _logged_if_skewed(columns: Columns, rows: Rows, recipe: Recipe, feature: Feature) -> Feature:
    """A Poisson model is exponential in its columns, so a far value predicts a huge count."""
    source = columns.source(feature.column, recipe)
    if source.kind != "number":
        return feature
    values = columns.numbers(source).values[rows.positions]
    known = values[~np.isnan(values)]
    if known.min() < 0 or len(np.unique(known[:SAMPLE])) < 10 or _skewness(known) < 1.5:
        return feature
    return feature.update(transform="log" if known.min() > 0 else "log1p")


def _skewness(values: np.ndarray) -> float:
    unit = (values - values.mean()) / values.std()
    return float(np.mean(unit * unit * unit))


def _squared_correlation(first: pd.Series, second: pd.Series) -> float:
    with np.errstate(all="ignore"):
        return first.corr(second, min_periods=3) ** 2


def _likely_target(columns: Columns) -> str:
    """A column named like a target, or else the last well-filled one that can be."""
    names = list(columns.table.columns)
    if not names:
        raise FeatlibError("The table has no columns, so there is nothing to predict.")
    blank = _with_codes(columns, Recipe(names[-1]))

    def promise(name: str) -> tuple[bool, bool, int]:
        words, source = name_words(name).split(), columns.source(name, blank)
        hints = [rank for rank, word in enumerate(_TARGET_WORDS[::-1], 1) if word in words[-3:]]
        if "y" in words and (("x" in names and len(names) > 3) or len(words) > 1):  # a coordinate
            hints = []
        is_label = roles.holds_codes(columns, source) or roles.names_subjects(columns, source)
        is_label |= roles.tells_time(source) or bool(_SPLIT_NAME.fullmatch(" ".join(words)))
        is_filled = columns.series(name).count() > len(columns.table) / 2
        return is_filled, not is_label, max(hints, default=0)

    ranked = sorted(names, key=promise)[::-1]  # of equals, the last column first
    possible = (name for name in ranked if choices.can_be_target(columns, blank, name))
    first = next(possible, names[-1])
    subject = roles.subject_column(columns, blank.update(target=first))
    if subject is None or promise(first)[-1]:
        return first
    # What is measured again and again is the outcome, and a chick's diet is not.
    by_subject = columns.table.head(SAMPLE).groupby(subject, observed=True)
    return next((x for x in chain([first], possible) if by_subject[x].nunique().max() > 1), first)
