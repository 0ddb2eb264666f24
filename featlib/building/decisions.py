"""The starter's judgements that a recipe follows, each in words and with the way back.

They are read off the recipe and the table, so they outlast a reload, and end when undone.
"""

from collections.abc import Iterator

from featlib.building import starter
from featlib.building.leaks import likely_leaks
from featlib.building.splits import split_in_use
from featlib.errors import listed
from featlib.features import choices, edits
from featlib.features.columns import Columns
from featlib.features.recipe import Recipe
from featlib.features.rows import Rows, rows_or_none
from featlib.models.changes import Change

_FOLDS = {
    "group": "folds keep them together",
    "time": "each fold is predicted from earlier rows",
    "copies": "each shares a fold with its original",
}
_READ_AS = {
    "nominal": ("labels, not amounts", "Read as numbers"),
    "identifier": ("identifiers, not amounts", "Read as numbers"),
    "date": ("dates", "Read as labels"),
    "number": ("numbers", "Read as labels"),
}


def decisions(columns: Columns, rows: Rows, recipe: Recipe) -> list[Change]:
    return [
        *_family(columns, recipe),
        *_count(rows, recipe),
        *_leaks(columns, rows, recipe),
        *_missing_codes(recipe),
        *_kinds(columns, recipe),
    ]


def _family(columns: Columns, recipe: Recipe) -> Iterator[Change]:
    target = recipe.target
    if not starter.is_yes_or_no(columns, recipe):
        return
    if columns.source(target, recipe).is_category:
        sentence = f"'{target}' has two values, so this is logistic regression."
        yield Change("Use linear", edits.with_family(recipe, "linear"), sentence)
    elif rows_or_none(columns, edits.with_family(recipe, "logistic")):
        sentence = f"'{target}' has two values, and this linear model can predict beyond them."
        yield Change("Use logistic", edits.with_family(recipe, "logistic"), sentence)


def _count(rows: Rows, recipe: Recipe) -> Iterator[Change]:
    if recipe.family not in ("poisson", "linear") or not starter.is_count(rows, recipe):
        return
    if recipe.family == "poisson":
        sentence = f"'{recipe.target}' is a count, so this is Poisson regression."
        yield Change("Use linear", edits.with_family(recipe, "linear"), sentence)
    elif recipe.target_transform is None:
        sentence = f"'{recipe.target}' is a count, and this linear model can predict below zero."
        yield Change("Use Poisson", edits.with_family(recipe, "poisson"), sentence)


def _leaks(columns: Columns, rows: Rows, recipe: Recipe) -> Iterator[Change]:
    leaks = likely_leaks(columns, rows, recipe)
    settled = {*recipe.inputs, *recipe.names, *recipe.ruled_out}
    if not (names := [name for name in leaks if name not in settled]):
        return
    features = [choices.default_feature(columns, recipe, name) for name in names]
    restored = edits.with_features(columns, recipe, features)
    if len(names) == 1:
        sentence = f"Left out '{names[0]}' as a likely leak: {leaks[names[0]]}."
        yield Change("Add it", restored, sentence)
    else:
        sentence = f"Left out {listed(names, 3)} as likely leaks: they give the target away."
        yield Change("Add them", restored, sentence)


def _missing_codes(recipe: Recipe) -> Iterator[Change]:
    codes = dict.fromkeys(code for _, own in recipe.missing_codes for code in own)
    if not codes:
        return
    names = [name for name, own in recipe.missing_codes if own]
    verb = "means" if len(codes) == 1 else "mean"
    sentence = f"{listed(codes, 4)} {verb} missing in {listed(names, 3)}."
    yield Change("Keep as values", recipe.update(missing_codes=dict.fromkeys(names, ())), sentence)


def folds_decision(columns: Columns, recipe: Recipe) -> Iterator[Change]:
    """Why the folds are not shuffled, unless that was the user's own idea."""
    if split := split_in_use(columns, recipe):
        shuffled = recipe.update(split="shuffle", split_by=None)
        yield Change("Shuffle rows", shuffled, f"{split.reason}, so {_FOLDS[split.kind]}.")


def _kinds(columns: Columns, recipe: Recipe) -> Iterator[Change]:
    for kind, (content, undo_label) in _READ_AS.items():
        names = [
            name
            for name, chosen in recipe.kinds
            if chosen == kind
            and name in columns.table
            and name not in (recipe.target, recipe.split_column)
            and starter.likely_kind(columns, recipe, name) == kind
        ]
        undone = recipe
        for name in names:  # named in the recipe, so that Add all does not judge it again
            stored = columns.source(name, Recipe(recipe.target)).kind
            undone = edits.with_kind(undone, name, stored)
        if names:
            verb = "holds" if len(names) == 1 else "hold"
            yield Change(undo_label, undone, f"{listed(names, 3)} {verb} {content}.")
