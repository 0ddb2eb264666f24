"""Opening a saved recipe on a table that it may not have been made for."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Protocol

from featlib.engine.design import Design
from featlib.errors import FeatlibError, listed
from featlib.features.columns import Columns
from featlib.features.recipe import Recipe
from featlib.features.rows import choose_rows
from featlib.models.fitted import FittedModel

MOST_BYTES = 1_000_000


class Lab(Protocol):
    """All that is needed of `featlib.Lab`, which lies above this layer."""

    columns: Columns


def read_recipe(data: bytes) -> Recipe:
    if len(data) > MOST_BYTES:
        raise FeatlibError(f"The file is over {MOST_BYTES:,} bytes, too large to be a recipe.")
    return Recipe.from_json(data)


def misfits(lab: Lab, recipe: Recipe) -> list[str]:
    """A sentence for everything in the recipe that does not fit the table; empty if it fits.

    >>> from featlib import Feature, Lab, load_dataset
    >>> recipe = Recipe("tip", ["bill", "waiter", Feature("day", transform="log")])
    >>> print(*misfits(Lab(load_dataset("tips")), recipe), sep="\\n")
    The table lacks 'bill' and 'waiter', needed by the features.
    'day' is used as a category, and 'log' needs numbers. Remove the transform.
    """
    whole = _fault(lambda: FittedModel(Design(lab.columns, recipe)))
    if whole is None:
        return []
    # A fit stops at its first fault, so each part is tried alone.
    found = [*_absent_columns(lab.columns, recipe), *_faulty_parts(lab.columns, recipe)]
    return list(dict.fromkeys(found)) or [whole]


def _fault(attempt: Callable[[], object]) -> str | None:
    try:
        attempt()
    except FeatlibError as error:
        return str(error)
    return None


def _absent_columns(columns: Columns, recipe: Recipe) -> Iterator[str]:
    is_clustered = recipe.standard_errors == "cluster"
    needs: dict[str, Sequence[str | None]] = {
        "as the target": recipe.reads(recipe.target),
        "by the features": recipe.inputs,
        "by the filters": recipe.reads(*(condition.column for condition in recipe.filters)),
        "by the test set": recipe.reads(*recipe.holdout_columns),
        "for the folds": recipe.reads(*filter(None, [recipe.split_column])),
        "for the weights": recipe.weight_inputs,
        "for the clusters": recipe.reads(str(recipe.cluster_by)) if is_clustered else [],
    }
    for purpose, names in needs.items():
        if absent := [name for name in dict.fromkeys(names) if name not in columns.table]:
            yield f"The table lacks {listed(absent, len(absent))}, needed {purpose}."


def _faulty_parts(columns: Columns, recipe: Recipe) -> Iterator[str]:
    stored = set(columns.table.columns)
    present = {name for name in columns.names(recipe) if stored.issuperset(recipe.reads(name))}
    bare = Recipe(recipe.target, kinds=recipe.kinds, missing_codes=recipe.missing_codes, folds=2)
    bare = bare.update(formulas=recipe.formulas)
    has_target = recipe.target in present
    if has_target and (fault := _fault(lambda: choose_rows(columns, bare))):
        has_target = False
        yield fault
    if not has_target:
        # The other parts can still be tried, on a made-up target.
        name = max(present | {recipe.target}, key=len) + "'"
        columns = Columns(columns.table.assign(**{name: range(len(columns.table))}))
        bare = bare.update(target=name)

    def attempt(**changes: object) -> Iterator[str]:
        nonlocal bare
        if fault := _fault(lambda: FittedModel(Design(columns, bare.update(**changes)))):
            yield fault
        else:
            bare = bare.update(**changes)

    yield from attempt(excluded=recipe.excluded)
    for condition in recipe.filters:
        if condition.column in present:
            yield from attempt(filters=(*bare.filters, condition))
    if present.issuperset(recipe.holdout_columns):
        yield from attempt(holdout=recipe.holdout)
    yield from attempt(folds=recipe.folds, seed=recipe.seed)
    if recipe.split_by in present:
        yield from attempt(split=recipe.split, split_by=recipe.split_by)
    if recipe.cluster_by in present:
        yield from attempt(standard_errors=recipe.standard_errors, cluster_by=recipe.cluster_by)
    if has_target:
        yield from attempt(target_transform=recipe.target_transform)
        yield from attempt(positive=recipe.positive)
    for feature in recipe.features:
        alone = bare.update(features=[feature], missing=recipe.missing)
        if set(feature.columns) <= present and (fault := _fault(partial(Design, columns, alone))):
            yield fault
