"""What a selection is asked to do, and running that once on one set of rows."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from numbers import Integral

import numpy as np

from featlib.engine.design import Design
from featlib.errors import FeatlibError
from featlib.features import checks
from featlib.features.recipe import Recipe
from featlib.models.families.family import Family
from featlib.models.sampling import sampled_design
from featlib.runtime.budget import Budget, Stopped
from featlib.selection import searches
from featlib.selection.best_subset import best_subset
from featlib.selection.filters import FILTERS, ranked
from featlib.selection.scorers.learners import LEARNERS, scorer_for
from featlib.selection.scorers.scorer import CRITERIA, Subset, SubsetScorer
from featlib.selection.searches import SearchStep, Space, first_best

ROWS_PER_COLUMN = 5


@dataclass(frozen=True)
class Wrapper:
    label: str
    help: str
    search: Callable[[SubsetScorer, Space], Iterator[SearchStep]]
    by_size: bool = True  # its path has one step of each size


WRAPPERS = {
    "forward": Wrapper(
        "Forward", "Adds the most helpful feature, one at a time.", searches.forward
    ),
    "backward": Wrapper(
        "Backward", "Starts with all and drops the least missed, one at a time.", searches.backward
    ),
    "hill_climb": Wrapper(
        "Hill climbing",
        "Adds, drops or swaps while that helps, then restarts at random.",
        searches.hill_climb,
        by_size=False,
    ),
    "anneal": Wrapper(
        "Annealing",
        "Moves at random, and accepts a worse subset less and less often.",
        searches.anneal,
        by_size=False,
    ),
    "best_subset": Wrapper(
        "Best subset",
        "Finds the best subset exactly, by branch and bound or by trying them all.",
        best_subset,
    ),
}


@dataclass(frozen=True)
class Plan:
    """All that decides a selection, beside the recipe."""

    method: str = "forward"
    criterion: str = "cv"
    max_features: int | None = None
    keep: Iterable[str] = ()
    learner: str = "linear"
    seed: int | None = None
    seconds: float | None = None

    @property
    def label(self) -> str:
        return (WRAPPERS.get(self.method) or FILTERS[self.method]).label


def methods_for(family: type[Family], learner: str = "linear") -> list[str]:
    exact = family.least_squares and learner == "linear"
    return [method for method in WRAPPERS if exact or method != "best_subset"]


def criteria_for(recipe: Recipe, learner: str = "linear") -> list[str]:
    """The others count coefficients, which says nothing of a penalised or flexible model."""
    return ["cv"] if recipe.penalised or learner != "linear" else list(CRITERIA)


def checked(plan: Plan, recipe: Recipe, family: type[Family]) -> Plan:
    checks.choice("method", plan.method, [*WRAPPERS, *FILTERS])
    checks.choice("criterion", plan.criterion, CRITERIA)
    checks.choice("learner", plan.learner, LEARNERS)
    if plan.method in WRAPPERS and plan.method not in methods_for(family, plan.learner):
        cause = "the learner is not linear"
        if not family.least_squares:
            cause = f"'{recipe.target}' is {family.target_description}"
        raise FeatlibError(
            f"best_subset is exact only for least squares, and {cause}. Use forward or hill_climb."
        )
    if plan.criterion not in criteria_for(recipe, plan.learner):
        raise FeatlibError(
            f"'{plan.criterion}' counts coefficients, which does not measure a penalised model, a "
            "tree or nearest neighbours. Use the criterion 'cv'."
        )
    if isinstance(plan.keep, str) or not isinstance(plan.keep, Iterable | None):
        raise FeatlibError(f"'keep' must be a list of feature names, not '{plan.keep}'.")
    names = () if plan.keep is None else plan.keep
    keep = tuple(dict.fromkeys(recipe.feature(name).name for name in names))
    fewest = max(1, len(keep))
    for what, value, low in (("max_features", plan.max_features, fewest), ("seed", plan.seed, 0)):
        if value is not None and not (isinstance(value, Integral) and value >= low):
            why = ", as it counts the kept features" if low > 1 else ""
            raise FeatlibError(f"{what} must be a whole number from {low}{why}, not '{value}'.")
    return replace(plan, keep=keep)


def default_size(scorer: SubsetScorer, keep: Subset) -> int:
    """As many features as can fit in about one column for every five rows."""
    room = len(scorer.design.rows) / ROWS_PER_COLUMN - len(scorer.columns_of(keep))
    widths = sorted(len(span) for index, span in enumerate(scorer.own) if index not in keep)
    return len(keep) + max(1, int(np.count_nonzero(np.cumsum(widths) <= room)))


def run_search(
    design: Design, plan: Plan, budget: Budget
) -> tuple[SubsetScorer, Space, list[SearchStep], bool]:
    scorer = scorer_for(design, plan.learner, plan.criterion, budget)
    count = len(scorer.names)
    keep = frozenset(index for index, name in enumerate(scorer.names) if name in plan.keep)
    most = plan.max_features or default_size(scorer, keep)
    if plan.method in FILTERS:
        most = plan.max_features or min(most, max(len(keep), -(-count // 2)))
    seed = design.recipe.seed if plan.seed is None else plan.seed
    space = Space(count, keep, min(int(most), count), seed)
    search = WRAPPERS[plan.method].search if plan.method in WRAPPERS else partial(_top, plan.method)
    steps, finished = [], True
    try:
        with budget.enforced():
            for step in search(scorer, space):
                steps.append(step)
    except Stopped:
        finished = False
    return scorer, space, steps or [SearchStep(keep, scorer.loss(keep))], finished


def _top(method: str, scorer: SubsetScorer, space: Space) -> Iterator[SearchStep]:
    """A filter as a search of one step: keep its best-ranked features."""
    design, most = scorer.design, FILTERS[method].most_rows
    if design.recipe.interactions or (most and len(design.rows) > most):
        recipe = design.recipe.update(interactions=())  # filters rank the features alone
        design = sampled_design(design.columns, recipe, design.rows, most)
    order = [scorer.names.index(name) for name in ranked(design, method).index]
    others = [index for index in order if index not in space.keep]
    subset = space.keep.union(others[: space.most - len(space.keep)])
    yield SearchStep(subset, scorer.loss(subset))


def best_step(steps: list[SearchStep]) -> int:
    """Of subsets that tie, the smallest."""
    order = sorted(range(len(steps)), key=lambda index: len(steps[index].subset))
    return order[first_best([steps[index].loss for index in order])]
