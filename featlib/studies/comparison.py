"""Named models side by side, ranked only against those scored on the same rows and folds."""

import textwrap
from collections.abc import Hashable, Sequence
from dataclasses import dataclass, fields
from typing import Any

import pandas as pd

from featlib.errors import counted
from featlib.features import registry
from featlib.features.recipe import Feature, Pair, Recipe
from featlib.models.families import FAMILIES
from featlib.models.scorecard import Scorecard

_WORDS = {
    "alpha": "α = {}",
    "encoding": "{}",
    "family": "{}",
    "folds": "{} folds",
    "holdout": "test set {}",
    "model": "{}",
    "scaler": "{} scaler",
    "standard_errors": "{} standard errors",
    "target_transform": "{} target",
    "transform": "{}",
}


@dataclass(frozen=True)
class Pin:
    name: str
    recipe: Recipe
    scores: Scorecard | None  # None if it no longer fits the table


def describe(recipe: Recipe, most: int = 6) -> str:
    """
    >>> describe(Recipe("y", ["a", Feature("b", degree=2)], [("a", "b")], model="ridge"))
    'a, b (degree 2), a × b; ridge, α = 1'
    """
    parts = [*map(_describe_feature, recipe.features), *map(" × ".join, recipe.interactions)]
    if len(parts) > most:
        parts[most - 1 :] = [f"{len(parts) - most + 1} more"]
    return "; ".join([", ".join(parts) or "constant", *_settings(recipe)])


def differences(recipes: Sequence[Recipe]) -> list[str]:
    """What each recipe has that not all of them share.

    >>> differences([Recipe("y", ["a", "b"]), Recipe("y", ["a", Feature("b", scaler="robust")])])
    ['b', 'b (robust scaler)']
    """
    aspects = [_aspects(recipe) for recipe in recipes]
    varying = {
        key for own in aspects for key in own if any(x.get(key) != own[key] for x in aspects)
    }
    orders = {tuple(name for name in own if name not in varying) for own in aspects}
    if not varying and len(orders) > 1:
        return [f"in the order {', '.join(recipe.names)}" for recipe in recipes]
    return [", ".join(text for key, (_, text) in own.items() if key in varying) for own in aspects]


def comparison_table(pins: Sequence[Pin]) -> pd.DataFrame:
    """A row for each model. Where the rows differ, a Group column says which compare."""
    fingerprints = list(dict.fromkeys(pin.scores.fingerprint for pin in pins if pin.scores))
    records = []
    for pin, difference in zip(pins, differences([pin.recipe for pin in pins]), strict=True):
        record: dict[str, object] = {"Model": pin.name}
        if len(pins) > 1:
            record["Differs in"] = textwrap.shorten(difference, 120, placeholder=" …") or "–"
        if (scores := pin.scores) is not None:
            family = FAMILIES[scores.family]
            rivals = [
                p.scores for p in pins if p.scores and p.scores.fingerprint == scores.fingerprint
            ]
            # Linear and Poisson models of one target have only the errors in common.
            loss = family.loss if all(x.family == scores.family for x in rivals) else "rmse"
            losses = [float(f"{x.metrics.at['cv', loss]:.9g}") for x in [scores, *rivals]]
            if len(fingerprints) > 1:
                record["Group"] = fingerprints.index(scores.fingerprint) + 1
            record["Rank"] = 1 + sum(x < losses[0] for x in losses) if len(rivals) > 1 else None
            for side, title in (("cv", "CV"), ("train", "Train")):
                for key, metric in family.metrics.items():
                    record[f"{title} {metric.label}"] = scores.metrics.at[side, key]
            record["Rows"] = scores.rows
        records.append(record | {"Target": pin.recipe.target, "Features": describe(pin.recipe)})
    table = pd.DataFrame(records)
    last = [name for name in ("Rows", "Target", "Features") if name in table]
    whole = {name: "Int64" for name in ("Group", "Rank", "Rows") if name in table}
    return table[[*table.columns.drop(last), *last]].astype(whole)


def _aspects(recipe: Recipe) -> dict[Hashable, tuple[object, str]]:
    """Each part of a recipe, with its value and its words."""
    aspects: dict[Hashable, tuple[object, str]] = {"target": (recipe.target, f"of {recipe.target}")}
    for feature in recipe.features:
        aspects["feature", feature.name] = feature, _describe_feature(feature, tuning=True)
    for pair in recipe.interactions:
        aspects["interaction", *sorted(pair)] = _pair_settings(pair), _describe_pair(pair)
    for name in _option_names(Recipe):
        value = getattr(recipe, name)
        aspects[name] = value, _in_words(name, value)
    return aspects


def _settings(recipe: Recipe) -> list[str]:
    """What sets the model apart from a default one, leaving aside its rows and its folds."""
    settings = []
    if recipe.target_transform:
        settings.append(f"{recipe.target_transform} target")
    if recipe.penalised:
        settings.append(f"{registry.MODELS[recipe.model].lower()}, α = {recipe.alpha:.3g}")
    stated = ("family", "exposure", "weights", "match_total", "intercept", "threshold")
    return settings + [_in_words(x, value) for x, value in _changed(recipe) if x in stated]


def _describe_feature(feature: Feature, tuning: bool = False) -> str:
    """`tuning` adds a smooth term's knots and penalty."""
    name = feature.name
    if feature.transform and name == feature.source_name:
        name = f"{feature.transform}({name})"
    details = [
        _in_words(option, value)
        for option, value in _changed(feature)
        if (option != "transform" or name == feature.name)
        and (tuning or option not in ("knots", "penalty"))
    ]
    return f"{name} ({', '.join(details)})" if details else name


def _pair_settings(pair: Pair | tuple[str, str]) -> tuple[object, ...]:
    return (pair.knots, pair.penalty) if isinstance(pair, Pair) else ()


def _describe_pair(pair: Pair | tuple[str, str]) -> str:
    name = " × ".join(pair)
    if not isinstance(pair, Pair):
        return name
    return (
        f"{name} (smooth, {_in_words('penalty', pair.penalty)})"
        if pair.penalty
        else f"{name} (smooth)"
    )


def _option_names(kind: type[Recipe | Feature]) -> list[str]:
    named_elsewhere = ("target", "features", "interactions", "column", "operation", "other", "name")
    return [
        field.name for field in fields(kind) if field.compare and field.name not in named_elsewhere
    ]


def _changed(part: Recipe | Feature) -> list[tuple[str, Any]]:
    """The options that are not at their defaults."""
    defaults = {field.name: field.default for field in fields(part)}
    values = [(name, getattr(part, name)) for name in _option_names(type(part))]
    return [(name, value) for name, value in values if value != defaults[name]]


def _in_words(option: str, value: Any) -> str:
    """
    >>> _in_words("threshold", 0.3), _in_words("intercept", False), _in_words("excluded", (4, 7))
    ('threshold 0.3', 'no intercept', '2 rows excluded')
    """
    label = option.replace("_", " ")
    if option == "selected":
        return "chosen by a search" if value else "chosen by hand"
    if value is None or value is False or value == ():
        return f"no {label}"
    if option == "knots":
        return counted(len(value), "knot")
    if option == "formulas":
        return ", ".join(f"{name} = {formula}" for name, formula in value)
    if option == "excluded":
        return f"{counted(len(value), 'row')} excluded"
    return _WORDS.get(option, f"{label} {{}}").format("" if value is True else _text(value)).strip()


def _text(value: Any) -> str:
    if isinstance(value, tuple):
        return " ".join(_text(each) for each in value)
    return f"{value:g}" if isinstance(value, float) else str(value)
