"""A file for each family of models, and what they share.

Whatever differs by family in a higher layer is a table keyed by the family's name, and read with
no default, so that a new family cannot be taken for another.
"""

from featlib.features.columns import Columns
from featlib.features.recipe import Recipe
from featlib.models.families.classification import Classification
from featlib.models.families.family import Family
from featlib.models.families.poisson import Poisson
from featlib.models.families.regression import Regression

FAMILIES: dict[str, type[Family]] = {
    "linear": Regression,
    "logistic": Classification,
    "poisson": Poisson,
}


def family_for(columns: Columns, recipe: Recipe) -> type[Family]:
    """The family that the recipe names or, if it names none, the one for its target's kind."""
    if recipe.family is not None:
        return FAMILIES[recipe.family]
    return Classification if columns.source(recipe.target, recipe).is_category else Regression
