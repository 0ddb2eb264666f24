"""The forms that one column can take in a model, from a straight line to a smooth curve."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from featlib.features import choices
from featlib.features.choices import default_order
from featlib.features.columns import Columns
from featlib.features.recipe import Feature, Knots, Recipe
from featlib.features.rows import Rows
from featlib.features.texts import is_wordy
from featlib.standalone.smooth import quantile_knots
from featlib.terms.term import Term

CURVE_KNOTS = 12, 24, 48
_ROWS_PER_KNOT = 20
_FAR_OUT = 6  # standard deviations
_FEWEST_LEVEL_ROWS = 10  # for a coefficient with no penalty
_MOST_ONE_HOT_LEVELS = 8
_MANY_LEVELS = 50
_KNOT_DIGITS = 4


class Form(NamedTuple):
    feature: Feature
    price: float  # in log likelihood: by how much it must beat the plainest form
    added_as: str  # completes "Add 'x'"
    changed_to: str  # a title, with {} for the feature's name
    fragile: bool = False  # a line through far outliers


def forms_of(columns: Columns, rows: Rows, recipe: Recipe, term: Term, lowest: float) -> list[Form]:
    """The plainest first. `term` is the column with nothing done to it, and `lowest` its least
    value in the whole table, so that no transform fails on a row outside `rows`."""
    if term.feature.transform == "missing":
        return [Form(term.feature, 0, "", "")]
    if term.encoding:
        return list(_category_forms(columns, rows, term))
    forms = list(_number_forms(columns, rows, term, lowest))
    if not is_clock(recipe, term.feature):
        return forms
    # A curve is flat past its last knot, and a power runs wild. So the time that a model will be
    # asked beyond is two terms: a line, which carries on, and a curve for the level about it.
    if not term.is_smooth:
        return forms[:1]
    # Each training set places its own knots, so that the folds too look past the last one.
    curves = [(form, form.feature) for form in forms if form.feature.knots]
    return [form._replace(feature=x.update(setting=len(x.knots or ()))) for form, x in curves]


def is_clock(recipe: Recipe, feature: Feature) -> bool:
    return feature.columns == (recipe.time_column,)


def rounded_knots(values: np.ndarray, count: int) -> Knots:
    """Quantile knots, short enough to read in a recipe."""
    knots = quantile_knots(values, count)
    if len(knots) > 1:
        gaps = np.minimum(np.diff(knots, prepend=-np.inf), np.diff(knots, append=np.inf))
        decimals = _KNOT_DIGITS - 2 - np.floor(np.log10(gaps)).astype(int)
        return tuple(map(round, knots.tolist(), decimals.tolist(), strict=True))
    return tuple(knots.tolist())


def _category_forms(columns: Columns, rows: Rows, term: Term) -> Iterator[Form]:
    levels, bare = term.levels(columns), term.feature.update(encoding=None)
    if not term.date_part and (term.encoding == "words" or is_wordy(levels)):
        words = Feature(bare.column, encoding="words", name=bare.name)
        yield Form(words, 0, " by its words", "Use the words of '{}'")
    if term.encoding == "words":
        return
    counts = levels.counts_in(rows.positions)
    counts = counts[counts > 0]
    if len(counts) <= _MOST_ONE_HOT_LEVELS and _stand_alone(levels.codes[rows.positions], rows):
        is_default = term.source.kind != "ordinal" and not bare.order
        one_hot = bare if is_default else bare.update(encoding="one_hot")
        yield Form(one_hot, 0, "", "Give '{}' one-hot encoding")
        if len(counts) <= 2:
            return
    if len(counts) > 2 and not term.date_part and (bare.order or default_order(levels)):
        ordinal = bare.update(encoding="ordinal")
        yield Form(ordinal, 0, " in the order of its levels", "Give '{}' ordinal encoding")
    yield _shrunk(bare, 1)
    if len(counts) > _MANY_LEVELS and not choices.unread_content(columns, term.source):
        target = bare.update(encoding="target")
        yield Form(target, 2, " with target encoding", "Give '{}' target encoding")


def _number_forms(columns: Columns, rows: Rows, term: Term, lowest: float) -> Iterator[Form]:
    bare, values = term.feature, term.values(columns)[rows.positions]
    known = values[~np.isnan(values)]
    distinct = np.unique(known)
    if len(distinct) < 2:
        return
    if len(distinct) == 2:
        is_sound = bare.operation or _stand_alone((values == distinct[0]).astype(int), rows)
        plain = Form(bare, 0, "", "Use '{}' as a plain number")
        yield plain if is_sound else _shrunk(bare, 0)
        return

    yield _as_line(Form(bare, 0, "", "Use '{}' as a plain number"), known)
    if not term.date_part:
        yield from _transforms(
            bare, known, lowest, lowest > 0 and _is_clear_of_zero(columns, rows, term)
        )
    affordable = max(CURVE_KNOTS[0], len(known) // _ROWS_PER_KNOT)
    sizes = sorted({min(count, len(distinct)) for count in CURVE_KNOTS if count <= affordable})
    for finer, count in enumerate(sizes):
        curve = bare.update(transform="smooth", knots=rounded_knots(known, count))
        title = "Give '{}' a finer smooth curve" if finer else "Give '{}' a smooth curve"
        yield Form(curve, 2 + finer, " as a smooth curve", title)
    if not (bare.operation or term.date_part) and choices.can_be_category(columns, term.source):
        yield _shrunk(bare, 4)


def _transforms(
    bare: Feature, known: np.ndarray, lowest: float, is_positive: bool
) -> Iterator[Form]:
    if is_positive:
        log = Form(bare.update(transform="log"), 1, " as its log", "Transform '{}': log")
        yield _as_line(log, np.log(known))
    elif lowest >= 0:
        log1p = bare.update(transform="log1p")
        form = Form(log1p, 1, " as log(1 + x)", "Transform '{}': log(1 + x)")
        yield _as_line(form, np.log1p(known))
    if bare.operation:
        return
    if lowest >= 0:
        root = bare.update(transform="sqrt")
        form = Form(root, 2, " as its square root", "Transform '{}': square root")
        yield _as_line(form, np.sqrt(known))
    if not _has_outliers(known):
        title = "Give '{}' a curve of degree 2"
        yield Form(bare.update(degree=2), 2, " as a curve of degree 2", title)


def _stand_alone(codes: np.ndarray, rows: Rows) -> bool:
    """Whether each level can have a coefficient with no penalty. It takes a few rows, and one
    with a single class, or only counts of 0, would be infinite."""
    counts = np.bincount(codes)
    present = counts > 0
    outcomes = [rows.target == code for code in range(len(rows.classes))] or [rows.target != 0]
    is_mixed = all(np.bincount(codes, each)[present].all() for each in outcomes)
    return is_mixed and int(counts[present].min()) >= min(_FEWEST_LEVEL_ROWS, len(rows) / 10)


def _is_clear_of_zero(columns: Columns, rows: Rows, term: Term) -> bool:
    """A count that starts from a rare 1 may well be 0 in new rows, which then get no prediction
    from a log. So may a ratio of it."""
    source = term.source
    source = source.formula.sources[0] if term.feature.operation and source.formula else source
    values = columns.numbers(source).values[rows.positions]
    distinct, counts = np.unique(values[~np.isnan(values)], return_counts=True)
    step = np.diff(distinct).min(initial=np.inf)
    return bool(distinct[0] > 3 * step or (distinct[0] >= 1 and counts[0] >= _FEWEST_LEVEL_ROWS))


def _shrunk(bare: Feature, price: float) -> Form:
    feature = bare.update(encoding="shrunk")
    return Form(feature, price, " with shrunk levels", "Give '{}' shrunk levels")


def _as_line(form: Form, values: np.ndarray) -> Form:
    """A straight line through far outliers is steered by them, and costs more."""
    return form._replace(price=form.price + 3, fragile=True) if _has_outliers(values) else form


def _has_outliers(values: np.ndarray) -> bool:
    return bool(np.abs(values - values.mean()).max() > _FAR_OUT * values.std())
