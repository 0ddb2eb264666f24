"""The form that makes a column by formula, and the list of those made so far."""

import streamlit as st

from featlib.building import starter
from featlib.errors import FeatlibError
from featlib.features import edits
from featlib.features.formulas.settle import FUNCTIONS
from featlib.features.formulas.syntax import quoted
from featlib.features.recipe import Feature
from featlib.projects.project import Project
from featlib.ui.text import plain

_USES = ("Feature", "Target", "Filter", "Only define")
_ABOUT = f"""\
- Arithmetic: `+ - * / **`, as in `water / (cement + slag)`
- Conditions: `wage > 250 and day in ['Sat', 'Sun']`, with `or`, `not`, `==` and `!=`
- Dates: `end - start` gives days, and `day < '2024-12-31'` compares
- Functions: {", ".join(FUNCTIONS)}
- A name with spaces or signs goes in backticks: `` `fly ash` ``
"""


def draw(project: Project) -> None:
    # An input in a closed popover mounts late, and then shows its default, not the session's value.
    use = project.view.get("use of new column", _USES[0])
    text_key, name_key, use_key = (
        project.key(f"new {x}") for x in ("formula", "name", f"use {use}")
    )

    def submit() -> None:
        state = st.session_state
        try:
            _add(project, state[name_key].strip(), state[text_key].strip(), state[use_key])
        except FeatlibError as error:
            project.view["formula mistake"] = str(error)  # shown beside the text, which stays
        else:
            state[text_key] = state[name_key] = ""
            project.view.pop("use of new column", None)

    def load(name: str, text: str) -> None:
        st.session_state.update({name_key: name, text_key: text})
        project.view["use of new column"] = _USES[-1]

    with st.form(project.key("new column"), border=False, width=380):
        st.text_input(
            "Formula", key=text_key, placeholder=_example(project), help=_ABOUT, autocomplete="off"
        )
        st.text_input(
            "Column name",
            key=name_key,
            placeholder="The formula itself",
            autocomplete="off",
        )
        st.segmented_control("Use as", _USES, default=use, key=use_key, required=True)
        if mistake := project.view.pop("formula mistake", None):
            st.error(plain(mistake))
        st.form_submit_button("Add the column", type="primary", on_click=submit)
    for name, text in project.recipe.formulas:
        with st.container(horizontal=True, vertical_alignment="center", gap="xsmall", width=380):
            st.caption(plain(text if name == text else f"{name} = {text}", 100), width="stretch")
            for label, action, arguments in (
                ("Edit", load, (name, text)),
                ("Remove", _remove, (project, name)),
            ):
                key = project.key(f"{label} formula {name}")
                st.button(label, key, type="tertiary", on_click=action, args=arguments)


def _add(project: Project, name: str, text: str, use: str) -> None:
    if not text:
        raise FeatlibError(f"Write a formula, such as {_example(project)}.")
    columns, name = project.columns, name or text
    recipe = edits.with_formula(columns, project.recipe, name, text)
    if use == "Feature" and name not in recipe.names:
        recipe = edits.with_features(columns, recipe, [Feature(name)])
    elif use == "Target" and name != recipe.target:
        recipe = starter.with_target(columns, recipe, name)
    elif use == "Filter":
        recipe = edits.as_filter(columns, recipe, name)
    project.edit(recipe)
    if use == "Feature":
        project.focus = name


def _remove(project: Project, name: str) -> None:
    if name not in dict(project.recipe.formulas):  # a second click
        return
    try:
        project.edit(edits.without_formula(project.recipe, name))
    except FeatlibError as error:
        project.view["formula mistake"] = str(error)


def _example(project: Project) -> str:
    """With the table's own names, so that it also shows how to write them."""
    columns, recipe = project.columns, project.recipe
    numbers = [
        quoted(name)
        for name in columns.table.columns[:50]
        if not recipe.shares_target(name) and columns.source(name, recipe).kind == "number"
    ]
    return " / ".join(numbers[:2]) if len(numbers) > 1 else "price / area"
