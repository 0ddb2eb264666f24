"""The Diagnostics page's scatter plots, in which rows are selected."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import streamlit as st

from featlib.charts import diagnostics as charts
from featlib.diagnostics import ResidualDiagnostics, plots
from featlib.diagnostics.base import largest
from featlib.diagnostics.checks.regression import HIGH_COOKS_DISTANCE
from featlib.errors import counted
from featlib.projects.project import Project
from featlib.ui.diagnostics import row_lists
from featlib.ui.widgets import pick

_VIEWS = {
    "Residuals": (
        plots.residuals,
        "Look for a shapeless band round zero. The orange trend is the mean residual: a bend "
        "means a missing curve or feature, and a funnel means uneven spread.",
    ),
    "Predicted": (
        plots.predicted_against_actual,
        "Each row is predicted by a model that did not see it. Perfect ones lie on the line.",
    ),
    "Q-Q": (
        plots.quantiles,
        "Normal errors follow the line. Ends that peel away from it are long or short tails.",
    ),
    "Leverage": (
        plots.influence,
        "Rows to the right have unusual features. Larger points sway the fit more, and any beyond "
        f"a red line have a Cook's distance over {HIGH_COOKS_DISTANCE}.",
    ),
}
_TERMS = (
    "A **residual** is the actual value less the fitted one. A **Q-Q** plot sets the sorted "
    "residuals against those of a normal distribution. **Leverage** is how unusual a row's "
    "features are, and **Cook's distance** how far the fit moves without it."
)
_NOTABLE = 20


def draw(project: Project, found: ResidualDiagnostics) -> None:
    with st.container(horizontal=True, vertical_alignment="bottom"):
        view = pick(
            project, "residual view", "Plot", list(_VIEWS), widget=st.segmented_control, help=_TERMS
        )
        against = []
        if view == "Residuals":
            names = {None: "Fitted values"} | {
                name: name for name in project.columns.readable_names(project.recipe)
            }
            against = [pick(project, "residuals against", "Against", names, width=260)]
    make: Any = _VIEWS[view][0]
    plot = make(found, *against)
    selected = np.arange(0)
    if len(plot.drawn):
        event = st.altair_chart(
            charts.scatter_chart(plot, selectable=True),
            key=row_lists.state_key(project, found.recipe, f"plot {view} {against}"),
            on_select="rerun",
            alt=f"{plot.y_title} against {plot.x_title}",
        )
        selected = _selected(plot, event.selection)
        st.caption(f"{_VIEWS[view][1]} Click a point or drag a box to list rows.{_coverage(plot)}")
    elif against:
        st.info("That column has no values in the rows in use.")
    else:
        st.info(f"There is nothing to draw. {found.why_no_tests or ''}")

    if len(selected):
        selected = selected[np.argsort(-np.abs(found.residuals[selected]))]
        title = f"{counted(len(selected), 'row')} selected"
        row_lists.listing(project, found, selected, title, whole=True)
    elif len(influential := largest(found.cooks_distance, _NOTABLE)):
        row_lists.listing(project, found, influential, "Most influential rows")
    else:
        row_lists.listing(project, found, found.worst(_NOTABLE), "Largest errors")

    if len(alone := found.full_leverage):
        row_lists.listing(project, found, alone, f"{counted(len(alone), 'row')} with leverage 1")
        st.caption(
            "The model passes through these whatever their target, so their standardised "
            "residuals, Cook's distances and leave-one-out errors are undefined."
        )


def _selected(plot: plots.Plot, selection: Mapping[str, Any]) -> np.ndarray:
    clicked = [point.get("index") for point in selection.get(charts.CLICK) or ()]
    indexes = plot.drawn[np.isin(plot.drawn, clicked)]
    box = selection.get(charts.BOX) or {}
    if box.get("x") and box.get("y"):
        indexes = np.union1d(indexes, plot.within(box["x"], box["y"]))
    return indexes


def _coverage(plot: plots.Plot) -> str:
    placed, text = np.count_nonzero(plot.placed), ""
    if len(plot.drawn) < placed:
        text += (
            f" Drawn: {len(plot.drawn):,} of {placed:,} rows, a sample plus the most extreme and "
            "influential. Lines and selections use every row."
        )
    if absent := len(plot.x) - placed:
        text += f" Left off, with no value to plot: {counted(int(absent), 'row')}."
    return text
