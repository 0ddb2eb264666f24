"""A sensible first model for a new table, and features that give the target away."""

import numpy as np
import pandas as pd

from featlib.errors import FeatlibError
from featlib.features import choices
from featlib.features.columns import Columns
from featlib.features.recipe import Feature, Recipe
from featlib.features.rows import Rows, choose_rows
from featlib.tables.kinds import name_words

LEAK = 0.98  # the share of the target's variation that one column alone accounts for
_SAMPLE = 5000
_FIRST_FEATURES = 5
_TARGET_WORDS = (  # the surest first
    *("target", "y", "label", "outcome", "response", "price", "value", "sales", "charges"),
    *("salary", "tip", "mpg", "survived", "churn", "score", "count", "class"),
)


def first_recipe(columns: Columns) -> Recipe:
    """A likely target, and a few columns that tell much about it and do not repeat each other."""
    recipe = Recipe(_likely_target(columns))
    try:
        rows = choose_rows(columns, recipe)
    except FeatlibError:  # the fit will say why
        return recipe
    strengths = {
        feature: strength
        for feature in choices.usable_features(columns, recipe)
        if (strength := association(columns, rows, recipe, feature.column)) < LEAK
    }
    chosen: list[Feature] = []
    numbers: list[pd.Series] = []
    sample = rows.positions[rows.sample(_SAMPLE)]
    for feature in sorted(strengths, key=strengths.__getitem__, reverse=True):
        source = columns.source(feature.column, recipe)
        if len(chosen) >= min(_FIRST_FEATURES, max(1, len(rows) // 10)):
            break
        if source.is_category and len(columns.levels(source).labels) > max(2, len(rows) // 20):
            continue
        if not source.is_category:
            values = pd.Series(columns.numbers(source).values[sample])
            if any(_squared_correlation(values, other) > 0.8 for other in numbers):
                continue
            numbers.append(values)
        chosen.append(feature)
    return recipe.update(features=chosen)


def likely_leaks(
    columns: Columns, rows: Rows, recipe: Recipe, names: list[str]
) -> dict[str, float]:
    """The columns among `names` that all but equal the target, and their shares of it."""
    found = {
        name: association(columns, rows, recipe, name) for name in names if name != recipe.target
    }
    return {name: strength for name, strength in found.items() if strength >= LEAK}


def association(columns: Columns, rows: Rows, recipe: Recipe, column: str) -> float:
    """The adjusted R² of the target (or of its class indicators) on one column, on a sample."""
    source = columns.source(column, recipe)

    def measure() -> float:
        sample = rows.sample(_SAMPLE)
        target, positions = rows.target[sample], rows.positions[sample]
        outcomes = np.eye(len(rows.classes))[target] if rows.classes else target[:, None]
        if source.is_category:
            groups = columns.levels(source).codes[positions]
            fitted = pd.DataFrame(outcomes).groupby(groups).transform("mean").to_numpy()
            used = len(np.unique(groups))
        else:
            values = columns.numbers(source).values[positions]
            known = ~np.isnan(values)
            if known.sum() < max(3, len(values) / 2):
                return 0.0
            outcomes, values, used = outcomes[known], values[known], 2
            unit = (values - values.mean()) / (np.ptp(values) or 1)
            slopes = unit @ outcomes / ((unit @ unit) or 1)
            fitted = outcomes.mean(axis=0) + unit[:, None] * slopes
        spread = outcomes.var(axis=0).sum() * len(outcomes) / (len(outcomes) - 1)
        if len(outcomes) - used < max(3, len(outcomes) / 10) or not spread:
            return 0.0
        return float(1 - np.square(outcomes - fitted).sum() / (len(outcomes) - used) / spread)

    with np.errstate(all="ignore"):
        return columns.cache.get(("association", rows.key, source), measure)


def _squared_correlation(first: pd.Series, second: pd.Series) -> float:
    with np.errstate(all="ignore"):
        return first.corr(second, min_periods=3) ** 2


def _likely_target(columns: Columns) -> str:
    """A column named like a target, or else the last well-filled one that can be."""
    names = list(columns.table.columns)
    blank = Recipe(names[-1])

    def promise(name: str) -> tuple[bool, int]:
        words = name_words(name).split()
        hints = [rank for rank, word in enumerate(_TARGET_WORDS[::-1], 1) if word in words[-3:]]
        if "y" in words and ("x" in names or len(words) > 1):  # a coordinate
            hints = []
        return columns.series(name).count() > len(columns.table) / 2, max(hints, default=0)

    ranked = sorted(names, key=promise)[::-1]  # of equals, the last column first
    return next((name for name in ranked if choices.can_be_target(columns, blank, name)), names[-1])
