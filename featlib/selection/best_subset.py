"""The best subset by the criterion, with a proof where one can be had."""

import math
from collections.abc import Iterator
from contextlib import suppress
from itertools import combinations

from featlib.engine.design import Design
from featlib.runtime.budget import Stopped
from featlib.selection.branch_and_bound import BranchAndBound
from featlib.selection.scorers.least_squares import LeastSquaresScorer
from featlib.selection.scorers.scorer import Subset, SubsetScorer
from featlib.selection.searches import SearchStep, Space, first_best, forward

_MOST_TRIED = 2**14  # subsets that are all scored, where cross-products can do that
_MOST_FITTED = 2**8  # and where each takes a pass over the rows


def best_subset(scorer: SubsetScorer, space: Space) -> Iterator[SearchStep]:
    widths_differ = scorer.joint or any(len(columns) != 1 for columns in scorer.own)
    if (not _has_bound(scorer) or widths_differ) and _can_try_all(scorer, space):
        return _try_all(scorer, space)
    return _bound(scorer, space)


def can_prove(scorer: SubsetScorer, space: Space) -> bool:
    return _has_bound(scorer) or _can_try_all(scorer, space)


def _has_bound(scorer: SubsetScorer) -> bool:
    """Neither held-out errors nor smooth terms' degrees of freedom follow from the closest fit."""
    return scorer.criterion != "cv" and scorer.design.penalty is None


def _can_try_all(scorer: SubsetScorer, space: Space) -> bool:
    needs_rows = scorer.criterion == "cv" and scorer.design.recipe.target_transform
    is_quick = isinstance(scorer, LeastSquaresScorer) and not needs_rows
    return sum(_subset_counts(space)) <= (_MOST_TRIED if is_quick else _MOST_FITTED)


def _subset_counts(space: Space) -> list[int]:
    added = range(space.most - len(space.keep) + 1)
    return [math.comb(len(space.free), count) for count in added]


def _try_all(scorer: SubsetScorer, space: Space) -> Iterator[SearchStep]:
    counts = _subset_counts(space)
    yield SearchStep(space.keep, scorer.loss(space.keep))
    for added in range(1, len(counts)):
        scorer.budget.done = sum(counts[:added]) / sum(counts)
        moves = list(combinations(space.free, added))
        losses = scorer.losses(space.keep, moves)
        best = first_best(losses)
        yield SearchStep(space.keep.union(moves[best]), losses[best])


def _bound(scorer: SubsetScorer, space: Space) -> Iterator[SearchStep]:
    design = scorer.design
    unpenalised = design.recipe.update(model="ols")
    plain = Design(design.columns, unpenalised, design.rows, for_subsets=not unpenalised.intercept)
    closeness = LeastSquaresScorer(plain, "rss", scorer.budget)
    search = BranchAndBound(closeness, space, scorer.criterion)
    greedy: dict[int, Subset] = {}
    finished = False
    with suppress(Stopped):
        if not _has_bound(scorer):
            for step in forward(scorer, space, share=0):
                greedy[len(step.subset)] = step.subset
        search.run()
        finished = True
    scorer.tried += search.tried + closeness.tried

    subset = space.keep
    largest = space.most if finished else max([*search.subsets, *greedy])
    for size in range(len(space.keep), largest + 1):
        rivals = [each for each in (search.subsets.get(size), greedy.get(size)) if each]
        rivals = [each for each in rivals if len(each) == size]
        if size > len(subset) and len(search.subsets.get(size, ())) < size and finished:
            # A smaller subset beats all of this size, so the search did not rank them.
            rivals += [subset.union(move) for move in space.additions(subset)]
        subset = min(rivals, key=scorer.loss, default=subset)
        yield SearchStep(subset, scorer.loss(subset))
    if not finished:
        raise Stopped
