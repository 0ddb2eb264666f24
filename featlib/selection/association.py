"""How strongly groups of columns go together, on a scale that gives width no advantage."""

from collections.abc import Iterable

import numpy as np
import pandas as pd
from scipy import special

from featlib.engine.design import Design
from featlib.engine.stack import Stack
from featlib.features.rows import ALL
from featlib.selection.candidates import target_weights
from featlib.terms.blocks import Coded


def with_target(design: Design, given: Iterable[str] = ()) -> pd.DataFrame:
    """Each feature's F test against the target, and what share of variance one column would have
    to explain to be as significant. For classes the test is Pillai's, which is the analysis of
    variance for a number and close to chi-squared for a category.

    Beside `given` features, the test is of what they leave: `unexplained` is that share."""
    rows, sums = design.rows, _products(design)
    count, outputs = len(rows), rows.contrasts
    across, own = sums[-1:, :-1], sums[-1:, -1:]
    if rows.classes:
        both = Stack([Coded(outputs, rows.target), *design.stack.blocks])
        products = both.products(outputs, ALL, [slice(0, count)], [rows.weights])[0]
        across, own = products[:, outputs:], products[:, :outputs]
    known = np.r_[0, *(design.places[name] for name in given)]
    axes = _whitener(sums[np.ix_(known, known)], np.empty((0, len(known)))).T
    of_columns, of_target = axes @ sums[known, :-1], axes @ across[:, known].T
    variance = own.trace() - np.square(across[:, 0]).sum() / sums[0, 0]
    across = _whitener(own, of_target).T @ (across - of_target.T @ of_columns)
    whiteners = _whiteners(design, sums, of_columns)
    trace = np.array([np.square(across[:, at] @ white).sum() for at, white in whiteners])
    ranks = np.array([white.shape[1] for _, white in whiteners])

    fewer = np.minimum(ranks, outputs)
    share = np.clip(trace / np.maximum(fewer, 1), 0, 1)
    used, left = ranks * outputs, fewer * (count - len(axes) - ranks - outputs + fewer)
    testable = (used > 0) & (left > 0)
    log_p, single = np.zeros(len(ranks)), np.where(testable, share, 0)
    log_p[testable] = _log_tail(share[testable], used[testable], left[testable])
    spare = max(count - 1 - outputs, 1)
    if (unlike := testable & (ranks + len(axes) > 2)).any():
        single[unlike] = _share_with_tail(log_p[unlike], outputs, spare)
    with np.errstate(all="ignore"):
        return pd.DataFrame(
            {
                "columns": ranks,
                "r2": share,
                "f": np.where(testable, share / (1 - share) * left / used, np.nan),
                "p": np.exp(log_p),
                "single_r2": single,
                "single_f": single / np.maximum(1 - single, 1e-16) * spare / outputs,
                "unexplained": (own.trace() - np.square(of_target).sum()) / variance,
            },
            design.recipe.names,
        )


def share_by_luck(design: Design, p: float) -> float:
    """The `single_r2` that a useless feature passes with probability p."""
    outputs = design.rows.contrasts
    spare = max(len(design.rows) - 1 - outputs, 1)
    return float(_share_with_tail(np.log([p]), outputs, spare)[0])


def between_features(design: Design) -> np.ndarray:
    """From 0 to 1: |r| for two numbers, the correlation ratio for a number and a category, and
    Cramér's V for two categories, less what their extra columns would give by chance."""
    sums, count = design.products[0][ALL], len(design.rows)
    of_constant = sums[:1] / np.sqrt(sums[0, 0])
    centred = sums - of_constant.T @ of_constant
    whiteners = _whiteners(design, sums, of_constant)
    half = np.hstack([centred[:, at] @ white for at, white in whiteners])
    squares = np.square(np.vstack([white.T @ half[at] for at, white in whiteners]))
    ranks = np.array([white.shape[1] for _, white in whiteners])
    member = np.repeat(np.eye(len(ranks)), ranks, axis=1)
    chance = np.maximum(np.outer(ranks, ranks) - 1, 0) / (count - 1)
    room = np.minimum.outer(ranks, ranks) - chance
    shares = (member @ squares @ member.T - chance) / np.where(room > 0.05, room, np.inf)
    np.fill_diagonal(shares, 1)
    return np.sqrt(shares.clip(0, 1))


def _products(design: Design) -> np.ndarray:
    """Of the columns and, last, the target. A rate counts for as much as its exposure."""
    if design.rows.offset is None:
        return design.products[0][ALL]
    stack = Stack([*design.stack.blocks, design.target.block])
    every = slice(0, len(design.rows))
    return stack.products(stack.width, ALL, [every], [target_weights(design)])[0]


def _whiteners(
    design: Design, sums: np.ndarray, explained: np.ndarray
) -> list[tuple[slice, np.ndarray]]:
    return [(at, _whitener(sums[at, at], explained[:, at])) for at in design.places.values()]


def _whitener(products: np.ndarray, explained: np.ndarray) -> np.ndarray:
    """Turns what is left of some columns into orthonormal ones, as many as are independent.
    `explained` is the part taken away, as coordinates along orthonormal axes."""
    norms = np.sqrt(products.diagonal())
    norms = np.where(norms > 0, norms, 1)[:, None]
    values, vectors = np.linalg.eigh((products - explained.T @ explained) / norms / norms.T)
    real = values > 1e-11
    return vectors[:, real] / np.sqrt(values[real]) / norms


def _log_tail(share: np.ndarray, used: np.ndarray | int, left: np.ndarray | int) -> np.ndarray:
    """The logarithm of the F test's p-value, which stays finite long after p itself is 0."""
    a, b, x = left / 2, used / 2, np.clip(1 - share, 1e-16, 1)
    with np.errstate(all="ignore"):
        p = special.betainc(a, b, x)
        # Far out, the incomplete beta function's series is all but geometric.
        first = a * np.log(x) + b * np.log1p(-x) - np.log(a) - special.betaln(a, b)
        return np.where(p > 1e-290, np.log(p), first - np.log1p(-x * (a + b) / (a + 1)))


def _share_with_tail(log_p: np.ndarray, used: int, left: int) -> np.ndarray:
    low, high = np.zeros(len(log_p)), np.ones(len(log_p))
    for _ in range(50):
        middle = (low + high) / 2
        short = _log_tail(middle, used, left) > log_p
        low, high = np.where(short, middle, low), np.where(short, high, middle)
    return low
