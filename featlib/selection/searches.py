"""The heuristic searches. Each yields its steps as it goes, so it can be stopped at any time."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from statistics import median
from typing import NamedTuple

import numpy as np

from featlib.runtime.budget import Stopped
from featlib.selection.scorers.scorer import Move, Subset, SubsetScorer

RESTARTS = 5
_MOST_SWAPS = 2000
_TIE = 1e-10


@dataclass(frozen=True)
class Space:
    """The subsets that a search may choose: with all of `keep`, and at most `most` features."""

    count: int
    keep: Subset
    most: int
    seed: int = 0

    @property
    def free(self) -> list[int]:
        return [index for index in range(self.count) if index not in self.keep]

    def additions(self, subset: Subset) -> list[Move]:
        if len(subset) >= self.most:
            return []
        return [(index,) for index in range(self.count) if index not in subset]

    def removals(self, subset: Subset) -> list[Move]:
        """The last first, so that of two equal features the later one goes."""
        return [(index,) for index in sorted(subset - self.keep, reverse=True)]

    def swaps(self, subset: Subset, random: np.random.Generator, most: int) -> list[Move]:
        inside = sorted(subset - self.keep)
        outside = [index for index in range(self.count) if index not in subset]
        total = len(inside) * len(outside)
        picks = range(total) if total <= most else random.choice(total, most, replace=False)
        pairs = (divmod(pick, len(outside)) for pick in picks)
        return [(inside[leaves], outside[enters]) for leaves, enters in pairs]


class SearchStep(NamedTuple):
    subset: Subset
    loss: float
    origin: Subset | None = None  # None where a search starts or jumps
    rivals: Sequence[tuple[Move, float]] = ()  # each move weighed, and its loss


def improves(loss: float, other: float) -> bool:
    """By more than rounding."""
    return loss < other and other - loss > _TIE * abs(loss)


def first_best(losses: Sequence[float]) -> int:
    lowest = min(losses)
    return next(index for index, loss in enumerate(losses) if not improves(lowest, loss))


def forward(scorer: SubsetScorer, space: Space, share: float = 1) -> Iterator[SearchStep]:
    """`share` is how much of the whole search this is, for the progress report."""
    step = SearchStep(space.keep, scorer.loss(space.keep))
    yield step
    moves = space.additions(step.subset)
    while moves:
        scorer.budget.done = share * len(step.subset) / space.most
        step = _best_move(scorer, step.subset, moves)
        yield step
        moves = space.additions(step.subset)


def backward(scorer: SubsetScorer, space: Space) -> Iterator[SearchStep]:
    start = frozenset(range(space.count))
    room = min(scorer.design.rows.training_sizes) - 2
    if len(scorer.columns_of(start)) > room:
        # A model that fits its rows exactly loses nothing by any one removal. Grow one that does.
        for step in forward(scorer, replace(space, most=space.count), share=0):
            start = step.subset
            if len(start) >= space.most and len(scorer.columns_of(start)) >= room / 2:
                break
    step = SearchStep(start, scorer.loss(start))
    while True:
        if len(step.subset) <= space.most:
            yield step
        if not (moves := space.removals(step.subset)):
            return
        scorer.budget.done = 1 - (len(step.subset) / len(start)) ** 2
        try:
            step = _best_move(scorer, step.subset, moves)
        except Stopped:
            if len(step.subset) > space.most and step.origin is not None:
                # Still too large to be an answer: drop at once those that were missed least.
                ranked = sorted(step.rivals, key=lambda rival: rival[1])
                excess = len(step.origin) - space.most
                cut = step.origin.difference(*(move for move, _ in ranked[:excess]))
                yield SearchStep(cut, scorer.loss(cut))
            raise


def hill_climb(scorer: SubsetScorer, space: Space) -> Iterator[SearchStep]:
    """Take the best addition or removal, or failing that the best swap, until none helps."""
    random, start = np.random.default_rng(space.seed), space.keep
    for restart in range(RESTARTS):
        scorer.budget.done = restart / RESTARTS
        step = SearchStep(start, scorer.loss(start))
        yield step
        yield from _climb_from(scorer, space, step, random)
        size = random.integers(space.most - len(space.keep) + 1)
        start = space.keep.union(random.permutation(space.free)[:size].tolist())


def anneal(scorer: SubsetScorer, space: Space) -> Iterator[SearchStep]:
    """Random moves, of which worse ones are taken less and less often; then one last climb."""
    random = np.random.default_rng(space.seed)
    best = SearchStep(space.keep, scorer.loss(space.keep))
    yield best
    if space.most == len(space.keep):
        return
    step, free, harms = best, space.free, []
    turns = min(100 + 30 * len(free), 1500)
    for turn in range(turns):
        scorer.budget.done = turn / turns
        move: Move = (free[random.integers(len(free))],)
        if len(step.subset.symmetric_difference(move)) > space.most or random.random() < 0.25:
            move = next(iter(space.swaps(step.subset, random, 1)), move)
        loss = scorer.losses(step.subset, [move])[0]
        if improves(step.loss, loss):
            if loss == math.inf:
                continue
            # The typical harm of a move sets the temperature, so the score's units do not matter.
            harms.append(loss - step.loss)
            temperature = median(harms[-50:]) * 0.01 ** (turn / turns)
            if random.random() > math.exp(-harms[-1] / temperature):
                continue
        step = SearchStep(step.subset.symmetric_difference(move), loss, step.subset)
        yield step
        best = step if improves(loss, best.loss) else best
    if step.subset != best.subset:
        step = SearchStep(best.subset, best.loss)
        yield step
    yield from _climb_from(scorer, space, step, random)


def _climb_from(
    scorer: SubsetScorer, space: Space, start: SearchStep, random: np.random.Generator
) -> Iterator[SearchStep]:
    better = _climb(scorer, space, start, random)
    while better:
        yield better
        better = _climb(scorer, space, better, random)


def _climb(
    scorer: SubsetScorer, space: Space, step: SearchStep, random: np.random.Generator
) -> SearchStep | None:
    here = step.subset
    if moves := space.removals(here) + space.additions(here):
        best = _best_move(scorer, here, moves)
        costs_nothing = best.subset < here and not improves(step.loss, best.loss)
        if improves(best.loss, step.loss) or costs_nothing:
            return best
    if moves := space.swaps(here, random, _MOST_SWAPS):
        best = _best_move(scorer, here, moves)
        if improves(best.loss, step.loss):
            return best
    return None


def _best_move(scorer: SubsetScorer, origin: Subset, moves: list[Move]) -> SearchStep:
    losses = scorer.losses(origin, moves)
    best, rivals = first_best(losses), list(zip(moves, losses, strict=True))
    return SearchStep(origin.symmetric_difference(moves[best]), losses[best], origin, rivals)
