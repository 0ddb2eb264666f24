"""The fitted function: all that was learned, and no rows."""

from dataclasses import dataclass

import numpy as np

from featlib.engine.basis import Basis, Scaling, basis_of
from featlib.features.source import Source
from featlib.models.families.family import Family, Uncertainty
from featlib.models.held_out_errors import HeldOutErrors
from featlib.models.inputs import Input
from featlib.models.units import Stored
from featlib.terms.layout import Layout
from featlib.terms.term import Learned, Term


@dataclass(frozen=True, eq=False)
class Estimates:
    weights: np.ndarray  # (linear outputs, base columns)
    means: np.ndarray  # of the base columns, over the training rows
    scaling: Scaling
    total_factor: float  # of `Recipe.match_total`
    uncertainty: Uncertainty | None
    errors: HeldOutErrors | None  # if the target is a number
    why_no_intervals: str | None  # by formula
    target_range: tuple[float, float] | None  # in training, if the target is a number


class Function(Layout):
    """`Model` adds the public methods. `Cases` is how it is asked about rows."""

    def __init__(
        self,
        layout: Layout,
        family: Family,
        inputs: dict[str, Input],
        stored: dict[str, Stored],
        sources: dict[str, Source],
        learned: dict[Term, Learned],
        estimates: Estimates,
    ) -> None:
        """`inputs` are the table's columns that a prediction reads, in the recipe's order, and
        `stored` has those behind the target and the weights too. `sources` has the "target", and
        any "weight" and "exposure"."""
        super().__init__(layout.recipe, layout.terms, layout.pairs)
        self.family, self.inputs, self.stored, self.sources = family, inputs, stored, sources
        self.learned, self.estimates = learned, estimates
        self.weights, self.uncertainty = estimates.weights, estimates.uncertainty
        self.why_no_intervals = estimates.why_no_intervals

    def basis(self, scaled: bool = True) -> Basis:
        return basis_of(self, self.learned, self.estimates.scaling if scaled else None)

    def respond(self, linear: np.ndarray) -> np.ndarray:
        """Values in the target's units, or class probabilities; NaN where none is possible."""
        with np.errstate(all="ignore"):
            responses = self.estimates.total_factor * self.family.respond(linear)
        responses[np.isinf(responses)] = np.nan
        return responses

    def variances(
        self, multiples: np.ndarray, columns: np.ndarray, at: np.ndarray | slice = slice(None)
    ) -> np.ndarray:
        """Of sums of the contrasts, with `multiples` as (contrasts, any), where some base columns
        are `columns`, as (at, any), and the others are 0."""
        if self.uncertainty is None:
            return np.full(columns.shape[1], np.nan)
        coordinates = self.uncertainty.whitener[at].T @ columns
        gradients = multiples[:, None] * coordinates
        return self.uncertainty.variances(gradients.reshape(-1, columns.shape[1]))

    def quantile(self, level: float) -> float:
        """How many standard errors a two-sided interval reaches."""
        return self.uncertainty.quantile(level) if self.uncertainty else np.nan
