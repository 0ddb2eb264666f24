"""The closest fit of every size, by branch and bound, with a charge for each further column.

A node has *fixed* features, which are in, and *free* ones. Nothing below it can fit better than
all of them together, which is the bound. Nodes with redundant columns or an undecided interaction
are split one at a time; all others are expanded in batches, from the inverse of their products.

AIC, BIC and adjusted R² all rank subsets as the residual sum of squares times a factor that grows
with the columns. Among subsets of one size, only the *extra* columns differ: those past one for
each feature. So a record is a sum of squares times the charge for those.
"""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from featlib.engine.factor import invert_upper, upper_triangle
from featlib.features.rows import ALL
from featlib.selection.scorers.least_squares import LeastSquaresScorer
from featlib.selection.scorers.scorer import ROUNDING, Subset
from featlib.selection.searches import Space, forward
from featlib.standalone.solvers import independent_columns

_BATCH_CELLS = 200_000
_WORST_INFLATION = 1e6  # of a variance, for an inverse that keeps nine digits
_SLACK = 1e-12  # as a share of the sum of squares: gains below this are ties


class _Nodes(NamedTuple):
    """Nodes with equally many free features, whose widths come in the same order."""

    inverse: np.ndarray  # of the free columns' products, given the fixed ones
    weights: np.ndarray  # the free columns' coefficients
    squares: np.ndarray  # residual, with every free feature in
    free: np.ndarray  # which features those are
    fixed: np.ndarray  # true for each feature that is in for good
    sizes: np.ndarray  # how many those are
    extras: np.ndarray  # and their extra columns

    def take(self, which: np.ndarray | slice) -> _Nodes:
        return _Nodes(*(field[which] for field in self))


class BranchAndBound:
    def __init__(self, scorer: LeastSquaresScorer, space: Space, criterion: str) -> None:
        self.scorer, self.space, self.tried = scorer, space, 0
        self.subsets: dict[int, Subset] = {len(space.keep): space.keep}
        # What a subset must beat at each size. Sizes past the limit can beat nothing.
        self.record = np.where(np.arange(space.count + 2) <= space.most, np.inf, -np.inf)
        # The training triangle stands in for the rows; it drops a sum that all subsets have.
        design = scorer.design
        factor = design.factor(ALL)
        if design.recipe.intercept:
            columns, target = factor.columns, factor.target
        else:
            columns, target = design.resulting(ALL), design.resulting_target(ALL)
        whole = np.c_[columns, target]
        norms = np.linalg.norm(whole, axis=0)
        self.root = (whole / np.where(norms > 0, norms, 1))[int(design.recipe.intercept) :]
        shared = scorer.null_misfit / (norms[-1] or 1) ** 2 - self.root[:, -1] @ self.root[:, -1]
        self.shared = max(shared, ROUNDING)
        self.start, kept_rank = self._fix(self.root, frozenset(), space.keep)
        # By size and extra columns. It grows with both, so a node's is a bound for those below.
        ranks = design.recipe.intercept + kept_rank - len(space.keep) + np.arange(space.count + 2)
        self.charges = _charges(criterion, len(design.rows), ranks, design.width)

    def run(self) -> None:
        scorer, space = self.scorer, self.space
        order: list[int] = []
        residual, inside, extra = self.start, space.keep, 0
        for step in forward(scorer, space, share=0):  # first records, and an answer at any time
            residual, rank = self._fix(residual, inside, step.subset)
            extra += max(rank - 1, 0)
            order += step.subset - inside
            inside = step.subset
            self._offer(inside, residual[:, -1] @ residual[:, -1], extra)
        order += [index for index in space.free if index not in inside]

        pending = [(self.start, space.keep, 0, order, 1.0)]
        while pending:
            scorer.budget.check()
            residual, fixed, extra, free, share = pending.pop()
            if (knot := self._settle(residual, fixed, extra, free, share)) is not None:
                rest, more = [index for index in free if index != knot], fixed | {knot}
                pending.append((residual, fixed, extra, rest, share / 2))
                residual, rank = self._fix(residual, fixed, more)
                pending.append((residual, more, extra + max(rank - 1, 0), rest, share / 2))
            scorer.budget.done = 1 - sum(node[-1] for node in pending)

    def _basis(self, residual: np.ndarray, before: Subset, after: Subset) -> np.ndarray:
        columns = residual[:, self.scorer.change(before, after - before)[1]]
        return independent_columns(columns, np.full(columns.shape[1], 1e-9))[0]

    def _fix(self, residual: np.ndarray, before: Subset, after: Subset) -> tuple[np.ndarray, int]:
        """What is left of each column once more features are in, and the rank that they add."""
        basis = self._basis(residual, before, after)
        return residual - basis.T @ (basis @ residual), len(basis)

    def _charged(self, squares: Any, sizes: Any, extras: Any) -> Any:
        return (np.maximum(squares, 0) + self.shared) * self.charges[sizes, extras]

    def _offer(self, subset: Subset, squares: float, extra: int) -> None:
        charged = self._charged(squares, len(subset), extra)
        for size in range(len(subset), self.space.most + 1):
            if not charged < self.record[size]:
                break
            self.record[size], self.subsets[size] = charged - _SLACK, subset

    def _settle(
        self, residual: np.ndarray, fixed: Subset, extra: int, free: list[int], share: float
    ) -> int | None:
        """Search everything below a node, or name the feature to split it on first."""
        self.tried += 1
        target = residual[:, -1]
        total = target @ target
        self._offer(fixed, total, extra)
        if not free or self.record[len(fixed) + 1] <= self.shared:
            return None
        for pair, _ in self.scorer.joint:
            if pair.issubset(free) and len(fixed) + 2 <= self.space.most:
                return min(pair, key=free.index)
        last = len(fixed) + 1 == self.space.most
        if not last and len(self.scorer.change(fixed, free)[1]) > 2 * len(residual):
            return free[0]  # far more columns than rows: no bound can help yet
        bases = {index: self._basis(residual, fixed, fixed | {index}) for index in free}
        bases = {index: basis for index, basis in bases.items() if len(basis)}
        self.tried += len(bases)
        for index, basis in bases.items():
            self._offer(
                fixed | {index}, total - np.square(basis @ target).sum(), extra + len(basis) - 1
            )
        if last or len(bases) < 2:
            return None

        widths = np.array([len(basis) for basis in bases.values()])
        owners = np.repeat(list(bases), widths)
        if len(owners) > len(residual):
            return int(owners[0])
        triangle = upper_triangle(np.vstack([*bases.values(), target]).T)
        square, side = triangle[: len(owners), :-1], triangle[: len(owners), -1]
        squares = total - side @ side
        if self._charged(squares, len(fixed), extra) >= self.record[len(fixed) + 2]:
            return None
        if (weak := square.diagonal() ** 2 * _WORST_INFLATION < 1).any():
            return int(owners[weak.argmax()])
        inverse = invert_upper(square)
        if (inflation := np.square(inverse).sum(axis=1)).max() > _WORST_INFLATION:
            return int(owners[inflation.argmax()])
        is_fixed = np.isin(np.arange(self.space.count), list(fixed))
        fit = inverse @ inverse.T, inverse @ side, squares
        fields = *fit, list(bases), is_fixed, len(fixed), extra
        self._descend(_Nodes(*(np.array([field]) for field in fields)), widths, share)
        return None

    def _descend(self, root: _Nodes, widths: np.ndarray, share: float) -> None:
        """Widest nodes first, which makes large batches, unless narrower ones have piled up."""
        budget, count = self.scorer.budget, len(widths)
        done = budget.done
        pools: dict[int, list[_Nodes]] = {count: [root]}
        waiting = np.zeros(count + 1)
        waiting[count] = 1
        batch = np.append(1, np.maximum(_BATCH_CELLS // np.cumsum(widths[::-1]) ** 2, 1))
        while pools:
            budget.check()
            free = min((f for f in pools if waiting[f] >= batch[f]), default=max(pools))
            parts = pools.pop(free)
            nodes = (
                _Nodes(*map(np.concatenate, zip(*parts, strict=True))) if parts[1:] else parts[0]
            )
            if len(nodes.sizes) > 2 * batch[free]:
                pools[free] = [nodes.take(slice(batch[free], None))]
                nodes = nodes.take(slice(batch[free]))
            waiting[free] -= len(nodes.sizes)
            for children in self._expand(nodes, widths[count - free :]):
                pools.setdefault(children.free.shape[1], []).append(children)
                waiting[children.free.shape[1]] += len(children.sizes)
            left = waiting @ 0.5 ** np.arange(count, -1, -1)
            budget.done = done + share * (1 - left) ** 8  # the first cuts are by far the largest

    def _expand(self, nodes: _Nodes, widths: np.ndarray) -> Iterator[_Nodes]:
        """Child i drops the i-th free feature and fixes those before it."""
        bounds = self._charged(nodes.squares, nodes.sizes, nodes.extras)
        if not (hopeful := bounds < self.record[nodes.sizes + 1]).any():
            return
        nodes = nodes if hopeful.all() else nodes.take(hopeful)
        count, starts = len(widths), np.cumsum(widths) - widths
        nodes, costs = _strongest_first(nodes, widths, starts)
        self.tried += 2 * costs.size
        self._offer_leading(nodes, widths, starts)

        # A child's smallest subset is a leading one, just offered, so it must beat the next size.
        squares = nodes.squares[:, None] + costs
        sizes = nodes.sizes[:, None] + np.arange(count)
        extras = nodes.extras[:, None] + starts - np.arange(count)
        alive = self._charged(squares, sizes, extras) < self.record[sizes + 1]
        for place in np.flatnonzero(alive[:, :-1].any(axis=0)).tolist():
            which, start = alive[:, place].nonzero()[0], int(starts[place])
            width = int(widths[place])
            inverse, weights = nodes.inverse[which, start:, start:], nodes.weights[which, start:]
            pivot, side = inverse[:, :width, :width], inverse[:, :width, width:]
            if width == 1:
                ratios = side / pivot
                update = side.swapaxes(1, 2) * ratios
            else:
                ratios = np.linalg.solve(pivot, side)
                update = side.swapaxes(1, 2) @ ratios
            fixed, free = nodes.fixed[which], nodes.free[which]
            fixed[np.arange(len(which))[:, None], free[:, :place]] = True
            yield _Nodes(
                np.subtract(inverse[:, width:, width:], update, out=update),
                weights[:, width:] - np.einsum("ni,nij->nj", weights[:, :width], ratios),
                squares[which, place],
                free[:, place + 1 :],
                fixed,
                sizes[which, place],
                extras[which, place],
            )

    def _offer_leading(self, nodes: _Nodes, widths: np.ndarray, starts: np.ndarray) -> None:
        """Offer the fixed features with the first one, two, three... free ones."""
        total, width = nodes.weights.shape
        # Bordered by the weights, the factor's last row holds the cost of each further removal.
        bordered = np.empty((total, width + 1, width + 1))
        bordered[:, :-1, :-1] = nodes.inverse[:, ::-1, ::-1]
        bordered[:, -1, :-1] = bordered[:, :-1, -1] = nodes.weights[:, ::-1]
        bordered[:, -1, -1] = 2
        rises = np.zeros((total, width + 1))
        rises[:, 1:] = np.square(np.linalg.cholesky(bordered)[:, -1, :-1]).cumsum(axis=1)
        squares = nodes.squares[:, None] + rises[:, np.append(width - starts[1:], 0)]
        sizes = nodes.sizes[:, None] + np.arange(1, len(starts) + 1)
        extras = nodes.extras[:, None] + np.cumsum(widths - 1)
        charged = self._charged(squares, sizes, extras)
        for node, place in np.argwhere(charged < self.record[sizes]).tolist():
            if charged[node, place] < self.record[sizes[node, place]]:
                members = np.append(
                    np.flatnonzero(nodes.fixed[node]), nodes.free[node, : place + 1]
                )
                self._offer(frozenset(members.tolist()), squares[node, place], extras[node, place])


def _charges(criterion: str, rows: int, ranks: np.ndarray, width: int) -> np.ndarray:
    """The factor on a sum of squares, for a model of each rank that takes on 0, 1, 2... columns."""
    extras = np.arange(width + 1)
    residual_df = rows - ranks[:, None]
    if criterion == "adjusted_r2":
        factors = np.maximum(residual_df, 1) / np.maximum(residual_df - extras, 1)
    else:
        per_column = {"aic": 2, "bic": np.log(rows)}.get(criterion, 0)
        factors = np.exp(per_column * np.minimum(extras, rows) / rows)
    # A model with no degree of freedom left has no score, however closely it fits.
    return np.where((extras >= residual_df) & (criterion != "cv"), np.inf, factors)


def _strongest_first(
    nodes: _Nodes, widths: np.ndarray, starts: np.ndarray
) -> tuple[_Nodes, np.ndarray]:
    """Reorder free features of equal width by the cost of dropping each, and give those costs.
    The children with the most subsets below them then have the worst bounds."""
    total, size = nodes.weights.shape
    costs, free = np.empty(nodes.free.shape), np.empty_like(nodes.free)
    columns = np.empty((total, size), dtype=np.intp)
    each = np.arange(total)[:, None]
    for width in set(widths.tolist()):
        places = np.flatnonzero(widths == width)
        at = starts[places, None] + np.arange(width)
        blocks, weights = nodes.inverse[:, at[:, :, None], at[:, None]], nodes.weights[:, at, None]
        solved = weights / blocks if width == 1 else np.linalg.solve(blocks, weights)
        own = (weights * solved).sum(axis=(2, 3))
        order = np.argsort(-own, axis=1)
        costs[:, places], free[:, places] = own[each, order], nodes.free[each, places[order]]
        columns[:, at] = at[order]
    rows = columns + each * size
    inverse = nodes.inverse.take(rows[:, :, None] * size + columns[:, None])
    return nodes._replace(inverse=inverse, weights=nodes.weights.take(rows), free=free), costs
