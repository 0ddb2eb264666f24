"""Edits to a recipe that touch several fields at once, so that what results still fits."""

from collections.abc import Iterable

from featlib.errors import FeatlibError, listed
from featlib.features import registry
from featlib.features.choices import encoding_of
from featlib.features.columns import Columns
from featlib.features.formulas.syntax import parse
from featlib.features.recipe import Feature, Pair, Recipe
from featlib.tables.kinds import Kind

MIXED = "mixed"


def with_target(recipe: Recipe, target: str) -> Recipe:
    """Another target. Features made from it go, and so do settings that suited the old one."""
    bare = recipe.subset(()).update(target=target, exposure=None, weights=None)
    kept = recipe.subset([f.name for f in recipe.features if not bare.shares_target(f)])
    return kept.update(
        family=None,
        exposure=None,
        weights=None if recipe.weights == target else recipe.weights,
        target=target,
        ruled_out=set(recipe.ruled_out) - {target},
        target_transform=None,
        match_total=False,
        positive=None,
        threshold=0.5,
        selected=False,
    )


def with_family(recipe: Recipe, family: str) -> Recipe:
    """Another kind of regression for the same target, without the settings of the old kind."""
    return with_target(recipe, recipe.target).update(family=family, selected=recipe.selected)


def with_kind(recipe: Recipe, column: str, kind: Kind | None) -> Recipe:
    """Read a column as another kind, or as inferred. Its features are reset; its filters stay."""
    kinds = {name: chosen for name, chosen in recipe.kinds if name != column}
    bare = [f.name for f in recipe.features if column not in f.columns or f.name == column]
    recipe = with_target(recipe, column) if column == recipe.target else recipe.subset(bare)
    if column in recipe.names and recipe.feature(column).column == column:
        recipe = recipe.with_feature(Feature(column, scaler=recipe.feature(column).scaler))
    return recipe.update(kinds=kinds | ({column: kind} if kind else {}))


def with_missing_code(recipe: Recipe, code: str, names: Iterable[str]) -> Recipe:
    """One more code that means missing, in each of these columns."""
    codes = dict(recipe.missing_codes)
    for name in names:
        codes[name] = tuple(dict.fromkeys([*codes.get(name, ()), code]))
    return recipe.update(missing_codes=codes)


def takes_scaler(columns: Columns, recipe: Recipe, feature: Feature) -> bool:
    """False for a feature whose columns are 0/1 indicators."""
    if feature.transform in registry.TRANSFORMS:
        return registry.TRANSFORMS[feature.transform].scalable
    try:
        encoding = encoding_of(columns, columns.source_of(feature, recipe), feature)
    except FeatlibError:  # the fit will say what is wrong with the column
        return False
    return encoding is None or registry.ENCODINGS[encoding].scalable


def common_scaler(columns: Columns, recipe: Recipe) -> str | None:
    """The scaler that all scalable features share, or MIXED."""
    scalers = {f.scaler for f in recipe.features if takes_scaler(columns, recipe, f)}
    if not scalers:
        return "standard" if recipe.model != "ols" else None
    return scalers.pop() if len(scalers) == 1 else MIXED


def with_scaler(recipe: Recipe, scaler: str | None) -> Recipe:
    return recipe.update(features=[feature.update(scaler=scaler) for feature in recipe.features])


def with_model_of(recipe: Recipe, other: Recipe) -> Recipe:
    """The other's terms, scale and family, on this recipe's rows and folds, and over any exposure
    that it has."""
    names = ["features", "interactions", "model", "alpha", "intercept", "selected"]
    if recipe.exposure is None:
        names += ["family", "exposure", "target_transform", "match_total"]
    changes = {name: getattr(other, name) for name in names}
    for name in ("kinds", "formulas"):
        changes[name] = dict(getattr(recipe, name)) | dict(getattr(other, name))
    changes["positive"] = recipe.positive if recipe.family == other.family else other.positive
    changed = recipe.update(**changes)
    return with_ruled_out(changed, changed.ruled_out)


def with_features(columns: Columns, recipe: Recipe, features: Iterable[Feature]) -> Recipe:
    """More features, scaled like the others."""
    features = list(features)
    check_not_ruled_out(recipe, features)
    scaler = common_scaler(columns, recipe)
    if scaler == MIXED:
        scaler = "standard" if recipe.model != "ols" else None
    added = [feature.update(scaler=feature.scaler or scaler) for feature in features]
    return recipe.update(features=[*recipe.features, *added])


def with_ruled_out(recipe: Recipe, names: Iterable[str]) -> Recipe:
    """Without the features that read these columns, and with every search kept from them."""
    recipe = recipe.update(ruled_out=list(names))
    return recipe.subset([each.name for each in recipe.features if not recipe.rules_out(each)])


def check_not_ruled_out(recipe: Recipe, features: Iterable[Feature]) -> None:
    for feature in filter(recipe.rules_out, features):
        read = [*feature.columns, *recipe.reads(*feature.columns)]
        name = next(name for name in read if name in recipe.ruled_out)
        needs = "" if name == feature.name else f", and '{feature.name}' needs it"
        raise FeatlibError(f"'{name}' is ruled out{needs}. Allow it again first.")


def with_model(recipe: Recipe, model: str) -> Recipe:
    """A penalty treats coefficients alike, so choosing one standardises what is unscaled."""
    if recipe.model == "ols" and model != "ols":
        features = [f.update(scaler=f.scaler or "standard") for f in recipe.features]
        recipe = recipe.update(features=features)
    return recipe.update(model=model)


def with_order_for_all(columns: Columns, recipe: Recipe, order: tuple[str, ...]) -> Recipe:
    """The same ordinal encoding for every feature whose levels all lie in `order`."""
    for feature in sharing_levels(columns, recipe, order):
        ordinal = feature.update(encoding="ordinal", order=order, reference=None, min_count=None)
        recipe = recipe.with_feature(ordinal)
    return recipe


def sharing_levels(columns: Columns, recipe: Recipe, order: tuple[str, ...]) -> list[Feature]:
    def shares(feature: Feature) -> bool:
        source = columns.source(feature.column, recipe)
        if not source.is_category:
            return False
        levels = columns.levels(source)
        return set(levels.labels[levels.known]) <= set(order)

    return [feature for feature in recipe.features if shares(feature)]


def moved_last(recipe: Recipe, name: str) -> Recipe:
    """Of redundant columns the last is left out, so this makes it one of this feature's."""
    others = [feature for feature in recipe.features if feature.name != name]
    return recipe.update(features=[*others, recipe.feature(name)])


def free_name(columns: Columns, recipe: Recipe, wanted: str) -> str:
    """`wanted`, numbered if a feature or a column already has that name."""
    taken, name, number = {*recipe.names, *columns.names(recipe)}, wanted, 1
    while name in taken:
        number += 1
        name = f"{wanted} ({number})"
    return name


def unsmoothed(recipe: Recipe) -> Recipe:
    """With plain numbers and levels in the place of smooth terms, and without their pairs."""
    smooth = {f.name for f in recipe.features if f.is_smooth}
    plain = [x for x in recipe.interactions if not isinstance(x, Pair) and smooth.isdisjoint(x)]
    features = [_unsmoothed(each) if each.name in smooth else each for each in recipe.features]
    return recipe.update(features=features, interactions=plain)


def _unsmoothed(feature: Feature) -> Feature:
    if feature.encoding:
        return feature.update(encoding=None, min_count=None)
    return feature.update(transform=None, setting=None)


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
        ruled_out=set(recipe.ruled_out) - {name},
        kinds=[entry for entry in recipe.kinds if entry[0] != name],
        missing_codes=[entry for entry in recipe.missing_codes if entry[0] != name],
    )
