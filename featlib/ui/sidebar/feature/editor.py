"""One feature's own transform, encoding and scaler: only the choices that suit its column."""

from typing import Any

import streamlit as st

from featlib.errors import FeatlibError
from featlib.features import choices, edits, registry
from featlib.features.recipe import MAX_DEGREE
from featlib.features.rows import Rows
from featlib.projects.project import Project
from featlib.terms.settle import settle
from featlib.ui.sidebar import smoothing
from featlib.ui.sidebar.feature import levels, transforms
from featlib.ui.sidebar.feature.controls import Controls
from featlib.ui.text import plain
from featlib.ui.widgets import choose

SCALERS: dict[str | None, str] = {None: "None"}
SCALERS |= {key: scaler.label for key, scaler in registry.SCALERS.items()}
_MOST_PILLS = 6
_ABOUT_SCALERS = "\n\n".join(
    f"**{scaler.label}.** {scaler.formula.about}" for scaler in registry.SCALERS.values()
)


def draw(project: Project, rows: Rows | None) -> None:
    names = project.recipe.names
    if not names:
        return
    if project.focus not in names:
        project.focus = names[0]
    with st.container(border=True, gap="xsmall"):
        few = len(names) <= _MOST_PILLS and len({plain(name, 28) for name in names}) == len(names)
        widget: Any = st.pills if few else st.selectbox
        choose(
            "Edit feature",
            names,
            key=project.key(f"focus {few}"),
            value=project.focus,
            on_edit=lambda name: setattr(project, "focus", name),
            widget=widget,
        )
        try:
            _edit(Controls(project, project.recipe.feature(str(project.focus))), rows)
        except FeatlibError as error:
            st.caption(plain(error))


def _edit(controls: Controls, rows: Rows | None) -> None:
    project, feature, source = controls.project, controls.feature, controls.source
    columns, recipe = project.columns, project.recipe
    try:
        term = settle(columns, rows, recipe, feature) if rows else None
    except FeatlibError:  # the page says why
        term = None
    suitable: list[str] = []
    with st.grid(2, gap="xsmall", min_column_width=100):
        if source.kind == "date":
            suitable = choices.date_parts_for(columns, source)
            transforms.date_part(controls, suitable, term)
        elif not source.is_category:
            suitable = choices.transforms_for(columns, rows, recipe, feature) if rows else []
            transforms.transform(controls, suitable, term)
        encoding = term.encoding if term else feature.encoding
        if feature.encoding == "shrunk" or (term and term.unlearnable):
            encoding = feature.encoding or "target"
        if encoding or source.is_category:
            encoding = levels.encoding(controls, encoding or "ordinal", term)
        if term and term.takes_powers:
            about = "Adds the powers up to this one, so that the line can bend."
            controls.bind(st.number_input, "Degree", "degree", 1, MAX_DEGREE, help=about)
        if edits.takes_scaler(columns, recipe, feature):
            controls.choose("Scaler", SCALERS, "scaler", feature.scaler, help=_ABOUT_SCALERS)
    if feature.transform == "smooth" or encoding == "shrunk":
        smoothing.penalty(
            project,
            "Levels' penalty" if encoding else "Curve's penalty",
            feature.name,
            feature.penalty or registry.DEFAULT_PENALTY,
            lambda penalty: controls.change(penalty=penalty),
        )
    if encoding == "ordinal":
        levels.order(controls, term)
    if term:
        transforms.another(controls, suitable)
