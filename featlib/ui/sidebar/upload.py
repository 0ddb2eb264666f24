"""Choosing a built-in data set, or bringing one's own."""

import streamlit as st
from streamlit.runtime.scriptrunner import get_script_run_ctx

from featlib.errors import FeatlibError
from featlib.runtime import limits
from featlib.tables.datasets import DATASETS
from featlib.ui import reading
from featlib.ui.sidebar import projects
from featlib.ui.text import plain
from featlib.ui.widgets import choose
from featlib.ui.workspace import Workspace


def table_picker(space: Workspace) -> None:
    names = space.known | {name: name for name in DATASETS}
    about = "\n".join(f"- **{name}**: {d.about}. {d.source}." for name, d in DATASETS.items())
    with st.container(gap=None):
        with st.container(horizontal=True, vertical_alignment="center", wrap=False):
            st.markdown(":small[Data set]", help=about, width="content")
            st.space("stretch")
            with st.popover(
                "Upload",
                icon=":material/upload:",
                type="tertiary",
                size="small",
                key=f"upload {space.uploads}",
            ):
                _uploader(space)
            projects.popover(space)
        choose(
            "Data set",
            names,
            key="table",
            value=space.current,
            on_edit=space.switch,
            label_visibility="collapsed",
        )


def file_uploader(label: str, key: str) -> st.typing.UploadedFile | None:
    """Takes any file, since formats are told by content, up to the stated size."""
    most = min(limits.current().file_bytes // limits.MB, st.get_option("server.maxUploadSize"))
    return st.file_uploader(
        label,
        key=key,
        max_upload_size=most,
        help="CSV or other text (also gzipped), Excel, OpenDocument, Parquet, SPSS or Stata.",
    )


def empty_uploaders(space: Workspace) -> None:
    """After each try. New keys empty the widgets, but Streamlit would keep their files, even
    refused ones, for as long as the tab is open."""
    space.uploads += 1
    if context := get_script_run_ctx():
        context.uploaded_file_mgr.remove_session_files(context.session_id)


def _uploader(space: Workspace) -> None:
    file = file_uploader(
        "A table with a row for each case, or a project file", f"file {space.uploads}"
    )
    with st.form(f"paste {space.uploads}", border=False):
        pasted = st.text_area("Or paste cells from a spreadsheet, with their header row")
        submitted = st.form_submit_button("Use these cells")
    options = reading.options_in_advance(f"options {space.uploads}")
    if not file and not submitted:
        return
    name, data = (file.name, file.getvalue()) if file else ("pasted cells", pasted.encode())
    try:
        with st.spinner(f"Reading {plain(name, 40)}…", show_time=True):
            space.open_file(name, data, **options)
    except FeatlibError as error:
        advice = " A saved recipe is loaded on the Export page." if name.endswith(".json") else ""
        space.say("error", f"{name} was not loaded. {error}{advice}")
    empty_uploaders(space)
    st.rerun()
