"""Cross-products *swept* on one subset's columns (Goodnight's sweep operator).

The fit of a nearby subset then takes one elimination for each column that enters or leaves, among
those few columns alone, and moving there takes one update of low rank.
"""

from collections import defaultdict
from itertools import chain
from typing import NamedTuple

import numpy as np
from scipy import sparse
from scipy.linalg import blas

from featlib.engine.factor import REDUNDANT_PIVOT
from featlib.selection.scorers.gram import SHAKY_PIVOT, Gram

_NEGLIGIBLE = 1e-7  # as a multiple of a unit-length column
# An update's rounding error grows with the largest variance inflation. Past this sum of those,
# the matrix is swept afresh, so that subsets which fit alike still tie.
_MOST_WEAR = 1e4
_AT_ONCE = 64  # columns, so that a fresh sweep needs little memory beside the matrix

# The columns that leave, and those that enter or may cease to be redundant.
Change = tuple[tuple[int, ...], tuple[int, ...]]


class Fits(NamedTuple):
    weights: np.ndarray  # (splits, changes, columns)
    kept: np.ndarray  # the same shape: true for a column that is in and not redundant
    doubtful: np.ndarray  # true for a change whose subset must be solved afresh


class Swept:
    """Between a kept column and another, `matrix` holds the other's regression coefficient;
    between two others, their residuals' product; between two kept, minus the inverse."""

    def __init__(self, gram: Gram, columns: np.ndarray, kept: np.ndarray) -> None:
        self.gram, self.matrix = gram, gram.training.copy()
        self.kept = np.zeros_like(kept)  # (splits, columns)
        self._wear = 0.0
        for last in columns[_AT_ONCE::_AT_ONCE]:
            self._sweep(kept & (np.arange(kept.shape[1]) < last))
        self._arrive(columns, kept)

    @classmethod
    def afresh(cls, gram: Gram, columns: np.ndarray) -> Swept | None:
        """None where only the rows can give the engine's answer."""
        kept = np.zeros(gram.empty.shape, dtype=bool)
        for index, own in enumerate(kept):
            if (solved := gram.triangle(index, columns)) is None:
                return None
            own[solved[1]] = True
        return cls(gram, columns, kept)

    def change(self, leaving: list[int], entering: list[int]) -> Change:
        if self._leaning:
            freed = {spare for column in leaving for spare in self._leaning.get(column, ())}
            entering = [*entering, *freed.difference(leaving)]
        return tuple(leaving), tuple(entering)

    def advance(self, change: Change, columns: np.ndarray) -> bool:
        """Make the change, which ends at these columns. If that fails, the matrix is of no use."""
        if self._wear > _MOST_WEAR:
            return False
        if not any(change in changes for changes, _, _ in self._tried):
            self.fits([change])
        changes, kept, doubtful = next(each for each in self._tried if change in each[0])
        if doubtful[place := changes.index(change)]:
            return False
        self._arrive(columns, kept[:, place])
        return self._wear <= _MOST_WEAR

    def fits(self, changes: list[Change]) -> Fits:
        """The least-squares fit after each change. Those with the most columns must come first."""
        gram, (splits, width) = self.gram, self.kept.shape
        sizes = np.array([len(out) + len(new) for out, new in changes])
        # Each change's columns and then the target, padded in front with the target.
        last, target = int(sizes[0]), (width - 1,)
        padded = (
            target * (last - len(out) - len(new)) + out + new + target for out, new in changes
        )
        order = np.fromiter(chain.from_iterable(padded), np.intp).reshape(len(changes), -1)
        steps = np.arange(last + 1)
        is_new = steps >= last - np.array([len(new) for _, new in changes])[:, None]
        was_in = self.kept[:, order]
        offered = is_new & (order < width - 1) & ~was_in & ~gram.empty[:, order]
        leaves = ~is_new & was_in

        floors = np.where(offered, REDUNDANT_PIVOT, np.where(leaves, -np.inf, np.inf))
        small = self.matrix[:, order[:, :, None], order[:, None]]
        pivots = _eliminate(small, floors, sizes)
        acts = pivots > floors
        enters, spare = offered & acts, offered & ~acts
        doubtful = (enters & (pivots < SHAKY_PIVOT)).any(axis=(0, 2))
        kept = np.repeat(self.kept[:, None], len(changes), axis=1)
        split, change, step = np.nonzero(acts)
        kept[split, change, order[change, step]] = enters[split, change, step]
        stays = kept & self.kept[:, None]

        def regress(split: np.ndarray, change: np.ndarray, step: np.ndarray) -> np.ndarray:
            """The weights that predict a step's column, and -1 for that column itself."""
            multiples = small[split, change, step] * (acts[split, change] & (steps < step[:, None]))
            multiples[np.arange(len(split)), step] = 1
            row, place = np.nonzero(multiples)
            values, column = multiples[row, place], order[change[row], place]
            starts = np.searchsorted(row, np.arange(len(split) + 1))
            mix = (values, split[row] * width + column, starts)
            rows = sparse.csr_array(mix, (len(split), self.kept.size))
            weights = rows @ self.matrix.reshape(-1, width)
            weights *= stays[split, change]
            weights[row, column] = -values * is_new[change[row], place]
            return weights

        split, change = np.divmod(np.arange(splits * len(changes)), len(changes))
        weights = regress(split, change, np.full(len(split), last)).reshape(kept.shape)
        fits = Fits(weights, kept, doubtful)
        if spare.any():
            split, change, step = np.nonzero(spare)
            if gram.redundancy_is_exact:
                identities = regress(split, change, step)
                kept[split, change, order[change, step]] = True
                self._drop_later(fits, identities, split, change)
            else:
                doubtful[change] = True
        self._tried.append((changes, kept, doubtful))
        return fits

    def _drop_later(
        self, fits: Fits, identities: np.ndarray, split: np.ndarray, change: np.ndarray
    ) -> None:
        """The engine drops the last column of a redundant set, and a sweep drops the newcomer.
        Move along each identity until its last column has no weight."""
        fit = split * len(fits.doubtful) + change
        turns = np.arange(len(fit)) - np.searchsorted(fit, fit)
        for turn in range(turns.max() + 1):
            now, later = np.flatnonzero(turns == turn), np.flatnonzero(turns > turn)
            current, at = identities[now], (split[now], change[now])
            column = current.shape[1] - 1 - (np.abs(current[:, ::-1]) > _NEGLIGIBLE).argmax(axis=1)
            current /= current[np.arange(len(now)), column, None]
            fits.weights[at] -= fits.weights[*at, column, None] * current
            fits.kept[*at, column] = False
            own = np.searchsorted(fit[now], fit[later])
            identities[later] -= identities[later, column[own], None] * current[own]
            unsure = np.abs(current).max(axis=1) ** 2 * SHAKY_PIVOT > 1
            if len(self.gram.held):  # on the training rows, all choices fit alike
                unsure |= self.gram.lower_terms[column]
            fits.doubtful[change[now[unsure]]] = True

    def _sweep(self, kept: np.ndarray) -> None:
        """Sweep in or out each column whose state differs from `kept`, in all splits at once."""
        differs = kept != self.kept
        at = differs.any(axis=0).nonzero()[0]
        flips = differs[:, at, None]
        unit = np.eye(len(at))
        rows = self.matrix[:, at] * flips
        square = np.where(flips & flips.swapaxes(1, 2), rows[:, :, at], unit)
        split, place, _ = np.nonzero(flips)
        column = at[place]
        rows[split, :, column] = unit[place] * np.where(kept[split, column], -1, 1)[:, None]
        self.matrix[split, column] = self.matrix[split, :, column] = 0
        if len(at):
            # BLAS subtracts in place, where numpy would make a second matrix.
            solved = np.linalg.solve(square, rows)
            for matrix, left, right in zip(self.matrix, solved, rows, strict=True):
                blas.dgemm(-1, left.T, right.T, 1, matrix.T, trans_b=True, overwrite_c=True)
        self.kept = kept

    def _arrive(self, columns: np.ndarray, kept: np.ndarray) -> None:
        self._sweep(kept)
        # What `fits` has found from here, so that making one of those changes need not repeat it.
        self._tried: list[tuple[list[Change], np.ndarray, np.ndarray]] = []
        self._wear -= self.matrix.diagonal(0, 1, 2).min()

        # For each kept column, the redundant ones that it helps to determine.
        self._leaning = defaultdict(set)
        split, place = np.nonzero(~(kept | self.gram.empty)[:, columns])
        if not len(split):
            return
        involved = (np.abs(self.matrix[split, columns[place]]) > _NEGLIGIBLE) & kept[split]
        spare, helper = np.nonzero(involved)
        for column, other in zip(helper.tolist(), columns[place[spare]].tolist(), strict=True):
            self._leaning[column].add(other)


def _eliminate(small: np.ndarray, floors: np.ndarray, sizes: np.ndarray) -> np.ndarray:
    """Gaussian elimination on (splits, changes) of matrices, passing over each pivot that is not
    above its floor. Gives the pivots, and leaves below each diagonal the multiples of the earlier
    rows, as they first were, that have been added to each row."""
    pivots, last = np.zeros(floors.shape), floors.shape[-1] - 1
    for step in range(last):
        count = np.count_nonzero(sizes >= last - step)  # the rest are still in their padding
        row, later = small[:, :count, step], small[:, :count, step + 1 :]
        pivots[:, :count, step] = pivot = row[..., step]
        divisor = np.where(pivot > floors[:, :count, step], pivot, np.inf)
        factors = later[..., step] / divisor[..., None]
        row[..., step], later[..., step] = 1, 0
        later -= factors[..., None] * row[:, :, None]
    return pivots
