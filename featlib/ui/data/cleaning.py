"""A column's kind and missing codes, and filters on the rows. All are kept in the recipe."""

from typing import Any

import pandas as pd
import streamlit as st

from featlib.building.missing_codes import columns_holding
from featlib.charts.tables import KINDS
from featlib.errors import FeatlibError, counted, listed
from featlib.features import choices, edits, registry
from featlib.features.filters import filter_value
from featlib.features.recipe import Filter
from featlib.projects.project import Project
from featlib.standalone.pieces import label
from featlib.tables.kinds import Kind, stored_kind
from featlib.tables.values.retyping import typed_value
from featlib.ui.binding import bound, guarded
from featlib.ui.text import plain
from featlib.ui.widgets import MOST_LISTED_LEVELS, choose
from featlib.ui.workspace import workspace

_SIGNS = {"<": "<", "<=": "≤", ">": ">", ">=": "≥", "==": "=", "!=": "≠"}


def column_controls(project: Project, name: str) -> None:
    columns, recipe = project.columns, project.recipe
    source = columns.source(name, recipe)
    choose(
        "Kind",
        KINDS,
        key=project.key(f"kind of {name}"),
        value=choices.kind_of(columns, recipe, name),
        on_edit=lambda kind: _set_kind(project, name, kind),
        help="**Nominal** levels have no order; **ordinal** ones do. An **identifier** or **free "
        "text** is left out of Add all.",
    )
    levels = _levels(project, name) if source.is_category else []
    bound(
        st.multiselect,
        "Codes that mean missing",
        list(dict.fromkeys([*source.missing, *(levels or _suspect_codes(project, name))])),
        key=project.key(f"codes of {name}"),
        value=list(source.missing),
        on_edit=lambda codes: _set_codes(project, name, codes),
        accept_new_options=True,
        select_all=False,
        placeholder="Type one, such as -999",
    )
    _spread_codes(project, name)
    with st.form(project.key(f"filter {name} {source.kind}"), border=False):
        keys = [project.key(f"filter {part} {name} {source.kind}") for part in ("sign", "value")]
        left, right = st.columns([1, 2], vertical_alignment="bottom", gap="xsmall", wrap=False)
        if source.is_category:
            left.selectbox("Keep rows", registry.COMPARISONS[-2:], key=keys[0])
            right.multiselect(
                "Levels", levels, key=keys[1], accept_new_options=True, select_all=False
            )
        else:
            left.selectbox("Keep rows", list(_SIGNS), format_func=_SIGNS.__getitem__, key=keys[0])
            example = "2024-12-31" if source.kind == "date" else "A number"
            right.text_input("Value", key=keys[1], placeholder=example)
        add = guarded(lambda: _add_filter(project, name, *(st.session_state[key] for key in keys)))
        st.form_submit_button("Add filter", icon=":material/filter_alt:", on_click=add)


def active_filters(project: Project) -> None:
    """A button to take back each filter, and the exclusions."""
    recipe = project.recipe
    if not recipe.filters and not recipe.excluded:
        return
    with st.container(horizontal=True, vertical_alignment="center", gap="xsmall"):
        st.caption("Keeping rows where", width="content")
        undo = {
            str(each): {"filters": [other for other in recipe.filters if other != each]}
            for each in recipe.filters
        }
        if recipe.excluded:
            undo[f"not among {counted(len(recipe.excluded), 'excluded row')}"] = {"excluded": []}
        for index, (text, changes) in enumerate(undo.items()):
            st.button(
                plain(text, 60),
                key=project.key(f"remove filter {index}"),
                icon=":material/close:",
                size="small",
                help="Remove",
                on_click=guarded(lambda changes: project.update(**changes), changes),
            )


def _spread_codes(project: Project, name: str) -> None:
    """For each of this column's codes, a button that declares it wherever else it occurs."""
    columns, recipe = project.columns, project.recipe
    declared = dict(recipe.missing_codes)
    for code in declared.get(name, ()):
        holding = columns_holding(columns, recipe, code)
        if others := [each for each in holding if code not in declared.get(each, ())]:
            st.button(
                f"{plain(code, 20)} is missing in {counted(len(others), 'other column')} too",
                key=project.key(f"spread {code}"),
                icon=":material/done_all:",
                size="small",
                help=plain(listed(others, 20)),
                on_click=project.edit,
                args=[edits.with_missing_code(recipe, code, others)],
            )


def _levels(project: Project, name: str) -> list[str]:
    if choices.kind_of(project.columns, project.recipe, name) in ("identifier", "text"):
        return []
    levels = project.columns.levels(project.columns.source(name, project.recipe))
    common = sorted((-levels.counts).argsort(kind="stable")[:MOST_LISTED_LEVELS])
    return [levels.labels[code] for code in common]


def _suspect_codes(project: Project, name: str) -> list[str]:
    """A code for missing is nearly always a column's least or greatest value."""
    column = project.columns.series(name)
    return (
        [label(x) for x in (column.min(), column.max()) if pd.notna(x)]
        if column.dtype.kind in "iuf"
        else []
    )


def _set_kind(project: Project, name: str, kind: Kind) -> None:
    columns = project.columns
    inferred = choices.kind_of(columns, project.recipe.update(kinds={}), name)
    recipe = edits.with_kind(project.recipe, name, None if kind == inferred else kind)
    source = columns.source(name, recipe)
    if kind in ("number", "date"):
        lost = columns.series(name)[columns.absent(source)].dropna()
        if columns.absent(source).all():
            raise FeatlibError(f"The values of '{name}' cannot be read as {kind}s: none is one.")
        if len(lost) and source.kind != stored_kind(columns.series(name)):
            workspace().say(
                "warning",
                f"In '{name}', {counted(len(lost), 'cell')} could not be read as a {kind} and "
                f"will count as missing: {listed(map(label, lost.unique()), 3)}.",
            )
    if name in recipe.names and kind == "ordinal":
        recipe = recipe.with_feature(choices.default_feature(columns, recipe, name))
    project.edit(recipe)


def _set_codes(project: Project, name: str, codes: list[str]) -> None:
    codes = [code.strip().replace("−", "-") for code in codes]
    source = project.columns.source(name, project.recipe)
    if not source.is_category and codes:
        codes = [code if code in source.missing else _typed(project, name, code) for code in codes]
        try:
            filter_value(Filter(name, "in", codes), source)
        except FeatlibError:
            raise FeatlibError(f"A missing code of '{name}' must be a {source.kind}.") from None
    project.update(missing_codes=dict(project.recipe.missing_codes) | {name: codes})


def _add_filter(project: Project, name: str, comparison: str, value: Any) -> None:
    if not value:
        raise FeatlibError(f"The filter on '{name}' needs a value.")
    source = project.columns.source(name, project.recipe)
    condition = Filter(
        name, comparison, value if source.is_category else _typed(project, name, value)
    )
    _, read = filter_value(condition, source)
    if source.kind == "number":
        condition = Filter(name, comparison, read)
    project.update(filters=dict.fromkeys([*project.recipe.filters, condition]))


def _typed(project: Project, name: str, text: str) -> str:
    """As a recipe writes it, where it was typed in the way of the table's file."""
    kind = project.columns.source(name, project.recipe).kind
    value = typed_value(text, kind, project.columns.table.attrs)
    return text.strip() if value is None else label(value)
