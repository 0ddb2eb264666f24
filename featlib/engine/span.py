"""The functions that an unpenalised model can choose from, with redundant columns left out."""

from dataclasses import dataclass

import numpy as np

from featlib.engine.design import Design
from featlib.engine.factor import invert_upper, solve_upper
from featlib.standalone.solvers import independent_columns


@dataclass(frozen=True, eq=False)
class Span:
    """B @ whitener is Q: orthonormal columns on the training rows, one for each kept column."""

    design: Design
    split: int
    whitener: np.ndarray
    columns: np.ndarray  # Qᵀ B
    target: np.ndarray  # Qᵀ y
    kept: np.ndarray
    inverse: np.ndarray | None = None  # without an intercept: coefficients from Q's coordinates

    @property
    def rank(self) -> int:
        return self.whitener.shape[1]

    @property
    def degrees_of_freedom(self) -> float:
        """Of a least-squares fit: the rank, less what the penalties of smooth terms hold back."""
        penalty = self.design.penalty
        if penalty is None:
            return self.rank
        return self.rank - float(np.vdot(penalty @ self.whitener, self.whitener))

    def coefficients(self, weights: np.ndarray) -> np.ndarray:
        """Of the resulting columns, from weights on the base ones. Both are (columns, any)."""
        if self.inverse is not None:
            return self.inverse @ (self.columns @ weights)
        return self.design.basis(self.split).solve(weights) * self.kept[:, None]


def span_of(design: Design, split: int) -> Span:
    factor = design.factor(split)
    target = design.resulting_target(split)
    if not design.recipe.intercept:
        basis = design.basis(split)
        resulting = design.resulting(split)
        resulting[:, 0] = 0
        noise = 1e-14 * np.linalg.norm(np.abs(factor.columns) @ np.abs(basis.matrix), axis=0)
        rotation, kept = independent_columns(resulting, noise)
        inverse = np.zeros((design.width, len(rotation)))
        inverse[kept] = invert_upper(np.triu(rotation @ resulting[:, kept]))
        columns = rotation @ factor.columns
        return Span(design, split, basis @ inverse, columns, rotation @ target, kept, inverse)

    kept = factor.kept
    whitener = np.zeros(factor.columns.shape[::-1])
    whitener[kept] = invert_upper(factor.columns[:, kept])
    if design.mixes and not kept.all():
        # A centred product or power has a share of its lower terms in it. Where one of those is
        # redundant, move along its identity until that resulting column has no weight.
        identities = np.eye(design.width)[:, ~kept] - whitener @ factor.columns[:, ~kept]
        identities[np.abs(identities) < 1e-11] = 0
        both = design.basis(split).solve(np.hstack([identities, whitener]))[~kept]
        whitener -= identities @ solve_upper(both[:, : len(both)], both[:, len(both) :])
    return Span(design, split, whitener, factor.columns, target, kept)
