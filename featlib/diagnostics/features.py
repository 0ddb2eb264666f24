"""Overlap among features and tests of whole features, from the design's small triangle."""

from collections.abc import Iterator

import numpy as np
import pandas as pd
from scipy import linalg, special

from featlib.engine.design import Design
from featlib.engine.factor import invert_upper, solve_upper, upper_triangle
from featlib.engine.span import Span
from featlib.features.rows import ALL
from featlib.models.families.family import Uncertainty
from featlib.models.families.fitter import Solution
from featlib.terms.layout import Part

_NEGLIGIBLE = 1e-7


def column_inflation(design: Design) -> pd.Series:
    """Each column's variance inflation factor; infinite where other columns determine it."""
    kept = design.factor(ALL).kept[1:]
    centred = _unit(design.resulting(ALL)[1:, 1:][:, kept])
    factors = np.full(len(kept), np.inf)
    factors[kept] = np.square(invert_upper(centred)).sum(axis=1)
    factors[_entangled(design, design.resulting(ALL), design.parts)[1:]] = np.inf
    return pd.Series(factors, design.names[1:], name="vif")


def _entangled(design: Design, columns: np.ndarray, parts: list[Part]) -> np.ndarray:
    """Which columns share in an exact identity between two or more of these leading parts. The
    one that the fit leaves out is no more redundant than the others."""
    width = parts[-1].at.stop if parts else 1
    kept = design.factor(ALL).kept[:width].copy()
    entangled, dropped = np.zeros(width, dtype=bool), np.flatnonzero(~kept)
    if not len(dropped):
        return entangled
    centred = columns[1 : kept.sum(), :width]
    is_constant = np.linalg.norm(centred, axis=0) <= _NEGLIGIBLE * np.abs(columns[0, :width])
    centred = np.where(is_constant & ~kept, 0, _unit(centred))
    kept[0] = False
    multiples = np.eye(width)[:, dropped]
    multiples[kept] = solve_upper(centred[:, kept], centred[:, dropped])
    owners = np.repeat(np.arange(len(parts) + 1), [1, *(x.at.stop - x.at.start for x in parts)])
    for members in (np.abs(multiples) > _NEGLIGIBLE).T:
        if len(set(owners[members])) > 1:
            entangled |= members
    return entangled


def feature_inflation(design: Design) -> pd.Series:
    """Fox and Monette's generalised factor to the power 1 / columns, which is the ordinary one
    for a single column. Interactions are left out: they overlap their features by design."""
    factor, parts = design.factor(ALL), design.parts[: len(design.terms)]
    kept = np.flatnonzero(factor.kept[: parts[-1].at.stop if parts else 1])[1:]
    centred = _unit(factor.columns[1 : len(kept) + 1, kept])
    inverse, factors = invert_upper(centred), {}
    entangled = _entangled(design, factor.columns, parts)
    for part in parts:
        own = (kept >= part.at.start) & (kept < part.at.stop)
        if entangled[part.at].any():
            factors[part.name] = np.inf
        elif own.any():
            volume = _log_volume(centred[:, own]) + _log_volume(inverse[own].T)
            factors[part.name] = np.exp(2 * volume / own.sum())
        else:
            factors[part.name] = np.inf if part.at.stop > part.at.start else np.nan
    return pd.Series(factors, dtype=float, name="vif")


def own_directions(span: Span) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """For each feature and interaction, orthonormal columns in the span's coordinates for what
    the model loses without it, and which columns go. A feature takes its interactions with it."""
    design, kept = span.design, span.kept
    columns = span.columns
    if not design.recipe.intercept:
        columns = columns @ design.basis(ALL)
        columns[:, 0] = 0
    columns = _unit(columns)
    inverse = invert_upper(columns[:, kept])
    identities = inverse @ columns[:, ~kept]
    interactions = design.interactions
    for part in design.parts:
        gone = np.zeros(design.width, dtype=bool)
        for other in (part, *interactions):
            gone[other.at] = set(part.features) <= set(other.features)
        lost = inverse[gone[kept]].T
        # A redundant column of another feature steps in for some of what was removed.
        stand_ins = identities[gone[kept]][:, ~gone[~kept]]
        if _hands_on_the_constant(design, part):
            constant = inverse @ _unit(span.columns[:, :1])
            stand_ins = np.hstack([stand_ins, constant[gone[kept]]])
        if stand_ins.size:
            vectors, sizes, _ = linalg.svd(stand_ins)
            lost = lost @ vectors[:, np.count_nonzero(sizes > _NEGLIGIBLE) :]
        yield np.linalg.qr(lost)[0], gone


def _hands_on_the_constant(design: Design, part: Part) -> bool:
    """Whether this is the category coded in full, and another would be if it were removed."""
    term = design.terms.get(part.name)
    is_in_full = term is not None and term.contrasted is not None
    return is_in_full and any(other.baseline is not None for other in design.terms.values())


def chi_squared_test(
    solution: Solution, uncertainty: Uncertainty, directions: np.ndarray, held_back: float
) -> tuple[float, float, float]:
    """Wald's, of these directions in every contrast: its degrees of freedom, statistic and p."""
    assert solution.span is not None
    weights = solution.weights
    contrasts = weights if len(weights) == 1 else weights[1:] - weights[0]
    directions = _estimable(np.kron(np.eye(len(contrasts)), directions), solution.separating)
    estimates = (contrasts @ solution.span.columns.T).ravel()
    statistic, size = (
        wald(directions, estimates, uncertainty.covariance),
        directions.shape[1] - held_back,
    )
    return size, statistic, special.chdtrc(size, statistic)


def _estimable(directions: np.ndarray, separating: np.ndarray | None) -> np.ndarray:
    """The part of some orthonormal directions that separation leaves with an estimate."""
    if separating is None or not directions.size:
        return directions
    _, overlaps, rotation = np.linalg.svd(separating.T @ directions)
    return directions @ rotation[np.count_nonzero(overlaps > _NEGLIGIBLE) :].T


def wald(directions: np.ndarray, estimates: np.ndarray, covariance: np.ndarray) -> float:
    """The χ² statistic for "the estimates are zero in these directions". NaN if there are none,
    or if the covariance cannot judge them all, as with too few clusters."""
    spread = directions.T @ covariance @ directions
    if not spread.size or not np.isfinite(spread).all():
        return np.nan
    variances, axes = np.linalg.eigh(spread)
    if variances[0] <= 1e-12 * variances[-1]:
        return np.nan
    return float((np.square(estimates @ directions @ axes) / variances).sum())


def _unit(columns: np.ndarray) -> np.ndarray:
    norms = np.linalg.norm(columns, axis=0)
    return columns / np.where(norms > 0, norms, 1)


def _log_volume(columns: np.ndarray) -> float:
    return np.log(np.abs(upper_triangle(columns).diagonal())).sum()
