"""A recipe's features laid out once as candidates, on all of its rows or on some."""

from collections.abc import Collection

import numpy as np

from featlib.errors import FeatlibError, listed
from featlib.features.columns import Columns
from featlib.features.recipe import Feature, Recipe
from featlib.features.rows import Rows, choose_rows, rows_within
from featlib.models.design import Design


def check_recipe(recipe: Recipe) -> None:
    if not isinstance(recipe, Recipe):
        raise FeatlibError(f"Selection needs a Recipe, not a {type(recipe).__name__}.")
    if not recipe.features:
        raise FeatlibError("The recipe has no features to choose from. Add some first.")


def check_choice(what: str, value: object, choices: Collection[str]) -> None:
    if not (isinstance(value, str) and value in choices):
        raise FeatlibError(f"The {what} cannot be '{value}'. Choose from {listed(choices, 20)}.")


def lay_out(columns: Columns, recipe: Recipe, most_rows: int | None) -> tuple[Design, list[str]]:
    """The candidates on at most about `most_rows` rows, and what to tell the user about that."""
    rows = choose_rows(columns, recipe)
    recipe = recipe.update(standard_errors="classical")
    if most_rows is None or len(rows) <= most_rows:
        return Design(columns, recipe, rows), list(rows.notes)
    design = design_within(columns, recipe, rows, sample_of(rows, most_rows))
    notes = [*rows.notes, f"Uses a random sample of {len(design.rows):,} of {len(rows):,} rows."]
    if lost := [name for name in recipe.names if name not in design.terms]:
        notes.append(f"Left out {listed(lost)}, with too few values in the sample.")
    return design, notes


def sample_of(rows: Rows, most: int) -> np.ndarray:
    """A sample, topped up so that a rare class still reaches every fold."""
    sample = rows.sample(most)
    for code in range(len(rows.classes)):
        if np.count_nonzero(rows.target[sample] == code) < (fewest := 2 * rows.folds):
            own = np.flatnonzero(rows.target == code)
            sample = np.union1d(sample, own[:: max(1, len(own) // fewest)])
    return sample


def design_within(columns: Columns, recipe: Recipe, rows: Rows, indexes: np.ndarray) -> Design:
    """The candidates on some of the rows, less those that cannot be built from so few."""
    if rows.classes:
        rarest = np.bincount(rows.target[indexes], minlength=len(rows.classes)).min()
        recipe = recipe.update(folds=max(2, min(recipe.folds, int(rarest))))
    inner = rows_within(columns, recipe, rows, indexes)
    try:
        return Design(columns, recipe, inner)
    except FeatlibError:
        Design(columns, recipe, rows)  # a fault of the recipe itself is the user's to hear about

    def builds(feature: Feature) -> bool:
        try:
            Design(columns, recipe.update(features=[feature], interactions=()), inner)
        except FeatlibError:
            return False
        return True

    for feature in recipe.features:
        if not builds(feature):
            relaxed = feature.update(reference=None)
            usable = builds(relaxed)
            recipe = recipe.with_feature(relaxed) if usable else recipe.without(feature.name)
    return Design(columns, recipe, inner)


def target_matrix(design: Design) -> np.ndarray:
    """(rows, outputs): the target on its fitted scale, or a 0/1 column for each class."""
    if classes := design.rows.classes:
        return np.eye(len(classes))[design.rows.target]
    return design.target.values[:, None]


def feature_spans(design: Design) -> list[slice]:
    """Each feature's own columns in the design."""
    return [part.at for part in design.parts[: len(design.terms)]]
