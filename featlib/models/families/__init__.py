"""A file for each family of models, and what they share.

Whatever differs by family in a higher layer is a table keyed by the family's name, and read with
no default, so that a new family cannot be taken for another.
"""

import numpy as np
import pandas as pd

from featlib.engine.design import Design
from featlib.features.columns import Columns
from featlib.features.recipe import Recipe
from featlib.models.families.classification import Classification, ClassificationFitter
from featlib.models.families.family import Family
from featlib.models.families.fitter import Fitter
from featlib.models.families.poisson import Poisson, PoissonFitter
from featlib.models.families.regression import Regression, RegressionFitter

_FITTERS: dict[type[Family], type[Fitter]] = {
    Regression: RegressionFitter,
    Classification: ClassificationFitter,
    Poisson: PoissonFitter,
}
FAMILIES = {family.name: family for family in _FITTERS}


def family_for(columns: Columns, recipe: Recipe) -> type[Family]:
    """The family that the recipe names or, if it names none, the one for its target's kind."""
    if recipe.family is not None:
        return FAMILIES[recipe.family]
    return Classification if columns.source(recipe.target, recipe).is_category else Regression


def fitter_for(design: Design) -> Fitter:
    columns, recipe, rows = design.columns, design.recipe, design.rows

    def labels() -> pd.Index:
        first = [np.argmax(rows.target == code) for code in range(len(rows.classes))]
        values = columns.read(columns.source(recipe.target, recipe)).iloc[rows.positions[first]]
        return pd.Index(values.tolist(), tupleize_cols=False)

    family = family_for(columns, recipe)
    known = columns.cache.get(("class labels", rows.key), labels)
    return _FITTERS[family](design, family(recipe, rows.classes, known))
