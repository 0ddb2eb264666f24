"""How much one column tells about the target, and the columns that give it away."""

import re
from collections.abc import Iterable
from itertools import pairwise

import numpy as np
import pandas as pd
from scipy import special

from featlib.features import choices, roles
from featlib.features.choices import Usable
from featlib.features.columns import Columns
from featlib.features.recipe import Recipe
from featlib.features.rows import Rows, rows_or_none
from featlib.features.source import Source
from featlib.tables.kinds import name_words

SAMPLE = 5000
_LEAK_SHARE = 0.98  # of the variation in the target's ranks, or in its classes
_GAPS_SHARE = 0.9  # lower, since a record may also be missing for ordinary reasons
_MANY_ZEROS = 0.05  # with fewer, knowing them tells little of the target
_LEAK_AUC = 0.995
_FORMULA_SHARE = 0.99999  # what rounding leaves of an exact formula
_FEWEST_RANKS = 30  # fewer rows often fall in the same order without one giving the other away
_LUCK = 1e-6  # the chance of classes that part so well, if the column said nothing
_MOST_SUMMED = 200
_WIDE_GAP = 0.1  # of a column's range
_BANDS = "it is the target cut into bands"
_SET_BY_DESIGN = re.compile(r"(.* )?(x|dose|conc|concentration)( .*)?")


def usable_columns(
    columns: Columns,
    recipe: Recipe,
    names: Iterable[str] | None = None,
    rows: Rows | None = None,
    words: bool = False,
) -> Usable:
    """Which columns a model may be given unasked: the informative ones, less all that read a leak
    or a column that is ruled out. A leak that the recipe uses is the user's own choice."""
    rows = rows or rows_or_none(columns, recipe)
    found = likely_leaks(columns, rows, recipe) if rows else {}
    leaks = {name: why for name, why in found.items() if name not in recipe.inputs}
    informative, left_out = choices.informative_columns(columns, recipe, names, words)
    for name in (feature.column for feature in informative):
        if recipe.rules_out(name):
            left_out[name] = "you ruled it out"
        elif leak := next((each for each in recipe.reads(name) if each in leaks), None):
            left_out[name] = leaks[leak] if leak == name else f"it is made from '{leak}', a leak"
    return Usable([each for each in informative if each.column not in left_out], left_out)


def likely_leaks(columns: Columns, rows: Rows, recipe: Recipe) -> dict[str, str]:
    """The columns that give the target away, each with the evidence in words. Where that would
    be every column, as in a calibration table, they are what there is to predict from."""

    def find() -> dict[str, str]:
        usable = choices.informative_columns(columns, recipe.subset(())).features
        sources = [columns.source(feature.column, recipe) for feature in usable]
        sample = rows.sample(SAMPLE)
        sample = sample[np.argsort(rows.positions[sample])]
        with np.errstate(all="ignore"):
            found = {each.column: _evidence(columns, rows, sample, each) for each in sources}
            leaks = {name: evidence for name, evidence in found.items() if evidence}
            for name in _merely_distinct(columns, rows, sample, sources, leaks):
                del leaks[name]
            parts = _summands(columns, rows, sample, sources)
        leaks = dict.fromkeys(parts, "it is part of a sum that equals the target") | leaks
        return leaks if len(leaks) < len(sources) else {}

    key = "leaks", rows.key, recipe.kinds, recipe.missing_codes, tuple(columns.table.columns)
    return columns.cache.get(key, find)


def association(columns: Columns, rows: Rows, recipe: Recipe, column: str) -> float:
    """The adjusted R² of the target (or of its class indicators) on one column, on a sample."""
    source = columns.source(column, recipe)

    def measure() -> float:
        sample = rows.sample(SAMPLE)
        target, positions = rows.target[sample], rows.positions[sample]
        outcomes = np.eye(len(rows.classes))[target] if rows.classes else target[:, None]
        if source.is_category:
            return _share_of_groups(outcomes, columns.levels(source).codes[positions])
        values = columns.numbers(source).values[positions]
        known = ~np.isnan(values)
        if known.sum() < max(3, len(values) / 2):
            return 0.0
        return _share_of_line(outcomes[known], values[known])

    with np.errstate(all="ignore"):
        return columns.cache.get(("association", rows.key, source), measure)


def _evidence(columns: Columns, rows: Rows, sample: np.ndarray, source: Source) -> str | None:
    """`sample` is in table order."""
    target, positions = rows.target[sample], rows.positions[sample]
    if _is_told_by_gaps(rows, target, columns.absent(source)[positions]):
        return "whether it is missing gives the target away"
    if source.is_category:
        groups = columns.levels(source).codes[positions]
        return _evidence_of_levels(source, rows, target, groups)

    values = columns.numbers(source).values[positions]
    known = ~np.isnan(values)
    values, target = values[known], target[known]
    if len(values) < max(5, len(known) / 10) or np.ptp(values) == 0:
        return None
    if rows.classes:
        auc = _weakest_auc(values, target)
        is_leak = auc >= _LEAK_AUC and _is_beyond_luck(target) and not roles.tells_time(source)
        if is_leak:
            return f"alone it tells the classes apart (AUC {auc:.3f})"
        return _evidence_of_levels(source, rows, target, values) if known.mean() > 0.9 else None
    if _SET_BY_DESIGN.fullmatch(name_words(source.column)):
        return None
    if _follows_target(source, values, target):
        return "it rises or falls in step with the target"
    return _BANDS if known.mean() > 0.9 and _are_bands(source, target, values) else None


def _is_told_by_gaps(rows: Rows, target: np.ndarray, absent: np.ndarray) -> bool:
    """Whether the column is filled in for just one class, or for all but one, as a date of leaving
    is. Of a number, whether for just the rows where it is not 0."""
    if not (absent.any() and _is_beyond_luck(absent.astype(int))):
        return False
    if not rows.classes and np.mean(target == 0) < _MANY_ZEROS:
        return False
    outcomes = [target == code for code in range(len(rows.classes))] or [target == 0]
    return any(_share_of_groups(each[:, None] * 1.0, absent) >= _GAPS_SHARE for each in outcomes)


def _evidence_of_levels(
    source: Source, rows: Rows, target: np.ndarray, groups: np.ndarray
) -> str | None:
    count = len(np.unique(groups))
    if count > len(groups) / 5 or roles.tells_time(source):
        return None
    if rows.classes:
        share = _share_of_groups(np.eye(len(rows.classes))[target], groups)
        return "each of its values goes with one class" if share >= _LEAK_SHARE else None
    if _share_of_groups(_ranks(target)[:, None], groups) >= _FORMULA_SHARE:
        return "each of its levels goes with one value of the target"
    return _BANDS if _are_bands(source, target, groups) else None


def _follows_target(source: Source, values: np.ndarray, target: np.ndarray) -> bool:
    ranks = _ranks(target)
    if _share_of_line(ranks[:, None], _ranks(values)) < _LEAK_SHARE:
        return False
    # Any two series that grow with time agree in their ranks, so it takes an exact formula.
    grows = _share_of_line(ranks[:, None], np.arange(len(ranks))) > 0.8
    if not (grows or roles.tells_time(source) or len(values) < _FEWEST_RANKS):
        return True
    return any(
        _share_of_line(outcome[:, None], column) >= _FORMULA_SHARE
        for outcome in _scales(target)
        for column in _scales(values)
    )


def _scales(values: np.ndarray) -> list[np.ndarray]:
    scales = [values, np.log(values), np.log1p(values), np.sqrt(values), 1 / values]
    return [each for each in scales if np.isfinite(each).all()]


def _are_bands(source: Source, target: np.ndarray, groups: np.ndarray) -> bool:
    """Whether the groups' targets never overlap, and yet touch. Groups that really differ, such
    as species, either overlap or leave a gap."""
    if roles.tells_time(source):
        return False
    codes, labels = pd.factorize(groups)
    if not 2 <= len(labels) <= len(target) / 10 or len(target) < _FEWEST_RANKS:
        return False
    ends = pd.Series(target).groupby(codes).agg(["min", "max"]).sort_values(["min", "max"])
    gaps = ends["min"].to_numpy()[1:] - ends["max"].to_numpy()[:-1]
    if (gaps < 0).any() or not _is_beyond_luck(codes):
        return False
    if not gaps.all():  # a rounded target may fall on both sides of a cut, but not in many rows
        return bool(np.isin(target, ends["min"].to_numpy()[1:][gaps == 0]).mean() < 0.05)
    steps = np.diff(np.unique(target))
    return bool(np.median(gaps) <= 10 * np.median(steps) or len(labels) > len(steps))


def _weakest_auc(values: np.ndarray, classes: np.ndarray) -> float:
    """The least AUC between two classes that are neighbours along the column."""
    groups = sorted((values[classes == each] for each in np.unique(classes)), key=np.mean)
    aucs = []
    for lower, upper in pairwise(groups):
        ranks = _ranks(np.concatenate([lower, upper]))[len(lower) :]
        aucs.append((ranks.mean() - (len(upper) + 1) / 2) / len(lower))
    return min(aucs, default=0.5)


def _is_beyond_luck(groups: np.ndarray) -> bool:
    counts = np.bincount(groups)
    orders = special.gammaln(len(groups) + 1) - special.gammaln(counts + 1).sum()
    return bool(orders > -np.log(_LUCK))


def _merely_distinct(
    columns: Columns, rows: Rows, sample: np.ndarray, sources: list[Source], leaks: dict[str, str]
) -> list[str]:
    """The suspects that are only measurements of two very different classes, such as species: they
    leave a wide gap between the two, and the unsuspected numbers tell the two apart as well."""
    if len(rows.classes) != 2 or not leaks:
        return []
    target, positions = rows.target[sample], rows.positions[sample]
    numbers = [each for each in sources if each.kind == "number"]
    table = pd.DataFrame({each.column: columns.numbers(each).values[positions] for each in numbers})
    others = table.drop(columns=list(leaks), errors="ignore")
    if not 1 <= others.shape[1] <= min(len(sample) / 10, _MOST_SUMMED):
        return []
    matrix = ((others - others.mean()) / others.std()).fillna(0).to_numpy()
    discriminant = matrix @ np.linalg.lstsq(matrix, target)[0]
    if _weakest_auc(discriminant, target) < _LEAK_AUC:
        return []
    suspects = table.drop(columns=others.columns).groupby(target)
    lows, highs = suspects.min(), suspects.max()
    gaps = (lows.max() - highs.min()) / (highs.max() - lows.min())
    varies_in_both = (highs > lows).all()
    return list(gaps.index[(gaps >= _WIDE_GAP) & varies_in_both])


def _summands(columns: Columns, rows: Rows, sample: np.ndarray, sources: list[Source]) -> list[str]:
    """The columns that add up to the target, as casual and registered riders do to all riders."""
    numbers = [each for each in sources if each.kind == "number"]
    if rows.classes or not 2 <= len(numbers) <= _MOST_SUMMED:
        return []
    positions = rows.positions[sample]
    values = {each.column: columns.numbers(each).values[positions] for each in numbers}
    table = pd.DataFrame(values).dropna(axis=1, thresh=int(0.9 * len(sample))).dropna()
    if len(table) < 2 * len(numbers) + 10 or table.shape[1] < 2:
        return []
    matrix, target = table.to_numpy(), rows.target[sample][table.index]
    sizes = np.abs(matrix).max(axis=0).clip(1e-300)
    signs = (np.linalg.lstsq(matrix / sizes, target)[0] / sizes).round()
    is_sum = np.abs(signs).max() == 1 and np.std(target - matrix @ signs) <= 1e-3 * target.std()
    return list(table.columns[signs != 0]) if is_sum else []


def _ranks(values: np.ndarray) -> np.ndarray:
    return pd.Series(values).rank().to_numpy()


def _share_of_groups(outcomes: np.ndarray, groups: np.ndarray) -> float:
    fitted = pd.DataFrame(outcomes).groupby(groups).transform("mean").to_numpy()
    return _adjusted_share(outcomes, fitted, len(np.unique(groups)))


def _share_of_line(outcomes: np.ndarray, values: np.ndarray) -> float:
    unit = (values - values.mean()) / (np.ptp(values) or 1)
    slopes = unit @ outcomes / ((unit @ unit) or 1)
    return _adjusted_share(outcomes, outcomes.mean(axis=0) + unit[:, None] * slopes, 2)


def _adjusted_share(outcomes: np.ndarray, fitted: np.ndarray, parameters: int) -> float:
    count = len(outcomes)
    variance = outcomes.var(axis=0).sum() * count / (count - 1)
    if count - parameters < max(3, count / 10) or not variance:
        return 0.0
    return float(1 - np.square(outcomes - fitted).sum() / (count - parameters) / variance)
