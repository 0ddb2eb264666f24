"""The list of a visitor's projects: where they are kept, and how to take one away or delete it."""

from pathlib import PurePath

import streamlit as st

from featlib.errors import counted
from featlib.projects import archive
from featlib.projects.bench import Bench, opening_recipe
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
    download_button(space.bench, "Download this project")
    st.caption(plain(space.terms_of_keeping))
    built_in = [bench for bench in list(space.shelf.benches.values()) if not bench.upload]
    edited = [x for x in built_in if x.pins or x.build or x.recipe != opening_recipe(x.id)]
    for bench in [*space.shelf.uploads, *edited]:
        _entry(space, bench)


def download_button(bench: Bench, label: str) -> None:
    name = bench.upload.name if bench.upload else bench.name
    download(
        label,
        lambda: archive.write(name, bench.lab.table, bench.work),
        PurePath(name).stem + archive.SUFFIX,
        "application/zip",
        help="One file with the table, the model and the pins. Upload opens it, here or elsewhere.",
    )


def _entry(space: Workspace, bench: Bench) -> None:
    facts = [f"Predicting {bench.recipe.target}", counted(len(bench.pins), "pin")]
    if bench.upload:
        facts.insert(1, "its file has gone" if bench.is_gone else counted(bench.layout.rows, "row"))
    with st.container(
        horizontal=True, horizontal_alignment="distribute", vertical_alignment="center", wrap=False
    ):
        st.markdown(f"**{plain(bench.name, 36)}**  \n:small[:gray[{plain(', '.join(facts), 70)}]]")
        st.menu_button(
            "Delete" if bench.upload else "Reset",
            ["Delete it for good" if bench.upload else "Go back to its first model, with no pins"],
            size="small",
            key=f"delete {bench.id}",
            on_click=guarded(space.delete, bench.id),
        )
