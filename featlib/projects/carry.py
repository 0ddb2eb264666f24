"""Carrying work over to another version of its table: all that still applies is kept."""

from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import fields, replace
from typing import Any

import numpy as np

from featlib.errors import FeatlibError, counted, listed
from featlib.features import edits
from featlib.features.recipe import Recipe
from featlib.lab import Lab
from featlib.projects.work import TableOutline, Work
from featlib.runtime import limits
from featlib.runtime.budget import Budget, Stopped
from featlib.studies.comparison import Pin

Piece = tuple[str, Any]  # a recipe's field, and its value or one of its items
_BY_ITEM = ("filters", "features", "interactions")
_DEFINITIONS = ("target", "family", "kinds", "missing_codes", "formulas")
_PINS_SHARE = 1 / 3  # of the time that one click may take


def has_target(work: Work, layout: TableOutline) -> bool:
    return all(name in layout.kinds for name in work.recipe.reads(work.recipe.target))


def resembles(work: Work, layout: TableOutline) -> bool:
    """Whether a table has most of the columns that the work was done on, or all that it uses."""
    inputs = work.recipe.inputs
    has_inputs = bool(inputs) and all(name in layout.kinds for name in inputs)
    return has_inputs or 2 * work.layout.shared_with(layout) > len(work.layout.kinds)


def with_rows_moved(work: Work, positions: Callable[[], np.ndarray]) -> tuple[Work, list[str]]:
    """Each excluded row at its new position. `positions` gives those, with -1 for none."""
    if not any(each.excluded for each in [work.recipe, *(pin.recipe for pin in work.pins)]):
        return work, []
    moved = positions()

    def move(recipe: Recipe) -> Recipe:
        found = [moved[row] for row in recipe.excluded if row < len(moved)]
        return recipe.update(excluded=[row for row in found if row >= 0])

    recipe = move(work.recipe)
    pins = tuple(replace(pin, recipe=move(pin.recipe)) for pin in work.pins)
    notes = []
    if lost := len(work.recipe.excluded) - len(recipe.excluded):
        notes.append(
            f"{counted(lost, 'excluded row')} could not be found again. A row whose values have "
            "changed is no longer excluded."
        )
    return replace(work, recipe=recipe, pins=pins), notes


def fitted_to(lab: Lab, work: Work) -> tuple[Work, list[str]]:
    """The work without what the table cannot take, and a sentence for each such thing."""
    recipe, notes = _for_these_columns(lab, work.recipe)
    recipe, faults = _what_fits(lab, recipe)
    pins = scored(lab, work.pins)
    if unfit := [pin.name for pin in pins if pin.scores is None]:
        faults.append(f"Still pinned, but without scores on this table: {listed(unfit)}.")
    builds = tuple(build for build in work.builds if build.holds_for(lab))
    if builds != work.builds:
        faults.append("The build's honest score was for other data. Press Build for a new one.")
    return replace(work, recipe=recipe, pins=pins, builds=builds), notes + faults


def scored(lab: Lab, pins: Iterable[Pin]) -> tuple[Pin, ...]:
    """Without scores where a model cannot be fitted, or once a shared server's time is up."""
    budget, found = Budget(_PINS_SHARE * limits.current().job_seconds), []
    for pin in pins:
        scores = None
        with suppress(FeatlibError, Stopped), budget.enforced():
            budget.check()
            scores = lab.fit(pin.recipe).scorecard
        found.append(Pin(pin.name, pin.recipe, scores))
    return tuple(found)


def _for_these_columns(lab: Lab, recipe: Recipe) -> tuple[Recipe, list[str]]:
    present, notes = set(lab.columns.table.columns), []

    def applies(name: str) -> bool:
        return present.issuperset(recipe.reads(name))

    changes = {}
    for field, noun in (("kinds", "kind"), ("missing_codes", "codes"), ("formulas", "formula")):
        entries = dict(getattr(recipe, field))
        changes[field] = {name: value for name, value in entries.items() if applies(name)}
        if gone := [name for name in entries if name not in changes[field]]:
            notes.append(f"Dropped the {noun} of {listed(gone)}: the table lacks the column.")
    recipe = recipe.update(ruled_out=list(filter(applies, recipe.ruled_out)))
    if not applies(recipe.target):
        target = lab.starter().target
        notes.append(f"The table lacks the target '{recipe.target}', so it is now '{target}'.")
        recipe = edits.with_target(recipe, target)
    return recipe.update(**changes), notes


def _what_fits(lab: Lab, recipe: Recipe) -> tuple[Recipe, list[str]]:
    """Builds the recipe up again from its target, leaving out each part that makes it fail."""
    bare = Recipe(**{name: getattr(recipe, name) for name in _DEFINITIONS}, folds=2)
    parts = _parts(recipe, bare)

    def built(chosen: set[Piece]) -> Recipe:
        changes: dict[str, Any] = {name: [] for name in _BY_ITEM}
        for name, value in filter(chosen.__contains__, parts):
            if name in _BY_ITEM:
                changes[name].append(value)
            else:
                changes[name] = value
        return bare.update(**changes)

    kept: set[Piece] = set()
    faults: dict[Piece, str] = {}

    def add(some: list[Piece]) -> None:
        try:
            lab.fit(built(kept.union(some)))
            kept.update(some)
        except FeatlibError as error:
            if len(some) > 1:
                add(some[: len(some) // 2])
                add(some[len(some) // 2 :])
            else:
                faults.update(dict.fromkeys(some, str(error)))

    add(parts)
    # A second try, since a part may need a later one: folds by group need their column.
    add([part for part in parts if part not in kept])
    if not kept:  # the target itself is at fault, and the page will say how
        return recipe, []
    notes = [f"Dropped {_in_words(part)}. {faults[part]}" for part in parts if part not in kept]
    return built(kept), notes


def _parts(recipe: Recipe, bare: Recipe) -> list[Piece]:
    """Filters come first, since a log may need them, and features last."""
    settings = [
        (field.name, getattr(recipe, field.name))
        for field in fields(recipe)
        if field.name not in _BY_ITEM and getattr(recipe, field.name) != getattr(bare, field.name)
    ]
    filters, features, pairs = ([(name, x) for x in getattr(recipe, name)] for name in _BY_ITEM)
    return [*filters, *settings, *features, *pairs]


def _in_words(part: Piece) -> str:
    name, value = part
    if name == "features":
        return f"the feature '{value.name}'"
    if name == "interactions":
        return f"the interaction {' × '.join(value)}"
    if name == "filters":
        return f"the filter {value}"
    return f"the setting '{name.replace('_', ' ')}'"
