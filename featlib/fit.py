"""The front door to one fitted model: all that can be asked of it."""

from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import Any

import pandas as pd

from featlib.diagnostics import Diagnostics, diagnose
from featlib.export.notebook import Effects, Summary
from featlib.export.pipeline import table_estimator
from featlib.export.scored_file import ScoredFile
from featlib.export.script.writer import write_script
from featlib.models.fitted import FittedModel
from featlib.models.model import Model
from featlib.models.scoring import read_new_file
from featlib.studies.marginal_effects import marginal_effects
from featlib.studies.readings import readings
from featlib.studies.surface import chosen_surface
from featlib.tables.formats.source import PathOrFile
from featlib.tables.reader import insist


class Fit(FittedModel):
    """Made by `Lab.fit`. It adds to a fitted model what the layers above that work out from it."""

    @cached_property
    def diagnostics(self) -> Diagnostics:
        """Statistics and checks of the fit, each worked out when first asked for."""
        return diagnose(self)

    @cached_property
    def effects(self) -> Effects:
        """By term, the most important first: its `importance`, and its `curve` with a band."""
        return Effects(self)

    @property
    def readings(self) -> pd.Series:
        """Each coefficient in plain words."""
        return readings(self)

    def summary(self) -> Summary:
        """The coefficients and statistics. It prints well, and shows as HTML in a notebook."""
        return Summary(self)

    def marginal_effects(self, by: str = "input") -> pd.DataFrame:
        """For a logistic or Poisson model, the average change in the probability or the count
        for each "input", or for each design "column"."""
        return marginal_effects(self, by)

    def freeze(self) -> Model:
        """The fitted function as a value, with no rows in it."""
        return self.model

    def predict(self, new_rows: pd.DataFrame) -> pd.Series:
        """A value in the target's units, or a class, for each row; NaN where none is possible."""
        return self.model.predict(new_rows)

    def predict_proba(self, new_rows: pd.DataFrame) -> pd.DataFrame:
        """A column of probabilities for each class."""
        return self.model.predict_proba(new_rows)

    def evaluate(self, new_rows: pd.DataFrame) -> pd.Series:
        """The metrics on rows that hold the target, like `metrics.loc["cv"]`."""
        return self.model.evaluate(new_rows)

    def intervals(
        self, new_rows: pd.DataFrame, level: float = 0.95, method: str = "held_out"
    ) -> pd.DataFrame:
        """Each row's prediction, with its confidence and prediction intervals. The latter follow
        the held-out errors, unless `method` is "textbook"."""
        return self.model.intervals(new_rows, level, method=method)

    def scored(
        self, new_rows: pd.DataFrame, level: float = 0.95, method: str = "held_out"
    ) -> pd.DataFrame:
        """The rows as they came, then their `intervals`, and flags on those to be wary of."""
        return self.model.scored(new_rows, level, method=method)

    def score_file(
        self, source: PathOrFile, level: float = 0.95, method: str = "held_out", **options: Any
    ) -> ScoredFile:
        """A file with `scored`'s results added, and all else as it was written. It is read with
        the table's kinds, and takes the options of `read_file`."""
        reading, written = read_new_file(source, self, **options)
        insist(reading)
        return ScoredFile(reading, written, self.model.score(reading.table, level, method))

    def contributions(self, new_rows: pd.DataFrame) -> pd.DataFrame:
        """For each row, the `average` and an amount for each term, which add up to its prediction
        on the `scale` named."""
        return self.model.contributions(new_rows)

    def surface(
        self,
        *axes: str,
        split: str | None = None,
        levels: Sequence[str] = (),
        held: Mapping[str, Any] | None = None,
    ) -> Any:
        """The model over its data: a plotly figure for two axes, and an Altair chart for fewer.
        With no axes and no split, the view that the app opens with."""
        from featlib.charts.surface import flat_chart, surface_figure  # slow to import

        surface = chosen_surface(self, axes, split, levels, held or {})
        return surface_figure(surface) if len(surface.axes) == 2 else flat_chart(surface)

    def charts(self) -> dict[str, Any]:
        """The diagnostic charts, in Altair, by title."""
        from featlib.charts.diagnostics import report_charts  # slow to import

        return dict(report_charts(self))

    def to_report(self, name: str = "the table") -> str:
        """One HTML page that opens offline. `name` is the table's."""
        from featlib.export.report import write_report  # slow to import

        return write_report(self, name)

    def to_sklearn(self) -> Any:
        """The same model as an unfitted scikit-learn estimator, to be fitted on the table."""
        return table_estimator(self.fitter)

    def to_script(self) -> str:
        """The source of a pandas and scikit-learn script that fits and scores the same model."""
        return write_script(self)
