"""The model drawn over its data, with the choice of axes, split and held values."""

from collections.abc import Mapping

import streamlit as st

from featlib.charts import typeset
from featlib.charts.style import PALETTE
from featlib.charts.surface import describe, flat_chart, surface_figure
from featlib.fit import Fit
from featlib.models.inputs import Input
from featlib.projects.project import Project
from featlib.studies.surface import (
    FEW_LEVELS,
    Surface,
    default_levels,
    default_log_axes,
    default_view,
    logged_by,
    surface_of,
)
from featlib.ui.case_inputs import chosen_values, value_inputs
from featlib.ui.model.live_chart import live_chart
from featlib.ui.text import plain
from featlib.ui.widgets import MOST_LISTED_LEVELS, pick, setting


def draw(project: Project, fit: Fit) -> None:
    inputs = fit.model.inputs
    with st.container(horizontal=True, vertical_alignment="bottom", gap="xsmall"):
        axes, split = _pick_view(project, inputs)
        if held := {name: each for name, each in inputs.items() if name not in (*axes, split)}:
            popover = st.popover("Held at", key=project.key("held"), on_change="rerun")
            if popover.open:
                with popover:
                    value_inputs(project, "held values", held)
        if any(logged_by(fit, axes)):
            shown = project.view.get("log axes", default_log_axes(fit, axes))
            setting(project, st.toggle, "log axes", "Log axes", shown)
    with st.container():
        if split is not None and len(inputs[split].levels) > FEW_LEVELS:
            _pick_levels(project, inputs[split])
    surface = current_surface(project, fit)
    about = f"Predicted {surface.title} with the data points"
    if len(axes) == 2:
        live_chart(surface_figure(surface, 440), about)
    else:
        with st.container():
            st.space(24)  # where the chart's toolbar appears, clear of the controls above
            st.altair_chart(flat_chart(surface, 400), alt=about)
    with st.container(gap="xsmall"):
        _equations(fit, surface)
        if caption := describe(surface):
            st.caption(plain(caption))


def current_surface(project: Project, fit: Fit) -> Surface:
    """The surface as the visitor last set it up, or the default one."""
    inputs = fit.model.inputs
    axes, split = _view(project, inputs)
    levels = _levels(project, inputs[split]) if split is not None else []
    held = chosen_values(project, "held values", inputs)
    return surface_of(fit, axes, split, levels, held, log_axes=project.view.get("log axes"))


def _view(project: Project, inputs: Mapping[str, Input]) -> tuple[list[str], str | None]:
    axes, split = default_view(inputs)
    numbers = [name for name, each in inputs.items() if each.kind == "number"]
    if len(numbers) > 1:
        first = project.view.get("first axis")
        first = first if first in numbers else numbers[0]
        others = [name for name in numbers if name != first]
        second = project.view.get("second axis", others[0])
        axes = [first] if second is None else [first, second if second in others else others[0]]
    chosen = project.view.get("split by", split)
    return axes, chosen if chosen is None or (chosen in inputs and inputs[chosen].levels) else split


def _pick_view(project: Project, inputs: Mapping[str, Input]) -> tuple[list[str], str | None]:
    axes, split = _view(project, inputs)
    numbers = [name for name, each in inputs.items() if each.kind == "number"]
    if len(numbers) > 1:
        pick(project, "first axis", "Across", numbers, axes[0])
        others: dict[str | None, str] = {name: name for name in numbers if name != axes[0]}
        pick(project, "second axis", "Along", others | {None: "Nothing (2D)"}, next(iter(others)))
    if categories := {
        name: name for name, each in inputs.items() if each.levels and each.kind != "text"
    }:
        pick(
            project,
            "split by",
            "Split by",
            {None: "Nothing"} | categories,
            split or next(iter(categories)),
        )
    return axes, split


def _levels(project: Project, split: Input) -> list[str]:
    chosen = [
        level for level in project.view.get(f"levels of {split.name}", ()) if level in split.levels
    ]
    return chosen or default_levels(split)


def _pick_levels(project: Project, split: Input) -> None:
    shown = _levels(project, split)
    setting(
        project,
        st.multiselect,
        f"levels of {split.name}",
        "Levels shown",
        shown,
        options=list(dict.fromkeys([*split.levels[:MOST_LISTED_LEVELS], *shown])),
        accept_new_options=len(split.levels) > MOST_LISTED_LEVELS,
        max_selections=len(PALETTE),
        select_all=False,
        label_visibility="collapsed",
    )


def _equations(fit: Fit, surface: Surface) -> None:
    if surface.split is None and not surface.held:
        return  # it would repeat the model's own equation
    lines = []
    for level, equation, colour in zip(surface.levels, surface.equations, PALETTE, strict=False):
        first, *rest = typeset.terms(equation, most=6)
        name = rf"{typeset.text(level)}\colon\ " if surface.split else ""
        swatch = rf"\textcolor{{{colour}}}{{\blacksquare}}"
        start = rf"{swatch}\ {name}{typeset.left_side(fit)} \approx {first}"
        lines.append(" ".join(f"${piece}$" for piece in (start, *(f"{{}}{x}" for x in rest))))
    if lines:
        st.markdown("  \n".join(f":small[{line}]" for line in lines))
