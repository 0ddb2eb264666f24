"""Least squares and ridge, scored from cross-products, with all of a step's subsets in one batch.

The subset in hand is *swept* once (Goodnight's sweep operator). A neighbour then needs one more
sweep for each column that enters or leaves, on those few rows of the matrix alone.
"""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from featlib.models.design import Design
from featlib.models.factor import REDUNDANT_PIVOT, invert_upper, solve_upper
from featlib.selection.budget import Budget
from featlib.selection.gram import SHAKY_PIVOT, Gram
from featlib.selection.scorer import ROUNDING, Scorer, Subset

_MOST_SWEEPS = 64  # past this, solving afresh is quicker
_BATCH_CELLS = 1_000_000
_NEGLIGIBLE = 1e-7  # as a multiple of a unit-length column


@dataclass(frozen=True, eq=False)
class _Swept:
    """Between a kept column and another, `matrix` holds the other's regression coefficient;
    between two others, their residuals' product; between two kept, minus the inverse."""

    matrix: np.ndarray  # (splits, columns, columns)
    kept: np.ndarray  # (splits, columns)
    leaning: dict[int, set[int]]  # for a kept column, the redundant ones that it helps determine


class LeastSquaresScorer(Scorer):
    def __init__(self, design: Design, criterion: str, budget: Budget) -> None:
        super().__init__(design, criterion, budget)
        self.gram = Gram(design, self.splits, ridge=design.recipe.penalised)
        self._ones = [0] * design.recipe.intercept

    def _one(self, subset: Subset) -> float:
        columns = np.array(self._ones + self.columns_of(subset), dtype=np.intp)
        weights = np.zeros((len(self.splits), 1, self.design.width + 1))
        for index, sums in enumerate(self.gram.training):
            if (solved := self.gram.triangle(index, columns)) is None:
                return super()._one(subset)
            triangle, kept = solved
            half = solve_upper(triangle, sums[-1, kept], transposed=True)
            weights[index, 0, kept] = solve_upper(triangle, half)
        return float(self._judge(weights, np.array([len(kept)]))[0])

    def _many(self, subsets: list[Subset], near: Subset | None) -> Iterable[float]:
        losses = np.full(len(subsets), np.nan)
        if near is not None and len(subsets) > 2 and (swept := self._sweep(near)):
            moves = [self._move(swept, near, subset) for subset in subsets]
            alike = defaultdict(list)
            for index, (leaving, entering) in enumerate(moves):
                if (count := len(leaving) + len(entering)) <= _MOST_SWEEPS:
                    alike[max(count - 1, 0).bit_length()].append(index)
            for bits, indexes in alike.items():
                step = max(1, _BATCH_CELLS // (swept.kept.size * (2**bits + 1)))
                for start in range(0, len(indexes), step):
                    self.budget.check()
                    batch = indexes[start : start + step]
                    losses[batch] = self._neighbours(swept, [moves[index] for index in batch])
        doubtful = np.flatnonzero(np.isnan(losses))
        losses[doubtful] = list(super()._many([subsets[index] for index in doubtful], None))
        return losses.tolist()

    def _sweep(self, subset: Subset) -> _Swept | None:
        columns = np.array(self._ones + self.columns_of(subset), dtype=np.intp)
        matrix = self.gram.training.copy()
        is_kept = np.zeros(matrix.shape[:2], dtype=bool)
        leaning = defaultdict(set)
        for index, sums in enumerate(matrix):
            if (solved := self.gram.triangle(index, columns)) is None:
                return None
            inverse, kept = invert_upper(solved[0]), solved[1]
            half = inverse.T @ sums[kept]
            coefficients = inverse @ half
            coefficients[:, kept] = -inverse @ inverse.T
            sums -= half.T @ half
            sums[kept], sums[:, kept], is_kept[index, kept] = coefficients, coefficients.T, True
            if len(kept) < len(columns):
                spare = columns[~is_kept[index, columns]]
                for row, column in np.argwhere(np.abs(coefficients[:, spare]) > _NEGLIGIBLE):
                    leaning[kept[row]].add(spare[column])
        return _Swept(matrix, is_kept, leaning)

    def _move(self, swept: _Swept, near: Subset, subset: Subset) -> tuple[list[int], list[int]]:
        """The columns that leave, and those that enter or may no longer be redundant."""
        leaving = [column for index in near - subset for column in self.own[index]]
        entering = [column for index in subset - near for column in self.own[index]]
        for pair, span in self.joint:
            if (pair <= near) != (pair <= subset):
                (leaving if pair <= near else entering).extend(span)
        if swept.leaning:
            freed = {spare for column in leaving for spare in swept.leaning.get(column, ())}
            entering += freed.difference(leaving)
        return leaving, sorted(entering)

    def _neighbours(self, swept: _Swept, moves: list[tuple[list[int], list[int]]]) -> np.ndarray:
        """The losses after these moves, or NaN where a subset must be solved afresh."""
        gram, target = self.gram, self.design.width
        leaves, counts = np.array([(len(out), len(out) + len(new)) for out, new in moves]).T
        most = counts.max()
        order = np.array([[*a, *b] + [target] * (most + 1 - len(a) - len(b)) for a, b in moves])
        rows = swept.matrix[:, order]  # (splits, moves, the columns to sweep and the target, all)
        kept = np.repeat(swept.kept[:, None], len(moves), axis=1)
        doubtful = np.zeros(len(moves), dtype=bool)
        each = np.arange(len(moves))
        for step in range(most):
            column, row, later = order[:, step], rows[:, :, step], rows[:, :, step + 1 :]
            pivot, was_in = row[:, each, column], kept[:, each, column]
            offered = (step >= leaves) & (step < counts) & ~was_in
            enters = offered & (pivot > REDUNDANT_PIVOT)
            doubtful |= (enters & (pivot < SHAKY_PIVOT)).any(axis=0)
            if (spare := offered & ~enters & ~gram.empty[:, column]).any():
                doubtful |= self._wrongly_dropped(row * kept, column, spare)
            acts = enters | (was_in & (step < leaves))
            factors = later[:, each, :, column].swapaxes(0, 1)
            factors = np.where(acts[..., None], factors / np.where(acts, pivot, 1)[..., None], 0)
            row[:, each, column] = -1  # so that an entering column's own coefficient comes out
            later[:, each, :, column] *= ~acts.T[..., None]
            later -= factors[..., None] * row[:, :, None]
            kept[:, each, column] ^= acts
        losses = self._judge(rows[:, :, -1] * kept, kept[-1].sum(axis=1))
        return np.where(doubtful, np.nan, losses)

    def _wrongly_dropped(
        self, multiples: np.ndarray, column: np.ndarray, spare: np.ndarray
    ) -> np.ndarray:
        """The engine drops the later column of a redundant set, and a sweep drops the newcomer.
        That matters only if the identity fails on the held-out rows."""
        gram = self.gram
        if not gram.redundancy_is_exact:
            return np.asarray(spare.any(axis=0))
        doubtful = np.zeros(len(column), dtype=bool)
        for index, held in enumerate(gram.held):
            moves = np.flatnonzero(spare[index])
            identities = multiples[index, moves]
            involved = np.abs(identities) > _NEGLIGIBLE
            after = (involved & (np.arange(len(held)) > column[moves, None])).any(axis=1)
            identities[np.arange(len(moves)), column[moves]] = -1
            fails = np.einsum("ij,ij->i", identities @ held, identities) > REDUNDANT_PIVOT
            doubtful[moves] |= fails & (after | gram.lower_terms[column[moves]])
        return doubtful

    def _judge(self, weights: np.ndarray, rank: np.ndarray) -> np.ndarray:
        """Losses from weights, which are (splits, subsets, columns)."""
        design, gram, rows = self.design, self.gram, self.design.rows
        if self.criterion == "cv" and design.recipe.target_transform:
            squares = sum(map(self._squares_in_own_units, self.splits, weights))
        else:
            weights[..., -1] = -1
            sums = gram.held if self.criterion == "cv" else gram.training
            used = np.flatnonzero(weights.any(axis=(0, 1)))
            if 2 * len(used) < weights.shape[-1]:  # a few of very many candidates
                weights, sums = weights[..., used], sums[:, used[:, None], used]
            squares = gram.norms[:, -1] ** 2 @ ((weights @ sums) * weights).sum(axis=2)
            if self.criterion != "cv":
                return self.penalise(squares, rank)
            squares = np.maximum(squares, ROUNDING * self.null_misfit)
        return np.sqrt(squares / (len(rows) - rows.scored.start))

    def _squares_in_own_units(self, split: int, weights: np.ndarray) -> np.ndarray:
        """A transformed target's errors are not linear in the weights, so they need the rows."""
        stack, rows = self.design.stack, self.design.rows
        base, total = self.gram.base_weights(split, weights), np.zeros(len(weights))
        for chunk in stack.chunks(rows.held(split)):
            responses = self.family.respond(stack.combine(base, split, chunk)[None])
            total += self.family.losses(rows.target[chunk], responses).sum(axis=1)
        return total
