"""Standard errors, tests and intervals for coefficients."""

from collections.abc import Iterator

import numpy as np
import pandas as pd
from scipy import special

from featlib.engine.design import Design
from featlib.engine.span import Span
from featlib.errors import FeatlibError
from featlib.features.rows import ALL
from featlib.terms.blocks import Coded

COLUMNS = pd.Index(["estimate", "std_error", "t", "p", "ci_low", "ci_high"])
FULL_LEVERAGE = 1 - 1e-8


def coefficient_table(
    estimates: pd.Series, errors: np.ndarray | float = np.nan, degrees_of_freedom: float = 0
) -> pd.DataFrame:
    """With 95% intervals from Student's t, which is the normal at infinite degrees of freedom."""
    values = estimates.to_numpy()
    errors = np.where(np.isnan(values), np.nan, errors)
    with np.errstate(all="ignore"):
        t = values / errors
    margin = special.stdtrit(degrees_of_freedom, 0.975) * errors
    p = 2 * special.stdtr(degrees_of_freedom, -np.abs(t))
    table = np.column_stack([values, errors, t, p, values - margin, values + margin])
    names = estimates.index.astype("str", copy=False)
    return pd.DataFrame(table, index=names, columns=COLUMNS, copy=False)


def coefficient_loadings(span: Span, contrasts: int) -> np.ndarray:
    """The map from the span's orthonormal coordinates to the reported coefficients."""
    first = 0 if span.design.recipe.intercept else 1
    loadings = span.coefficients(span.whitener)[first:]
    return loadings if contrasts == 1 else np.kron(np.eye(contrasts), loadings)


def held_back(span: Span, covariance_root: np.ndarray | None, contrasts: int) -> np.ndarray:
    """For each column, the degrees of freedom that the penalty of a smooth term takes from it,
    over all contrasts. Least squares has no `covariance_root`: in its span, it is the identity."""
    penalty = span.design.penalty
    if penalty is None:
        return np.zeros(span.design.width)
    covariance = np.eye(span.rank)
    if covariance_root is not None:
        blocks = (covariance_root @ covariance_root.T).reshape(contrasts, span.rank, contrasts, -1)
        # Past two classes the penalty is on each class's own weights, which add up to zero.
        shares = np.eye(contrasts) - (1 / (contrasts + 1) if contrasts > 1 else 0)
        covariance = np.einsum("ab,aibj->ij", shares, blocks)
    return np.einsum("ij,ij->i", penalty @ span.whitener, span.whitener @ covariance)


def whitened_chunks(span: Span) -> Iterator[tuple[slice, np.ndarray]]:
    """Runs of rows with their orthonormal columns, as (kept, rows)."""
    stack = span.design.stack
    for chunk in stack.chunks(slice(0, len(span.design.rows)), stack.width):
        yield chunk, span.whitener.T @ stack.matrix(ALL, chunk)


def leverage(span: Span) -> np.ndarray:
    stack, rows = span.design.stack, span.design.rows
    block, at = max(stack.placed, key=lambda placed: placed[0].width)
    if not isinstance(block, Coded) or 2 * block.width < span.rank:
        lengths = np.concatenate([np.einsum("ij,ij->j", q, q) for _, q in whitened_chunks(span)])
        return rows.weighted(lengths)
    # Outside the few directions that the other columns reach, a row's length is its level's.
    reached = np.linalg.qr(np.delete(span.whitener, at, axis=0).T)[0]
    within = span.whitener @ reached
    by_level = np.square(span.whitener[at] - within[at] @ reached.T).sum(axis=1)
    lengths = np.append(by_level, 0.0)[block.codes(ALL)]
    for chunk in stack.chunks(slice(0, len(rows)), within.shape[1]):
        lengths[chunk] += np.square(stack.combine(within.T, ALL, chunk)).sum(axis=0)
    return rows.weighted(lengths)


def score_covariance(
    span: Span, residuals: np.ndarray, hat: np.ndarray | None
) -> tuple[np.ndarray, int]:
    """A least-squares fit's robust covariance in orthonormal coordinates, and the number of
    clusters. Given leverages it is HC3."""
    residuals = span.design.rows.weighted(residuals)
    if hat is not None:
        # A row with leverage 1 has no residual, and is left to its own coefficient.
        residuals = residuals / np.where(hat < FULL_LEVERAGE, 1 - hat, np.inf)
    scores = ((chunk, residuals[:, chunk] * q) for chunk, q in whitened_chunks(span))
    return sandwich_middle(span.design, scores, span.rank)


def sandwich_middle(
    design: Design,
    scores: Iterator[tuple[slice, np.ndarray]],
    size: int,
    remaining: np.ndarray | None = None,
) -> tuple[np.ndarray, int]:
    """The covariance of the summed scores, which come in runs as (size, rows), and the number of
    clusters if there are any. Only the `remaining` rows count as observations."""
    if design.recipe.standard_errors != "cluster":
        return sum((run @ run.T for _, run in scores), np.zeros((size, size))), 0

    cluster = cluster_codes(design)
    if cluster.max() == 0:
        raise FeatlibError(
            f"Clustered standard errors need two or more values of '{design.recipe.cluster_by}'."
        )
    design.size.claim(2 * (cluster.max() + 1) * size, "Clustering the standard errors")
    totals = np.zeros((cluster.max() + 1, size))
    for chunk, run in scores:
        np.add.at(totals, cluster[chunk], run.T)
    observed = cluster if remaining is None else cluster[remaining]
    count, clusters = len(observed), int(np.count_nonzero(np.bincount(observed)))
    if clusters < 2:
        return np.full((size, size), np.nan), clusters
    correction = clusters / (clusters - 1) * (count - 1) / max(count - size, 1)
    return correction * totals.T @ totals, clusters


def root_of(covariance: np.ndarray) -> np.ndarray:
    """R with R Rᵀ the covariance."""
    variances, directions = np.linalg.eigh(covariance)
    return directions * np.sqrt(variances.clip(0))


def unclustered_rows(design: Design) -> np.ndarray:
    """Which of the rows in use have no value of the column to cluster by."""
    source = design.columns.source(str(design.recipe.cluster_by), design.recipe)
    return design.columns.absent(source)[design.rows.positions]


def cluster_codes(design: Design) -> np.ndarray:
    """Each row's cluster, from 0. A row with no value is a cluster of its own."""
    levels = design.columns.levels(
        design.columns.source(str(design.recipe.cluster_by), design.recipe)
    )
    codes, alone = levels.codes[design.rows.positions].astype(np.intp), unclustered_rows(design)
    if alone.all():
        return np.zeros_like(codes)
    codes[alone] = len(levels.labels) + np.arange(np.count_nonzero(alone))
    return np.unique(codes, return_inverse=True)[1]
