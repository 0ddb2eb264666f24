"""Adding a new column to a recipe, and taking one away."""

from featlib.errors import FeatlibError, listed
from featlib.features.columns import Columns
from featlib.features.formulas.syntax import parse
from featlib.features.recipe import Recipe


def with_formula(columns: Columns, recipe: Recipe, name: str, text: str) -> Recipe:
    """A new column, or another formula for one. It refuses what is most likely a slip."""
    formulas = dict(recipe.formulas)
    if name not in formulas and (name in columns.table.columns or name in recipe.names):
        raise FeatlibError(f"'{name}' is already a column. Give the new one another name.")
    recipe = recipe.update(formulas=formulas | {name: text})
    source = columns.source(name, recipe)
    assert source.formula is not None
    for column, level in source.formula.unknown_levels:
        known = columns.levels(columns.source(column, recipe)).labels
        raise FeatlibError(f"'{column}' has no level '{level}'. It has {listed(known, 10)}.")
    if columns.absent(source).all():
        raise FeatlibError(f"'{name}' would be missing or undefined in every row.")
    return recipe


def as_filter(columns: Columns, recipe: Recipe, name: str) -> Recipe:
    """Keep only the rows where a new column's condition holds."""
    source = columns.source(name, recipe)
    if not (source.formula and source.formula.is_condition):
        raise FeatlibError("A filter needs a condition, such as age >= 18, and this is a number.")
    if "True" not in columns.levels(source).labels:
        raise FeatlibError("No row meets this condition, so the filter would leave none.")
    others = [each for each in recipe.filters if each.column != name]
    return recipe.update(filters=[*others, (name, "==", True)])


def without_formula(recipe: Recipe, name: str) -> Recipe:
    """Its features and filters go with it."""
    others = {other: text for other, text in recipe.formulas if other != name}
    if readers := [other for other, text in others.items() if name in parse(other, text).columns]:
        raise FeatlibError(f"{listed(readers)} is made from '{name}'. Remove that first.")
    recipe = recipe.subset([each.name for each in recipe.features if name not in each.columns])
    recipe = recipe.update(filters=[each for each in recipe.filters if each.column != name])
    if name in recipe.formulas_in_use:
        role = "the target" if name == recipe.target else "used by the model's settings"
        raise FeatlibError(f"'{name}' is {role}. Choose another column for that first.")
    return recipe.update(
        formulas=others,
        kinds=[entry for entry in recipe.kinds if entry[0] != name],
        missing_codes=[entry for entry in recipe.missing_codes if entry[0] != name],
    )
