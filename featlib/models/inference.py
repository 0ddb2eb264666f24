"""Standard errors, tests and intervals for coefficients."""

from collections.abc import Iterator

import numpy as np
import pandas as pd
from scipy import special

from featlib.engine.span import Span
from featlib.errors import FeatlibError
from featlib.features.rows import ALL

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
    return pd.DataFrame(table, index=estimates.index.astype("str"), columns=COLUMNS)


def coefficient_loadings(span: Span, contrasts: int) -> np.ndarray:
    """The map from the span's orthonormal coordinates to the reported coefficients."""
    first = int(not span.design.recipe.intercept)
    loadings = span.coefficients(span.whitener)[first:]
    return loadings if contrasts == 1 else np.kron(np.eye(contrasts), loadings)


def held_back(span: Span, information: np.ndarray | None, contrasts: int) -> np.ndarray:
    """For each column, the degrees of freedom that the penalty of a smooth term takes from it,
    over all contrasts. Least squares has no `information`: in its span, that is the identity."""
    penalty = span.design.penalty
    if penalty is None:
        return np.zeros(span.design.width)
    covariance = np.eye(span.rank)
    if information is not None:
        blocks = np.linalg.inv(information).reshape(contrasts, span.rank, contrasts, span.rank)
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
    return np.concatenate([np.einsum("ij,ij->j", q, q) for _, q in whitened_chunks(span)])


def score_covariance(
    span: Span, residuals: np.ndarray, hat: np.ndarray | None
) -> tuple[np.ndarray, int]:
    """The filling of a sandwich estimate in whitened coordinates, and the number of clusters.

    `residuals` is (outputs, rows). Given leverages it is HC3; without, it is clustered.
    """
    design = span.design
    size = len(residuals) * span.whitener.shape[1]

    def scores(values: np.ndarray) -> Iterator[tuple[slice, np.ndarray]]:
        for chunk, q in whitened_chunks(span):
            yield chunk, (values[:, None, chunk] * q).reshape(size, q.shape[1])

    if hat is not None:
        # A row with leverage 1 has no residual, and is left to its own coefficient.
        inflated = residuals / np.where(hat < FULL_LEVERAGE, 1 - hat, np.inf)
        return sum((part @ part.T for _, part in scores(inflated)), np.zeros((size, size))), 0

    column, count = str(design.recipe.cluster_by), len(design.rows)
    levels = design.columns.levels(design.columns.source(column, design.recipe))
    distinct, cluster = np.unique(levels.codes[design.rows.positions], return_inverse=True)
    if (clusters := len(distinct)) < 2:
        raise FeatlibError(f"Clustered standard errors need two or more values of '{column}'.")
    design.check_cells(clusters * size)
    totals = np.zeros((clusters, size))
    for chunk, part in scores(residuals):
        np.add.at(totals, cluster[chunk], part.T)
    correction = clusters / (clusters - 1) * (count - 1) / max(count - size, 1)
    return correction * totals.T @ totals, clusters
