"""The form that makes a column by formula, and the list of those made so far."""

import streamlit as st

from featlib.building import starter
from featlib.errors import FeatlibError
from featlib.features import edits
from featlib.features.formulas import edits as formula_edits
from featlib.features.formulas.settle import FUNCTIONS
from featlib.features.formulas.syntax import quoted
from featlib.features.recipe import Feature
from featlib.projects.bench import Bench
from featlib.ui.text import plain

_USES = ("Feature", "Target", "Filter", "Only define")
_ABOUT = f"""\
- Arithmetic: `+ - * / **`, as in `water / (cement + slag)`
- Conditions: `wage > 250 and day in ['Sat', 'Sun']`, with `or`, `not`, `==` and `!=`
- Dates: `end - start` gives days, and `day < '2024-12-31'` compares
- Functions: {", ".join(FUNCTIONS)}
- A name with spaces or signs goes in backticks: `` `fly ash` ``
"""


def draw(bench: Bench) -> None:
    # An input in a closed popover mounts late, and then shows its default, not the session's value.
    use = bench.view.get("use of new column", _USES[0])
    text_key, name_key, use_key = (bench.key(f"new {x}") for x in ("formula", "name", f"use {use}"))

    def submit() -> None:
        state = st.session_state
        try:
            _add(bench, state[name_key].strip(), state[text_key].strip(), state[use_key])
        except FeatlibError as error:
            bench.view["formula mistake"] = str(error)  # shown beside the text, which stays
        else:
            state[text_key] = state[name_key] = ""
            bench.view.pop("use of new column", None)

    def load(name: str, text: str) -> None:
        st.session_state.update({name_key: name, text_key: text})
        bench.view["use of new column"] = _USES[-1]

    with st.form(bench.key("new column"), border=False, width=380):
        st.text_input(
            "Formula", key=text_key, placeholder=_example(bench), help=_ABOUT, autocomplete="off"
        )
        st.text_input(
            "Column name",
            key=name_key,
            placeholder="The formula itself",
            autocomplete="off",
        )
        st.segmented_control("Use as", _USES, default=use, key=use_key, required=True)
        if mistake := bench.view.pop("formula mistake", None):
            st.error(plain(mistake))
        st.form_submit_button("Add the column", type="primary", on_click=submit)
    for name, text in bench.recipe.formulas:
        with st.container(horizontal=True, vertical_alignment="center", gap="xsmall", width=380):
            st.caption(plain(text if name == text else f"{name} = {text}", 100), width="stretch")
            for label, action, arguments in (
                ("Edit", load, (name, text)),
                ("Remove", _remove, (bench, name)),
            ):
                key = bench.key(f"{label} formula {name}")
                st.button(label, key, type="tertiary", on_click=action, args=arguments)


def _add(bench: Bench, name: str, text: str, use: str) -> None:
    if not text:
        raise FeatlibError(f"Write a formula, such as {_example(bench)}.")
    columns, name = bench.columns, name or text
    recipe = formula_edits.with_formula(columns, bench.recipe, name, text)
    if use == "Feature" and name not in recipe.names:
        recipe = edits.with_features(columns, recipe, [Feature(name)])
    elif use == "Target" and name != recipe.target:
        recipe = starter.with_target(columns, recipe, name)
    elif use == "Filter":
        recipe = formula_edits.as_filter(columns, recipe, name)
    bench.edit(recipe)
    if use == "Feature":
        bench.focus = name


def _remove(bench: Bench, name: str) -> None:
    if name not in dict(bench.recipe.formulas):  # a second click
        return
    try:
        bench.edit(formula_edits.without_formula(bench.recipe, name))
    except FeatlibError as error:
        bench.view["formula mistake"] = str(error)


def _example(bench: Bench) -> str:
    """With the table's own names, so that it also shows how to write them."""
    columns, recipe = bench.columns, bench.recipe
    numbers = [
        quoted(name)
        for name in columns.table.columns[:50]
        if not recipe.shares_target(name) and columns.source(name, recipe).kind == "number"
    ]
    return " / ".join(numbers[:2]) if len(numbers) > 1 else "price / area"
