"""What a build may use: the table's usable columns or the recipe's own, less any leaks."""

from dataclasses import dataclass

from featlib.building.leaks import usable_columns
from featlib.features.columns import Columns
from featlib.features.recipe import Feature, Recipe
from featlib.features.rows import Rows


@dataclass(frozen=True)
class Candidates:
    constant: Recipe  # with no features, and the rows and folds that were asked for
    features: tuple[Feature, ...]
    left_out: dict[str, str]  # columns, each with the reason

    @property
    def plain(self) -> Recipe:
        """Every column as it stands, as with Add all."""
        features = [each for each in self.features if each.encoding != "words"]
        return self.constant.update(features=features)


def candidates_for(columns: Columns, recipe: Recipe, rows: Rows, all_columns: bool) -> Candidates:
    """What a search chose on these rows would flatter another, so that starts afresh."""
    constant = recipe.subset(()).update(
        model="ols", intercept=True, target_transform=None, match_total=False, selected=False
    )
    names = [name for each in recipe.features for name in each.columns]
    if all_columns or recipe.selected or not names:
        names = columns.names(recipe)
    usable, left_out = usable_columns(columns, recipe, names, rows, words=True)
    features = {}
    for feature in usable:
        source = columns.source(feature.column, constant)
        if constant.requires(feature) and columns.absent(source)[rows.positions].any():
            left_out[feature.name] = "its missing values would cost rows (fill them in to use it)"
        else:
            features[feature.name] = feature
    # An order of levels, or a new column, is knowledge that the table does not hold.
    for own in recipe.features:
        if own.order and own.column in features:
            features[own.column] = Feature(own.column, order=own.order)
        elif own.operation and features.keys() >= set(own.columns) and not recipe.selected:
            new = Feature(own.column, operation=own.operation, other=own.other)
            features.setdefault(new.name, new)
    return Candidates(constant, tuple(features.values()), left_out)
