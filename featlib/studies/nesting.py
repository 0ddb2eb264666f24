"""Whether one model is a special case of another, and the test of what the larger one adds."""

from typing import NamedTuple

import numpy as np
from scipy import linalg, special

from featlib.diagnostics import diagnose
from featlib.engine.span import Span
from featlib.engine.stack import Stack
from featlib.engine.threads import one_thread
from featlib.features.rows import ALL
from featlib.models import inference
from featlib.models.fitted import FittedModel
from featlib.terms.blocks import Dense

_ROUNDING = 1e-6  # a residual this small a share of its column is rounding error


class NestedTest(NamedTuple):
    test: str
    df: int  # how many coefficients the larger model adds
    residual_df: float  # of an F test
    deviance: float  # how far it falls; for least squares, the sum of squares
    statistic: float
    p: float


def same_outcome(one: FittedModel, other: FittedModel) -> bool:
    """Whether both model the same values on the same rows, so that their likelihoods compare."""
    if one.family.name != other.family.name or not one.index.equals(other.index):
        return False
    return all(map(np.array_equal, _outcome(one), _outcome(other), strict=True))


def _outcome(fit: FittedModel) -> list[np.ndarray]:
    """The fitted target and the rows' weights, in table order."""
    rows = fit.rows
    weights = rows.weighted(np.ones(len(rows)))
    return [fit.design.target.values[rows.table_order], weights[rows.table_order]]


@one_thread
def nested_test(smaller: FittedModel, larger: FittedModel) -> NestedTest | None:
    """None unless both are unpenalised and the larger can make every prediction that the smaller
    can. The columns decide that, not their names: a line in x is nested in x's levels."""
    inner, outer, uncertainty = _plain_span(smaller), _plain_span(larger), larger.uncertainty
    if inner is None or outer is None or uncertainty is None or inner.rank >= outer.rank:
        return None
    if not same_outcome(smaller, larger):
        return None
    # For each row of the larger fit, its place in the smaller, whose folds may differ.
    places = np.empty(len(larger.rows), dtype=np.intp)
    places[larger.rows.table_order] = smaller.rows.table_order
    offsets = [fit.rows.with_offset(np.zeros(len(places))) for fit in (smaller, larger)]
    if not np.array_equal(offsets[0][places], offsets[1]) or not _lies_within(inner, outer, places):
        return None

    added = (outer.rank - inner.rank) * larger.family.contrasts
    saved = max(smaller.least_deviance - larger.least_deviance, 0.0)
    residual_df = uncertainty.degrees_of_freedom
    is_f = bool(np.isfinite(residual_df))
    if larger.recipe.standard_errors != "classical":
        # Deviances assume the very variances that robust errors were chosen to doubt.
        directions = _added_directions(inner, outer, places)
        _, statistic, p = diagnose(larger).wald_test(directions)
        name = "Robust Wald F" if is_f else "Robust Wald χ²"
    elif is_f:
        with np.errstate(divide="ignore", invalid="ignore"):
            statistic = float(np.divide(saved / added, uncertainty.dispersion))
        name, p = "F", special.fdtrc(added, residual_df, statistic)
    else:
        name, statistic, p = "Likelihood ratio", saved, special.chdtrc(added, saved)
    return NestedTest(name, added, residual_df if is_f else np.nan, saved, statistic, p)


def scaled_likelihood_ratio(test: NestedTest, larger: FittedModel) -> NestedTest | None:
    """What goes beside a robust Wald test where the family's dispersion is estimated, as that of
    counts is. The plain ratio would find chance terms significant under overdispersion."""
    uncertainty = larger.uncertainty
    if larger.recipe.standard_errors != "hc3" or larger.family.least_squares:
        return None
    if uncertainty is None or uncertainty.dispersion == 1 or not uncertainty.dispersion > 0:
        return None
    statistic = test.deviance / uncertainty.dispersion
    p = special.chdtrc(test.df, statistic)
    return test._replace(test="Likelihood ratio / dispersion", statistic=statistic, p=p)


def _plain_span(fit: FittedModel) -> Span | None:
    """None if any coefficient is penalised, or any column was learned from the target."""
    span = None if fit.design.encodes_target else fit.solutions[ALL].span
    return span if span and fit.parameters == span.rank * fit.family.contrasts else None


def _lies_within(inner: Span, outer: Span, places: np.ndarray) -> bool:
    """A random mix of the inner columns lies in the outer span only if each of them does."""
    every, stack = slice(0, len(places)), outer.design.stack
    mix = inner.whitener @ np.random.default_rng(0).normal(size=inner.rank)
    values = inner.design.stack.combine(mix[None], ALL, every)[:, places]
    weighted = Dense(outer.design.rows.weighted(values))
    products = Stack([weighted, *stack.blocks]).products(1, ALL, [every])[0, :, 1:]
    projection = stack.combine(products @ outer.whitener @ outer.whitener.T, ALL, every)
    return bool(np.linalg.norm(values - projection) <= _ROUNDING * np.linalg.norm(values))


def _added_directions(inner: Span, outer: Span, places: np.ndarray) -> np.ndarray:
    """Orthonormal columns, in the outer span's coordinates, for all that the inner lacks."""
    overlap = np.zeros((outer.rank, inner.design.width))
    for chunk, orthonormal in inference.whitened_chunks(outer):
        weighted = outer.design.rows.weighted(orthonormal, chunk)
        overlap += weighted @ inner.design.stack.matrix(ALL, places[chunk]).T
    return linalg.qr(overlap @ inner.whitener)[0][:, inner.rank :]
