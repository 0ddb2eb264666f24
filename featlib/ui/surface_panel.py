"""The model drawn over its data, with the choice of axes, split and held values."""

from collections.abc import Mapping
from typing import Any

import pandas as pd
import streamlit as st

from featlib.charts import typeset
from featlib.charts.style import PALETTE, written
from featlib.charts.surface import flat_chart, surface_figure
from featlib.models.fit import Fit
from featlib.models.inputs import Input, inputs_of
from featlib.studies.surface import FEW_LEVELS, Surface, default_levels, default_view, surface_of
from featlib.ui.camera import CHART_KEY
from featlib.ui.text import plain
from featlib.ui.widgets import bound, choose, pick
from featlib.ui.workspace import Bench

_MOST_LISTED_LEVELS = 300
_HELD_STATED = 4


def draw(bench: Bench, fit: Fit) -> Surface:
    inputs = inputs_of(fit.design)
    with st.container(horizontal=True, vertical_alignment="bottom", gap="xsmall"):
        axes, split = _pick_view(bench, inputs)
        if held := {name: each for name, each in inputs.items() if name not in (*axes, split)}:
            popover = st.popover("Held at", key=bench.key("held"), on_change="rerun")
            if popover.open:
                with popover:
                    value_inputs(bench, "held values", held)
    with st.container():
        if split is not None and len(inputs[split].levels) > FEW_LEVELS:
            _pick_levels(bench, inputs[split])
    surface = current_surface(bench, fit)
    about = f"Predicted {surface.title} with the data points"
    if len(axes) == 2:
        config = {"displaylogo": False, "scrollZoom": False}
        st.plotly_chart(surface_figure(surface, 440), key=CHART_KEY, config=config, alt=about)
    else:
        st.altair_chart(flat_chart(surface, 440), alt=about)
    return surface


def explain(fit: Fit, surface: Surface) -> None:
    """Each level's equation, and what was held still or left out."""
    _equations(fit, surface)
    if caption := describe(surface):
        st.caption(plain(caption))


def current_surface(bench: Bench, fit: Fit) -> Surface:
    """The surface as the visitor last set it up, or the default one."""
    inputs = inputs_of(fit.design)
    axes, split = _view(bench, inputs)
    levels = _levels(bench, inputs[split]) if split is not None else []
    return surface_of(fit, axes, split, levels, chosen_values(bench, "held values", inputs))


def describe(surface: Surface) -> str:
    sentences = []
    if surface.held:
        stated = [f"{name} = {written(value)}" for name, value in surface.held.items()]
        more = f" and {len(stated) - _HELD_STATED} more" * (len(stated) > _HELD_STATED)
        sentences.append(f"Held at {', '.join(stated[:_HELD_STATED])}{more}.")
    if surface.sampled < surface.rows:
        sentences.append(
            f"Points are a sample of {surface.sampled:,} rows; the fit uses all {surface.rows:,}."
        )
    if hidden := surface.sampled - len(surface.points):
        sentences.append(f"Not drawn: {hidden:,} with other levels, gaps or outlying values.")
    return " ".join(sentences)


def chosen_values(bench: Bench, slot: str, inputs: Mapping[str, Input]) -> dict[str, Any]:
    """What `value_inputs` holds for each input: the visitor's value, or the typical one."""
    stored = bench.view.get(slot, {})
    values = {name: stored.get((name, each.kind), each.typical) for name, each in inputs.items()}
    return {
        name: each.typical if each.levels and values[name] not in each.levels else values[name]
        for name, each in inputs.items()
    }


def value_inputs(bench: Bench, slot: str, inputs: Mapping[str, Input]) -> dict[str, Any]:
    """A widget for each input, which starts at its typical value."""
    values, stored = chosen_values(bench, slot, inputs), bench.view.setdefault(slot, {})
    for name, each in inputs.items():
        label, key, value = (
            plain(name, 40) or "(no name)",
            bench.key(f"{slot} {each.kind} {name}"),
            values[name],
        )

        def store(new: Any, each: Input = each) -> None:
            if new is not None:
                stored[each.name, each.kind] = pd.Timestamp(new) if each.kind == "date" else new

        if each.kind == "category":
            choose(label, each.levels[:_MOST_LISTED_LEVELS], key=key, value=value, on_edit=store)
            continue
        seen = f"From {written(each.extent[0])} to {written(each.extent[1])} in the data."
        if each.kind == "date":
            span = pd.Timestamp.min.ceil("D"), pd.Timestamp.max.floor("D")
            bounds = {
                "min_value": min(span[0], value).date(),
                "max_value": max(span[1], value).date(),
            }
            bound(
                st.datetime_input,
                label,
                key=key,
                value=value.to_pydatetime(),
                on_edit=store,
                help=seen,
                **bounds,
            )
        else:
            step = float(f"{(each.bulk[1] - each.bulk[0]) / 20 or 1:.0e}")
            bound(
                st.number_input,
                label,
                key=key,
                value=value,
                on_edit=store,
                help=seen,
                step=step,
                format="%g",
            )
    return values


def _view(bench: Bench, inputs: Mapping[str, Input]) -> tuple[list[str], str | None]:
    axes, split = default_view(inputs)
    numbers = [name for name, each in inputs.items() if each.kind == "number"]
    if len(numbers) > 1:
        first = bench.view.get("first axis")
        first = first if first in numbers else numbers[0]
        others = [name for name in numbers if name != first]
        second = bench.view.get("second axis", others[0])
        axes = [first] if second is None else [first, second if second in others else others[0]]
    chosen = bench.view.get("split by", split)
    return axes, chosen if chosen is None or (chosen in inputs and inputs[chosen].levels) else split


def _pick_view(bench: Bench, inputs: Mapping[str, Input]) -> tuple[list[str], str | None]:
    axes, split = _view(bench, inputs)
    numbers = [name for name, each in inputs.items() if each.kind == "number"]
    if len(numbers) > 1:
        pick(bench, "first axis", "Across", numbers, axes[0])
        others: dict[str | None, str] = {name: name for name in numbers if name != axes[0]}
        pick(bench, "second axis", "Along", others | {None: "Nothing (2D)"}, next(iter(others)))
    if categories := {name: name for name, each in inputs.items() if each.levels}:
        pick(
            bench,
            "split by",
            "Split by",
            {None: "Nothing"} | categories,
            split or next(iter(categories)),
        )
    return axes, split


def _levels(bench: Bench, split: Input) -> list[str]:
    chosen = [
        level for level in bench.view.get(f"levels of {split.name}", ()) if level in split.levels
    ]
    return chosen or default_levels(split)


def _pick_levels(bench: Bench, split: Input) -> None:
    name, shown = f"levels of {split.name}", _levels(bench, split)
    bound(
        st.multiselect,
        "Levels shown",
        list(dict.fromkeys([*split.levels[:_MOST_LISTED_LEVELS], *shown])),
        key=bench.key(name),
        value=shown,
        on_edit=lambda levels: bench.view.update({name: levels}),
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
