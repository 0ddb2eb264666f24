"""What the families that are fitted by Newton's method have in common."""

from abc import abstractmethod
from collections.abc import Iterator
from dataclasses import replace
from typing import ClassVar

import numpy as np

from featlib.engine.span import Span, span_of
from featlib.features.rows import ALL
from featlib.models import inference
from featlib.models.families.descents import Descents
from featlib.models.families.family import Spread, Uncertainty
from featlib.models.families.fitter import Fitter, Solution
from featlib.standalone.likelihoods import Likelihood


class LikelihoodFitter(Fitter):
    deviance_per_loss: ClassVar[int]

    @abstractmethod
    def likelihood(self, rows: slice | np.ndarray) -> Likelihood:
        """Of some of the rows in use."""

    def deviance(self, linear: np.ndarray) -> float:
        rows, family = self.design.rows, self.family
        losses = family.losses(rows.target, family.respond(linear))
        return float(self.deviance_per_loss * rows.weighted(losses).sum())

    def dispersion(self, solution: Solution, linear: np.ndarray) -> float:
        """How many times larger the rows' variance is than the family says."""
        return 1.0

    @property
    def estimator_arguments(self) -> tuple[float, float, bool, np.ndarray | None]:
        """Those of a `NewtonModel`."""
        recipe, penalty = self.recipe, self.design.penalty
        alpha, l1_share = (recipe.alpha, recipe.l1_share) if recipe.penalised else (0.0, 0.0)
        return alpha, l1_share, recipe.intercept, None if penalty is None else penalty[1:, 1:]

    def solve(self) -> list[Solution]:
        design, recipe = self.design, self.recipe
        design.size.claim(design.size.newton)
        # Without a penalty the scalers change nothing, so a new scaler needs no new solve.
        free = recipe.intercept and not recipe.penalised and not recipe.interactions
        scalers = None if free else design.scalers
        penalties = (recipe.alpha, recipe.l1_share) if recipe.penalised else None, design.penalties
        key = (
            self.family.name,
            design.rows.key,
            *design.keys,
            recipe.intercept,
            scalers,
            penalties,
        )
        cache = design.columns.cache
        if recipe.penalised:
            return cache.get(
                key, lambda: Descents(design, self.likelihood(slice(None))).penalised()
            )
        spans = [span_of(design, split) for split in range(len(design.rows.splits))]
        solved = cache.get(
            key, lambda: Descents(design, self.likelihood(slice(None))).unpenalised(spans)
        )
        return [replace(each, span=span) for each, span in zip(solved, spans, strict=True)]

    def uncertainty(self, solution: Solution, linear: np.ndarray) -> Uncertainty | None:
        span, root = solution.span, solution.covariance_root
        if span is None or root is None or not root.size:
            return None
        dispersion = self.dispersion(solution, linear)
        if self.recipe.standard_errors != "classical":
            scores = self._scores(span, root, linear, dispersion)
            remaining = self.remaining_rows(solution, linear)
            middle, _ = inference.sandwich_middle(self.design, scores, root.shape[1], remaining)
            if not np.isfinite(middle).all():
                return None
            root = root @ inference.root_of(middle)
        spread = self.spread(linear, root.shape[1])
        return Uncertainty(span.whitener, root, np.inf, spread, dispersion, solution.separating)

    def spread(self, linear: np.ndarray, parameters: int) -> Spread:
        return Spread()

    def remaining_rows(self, solution: Solution, linear: np.ndarray) -> np.ndarray | None:
        """Those whose outcome separation leaves in doubt. None if that is all of them."""
        if solution.limit is None:
            return None
        rows = slice(0, len(self.design.rows))
        moved = self.design.stack.combine(solution.limit - solution.weights, ALL, rows)
        variance = self.family.variance(linear).max(axis=0)
        return (np.abs(moved).max(axis=0) < 1e-3) | (variance > 1e-8 * variance.max())

    def _scores(
        self, span: Span, root: np.ndarray, linear: np.ndarray, dispersion: float
    ) -> Iterator[tuple[slice, np.ndarray]]:
        """Runs of rows with each row's gradient, in the coordinates where the information is 1."""
        stack, rows, contrasts = self.design.stack, self.design.rows, self.family.contrasts
        residuals = rows.weighted(self.residuals(linear)[-contrasts:])
        variance = rows.weighted(self.family.variance(linear))[0]
        axes = (span.whitener @ root.reshape(contrasts, span.rank, -1)).swapaxes(1, 2)
        for chunk in stack.chunks(slice(0, len(rows)), stack.width * contrasts**2):
            columns, own = axes @ stack.matrix(ALL, chunk), residuals[:, chunk]
            if self.recipe.standard_errors == "hc3" and contrasts == 1:
                leverage = variance[chunk] * np.einsum("ir,ir->r", columns[0], columns[0])
                # A row with leverage 1 leaves no residual, so its variance is the model's.
                alone = leverage >= inference.FULL_LEVERAGE
                own = np.where(alone, np.sqrt(dispersion * variance[chunk]), own)
                own /= np.where(alone, 1, 1 - leverage)
            elif self.recipe.standard_errors == "hc3":
                own = self._left_out_residuals(columns, own, linear, chunk)
            yield chunk, np.einsum("cir,cr->ir", columns, own)

    def _left_out_residuals(
        self, columns: np.ndarray, residuals: np.ndarray, linear: np.ndarray, chunk: slice
    ) -> np.ndarray:
        """HC3 for several contrasts, where each row's leverage is a matrix."""
        contrasts = linear[1:, chunk] - linear[0, chunk]
        root = self.likelihood(chunk).variance_root(contrasts, slice(None))
        variance = np.einsum("kar,kbr->rab", root, root)
        leverage = variance @ np.einsum("air,bir->rab", columns, columns)
        room = np.eye(self.family.contrasts) - leverage
        return np.linalg.solve(room, residuals.T[..., None])[..., 0].T
