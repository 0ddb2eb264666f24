"""A fitted model as a value: it predicts, explains and stores itself, without the training rows."""

import warnings
from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property
from inspect import currentframe
from itertools import takewhile
from traceback import walk_stack
from typing import Any, Self

import numpy as np
import pandas as pd

from featlib.engine.threads import one_thread
from featlib.errors import FeatlibError, counted, listed, well_formed
from featlib.features import checks
from featlib.features.columns import as_pandas
from featlib.models.cases import Cases
from featlib.models.contributions import contribution_table
from featlib.models.evaluation import Evaluation, evaluate, weights_of
from featlib.models.families.family import NewRows, Spread
from featlib.models.flags import Flags, extrapolates, flag_rows, warnings_about
from featlib.models.function import Function
from featlib.models.inputs import rows_at
from featlib.models.model_file import read_model, write_model
from featlib.models.units import Converted, in_training_units
from featlib.runtime.cache import table_bytes

METHODS = {"held_out": "From held-out errors", "textbook": "Textbook formula"}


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


class Model(Function):
    """Made by `Fit.freeze`, or read from its JSON. docs/model.md describes it.

    >>> import featlib as fl
    >>> fit = fl.Lab(fl.load_dataset("tips")).fit(fl.Recipe("tip", ["total_bill"]))
    >>> model = fl.Model.from_json(fit.freeze().to_json())
    >>> model.intervals(pd.DataFrame({"total_bill": [20]})).round(2)
       prediction  ci_low  ci_high  pi_low  pi_high
    0        3.02    2.89     3.15    1.45     4.94
    """

    def __repr__(self) -> str:
        terms = counted(len(self.parts), "term")
        return f"<Model of '{self.recipe.target}': {self.family.label.lower()} with {terms}>"

    def predict(self, new_rows: pd.DataFrame) -> pd.Series:
        """A value in the target's units, or a class, for each row; NaN where none is possible."""
        cases = self.cases(new_rows, warn_of_values=True)
        return self.family.predictions(cases.responses, cases.columns.table.index)

    def predict_proba(self, new_rows: pd.DataFrame) -> pd.DataFrame:
        """A column of probabilities for each class."""
        cases = self.cases(new_rows, warn_of_values=True)
        return self.family.by_class(cases.responses, cases.columns.table.index)

    def intervals(
        self,
        new_rows: pd.DataFrame,
        level: float = 0.95,
        shown_class: str | None = None,
        *,
        method: str = "held_out",
    ) -> pd.DataFrame:
        """`prediction` with its confidence interval (`ci_low`, `ci_high`) and prediction interval
        (`pi_low`, `pi_high`). For classes: `P(class)` for each, and the confidence interval of
        `shown_class`, by default the positive class of two or the predicted class of more.

        The prediction interval follows the model's held-out errors, or with `method="textbook"`
        takes errors to be normal and alike everywhere."""
        return self._intervals(self.cases(new_rows), level, method, shown_class)

    def contributions(self, new_rows: pd.DataFrame) -> pd.DataFrame:
        """For each row, the `average` and an amount for each term, which add up to its prediction
        on the `scale` named."""
        return contribution_table(self.cases(new_rows))

    def scored(
        self, new_rows: pd.DataFrame, level: float = 0.95, *, method: str = "held_out"
    ) -> pd.DataFrame:
        """The rows as they came, then their `intervals`, and flags on those to be wary of."""
        return self.score(as_pandas(new_rows), level, method).table()

    def evaluate(self, new_rows: pd.DataFrame) -> pd.Series:
        """The metrics on rows that hold the target."""
        cases = self.cases(new_rows, warn_of_values=True, with_target=True)
        evaluation = evaluate(cases, cases.columns)
        _warn(evaluation.notes)
        return evaluation.metrics

    def to_json(self) -> str:
        return write_model(self)

    @classmethod
    def from_json(cls, text: str | bytes) -> Self:
        model = read_model(cls, text)
        with well_formed("model"):  # any damage shows now, and not on first use
            typical = rows_at(model.inputs, {})
            model.scored(typical)
            model.contributions(typical)
        return model

    def cases(
        self, new_rows: pd.DataFrame, warn_of_values: bool = False, with_target: bool = False
    ) -> Cases:
        """In the training table's units and zones. It warns of any that had to be guessed."""
        converted = self._converted(new_rows, with_target)
        cases = Cases(self, converted.columns)
        _warn([*converted.guesses, *(warnings_about(cases) if warn_of_values else ())])
        return cases

    def score(self, rows: pd.DataFrame, level: float = 0.95, method: str = "held_out") -> Scored:
        """All that `scored` and `evaluate` give, with notes in the place of warnings."""
        columns, notes, _ = self._converted(rows)
        cases, evaluation = Cases(self, columns), None
        results = self._intervals(cases, level, method)
        names = self.recipe.reads(self.recipe.target)
        if all(name in columns.table and columns.series(name).count() for name in names):
            # A target that cannot be compared costs the rows their score, not their predictions.
            try:
                converted = self._converted(rows, with_target=True)
                evaluation = evaluate(cases, converted.columns)
                notes += converted.notes + evaluation.notes
            except FeatlibError as error:
                notes.append(f"The rows cannot be compared with their target. {error}")
        return Scored(rows, results, flag_rows(cases), evaluation, list(dict.fromkeys(notes)))

    def _converted(self, rows: pd.DataFrame, with_target: bool = False) -> Converted:
        names = self.recipe.reads(*self.inputs, *[self.recipe.target] * with_target)
        converted = in_training_units({name: self.stored[name] for name in names}, rows)
        columns = converted.columns
        if absent := [name for name in self.inputs if name not in columns.table.columns]:
            raise FeatlibError(f"The new rows lack the model's column {listed(absent, 20)}.")
        for name in self.inputs:
            column = columns.series(name)
            if column.dtype.kind == "M" and self.stored[name].dtype in "iuf" and column.count():
                raise FeatlibError(f"'{name}' holds dates in the new rows, and must hold numbers.")
        return converted

    @one_thread
    def _intervals(
        self, cases: Cases, level: float, method: str, shown_class: str | None = None
    ) -> pd.DataFrame:
        checks.choice("method of an interval", method, METHODS)
        if not 0 < level < 1:
            raise FeatlibError(f"The level of an interval must lie between 0 and 1, not {level}.")
        if not cases.count:
            raise FeatlibError("There are no rows to predict.")
        weights, index = weights_of(self, cases.columns), cases.columns.table.index
        new = NewRows(
            cases.linear,
            cases.responses,
            cases.variances if self.family.classes else lambda _: cases.variance,
            level,
            self.quantile(level),
            self.uncertainty.spread if self.uncertainty else Spread(),
            1.0 if weights is None else np.where(weights > 0, weights, 1),
        )
        with np.errstate(all="ignore"):
            beside = self.family.intervals(new, shown_class)
            if method == "held_out" and self.estimates.errors:
                beside["pi_low"], beside["pi_high"] = self._learned_bounds(cases, new)
        for name in beside.keys() & {"ci_low", "ci_high"}:  # single rows spread as they did
            beside[name] = self.estimates.total_factor * beside[name]
        results: dict[str, Any] = {
            "prediction": self.family.predictions(new.responses, index).array
        }
        results |= {name: np.where(cases.undefined, np.nan, x) for name, x in beside.items()}
        return pd.DataFrame(results, index)

    def _learned_bounds(self, cases: Cases, new: NewRows) -> np.ndarray:
        errors, uncertainty = self.estimates.errors, self.uncertainty
        assert errors is not None
        clock = self.inputs.get(self.recipe.time_column or "")
        times = cases.columns.numbers(clock.source).values if clock else None
        beyond = extrapolates(cases)
        if uncertainty is None:
            return errors.bounds(self.family, new, np.zeros(cases.count), times, beyond, None)
        variance, formula = cases.variance, None
        usual = uncertainty.dispersion * uncertainty.root.shape[1] / errors.count
        excess = np.fmax(variance * self.family.variance(new.linear)[0] * new.weights - usual, 0)
        if self.recipe.split == "shuffle":  # the formula takes rows to be independent
            if self.recipe.standard_errors == "cluster":
                # Few clusters blur the fit, and not the scatter about it.
                new = replace(new, quantile=errors.quantile(new.level))
            textbook = self.family.intervals(new, None)
            formula = np.array([textbook["pi_low"], textbook["pi_high"]])
        return errors.bounds(self.family, new, excess, times, beyond, formula)


def _warn(sentences: Iterable[str]) -> None:
    """At the line outside this package that asked."""
    frames = (frame.f_globals.get("__name__", "") for frame, _ in walk_stack(currentframe()))
    inside = sum(1 for _ in takewhile(lambda name: name.startswith("featlib."), frames))
    for sentence in sentences:
        warnings.warn(sentence, stacklevel=inside + 1)
