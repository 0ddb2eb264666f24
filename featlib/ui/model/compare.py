"""The Compare models tab: the pinned models' scores, and their regression table."""

from dataclasses import replace

import streamlit as st

from featlib.charts.tables import metric_help
from featlib.export import spreadsheet
from featlib.export.regression_table import MOST_MODELS, STYLE, RegressionTable, compare_pins
from featlib.fit import Fit
from featlib.projects.project import Project
from featlib.studies.comparison import Pin, comparison_table
from featlib.ui.binding import bound, guarded
from featlib.ui.widgets import download, pick, show_table

_ABOUT_TESTS = (
    "A model is nested in another if that one can make all of its predictions, on the same rows. "
    "A small p says that the larger model's extra terms do more than chance would."
)


def draw(project: Project, fit: Fit) -> None:
    with st.spinner("Scoring the pinned models…", show_time=True):
        pins = list(project.scored_pins())
    if all(pin.recipe != fit.recipe for pin in pins):
        pins.append(Pin("(current)", fit.recipe, fit.scorecard))
    if project.pins:
        _scores(pins, fit)
        _manage(project)
    else:
        st.caption("Pin the current model, change it, and the two stand side by side here.")
    _regression_table(project, pins)


def _scores(pins: list[Pin], fit: Fit) -> None:
    table = comparison_table(pins)
    show_table(
        table,
        "Pinned models side by side",
        help=metric_help(fit.family, table.columns)
        | {
            "Differs in": "What this model has that not all of the others share.",
            "Rank": "By cross-validated error, among models on the same rows, folds and target.",
            "Group": "Only models in one group share their rows, folds and target.",
        },
    )
    if any(pin.recipe.selected for pin in pins):
        st.caption("Where a search chose the model, its CV scores and its rank are optimistic.")
    if "Group" in table:
        st.caption("These models differ in rows, folds or target, so each group is ranked apart.")


def _manage(project: Project) -> None:
    with st.container(horizontal=True, vertical_alignment="bottom"):
        names = {index: f"{index + 1}. {pin.name}" for index, pin in enumerate(project.pins)}
        index = pick(project, "pin", "Pinned model", names, len(names) - 1)
        pin, before, after = project.pins[index], project.pins[:index], project.pins[index + 1 :]
        bound(
            st.text_input,
            "Name",
            key=project.key("pin name"),
            value=pin.name,
            on_edit=lambda name: project.edit(
                pins=(*before, replace(pin, name=name.strip() or pin.name), *after)
            ),
        )
        st.button("Restore", icon=":material/history:", on_click=guarded(project.edit, pin.recipe))
        st.button(
            "Remove", icon=":material/delete:", on_click=guarded(project.edit, None, before + after)
        )


def _regression_table(project: Project, pins: list[Pin]) -> None:
    key = tuple((pin.name, pin.recipe) for pin in pins)
    with st.spinner("Fitting the pinned models…"):
        table = project.remember(
            "regression table", key, lambda: compare_pins(project.columns, pins)
        )
    with st.container(horizontal=True, vertical_alignment="center", gap="xsmall"):
        st.subheader("Regression table", anchor=False, help=_ABOUT_TESTS)
        _downloads(table)
    if len(pins) > MOST_MODELS:
        st.caption(f"It holds the last {MOST_MODELS} models.")
    st.html(f'<style>{STYLE}</style><div style="overflow-x: auto">{table.html_tables()}</div>')


def _downloads(table: RegressionTable) -> None:
    kinds = [
        ("HTML", table.to_html, "html", "text/html"),
        ("LaTeX", table.to_latex, "tex", "application/x-tex"),
        ("Excel", table.to_xlsx, "xlsx", spreadsheet.XLSX_TYPE),
    ]
    for label, make, ending, mime in kinds:
        download(label, make, f"regression_table.{ending}", mime, size="small")
