"""Lines beside a score, each with the one click that changes what it is about."""

import streamlit as st

from featlib.building.cautions import cautions
from featlib.models.changes import Change
from featlib.models.fitted import FittedModel
from featlib.projects.project import Project
from featlib.ui.text import plain
from featlib.ui.widgets import quiet_button


def draw(project: Project, fit: FittedModel) -> None:
    with st.container(gap="xxsmall"):  # always there, so that what follows keeps its place
        lines(project, fit)


def lines(project: Project, fit: FittedModel) -> None:
    for text, change, is_grave in project.remember("cautions", fit.recipe, lambda: cautions(fit)):
        if not is_grave:
            line(project, "shuffle", plain(text), change)
            continue
        st.warning(plain(text), icon=":material/warning:")
        if change:
            with st.container(horizontal=True, vertical_alignment="center", gap="xsmall"):
                _offer(project, text, change)


def line(project: Project, icon: str, markdown: str, change: Change | None) -> None:
    with st.container(horizontal=True, vertical_alignment="center", gap="xsmall"):
        st.caption(f":material/{icon}: {markdown}", width="content")
        _offer(project, markdown, change)


def _offer(project: Project, words: str, change: Change | None) -> None:
    if change is None:
        return
    # The key follows the words, so a second click cannot land on the line that takes its place.
    quiet_button(
        f":primary[{plain(change.label, 40)}]",
        key=project.key(f"judgement {words}"),
        on_click=project.edit,
        args=[change.recipe],
    )
    if change.scores:
        st.caption(plain(change.consequences), width="content")
