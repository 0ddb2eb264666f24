"""The Model page's top line: what is being modelled, Build, undo, pin, and the worked examples."""

import streamlit as st

from featlib.errors import counted
from featlib.projects.project import Project
from featlib.studies.comparison import Pin
from featlib.studies.examples import EXAMPLES
from featlib.ui.binding import bound, guarded
from featlib.ui.model import build
from featlib.ui.text import plain
from featlib.ui.widgets import quiet_button, undo_and_redo
from featlib.ui.workspace import workspace


def draw(project: Project) -> None:
    with st.container(horizontal=True, vertical_alignment="center", gap="xsmall"):
        st.title(f"Predicting {plain(project.recipe.target, 30)}", anchor=False, width="content")
        rows, width = project.columns.table.shape
        st.caption(f"{plain(project.name, 30)}: {counted(rows, 'row')}, {counted(width, 'column')}")
        with st.container(horizontal=True, width="content", gap="xsmall"):
            build.button(project)
            st.menu_button(
                "Examples",
                list(EXAMPLES),
                icon=":material/school:",
                size="small",
                key="example",
                on_click=guarded(lambda: open_example(st.session_state["example"])),
            )
            undo_and_redo(project)
            pinned = any(pin.recipe == project.recipe for pin in project.pins)
            st.button(
                "Pinned" if pinned else "Pin",
                icon=":material/push_pin:",
                size="small",
                key="pin model",
                on_click=guarded(_pin, project),
                disabled=pinned,
                help="Keep this model, to compare others with it or come back to it.",
            )
    with st.container():  # always there, so that the chart below keeps its place
        if project.example and EXAMPLES[project.example].is_about(project.recipe):
            _story(project, project.example)


def _story(project: Project, title: str) -> None:
    models = EXAMPLES[title].models
    st.info(f"**{title}.** {plain(EXAMPLES[title].story)}")
    with st.container(horizontal=True, vertical_alignment="center"):
        bound(
            st.segmented_control,
            "The example's models",
            list(models),
            key=project.key("example model"),
            value=next((name for name, recipe in models.items() if recipe == project.recipe), None),
            on_edit=lambda name: project.edit(models.get(name)),
            label_visibility="collapsed",
        )
        quiet_button(
            "Close the example",
            icon=":material/close:",
            on_click=setattr,
            args=(project, "example", None),
        )


def open_example(title: str) -> None:
    """Load its table and models. The visitor's own pins stay; Undo brings their recipe back."""
    example, space = EXAMPLES[title], workspace()
    space.switch(example.dataset)
    project = space.project
    taught = {(name, recipe) for each in EXAMPLES.values() for name, recipe in each.models.items()}
    own = [pin for pin in project.pins if (pin.name, pin.recipe) not in taught]
    pins = [
        Pin(name, recipe, project.lab.fit(recipe).scorecard)
        for name, recipe in example.models.items()
    ]
    project.edit(pins[-1].recipe, (*own, *pins))
    project.release()
    project.example, project.view = title, {}


def _pin(project: Project) -> None:
    project.pin()
    project.view.pop("pin", None)
    st.session_state["model tab"] = "Compare models"
