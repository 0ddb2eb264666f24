"""Named models side by side, ranked only against those scored on the same rows and folds."""

from collections.abc import Sequence
from dataclasses import dataclass

import pandas as pd

from featlib.features import registry
from featlib.features.recipe import Feature, Recipe
from featlib.models.families import FAMILIES
from featlib.models.scorecard import Scorecard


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
    extras = []
    if recipe.target_transform:
        extras.append(f"{recipe.target_transform} target")
    if recipe.penalised:
        extras.append(f"{registry.MODELS[recipe.model].lower()}, α = {recipe.alpha:.3g}")
    if not recipe.intercept:
        extras.append("no intercept")
    return "; ".join([", ".join(parts) or "constant", *extras])


def comparison_table(pins: Sequence[Pin]) -> pd.DataFrame:
    """A row for each model. Where the rows differ, a Group column says which compare."""
    fingerprints = list(dict.fromkeys(pin.scores.fingerprint for pin in pins if pin.scores))
    records = []
    for pin in pins:
        record: dict[str, object] = {"Model": pin.name}
        if (scores := pin.scores) is not None:
            family = FAMILIES[scores.family]
            rivals = [
                p.scores for p in pins if p.scores and p.scores.fingerprint == scores.fingerprint
            ]
            losses = [float(f"{x.metrics.at['cv', family.loss]:.9g}") for x in [scores, *rivals]]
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


def _describe_feature(feature: Feature) -> str:
    name = feature.name
    if feature.transform and name == feature.source_name:
        name = f"{feature.transform}({name})"
    if feature.encoding not in (None, "one_hot"):
        name += f" ({feature.encoding})"
    return name + (f" (degree {feature.degree})" if feature.degree > 1 else "")
