"""The pages, and what happens before each one runs."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import streamlit as st
from streamlit.navigation.page import Page

from featlib.engine.threads import one_thread
from featlib.errors import FeatlibError
from featlib.projects.project import Project
from featlib.runtime import limits, memory, running
from featlib.ui import sharing
from featlib.ui.binding import end_if_superseded
from featlib.ui.jobs import WAITING
from featlib.ui.launcher import app_folder
from featlib.ui.sidebar import panel
from featlib.ui.text import plain
from featlib.ui.widgets import undo_and_redo, undo_button
from featlib.ui.workspace import tell_browser, workspace

PAGES = {
    "model": ("Model", "show_chart", "Scores, the fitted surface and coefficients, as you edit."),
    "data": ("Data", "table", "The table, how it was read, its columns, and row filters."),
    "features": ("Features", "function", "What each transformation does, and what to try next."),
    "select": ("Select", "checklist", "Find the features worth keeping, with an honest score."),
    "diagnostics": ("Diagnostics", "stethoscope", "Check the model's errors and assumptions."),
    "predict": ("Predict", "target", "Predict one case, or score a whole table."),
    "export": ("Export", "download", "A script, a report, the recipe and a link."),
    "scaling": ("Scaling", "straighten", "What scalers do, and which algorithms care."),
    "relevance": ("Relevance", "hub", "Strongly relevant, weakly relevant or irrelevant."),
}
LESSONS = ("scaling", "relevance")
_UNNOTICED_SECONDS = 1


def page_file(name: str) -> Path:
    return app_folder() / "pages" / f"{name}.py"


@one_thread
def route() -> None:
    # Visitors' threads can leave the warning filters empty, which scikit-learn takes for misuse.
    warnings.filterwarnings("ignore", "`sklearn.utils.parallel.delayed` should be used")
    page = _register()
    try:
        with running.job() as job, running.heeding(end_if_superseded), _saying_when_it_waits(job):
            page.run()
    except running.Overdue as error:
        st.error(plain(str(error)))
        undo_button(workspace().project, key="undo overdue")
    except FeatlibError as error:
        st.error(plain(str(error)))
    except MemoryError:
        st.error("There is not enough memory for that. Use fewer rows or features.")


@contextmanager
def _saying_when_it_waits(job: running.Turn) -> Iterator[None]:
    """At the top of the page, whatever it is that waits."""
    place, is_shown = st.empty(), False

    def update() -> None:
        nonlocal is_shown
        is_waiting = job.is_waiting and job.waited > _UNNOTICED_SECONDS
        if is_waiting and not is_shown:
            place.info(WAITING, icon=":material/hourglass_top:")
        elif is_shown and not is_waiting:
            place.empty()
        is_shown = is_waiting

    with running.heeding(update):
        yield


def open_page(name: str, heading: bool = True) -> Project:
    """Every page's first call: draws the sidebar and the heading, and gives the table in use."""
    if "routed" not in st.session_state:
        # On a fresh server Streamlit runs a deep link's page without app.py.
        _register()
        st.rerun()
    st.session_state["page"] = name
    title, _, about = PAGES[name]
    st.set_page_config(page_title=f"{title} · Feature Lab")
    with st.empty():  # for the spinners of a first visit, so that what follows keeps its place
        space = workspace()
        sharing.follow_link(space)
        space.refresh()
    space.project.keep_in_hand()
    sharing.write_link(space)
    tell_browser(space)
    with st.sidebar:
        panel.draw(space)
    if heading:
        with st.container(horizontal=True, vertical_alignment="center", gap="xsmall"):
            st.title(title, anchor=False, width="content")
            st.caption(about)
            with st.container(horizontal=True, width="content", gap="xsmall"):
                undo_and_redo(space.project)
    # One container, so that what follows keeps its place, and a chart its camera.
    with st.container():
        for level, message in space.messages_on(name):
            getattr(st, level)(plain(message))
    return space.project


def _register() -> Page:
    st.session_state["routed"] = True
    if limits.is_hosted():
        memory.prepare()
        st.set_option("client.showErrorDetails", "none")  # Community Cloud overrides the config
    # Set first, or the browser fetches each page's own icon from Google's font server.
    st.set_page_config(page_icon="🧪", layout="wide", initial_sidebar_state=340)
    sections: dict[str, list[Page]] = {"": [], "Learn": []}
    for name, (title, icon, about) in PAGES.items():
        page = st.Page(page_file(name), title=title, icon=f":material/{icon}:", help=about)
        sections["Learn" if name in LESSONS else ""].append(page)
    return st.navigation(sections, position="top")
