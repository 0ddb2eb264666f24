"""Predictions for new rows, with their intervals and what should be known about each row."""

from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any

import numpy as np
import pandas as pd

from featlib.cache import table_bytes
from featlib.engine.threads import one_thread
from featlib.errors import FeatlibError
from featlib.features.columns import Columns
from featlib.features.rows import ALL
from featlib.models.evaluation import Evaluation, evaluate, weights_of
from featlib.models.families.classification import Classification
from featlib.models.families.family import NewRows
from featlib.models.fitted import FittedModel
from featlib.models.flags import Flags, flag_rows


@dataclass(frozen=True, eq=False)
class Scored:
    """Rows as they came, and what the model makes of each."""

    rows: pd.DataFrame
    results: pd.DataFrame
    flags: Flags
    evaluation: Evaluation | None  # if the rows hold the target
    notes: list[str]  # of converted units and time zones, and of the evaluation

    @cached_property
    def nbytes(self) -> int:
        """Beside the rows themselves. The flags and the evaluation take about as much again."""
        return 2 * table_bytes(self.results)

    @property
    def coverage(self) -> float | None:
        """The share of actual values that lie in their prediction intervals, if there are both."""
        if self.evaluation is None or "pi_low" not in self.results:
            return None
        actual = self.evaluation.actual
        low, high = self.results[["pi_low", "pi_high"]].to_numpy().T
        has_both = ~np.isnan(low + actual)
        inside = (low <= actual) & (actual <= high)
        return float(inside[has_both].mean()) if has_both.any() else None

    def table(self) -> pd.DataFrame:
        """Every input row and column in order, then the results under names of their own."""
        added = self.results.assign(flags=self.flags.by_row)
        taken = {*map(str, self.rows.columns)}
        prefix = ""
        while taken & {prefix + name for name in added.columns}:
            prefix += "new_"
        return pd.concat([self.rows, added.add_prefix(prefix)], axis=1)


class Scorer:
    """Predicts from one fit, with intervals.

    >>> import featlib as fl
    >>> fit = fl.Lab(fl.load_dataset("tips")).fit(fl.Recipe("tip", ["total_bill"]))
    >>> Scorer(fit).predict(pd.DataFrame({"total_bill": [20]})).round(2)
       prediction  ci_low  ci_high  pi_low  pi_high
    0        3.02    2.89     3.15     1.0     5.04
    """

    def __init__(self, fit: FittedModel) -> None:
        self.fit = fit

    @property
    def why_no_intervals(self) -> str | None:
        solution = self.fit.solutions[ALL]
        if solution.span is None:
            return "A penalty pulls the predictions in, so classical intervals do not apply."
        if solution.completely_separated:
            return "The classes separate perfectly, so no intervals can be estimated."
        if solution.span.degrees_of_freedom == len(self.fit.rows):
            return "The model passes through every row, so no intervals can be estimated."
        return None

    def shown_class(self, predicted: str) -> str:
        """Whose probability to show: the positive class of two, or the predicted one of more."""
        family = self.fit.family
        assert isinstance(family, Classification)
        return family.classes[family.positive] if family.binary else predicted

    def predict(
        self, rows: pd.DataFrame, level: float = 0.95, shown_class: str | None = None
    ) -> pd.DataFrame:
        """`prediction` with its confidence interval (`ci_low`, `ci_high`) and prediction interval
        (`pi_low`, `pi_high`). For classes: `P(class)` for each, and the confidence interval of
        `shown_class`, by default the positive class of two or the predicted class of more."""
        return self._results(self.fit.read_and_warn(rows), level, shown_class)[0]

    def score(self, rows: pd.DataFrame, level: float = 0.95) -> Scored:
        columns, notes, _ = self.fit.in_own_units(rows, self.fit.recipe.inputs)
        results, responses = self._results(columns, level)
        evaluation, remarks = self._evaluation(rows, columns, responses)
        flags = flag_rows(self.fit, columns, responses)
        return Scored(rows, results, flags, evaluation, list(dict.fromkeys(notes + remarks)))

    def _evaluation(
        self, rows: pd.DataFrame, columns: Columns, responses: np.ndarray
    ) -> tuple[Evaluation | None, list[str]]:
        """A target that cannot be compared costs the rows their score, not their predictions."""
        names = self.fit.recipe.reads(self.fit.recipe.target)
        if not all(name in columns.table and columns.series(name).count() for name in names):
            return None, []
        try:
            converted = self.fit.in_own_units(rows, self.fit.evaluated_columns)
            evaluation = evaluate(self.fit.family, converted.columns, responses)
        except FeatlibError as error:
            return None, [f"The rows cannot be compared with their target. {error}"]
        return evaluation, converted.notes + evaluation.notes

    @one_thread
    def _results(
        self, columns: Columns, level: float, shown_class: str | None = None
    ) -> tuple[pd.DataFrame, np.ndarray]:
        if not 0 < level < 1:
            raise FeatlibError(f"The level of an interval must lie between 0 and 1, not {level}.")
        family, index = self.fit.family, columns.table.index
        if not len(index):
            raise FeatlibError("There are no rows to predict.")
        linear, uncertainty = self.fit.linear_for(columns), self.fit.uncertainty
        weights, variance_law = weights_of(family, columns), (np.nan, np.nan)
        if uncertainty is not None:
            variance_law = uncertainty.variance_law or (uncertainty.dispersion, 0)
        with np.errstate(all="ignore"):
            responses = self.fit.total_factor * family.respond(linear)
            responses[~np.isfinite(responses)] = np.nan
            new = NewRows(
                linear,
                responses,
                partial(self._variance, columns),
                level,
                uncertainty.quantile(level) if uncertainty else np.nan,
                variance_law,
                1.0 if weights is None else np.where(weights > 0, weights, 1),
            )
            beside = family.intervals(new, shown_class)
        for name in beside.keys() & {"ci_low", "ci_high"}:  # single rows spread as they did
            beside[name] = self.fit.total_factor * beside[name]
        undefined = np.isnan(responses if responses.ndim == 1 else responses[:, 0])
        results: dict[str, Any] = {"prediction": family.predictions(responses, index).array}
        results |= {name: np.where(undefined, np.nan, values) for name, values in beside.items()}
        return pd.DataFrame(results, index), responses

    def _variance(self, columns: Columns, multiples: np.ndarray) -> np.ndarray:
        """Each row's variance of a sum of its contrasts, with multiples as (contrasts, rows)."""
        span, uncertainty = self.fit.solutions[ALL].span, self.fit.uncertainty
        variance = np.full(len(columns.table), np.nan)
        if span is None or uncertainty is None:
            return variance
        stack = self.fit.design.stack_for(columns)
        for chunk in stack.chunks(slice(0, len(variance)), stack.width):
            orthonormal = span.whitener.T @ stack.matrix(ALL, chunk)
            gradient = (multiples[:, None, chunk] * orthonormal).reshape(-1, orthonormal.shape[1])
            variance[chunk] = uncertainty.variances(gradient)
        return variance


def rows_without_target(fit: FittedModel) -> np.ndarray:
    """The positions of the table's rows whose target is blank."""
    columns = fit.design.columns
    return np.flatnonzero(columns.absent(columns.source(fit.recipe.target, fit.recipe)))
