"""The list of a visitor's projects: where they are kept, and how to take one away or delete it."""

from pathlib import PurePath

import streamlit as st

from featlib.errors import counted
from featlib.projects import archive
from featlib.projects.project import Project, opening_recipe
from featlib.ui.binding import guarded
from featlib.ui.text import plain
from featlib.ui.widgets import download
from featlib.ui.workspace import Workspace


def popover(space: Workspace) -> None:
    panel = st.popover(
        "Projects",
        icon=":material/folder:",
        type="tertiary",
        size="small",
        key="projects",
        on_change="rerun",
    )
    if panel.open:
        with panel:
            _draw(space)


def _draw(space: Workspace) -> None:
    download_button(space.project, "Download this project")
    st.caption(plain(space.terms_of_keeping))
    built_in = [project for project in list(space.store.projects.values()) if not project.upload]
    edited = [x for x in built_in if x.pins or x.builds or x.recipe != opening_recipe(x.id)]
    for project in [*space.store.uploads, *edited]:
        _entry(space, project)


def download_button(project: Project, label: str) -> None:
    name = project.upload.name if project.upload else project.name
    download(
        label,
        lambda: archive.write(name, project.lab.table, project.work),
        PurePath(name).stem + archive.SUFFIX,
        "application/zip",
        help="One file with the table, the model and the pins. Upload opens it, here or elsewhere.",
    )


def _entry(space: Workspace, project: Project) -> None:
    facts = [f"Predicting {project.recipe.target}", counted(len(project.pins), "pin")]
    if project.upload:
        facts.insert(
            1, "its file has gone" if project.is_gone else counted(project.layout.rows, "row")
        )
    with st.container(
        horizontal=True, horizontal_alignment="distribute", vertical_alignment="center", wrap=False
    ):
        st.markdown(
            f"**{plain(project.name, 36)}**  \n:small[:gray[{plain(', '.join(facts), 70)}]]"
        )
        st.menu_button(
            "Delete" if project.upload else "Reset",
            [
                "Delete it for good"
                if project.upload
                else "Go back to its first model, with no pins"
            ],
            size="small",
            key=f"delete {project.id}",
            on_click=guarded(space.delete, project.id),
        )
