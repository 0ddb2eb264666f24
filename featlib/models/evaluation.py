"""Scoring a fit on rows that hold the target, and that it never saw."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from featlib.errors import FeatlibError, counted, listed
from featlib.features.columns import Columns
from featlib.models.families.family import Family


@dataclass(frozen=True, eq=False)
class Evaluation:
    metrics: pd.Series
    actual: np.ndarray  # for every row, a number or a place among the classes; NaN if unscored
    notes: list[str]

    @property
    def rows(self) -> int:
        return int(np.count_nonzero(~np.isnan(self.actual)))


def evaluate(family: Family, columns: Columns, responses: np.ndarray) -> Evaluation:
    """Rows with no target, or no prediction, are left out and counted."""
    name, actual = family.recipe.target, _actual(family, columns)
    weights = weights_of(family, columns)
    lacking = {
        f"no value of '{name}'": np.isnan(actual),
        "no prediction": ~np.isfinite(responses if responses.ndim == 1 else responses[:, 0]),
    }
    if weights is not None:
        lacking["no weight above 0"] = ~(weights > 0)
    if family.recipe.exposure is not None:  # as in training: it has no rate
        exposure = family.design.columns.source(family.recipe.exposure, family.recipe)
        lacking["an exposure of 0"] = columns.numbers(exposure).values == 0
    scored, reasons = np.ones(len(actual), dtype=bool), []
    for lack, rows in lacking.items():
        if count := int(np.count_nonzero(rows & scored)):
            reasons.append(f"{counted(count, 'row')} with {lack}")
            scored &= ~rows
    if not scored.any():
        found = f" Left out: {', and '.join(reasons)}." if reasons else ""
        raise FeatlibError(
            f"No row has both a value of '{name}' and a prediction that can be scored.{found}"
        )
    notes = [f"The score leaves out {reason}." for reason in reasons]
    if weights is None and family.recipe.weights is not None:
        notes.append(f"The rows lack the weight '{family.recipe.weights}', so they count alike.")
    target = actual[scored].astype(family.design.rows.target.dtype)
    scores = family.score(target, responses[scored], None if weights is None else weights[scored])
    metrics = pd.Series(scores, list(family.metrics), dtype=float, name="test")
    return Evaluation(metrics, np.where(scored, actual, np.nan), notes)


def weights_of(family: Family, columns: Columns) -> np.ndarray | None:
    """Of any table's rows, if the model is weighted and the table has what the weights need."""
    recipe = family.recipe
    if recipe.weights is None or not set(recipe.weight_inputs) <= set(columns.table.columns):
        return None
    return columns.numbers(family.design.columns.source(recipe.weights, recipe)).values


def _actual(family: Family, columns: Columns) -> np.ndarray:
    design, name = family.design, family.recipe.target
    source, classes = design.columns.source(name, design.recipe), design.rows.classes
    if not classes:
        values = columns.numbers(source).values
        family.check_target(values)
        return values
    levels = columns.levels(source)
    if unknown := [label for label in levels.labels[levels.known] if label not in classes]:
        raise FeatlibError(
            f"'{name}' has the class {listed(unknown)} here, and the model knows only "
            f"{listed(classes)}. Respell or remove those rows."
        )
    places = [classes.index(label) if label in classes else np.nan for label in levels.labels]
    return np.array(places, dtype=float)[levels.codes]
