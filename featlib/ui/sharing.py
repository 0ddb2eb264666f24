"""For built-in data the URL holds the recipe and the pins. Nothing of an upload goes into it."""

import json
from urllib.parse import urlencode

import streamlit as st

from featlib.errors import FeatlibError, listed, well_formed
from featlib.export import link
from featlib.projects.project import Project, built_in_lab, opening_recipe
from featlib.projects.work import pins_from_fields, pins_to_fields
from featlib.runtime.running import Overdue
from featlib.tables.datasets import DATASETS
from featlib.ui.workspace import FIRST_TABLE, Workspace

LONGEST_LINK = 8000  # what web servers commonly accept
_PARAMETERS = ("data", "recipe", "pins")


def link_parameters(project: Project) -> dict[str, str]:
    """Of a link to a built-in table's project."""
    parameters = {"data": project.name, "recipe": link.encode(project.recipe)}
    if project.pins:
        parameters["pins"] = link.pack(json.dumps(pins_to_fields(project.pins)))
    return parameters


def follow_link(space: Workspace) -> None:
    """Open the link that the visitor came by, if they have just come."""
    found = _in_address()
    if space.link is not None or not found:
        return
    name = found.get("data", FIRST_TABLE)
    # On a reload the project itself is newer than the address, if the server still has it.
    if found == space.link_before_reload and name in space.store.projects:
        return
    try:
        _follow(space, name, found)
    except (FeatlibError, Overdue) as error:
        space.say("error", f"The link could not be opened. {error}")


def write_link(space: Workspace) -> None:
    space.link = _for_address(space.project)
    if space.link != _in_address():
        others = {name: x for name, x in st.query_params.items() if name not in _PARAMETERS}
        st.query_params.from_dict(others | space.link)


def _in_address() -> dict[str, str]:
    return {name: st.query_params[name] for name in _PARAMETERS if name in st.query_params}


def _for_address(project: Project) -> dict[str, str]:
    if project.upload:
        return {}
    if project.recipe == opening_recipe(project.name) and not project.pins:
        return {} if project.name == FIRST_TABLE else {"data": project.name}
    whole = project.remember(
        "link", (project.recipe, project.pins), lambda: link_parameters(project)
    )
    return whole if len(urlencode(whole)) <= LONGEST_LINK else {"data": project.name}


def _follow(space: Workspace, name: str, found: dict[str, str]) -> None:
    if name not in DATASETS:
        raise FeatlibError(f"It names a data set that is not one of {listed(DATASETS, 10)}.")
    if "recipe" in found:
        recipe = link.decode(found["recipe"])
        for column in [*recipe.reads(recipe.target), *recipe.inputs]:
            built_in_lab(name).columns.series(column)
        with well_formed("link"):
            pins = json.loads(link.unpack(found["pins"])) if "pins" in found else []
        project = space.store.project(name)
        had_own_model = project.recipe not in (recipe, opening_recipe(name))
        project.take_in(recipe, pins_from_fields(pins))
        if had_own_model:
            space.say("info", "This is the link's model. Undo returns to yours.")
    space.switch(name)
