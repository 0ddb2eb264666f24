"""One fit on a page: its scores, coefficients and statistics."""

from collections.abc import Iterator

import pandas as pd

from featlib.charts import tables
from featlib.charts.style import format_for
from featlib.display import Block, Displayed
from featlib.models.fitted import FittedModel
from featlib.studies.comparison import describe
from featlib.studies.readings import readings
from featlib.studies.regression_table import statistics


class Summary(Displayed):
    """Made by `Fit.summary`."""

    def __init__(self, fit: FittedModel) -> None:
        self.title = f"{fit.family.label} of {fit.recipe.target}: {describe(fit.recipe)}"
        self.coefficients = fit.coefficients
        self.metrics = fit.metrics
        self.statistics = pd.Series(statistics(fit), dtype=float)
        self.readings = readings(fit)
        self.notes = list(fit.notes)
        coefficients = tables.coefficient_table(fit).dropna(axis=1, how="all")
        self._tables = [
            tables.headed(coefficients, tables.coefficient_headings(fit)),
            tables.metrics_table(fit),
        ]

    def _blocks(self) -> Iterator[Block]:
        yield self.title
        known = self.statistics.dropna().items()
        yield ", ".join(f"{name} {format_for(name)(value)}" for name, value in known)
        for table in self._tables:
            yield pd.DataFrame({name: _written(cells) for name, cells in table.items()})
        yield from self.notes


def _written(cells: pd.Series) -> pd.Series:
    return cells.map(format_for(cells.name)) if cells.dtype.kind == "f" else cells
