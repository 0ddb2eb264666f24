"""Scoring a fit on rows that hold the target, and that it never saw."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from featlib.errors import FeatlibError, counted, listed
from featlib.features.columns import Columns
from featlib.models.cases import Cases
from featlib.models.function import Function


@dataclass(frozen=True, eq=False)
class Evaluation:
    metrics: pd.Series
    actual: np.ndarray  # for every row, a number or a place among the classes; NaN if unscored
    notes: list[str]

    @property
    def rows(self) -> int:
        return int(np.count_nonzero(~np.isnan(self.actual)))


def evaluate(cases: Cases, columns: Columns) -> Evaluation:
    """`columns` has the same rows, with their target. Rows with no target, or no prediction, are
    left out and counted."""
    model, family, responses = cases.model, cases.model.family, cases.responses
    name, actual = family.recipe.target, _actual(model, columns)
    weights = weights_of(model, columns)
    lacking = {
        f"no value of '{name}'": np.isnan(actual),
        "no prediction": cases.undefined,
    }
    if weights is not None:
        lacking["no weight above 0"] = ~(weights > 0)
    if exposure := model.sources.get("exposure"):  # as in training: it has no rate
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
    target = actual[scored].astype(int if family.classes else float)
    scores = family.score(target, responses[scored], None if weights is None else weights[scored])
    metrics = pd.Series(scores, list(family.metrics), dtype=float, name="test")
    return Evaluation(metrics, np.where(scored, actual, np.nan), notes)


def weights_of(model: Function, columns: Columns) -> np.ndarray | None:
    """Of any table's rows, if the model is weighted and the table has what the weights need."""
    recipe = model.recipe
    if recipe.weights is None or not set(recipe.weight_inputs) <= set(columns.table.columns):
        return None
    return columns.numbers(model.sources["weight"]).values


def _actual(model: Function, columns: Columns) -> np.ndarray:
    name, source, classes = model.recipe.target, model.sources["target"], model.family.classes
    if not classes:
        values = columns.numbers(source).values
        model.family.check_target(values)
        return values
    levels = columns.levels(source)
    if unknown := [label for label in levels.labels[levels.known] if label not in classes]:
        raise FeatlibError(
            f"'{name}' has the class {listed(unknown)} here, and the model knows only "
            f"{listed(classes)}. Respell or remove those rows."
        )
    places = [classes.index(label) if label in classes else np.nan for label in levels.labels]
    return np.array(places, dtype=float)[levels.codes]
