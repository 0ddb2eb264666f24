"""Tests on residuals. They equal statsmodels', but never build the whole design matrix."""

from typing import NamedTuple

import numpy as np
from scipy import special

from featlib.engine.design import Design
from featlib.engine.factor import cholesky, invert_upper, solve_upper
from featlib.engine.stack import Stack
from featlib.features.rows import ALL
from featlib.terms.blocks import Dense


class Test(NamedTuple):
    statistic: float
    p: float
    share: float  # of variance that the pattern explains: on a large table, p alone says little


class Normality(NamedTuple):
    statistic: float
    p: float
    skew: float
    excess_kurtosis: float


class Autocorrelation(NamedTuple):
    durbin_watson: float
    correlation: float  # with the residual before
    p: float  # Ljung-Box, at lag 1


_NO_TEST = Test(np.nan, np.nan, np.nan)


def breusch_pagan(design: Design, residuals: np.ndarray) -> Test:
    """Koenker's form, which does not assume normal errors."""
    squares = np.square(residuals / np.abs(residuals).max())
    squares -= squares.mean()
    explained = _projected(design, squares[None])[:, 0]
    if design.rows.weights is not None:
        explained = _without_weights(design, explained)
    explained = explained[1:]
    if not len(explained) or np.abs(squares).max() < 1e-12:
        return _NO_TEST
    share = explained @ explained / (squares @ squares)
    statistic = len(residuals) * share
    return Test(statistic, special.chdtrc(_degrees_used(design) - 1, statistic), share)


def reset(design: Design, fitted: np.ndarray, residuals: np.ndarray) -> Test:
    """Ramsey's test: whether the square and cube of the fitted values would improve the fit."""
    if fitted.std() <= 1e-12 * np.abs(fitted).max():
        return _NO_TEST
    unit = _standardised(fitted)
    columns = np.array([unit * unit, unit * unit * unit, _standardised(residuals)])
    weighted = design.rows.weighted(columns)
    projected, whole = _projected(design, weighted), weighted @ columns.T
    left = whole - projected.T @ projected
    sizes, axes = np.linalg.eigh(left[:2, :2])
    new = sizes > 1e-9 * whole[:2, :2].trace()
    residual_df = len(fitted) - _degrees_used(design) - new.sum()
    if not new.any() or residual_df < 1 or left[2, 2] < 1e-9 * whole[2, 2]:
        return _NO_TEST
    share = (np.square(left[2, :2] @ axes[:, new]) / sizes[new]).sum() / left[2, 2]
    statistic = share / max(1 - share, 1e-300) * residual_df / new.sum()
    return Test(statistic, special.fdtrc(new.sum(), residual_df, statistic), share)


def jarque_bera(residuals: np.ndarray) -> Normality:
    unit = _standardised(residuals)
    squares = unit * unit
    skew, excess = (squares * unit).mean(), (squares * squares).mean() - 3
    statistic = len(unit) / 6 * (skew**2 + excess**2 / 4)
    return Normality(statistic, special.chdtrc(2, statistic), skew, excess)


def autocorrelation(residuals: np.ndarray) -> Autocorrelation:
    count, unit = len(residuals), _standardised(residuals)
    correlation = (unit[1:] * unit[:-1]).sum() / count
    ljung_box = count * (count + 2) * correlation**2 / (count - 1)
    durbin_watson = np.square(np.diff(residuals)).sum() / np.square(residuals).sum()
    return Autocorrelation(durbin_watson, correlation, special.chdtrc(1, ljung_box))


def _degrees_used(design: Design) -> float:
    """By the design's columns and a constant, under the penalties of any smooth terms."""
    factor = design.factor(ALL)
    if design.penalty is None:
        return len(factor.columns)
    whitener = invert_upper(factor.columns[:, factor.kept])
    return len(whitener) - np.vdot(design.penalty[factor.kept][:, factor.kept] @ whitener, whitener)


def _without_weights(design: Design, projected: np.ndarray) -> np.ndarray:
    """From a basis that is orthonormal under the rows' weights to one that is so without them."""
    factor, every = design.factor(ALL), slice(0, len(design.rows))
    products = design.stack.products(design.width, ALL, [every])[0]
    if design.penalty is not None:
        products += design.penalty
    whitener = invert_upper(factor.columns[:, factor.kept])
    scale = np.sqrt(design.rows.training_weights[ALL] / len(design.rows))
    axes = scale * whitener
    triangle, kept = cholesky(axes.T @ products[factor.kept][:, factor.kept] @ axes)
    return solve_upper(triangle[:, kept], scale * projected[kept], transposed=True)


def _standardised(values: np.ndarray) -> np.ndarray:
    return (values - values.mean()) / (values.std() or 1.0)


def _projected(design: Design, values: np.ndarray) -> np.ndarray:
    """Each row of `values` in an orthonormal basis of the design's columns, a constant first."""
    factor, stack = design.factor(ALL), Stack([Dense(values), *design.stack.blocks])
    products = stack.products(len(values), ALL, [slice(0, len(design.rows))])[0, :, len(values) :]
    return solve_upper(factor.columns[:, factor.kept], products.T[factor.kept], transposed=True)
