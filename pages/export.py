"""Taking the model out of the app."""

from functools import partial
from typing import Any
from urllib.parse import urlencode

import streamlit as st

from featlib.errors import FeatlibError
from featlib.export import recipe_file, spreadsheet
from featlib.export.script.writer import settings_as_code
from featlib.projects.project import Project
from featlib.projects.store import wanted_table
from featlib.runtime import limits
from featlib.ui import sharing
from featlib.ui.model import surface_panel
from featlib.ui.navigation import open_page
from featlib.ui.sidebar import projects, upload
from featlib.ui.text import bullets
from featlib.ui.widgets import download, lazy_tabs, require_fit, show_table
from featlib.ui.workspace import workspace

_MOST_SHOWN = 30_000  # characters of code; highlighting more stalls the browser


def main() -> None:
    views = {"Script": script, "Report": report, "Recipe and link": recipe}

    project = open_page("export")
    lazy_tabs(views, "export tab", project)


def script(project: Project) -> None:
    fit = require_fit(project)
    with st.spinner("Writing the script…"):
        source, settings = project.remember(
            "script", fit.recipe, lambda: (fit.to_script(), settings_as_code(fit))
        )
    with st.container(horizontal=True, vertical_alignment="center"):
        _download("model.py", lambda: source, "text/x-python", type="primary")
        _download("data.parquet", partial(_table_file, project), "application/vnd.apache.parquet")
        st.markdown("Save both, then run `python model.py data.parquet`", width="content")
    st.caption(
        "It prints the Model page's metrics, and needs only the packages that its second line "
        "names. The data file is the whole table: the script picks the rows."
    )
    with st.expander("Which step does each setting stand for?"):
        short = settings.assign(Step=settings["Step"].str[:300])
        show_table(short, "The scikit-learn step for each setting", most_rows=14)
    _code(source, "python", line_numbers=True)


def _table_file(project: Project) -> bytes:
    return spreadsheet.to_parquet(project.lab.table)


def report(project: Project) -> None:
    fit = require_fit(project)
    # A download runs in a thread of its own, where the visitor's state cannot be read.
    recipe, surface = fit.recipe, surface_panel.current_surface(project, fit)
    honest = project.honest_scores

    def write() -> str:
        from featlib.export.report import write_report

        return write_report(
            project.fit_of(recipe), project.name, project.scored_pins(), surface, honest
        )

    _download("report.html", write, "text/html", type="primary")
    st.markdown(
        "One file that opens in any browser, offline. It holds:\n"
        "- the metrics, the effects, the equation, the coefficients and the notes on the fit\n"
        f"- the comparison with your pinned models{'' if project.pins else ' (none yet)'}\n"
        "- the surface, as you set it up on the Model page\n"
        "- the diagnostics, with their checks and charts\n"
        "- a summary of the data, and the recipe"
    )
    st.caption("Its charts draw rows of the table, so share it only where the data may go.")


def recipe(project: Project) -> None:
    """Needs no fit, so that a recipe can be saved or replaced even when it fails."""
    text = project.recipe.to_json()
    own, whole = st.columns(2, gap="medium")
    with own:
        st.subheader("Recipe", anchor=False)
        st.caption("Every setting of the model. It opens on any table with the same columns.")
        _download("recipe.json", lambda: text, "application/json", type="primary")
        _load(project)
        _code(text, "json", height=360)
    with whole:
        st.subheader("Project", anchor=False)
        st.caption("The table, the model and the pins in one file. Upload opens it anywhere.")
        projects.download_button(project, "Project file")
        _link(project)


def _link(project: Project) -> None:
    st.subheader("Link", anchor=False)
    if project.file:
        st.caption("Nothing from your own table goes into a link. Send the project file.")
        return
    query = urlencode(sharing.link_parameters(project))
    address = f"{(st.context.url or '').rstrip('/').removesuffix('/export')}/?{query}"
    if len(address) > sharing.LONGEST_LINK:
        st.caption("This is too long for a link. Send the project file.")
        return
    st.caption("It opens this data set, model and pins for anyone who can reach this app.")
    st.code(address, language=None, wrap_lines=True)


def _load(project: Project) -> None:
    space = workspace()
    file = st.file_uploader(
        "Load a saved recipe",
        key=f"recipe {space.uploads}",
        max_upload_size=recipe_file.MOST_BYTES // limits.MB,
    )
    if file is None:
        return
    try:
        loaded = recipe_file.read_recipe(file.getvalue())
        with st.spinner("Checking the recipe…", show_time=True):
            faults = project.remember(
                "misfits", loaded, lambda: recipe_file.misfits(project.lab, loaded)
            )
        if wanted := wanted_table(space.store, project, loaded):
            faults = [wanted, *faults]
    except FeatlibError as error:
        faults = [str(error)]
    if faults:
        st.error(bullets(faults), title="The recipe was not loaded, and nothing has changed")
        return
    project.edit(loaded)
    space.say("success", f"Loaded {file.name}. Undo brings the last model back.")
    upload.empty_uploaders(space)
    st.rerun()


def _download(name: str, make: Any, mime: str, **options: Any) -> None:
    download(name, make, name, mime, **options)


def _code(text: str, language: str, **options: Any) -> None:
    st.code(text[:_MOST_SHOWN], language, **options)
    if len(text) > _MOST_SHOWN:
        st.caption("This is the start. The download holds all of it.")


main()
