"""A fit's summary and its effects, as a prompt or a notebook shows them."""

import json
import uuid
from collections.abc import Iterator
from typing import Any

import pandas as pd

from featlib.charts import tables
from featlib.charts.style import format_for
from featlib.display import Block, Displayed
from featlib.errors import FeatlibError, listed
from featlib.models.fitted import FittedModel
from featlib.studies.comparison import describe
from featlib.studies.effects import TermEffects
from featlib.studies.readings import readings
from featlib.studies.regression_table import statistics

_MOST_PLOTS = 12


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


class Effects(Displayed, TermEffects):
    """Made by `Fit.effects`. docs/reading-a-model.md describes it."""

    def chart(self, *names: str, same_scale: bool | None = None) -> Any:
        """An Altair chart of these terms, or of the dozen that matter most."""
        import altair as alt  # slow to import

        from featlib.charts.effects import class_key, plots, remark
        from featlib.charts.parts import titled

        if unknown := [name for name in names if name not in self]:
            raise FeatlibError(f"The model has no term {listed(unknown)}. It has {listed(self)}.")
        if not len(self):
            raise FeatlibError("The constant model has no terms, and so no effects to draw.")
        effects = [self[name] for name in names] or self.plotted[:_MOST_PLOTS]
        panels = []
        for effect, plot in zip(effects, plots(effects, same_scale), strict=True):
            title = {"text": titled(effect.name), "subtitle": titled(remark(effect))}
            panels.append(alt.LayerSpec(plot["layer"], title=title, width=200, height=140))
        if self.classes:
            panels.append(alt.LayerSpec(class_key(self), width=1, height=1))
        apart = {"scale": {"color": "independent"}}
        return alt.ConcatChart(concat=panels, columns=3, resolve=apart)

    def _blocks(self) -> list[Block]:
        if not len(self):
            return ["The constant model has no terms, and so no effects."]
        scale = self.scale.of_importance
        title = f"Importance is the standard deviation of a term's effect on {scale}."
        return [title, self.table.reset_index()]

    def _repr_html_(self) -> str:
        if not len(self):
            return super()._repr_html_()
        plots = self.chart().to_html(
            output_div=f"effects-{uuid.uuid4().hex}",
            json_kwds={"cls": _WithoutTags},
            template="universal",  # as Altair's own charts show themselves
        )
        return super()._repr_html_() + plots


class _WithoutTags(json.JSONEncoder):
    """Altair puts the chart inside a script element, which a level such as </script> would end."""

    def encode(self, o: Any) -> str:
        return super().encode(o).replace("<", "\\u003c")
