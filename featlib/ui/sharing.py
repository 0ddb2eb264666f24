"""For built-in data the URL holds the recipe. Nothing of a visitor's own table goes into it."""

import streamlit as st

from featlib.errors import FeatlibError, listed
from featlib.export import link
from featlib.tables.datasets import DATASETS
from featlib.ui import browser
from featlib.ui.workspace import Bench, Workspace, opening_recipe

_PARAMETERS = ("data", "recipe")


def link_parameters(bench: Bench) -> dict[str, str]:
    if bench.file:
        return {}
    if bench.recipe == opening_recipe(bench.name):
        return {} if bench.name == "tips" else {"data": bench.name}
    return {"data": bench.name, "recipe": link.encode(bench.recipe)}


def keep_link(space: Workspace) -> None:
    """Follow a link that the visitor has just opened, then write the current one."""
    found = {name: st.query_params[name] for name in _PARAMETERS if name in st.query_params}
    if found and space.link is None:
        try:
            _follow(space, found.get("data", "tips"), found.get("recipe"))
        except FeatlibError as error:
            space.say("error", f"The link could not be opened. {error}")
    browser.steady()
    space.link = link_parameters(space.bench)
    if space.link != found:
        others = {name: x for name, x in st.query_params.items() if name not in _PARAMETERS}
        st.query_params.from_dict(others | space.link)


def _follow(space: Workspace, name: str, encoded: str | None) -> None:
    if name not in DATASETS:
        raise FeatlibError(f"It names a data set that is not one of {listed(DATASETS, 10)}.")
    bench = space.bench_for(name)
    if encoded is not None:
        recipe = link.decode(encoded)
        columns = [recipe.target, *(c for feature in recipe.features for c in feature.columns)]
        for column in columns:
            bench.columns.source(column, recipe)
        bench.edit(recipe)
    space.switch(name)
