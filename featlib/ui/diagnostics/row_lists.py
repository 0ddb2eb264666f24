"""The Diagnostics page's lists of rows, from which they are excluded and restored."""

import numpy as np
import pandas as pd
import streamlit as st

from featlib.charts.tables import headed
from featlib.diagnostics import Diagnostics
from featlib.errors import counted
from featlib.features.recipe import Recipe
from featlib.projects.project import Project
from featlib.ui.binding import guarded
from featlib.ui.widgets import show_table

MOST_LISTED = 200
MOST_EXCLUDED_AT_ONCE = 1000  # each one lengthens the recipe and its link
_MOST_COLUMNS = 30
_DETAILS = {
    "actual": ("Actual", "The row's own value of the target."),
    "predicted": ("Fitted", "By the model fitted on all rows, in the target's units."),
    "out_of_fold": ("Out of fold", "Predicted by a model that did not see this row."),
    "residual": ("Residual", "Actual less fitted, on the scale that the model is fitted on."),
    "studentised": (
        "Standardised",
        "The residual over its standard error. Beyond ±3 is unusual. Undefined at leverage 1.",
    ),
    "leverage": ("Leverage", "How unusual the row's features are, from 0 to 1."),
    "cooks_distance": (
        "Cook's distance",
        "How far the fit moves when the row is left out. Undefined at leverage 1.",
    ),
    "chance_of_actual": ("Chance given", "The out-of-fold probability of the row's actual class."),
}


def state_key(project: Project, recipe: Recipe, name: str) -> str:
    """A widget key that changes with the model, so that no selection outlives its rows."""
    return project.key(f"{name} {hash(recipe)}")


def listing(
    project: Project, found: Diagnostics, indexes: np.ndarray, title: str, whole: bool = False
) -> None:
    """Rows with a button that excludes the ticked ones or, if `whole` and none is ticked, all."""
    heading = st.container(horizontal=True, vertical_alignment="center")
    shown = indexes[:MOST_LISTED]
    details = found.row_details(shown).dropna(axis=1, how="all")
    key = state_key(project, found.recipe, f"{title} {hash(shown.tobytes())}")
    table = _with_cells(project, found.rows.positions[shown], headed(details, _DETAILS))
    chosen = shown[_ticked(table, "Rows with their errors", key)]
    if whole and not len(chosen):
        chosen = indexes
    too_many = len(chosen) > MOST_EXCLUDED_AT_ONCE
    allowed = len(chosen) > 0 and not too_many
    without = found.excluding(chosen) if allowed else found.recipe
    with heading:
        st.markdown(f"**{title}**", width="content")
        st.button(
            f"Exclude {counted(len(chosen), 'row') if len(chosen) else 'ticked rows'}",
            key=project.key(f"exclude {title}"),
            icon=":material/block:",
            size="small",
            disabled=not allowed,
            help="Refit without them. They are counted in the notes, and can be restored here.",
            on_click=guarded(edit_if_it_fits, project, without),
        )
        if too_many:
            st.caption(
                f"Up to {MOST_EXCLUDED_AT_ONCE:,} rows can be excluded at once. For more, add a "
                "filter on the Data page."
            )
        elif len(shown) < len(indexes):
            st.caption(f"The first {len(shown):,} are listed.")


def edit_if_it_fits(project: Project, recipe: Recipe) -> None:
    """If the recipe cannot be fitted, the error comes before the model in hand is given up."""
    with st.spinner("Fitting…", show_time=True):
        project.lab.fit(recipe)
    project.edit(recipe)


def excluded(project: Project) -> None:
    """The rows that are out, with the way back. It needs no fit, as there may be none."""
    if not (positions := np.array(project.recipe.excluded, dtype=np.intp)).size:
        return
    with st.container(horizontal=True, vertical_alignment="center"):
        with st.popover(f"{counted(len(positions), 'row')} excluded", icon=":material/block:"):
            shown = positions[positions < len(project.columns.table)]
            table = _with_cells(project, shown, pd.DataFrame(index=range(len(shown))))
            key = state_key(project, project.recipe, "excluded")
            back = shown[_ticked(table, "Excluded rows", key, width=560)]
            st.button(
                "Restore ticked rows",
                disabled=not len(back),
                on_click=guarded(lambda: project.update(excluded=np.setdiff1d(positions, back))),
            )
        st.button(
            "Restore all",
            icon=":material/restore:",
            type="tertiary",
            on_click=guarded(lambda: project.update(excluded=())),
        )


def _ticked(table: pd.DataFrame, about: str, key: str, width: int | str = "stretch") -> list[int]:
    event = show_table(
        table,
        about,
        help=dict(_DETAILS.values()),
        most_rows=6,
        key=key,
        width=width,
        on_select="rerun",
        selection_mode="multi-row",
    )
    return [row for row in event.selection.rows if 0 <= row < len(table)]


def _with_cells(project: Project, positions: np.ndarray, details: pd.DataFrame) -> pd.DataFrame:
    """Each row's label, the details, then its cells: the model's columns first."""
    table, recipe = project.columns.table, project.recipe
    used = recipe.reads(*recipe.inputs, recipe.target)
    names = [name for name in dict.fromkeys([*used, *table]) if name in table]
    cells = table.iloc[positions][names[:_MOST_COLUMNS]]
    front = details.reset_index(drop=True)
    front.insert(0, "Row", [str(label) for label in cells.index])
    cells = cells.astype({name: "str" for name, dtype in cells.dtypes.items() if dtype.kind == "O"})
    cells = cells.rename(columns={name: f"{name} (column)" for name in front})
    return pd.concat([front, cells.reset_index(drop=True)], axis=1)
