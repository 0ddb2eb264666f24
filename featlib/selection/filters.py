"""Filters: scores for features that no search over subsets is needed for."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy import special

from featlib.engine.design import Design
from featlib.engine.stack import Stack
from featlib.engine.threads import one_thread
from featlib.features import checks
from featlib.features.columns import Columns
from featlib.features.recipe import Recipe
from featlib.features.rows import ALL
from featlib.selection import association
from featlib.selection.candidates import (
    check_recipe,
    lay_out,
    target_matrix,
    target_weights,
    total_variance,
)
from featlib.selection.scorers.learners import make_tree, standard_columns
from featlib.terms.blocks import Dense
from featlib.terms.words import Words

MOST_BINS = 10
_SHUFFLES = 100


@dataclass(frozen=True)
class Method:
    label: str
    score: str  # what the score is, for an axis
    help: str
    measure: Callable[[Design], pd.DataFrame]  # "score" and its workings, by feature
    most_rows: int | None = None


@one_thread
def rank(columns: Columns, recipe: Recipe, method: str) -> pd.DataFrame:
    """The column "score" and its workings, best first. `attrs["notes"]` tells of any sample."""
    check_recipe(recipe)
    checks.choice("filter", method, FILTERS)
    design, notes = lay_out(columns, recipe.update(interactions=()), FILTERS[method].most_rows)
    table = ranked(design, method)
    table = table.reindex([*table.index, *(n for n in recipe.names if n not in table.index)])
    table.attrs["notes"] = notes
    return table.rename_axis("feature")


def ranked(design: Design, method: str) -> pd.DataFrame:
    table = FILTERS[method].measure(design)
    return table.sort_values("score", ascending=False, kind="stable")


@one_thread
def redundancy(columns: Columns, recipe: Recipe) -> pd.DataFrame:
    check_recipe(recipe)
    design = lay_out(columns, recipe.update(interactions=()), None)[0]
    return pd.DataFrame(association.between_features(design), recipe.names, recipe.names)


def _correlation(design: Design) -> pd.DataFrame:
    tests = association.with_target(design)
    return tests.assign(score=np.sqrt(tests.single_r2))[["score", "r2", "columns"]]


def _f_test(design: Design) -> pd.DataFrame:
    tests = association.with_target(design)
    return tests.assign(score=tests.single_f)[["score", "f", "columns", "p"]]


def _mrmr(design: Design) -> pd.DataFrame:
    relevance = _correlation(design).score.to_numpy()
    overlap = association.between_features(design)
    shared, waiting = np.zeros(len(relevance)), np.ones(len(relevance), dtype=bool)
    picks = {}
    while waiting.any():
        scores = np.where(waiting, relevance * (1 - shared**2), -1)
        best = int(scores.round(12).argmax())
        picks[design.recipe.names[best]] = scores[best], relevance[best], shared[best]
        waiting[best], shared = False, np.maximum(shared, overlap[best])
    return pd.DataFrame(picks, ["score", "correlation", "redundancy"]).T


def _variance(design: Design) -> pd.DataFrame:
    sums, count = design.products[0][ALL], design.rows.training_weights[ALL]
    variances = np.maximum(sums.diagonal() / count - (sums[0] / count) ** 2, 0)
    found = {}
    for name, at in design.places.items():
        if not (term := design.terms[name]).is_scalable:
            shares = sums[0, at] / count
            if not isinstance(term, Words):  # a text has many words, and a row has one level
                shares = np.append(shares, 1 - shares.sum())
            found[name] = ((shares * (1 - shares)).mean(),) * 2
            continue
        own = slice(at.start, at.stop - term.feature.degree + 1)  # higher powers aside
        ranges = np.ptp(design.trained[name].block.take(ALL, slice(None)), axis=1)
        ranges = np.where(ranges > 0, ranges, np.inf)[: own.stop - own.start]
        in_units = variances[own] * design.basis(ALL).diagonal()[own] ** 2
        found[name] = (variances[own] / ranges**2).max(), in_units.max()
    return pd.DataFrame(found, ["score", "variance"]).T


def _information_gain(design: Design) -> pd.DataFrame:
    from scipy.stats import random_table

    rows = design.rows
    bins = int(np.clip(np.sqrt(len(rows) / 5), 2, MOST_BINS))
    target = rows.target if rows.classes else _binned(rows.target, bins)
    outcomes, random = target.max() + 1, np.random.default_rng(design.recipe.seed)
    weights = target_weights(design)
    if weights is not None:  # they add up to Kish's effective number of rows, which luck goes by
        weights = weights / np.mean(weights**2)
    found = {}
    for name in design.terms:
        cells = _groups(design, name, bins) * outcomes + target
        size = (cells.max() // outcomes + 1) * outcomes
        counts = np.bincount(cells, weights, minlength=size).reshape(-1, outcomes)
        counts = counts[counts.any(axis=1)][:, counts.any(axis=0)]
        before, after = _entropy(counts.sum(axis=0)[None]), _entropy(counts)
        chance = 0.0
        if min(counts.shape) > 1:
            by_group, by_outcome = (_whole(counts.sum(axis=axis)) for axis in (1, 0))
            shuffled = random_table(by_group, by_outcome, seed=random)
            tables = shuffled.rvs(_SHUFFLES, method="patefield")
            gains = _entropy(by_outcome[None]) - _entropy(tables)
            # With many levels, luck swings widely enough to outrank a real but modest feature.
            chance = gains.max() if len(counts) > MOST_BINS else gains.mean()
        found[name] = before - after - chance, before, after, before - after, chance
    return pd.DataFrame(found, ["score", "entropy", "conditional_entropy", "gain", "chance"]).T


def level_numbers(design: Design, name: str, split: int = ALL) -> np.ndarray:
    """Which of a feature's 0/1 columns is set in each row, from 1; 0 for none."""
    block = design.trained[name].block
    places = np.arange(1.0, block.width + 1)[None]
    return Stack([block]).combine(places, split, slice(0, len(design.rows)))[0].astype(np.intp)


def _groups(design: Design, name: str, bins: int) -> np.ndarray:
    term, block = design.terms[name], design.trained[name].block
    if isinstance(term, Words):
        return _strongest_word(design, name)
    if not term.is_scalable:
        return level_numbers(design, name)
    if term.is_single or term.encoding:
        return _binned(block.take(ALL, slice(None))[0], bins)
    return _binned(term.values(design.columns)[design.rows.positions], bins)  # splines, cycles


def _strongest_word(design: Design, name: str) -> np.ndarray:
    """Which rows have the word most correlated with the target. Whole texts would make a group of
    every row."""
    block, count = design.trained[name].block, len(design.rows)
    target = target_matrix(design)
    stack = Stack([Dense(np.ones((1, count))), Dense((target - target.mean(axis=0)).T), block])
    leading = 1 + target.shape[1]
    sums = stack.products(leading, ALL, [slice(0, count)])[0][:, leading:]
    strengths = np.square(sums[1:]).sum(axis=0) / (sums[0] * (count - sums[0]))
    chosen = np.eye(block.width)[[strengths.argmax()]]
    return Stack([block]).combine(chosen, ALL, slice(0, count))[0].astype(np.intp)


def _binned(values: np.ndarray, bins: int) -> np.ndarray:
    """A group for each value if there are few, or else groups of equal count."""
    ordered = np.sort(values)
    edges = ordered[:-1][ordered[1:] > ordered[:-1]]
    if len(edges) >= MOST_BINS:
        cuts = ordered[np.arange(1, bins) * len(values) // bins - 1]
        edges = np.unique(np.minimum(cuts, edges[-1]))
    return np.searchsorted(edges, values)


def _entropy(counts: np.ndarray) -> np.ndarray:
    """In bits, of the last axis given the one before it."""
    shares = counts / counts.sum(axis=-1, keepdims=True).clip(1e-300)
    bits = -special.xlogy(counts, shares) / np.log(2)
    return bits.sum(axis=(-2, -1)) / counts.sum(axis=(-2, -1))


def _whole(totals: np.ndarray) -> np.ndarray:
    """Rounded so that any totals of one table keep one sum."""
    running = np.cumsum(totals).round(6).round()
    return np.diff(running, prepend=0).astype(np.int64)


def _tree(design: Design) -> pd.DataFrame:
    """Held-out permutation importance: impurity would favour features with many ways to split."""
    rows, target = design.rows, target_matrix(design)
    spans, random = design.places.values(), np.random.default_rng(design.recipe.seed)
    rises, splits = np.zeros(len(spans)), np.zeros(len(spans))
    weights = target_weights(design)
    if weights is None:
        weights = np.ones(len(rows))
    for split in range(rows.folds):
        columns = standard_columns(design, split).astype(np.float32)
        training, held = rows.training_mask(split), rows.held(split)
        tree = make_tree(training.sum(), design.recipe.seed)
        tree.fit(columns[training], target[training], weights[training])
        actual = target[held]
        errors = np.square(tree.predict(columns[held]).reshape(actual.shape) - actual)
        for index, at in enumerate(spans):
            if uses := np.isin(tree.tree_.feature, range(at.start, at.stop)).sum():
                shuffled = columns[held].copy()
                shuffled[:, at] = columns[random.integers(len(rows), size=len(actual)), at]
                predicted = tree.predict(shuffled).reshape(actual.shape)
                rises[index] += (weights[held] @ (np.square(predicted - actual) - errors)).sum()
                splits[index] += uses / rows.folds
    total = total_variance(target, weights) * weights[rows.scored].sum()
    return pd.DataFrame({"score": rises / total, "splits": splits}, design.recipe.names)


FILTERS = {
    "correlation": Method(
        "Correlation",
        "Correlation with the target, |r|",
        "How closely a straight line in this feature alone follows the target. A category gets "
        "the correlation that one number would need in order to be as significant.",
        _correlation,
    ),
    "f_test": Method(
        "F test",
        "F, as for a single column",
        "Variance explained over variance left. A category's F is converted to the F of a "
        "single column with the same p-value, so the order is that of the correlations.",
        _f_test,
    ),
    "information_gain": Method(
        "Information gain",
        "Gain beyond chance, in bits",
        "The target's entropy less its entropy once the feature is known, less what a shuffled "
        "feature gains by luck. Numbers are cut into bins. It sees curves as well as lines.",
        _information_gain,
        200_000,
    ),
    "variance": Method(
        "Variance",
        "Variance on a 0 to 1 scale",
        "How much the feature varies once squeezed between 0 and 1, so units do not matter; for "
        "a category, the mean over its levels. It "
        "never looks at the target: use it to find features that are nearly constant.",
        _variance,
    ),
    "tree": Method(
        "Decision tree",
        "Rise in held-out error when shuffled",
        "A decision tree is grown on all the features. A feature scores the rise in the tree's "
        "held-out squared error when it is shuffled, as a share of the target's variance.",
        _tree,
        5_000,
    ),
    "mrmr": Method(
        "mRMR",
        "Correlation, discounted for redundancy",
        "Minimum redundancy, maximum relevance. Features are picked in turn by correlation with "
        "the target, times the share of them that the most similar earlier pick leaves new.",
        _mrmr,
    ),
}
