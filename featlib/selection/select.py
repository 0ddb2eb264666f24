"""Running a selection, and scoring it honestly by repeating it inside outer folds."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from numbers import Integral

import numpy as np
import pandas as pd

from featlib import limits
from featlib.errors import FeatlibError, counted
from featlib.features.columns import Columns
from featlib.features.recipe import Recipe
from featlib.models.design import Design
from featlib.models.threads import one_thread
from featlib.selection import searches
from featlib.selection.best_subset import best_subset
from featlib.selection.budget import Budget, Progress, Stopped
from featlib.selection.candidates import (
    check_choice,
    check_recipe,
    design_within,
    lay_out,
    sample_of,
)
from featlib.selection.filters import FILTERS, ranked
from featlib.selection.learners import LEARNERS, most_rows, scorer_for
from featlib.selection.scorer import CRITERIA, Scorer, Subset
from featlib.selection.searches import Space, Step, first_best, improves

ROWS_PER_COLUMN = 5


@dataclass(frozen=True)
class Wrapper:
    label: str
    help: str
    search: Callable[[Scorer, Space], Iterator[Step]]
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
        "Finds the closest fit of every size exactly, by branch and bound.",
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


@dataclass(frozen=True, eq=False)
class Honest:
    metrics: pd.Series  # pooled over rows that took no part in choosing their model's features
    frequency: pd.Series  # the share of outer folds that chose each feature, highest first
    subsets: list[tuple[str, ...]]  # each outer fold's choice
    finished: bool  # no fold's search ran out of time


def methods_for(has_classes: bool, learner: str = "linear") -> list[str]:
    exact = not has_classes and learner == "linear"
    return [method for method in WRAPPERS if exact or method != "best_subset"]


def criteria_for(recipe: Recipe, learner: str = "linear") -> list[str]:
    """The others count coefficients, which says nothing of a penalised or flexible model."""
    return ["cv"] if recipe.penalised or learner != "linear" else list(CRITERIA)


class Selection:
    """Made by `Lab.select`. docs/selection.md lists what it holds."""

    @one_thread
    def __init__(
        self, columns: Columns, recipe: Recipe, plan: Plan, progress: Progress | None = None
    ) -> None:
        check_recipe(recipe)
        has_classes = columns.source(recipe.target, recipe).is_category
        self.plan = plan = _checked(plan, recipe, has_classes)
        budget = Budget(plan.seconds, progress)
        self._columns, self._candidates = columns, recipe
        self._most_rows = most_rows(recipe, has_classes, plan.learner, plan.criterion)
        design, self.notes = lay_out(columns, recipe, self._most_rows)
        scorer, space, self._steps, self.finished = _search(design, plan, budget)

        self._names, self._honest = scorer.names, list[Honest]()
        self.max_features = space.most
        self.path = pd.DataFrame(
            {
                "size": [len(step.subset) for step in self._steps],
                "features": [scorer.named(step.subset) for step in self._steps],
                "score": [scorer.score(step.loss) for step in self._steps],
                "move": [self._move(step.origin, step.subset) for step in self._steps],
            }
        )
        self.best = _best(self._steps)
        self.features: tuple[str, ...] = scorer.named(self._steps[self.best].subset)
        self.score: float = scorer.score(self._steps[self.best].loss)
        self.recipe = self.recipe_at(self.best)
        self.proven = self.finished and plan.method == "best_subset"
        self.models_tried = scorer.tried
        self.seconds = budget.elapsed
        self.notes += self._describe(design, budget)

    def __repr__(self) -> str:
        chosen = f"{len(self.features)} of {counted(len(self._names), 'feature')}"
        return (
            f"<Selection of {chosen} by {self.plan.method}: {self.plan.criterion} {self.score:.4f}>"
        )

    @property
    def early_stop(self) -> int | None:
        """The step where "stop when the score first worsens" would have ended."""
        if self.plan.method not in ("forward", "backward"):
            return None
        losses = [step.loss for step in self._steps]
        worsens = (i for i in range(len(losses) - 1) if improves(losses[i], losses[i + 1]))
        return next(worsens, len(losses) - 1)

    def recipe_at(self, step: int) -> Recipe:
        names = [self._names[index] for index in self._steps[step].subset]
        return self._candidates.subset(names).update(selected=True)

    def alternatives(self, step: int) -> pd.DataFrame:
        """Every move weighed at one step of the path, best first, with what it would have scored."""
        taken = self._steps[step]
        sign = -1 if CRITERIA[self.plan.criterion].higher_is_better else 1
        moves = [
            (self._move(taken.origin, subset), sign * loss, subset == taken.subset)
            for subset, loss in sorted(taken.rivals, key=lambda r: (r[0] != taken.subset, r[1]))
        ]
        return pd.DataFrame(moves, columns=["move", "score", "taken"])

    @one_thread
    def honest(self, progress: Progress | None = None) -> Honest:
        """Repeat the whole selection on each training set, and score its choice on the rows held
        out. Worked out once. Raises FeatlibError if `progress` stops it."""
        if not self._honest:
            design = lay_out(self._columns, self._candidates, self._most_rows)[0]
            self._honest.append(_cross_validate(design, self.plan, self.max_features, progress))
        return self._honest[0]

    def _move(self, origin: Subset | None, subset: Subset) -> str:
        if origin is None:
            return ""
        changes = [("+", subset - origin), ("−", origin - subset)]
        return ", ".join(f"{sign} {self._names[i]}" for sign, which in changes for i in which)

    def _describe(self, design: Design, budget: Budget) -> Iterator[str]:
        plan = self.plan
        if not self.finished:
            yield f"The search {budget.reason}. This is the best so far, and is not proven."
        if plan.method in FILTERS:
            return
        if plan.max_features is None and self.max_features < len(self._names):
            yield (
                f"With {counted(len(design.rows), 'row')}, subsets stop at "
                f"{counted(self.max_features, 'feature')}: about one column for every "
                f"{ROWS_PER_COLUMN} rows."
            )
        if plan.method == "backward" and design.width > min(design.rows.training_sizes) - 1:
            yield "There are too many columns to fit at once, so a forward search gave the start."
        if plan.method == "best_subset" and design.recipe.penalised:
            yield "Each size's subset is the best without the penalty, and is scored with it."


def _checked(plan: Plan, recipe: Recipe, has_classes: bool) -> Plan:
    check_choice("method", plan.method, [*WRAPPERS, *FILTERS])
    check_choice("criterion", plan.criterion, CRITERIA)
    check_choice("learner", plan.learner, LEARNERS)
    if plan.method in WRAPPERS and plan.method not in methods_for(has_classes, plan.learner):
        cause = f"'{recipe.target}' is a category" if has_classes else "the learner is not linear"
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
            why = ", as it counts the kept features" * (low > 1)
            raise FeatlibError(f"{what} must be a whole number from {low}{why}, not '{value}'.")
    return replace(plan, keep=keep)


def default_size(scorer: Scorer, keep: Subset) -> int:
    """As many features as can fit in about one column for every five rows."""
    room = len(scorer.design.rows) / ROWS_PER_COLUMN - len(scorer.columns_of(keep))
    widths = sorted(len(span) for index, span in enumerate(scorer.own) if index not in keep)
    return len(keep) + max(1, int(np.count_nonzero(np.cumsum(widths) <= room)))


def _search(design: Design, plan: Plan, budget: Budget) -> tuple[Scorer, Space, list[Step], bool]:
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
        for step in search(scorer, space):
            steps.append(step)
    except Stopped:
        finished = False
    return scorer, space, steps or [Step(keep, scorer.loss(keep))], finished


def _top(method: str, scorer: Scorer, space: Space) -> Iterator[Step]:
    """A filter as a search of one step: keep its best-ranked features."""
    design, most = scorer.design, FILTERS[method].most_rows
    if most and len(design.rows) > most:
        sample = sample_of(design.rows, most)
        design = design_within(design.columns, design.recipe, design.rows, sample)
    order = [scorer.names.index(name) for name in ranked(design, method).index]
    others = [index for index in order if index not in space.keep]
    subset = space.keep.union(others[: space.most - len(space.keep)])
    yield Step(subset, scorer.loss(subset))


def _best(steps: list[Step]) -> int:
    """Of subsets that tie, the smallest."""
    order = sorted(range(len(steps)), key=lambda index: len(steps[index].subset))
    return order[first_best([steps[index].loss for index in order])]


def _cross_validate(design: Design, plan: Plan, most: int, progress: Progress | None) -> Honest:
    rows, recipe = design.rows, design.recipe
    outer = scorer_for(design, plan.learner, "cv", Budget.unlimited())
    seconds = min(Budget(plan.seconds).seconds, limits.current().search_seconds / rows.folds)
    plan = replace(plan, max_features=most)
    subsets, responses, finished = [], [], True
    for split in range(rows.folds):

        def report(share: float, split: int = split) -> object:
            return progress and progress((split + share) / rows.folds)

        training = np.flatnonzero(rows.training_mask(split))
        try:
            inner = design_within(design.columns, recipe, rows, training)
        except FeatlibError as error:
            raise FeatlibError(f"A training set is too small to select within. {error}") from None
        scorer, _, steps, whole = _search(inner, plan, budget := Budget(seconds, report))
        if budget.cancelled or report(1) is True:
            raise FeatlibError("The honest score was stopped before every fold had been tried.")
        subsets.append(chosen := scorer.named(steps[_best(steps)].subset))
        responses.append(outer.held_out(frozenset(map(outer.names.index, chosen)), split))
        finished &= whole
    scores = outer.family.score(rows.target[rows.scored], np.concatenate(responses))
    times = Counter(name for subset in subsets for name in subset)
    frequency = pd.Series({name: times[name] / rows.folds for name in recipe.names})
    return Honest(
        pd.Series(scores, list(outer.family.metrics)),
        frequency.sort_values(ascending=False, kind="stable"),
        subsets,
        finished,
    )
