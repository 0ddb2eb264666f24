"""What the Select page's tabs share: the candidates, and applying or pinning a result."""

from collections.abc import Callable

import streamlit as st

from featlib.building.leaks import usable_columns
from featlib.engine.design import Design
from featlib.errors import FeatlibError, counted
from featlib.features import edits
from featlib.features.columns import Columns
from featlib.features.edits import unsmoothed
from featlib.features.recipe import Recipe
from featlib.models.changes import Change
from featlib.projects.project import Project
from featlib.ui.binding import guarded
from featlib.ui.text import plain
from featlib.ui.widgets import pick, setting

_MOST_NAMED = 30


def candidates(
    project: Project, applies: bool = True, lay_out: Callable[[Columns, Recipe], Design] = Design
) -> Recipe:
    """Ask which features to consider. Ends the page if there are none. A page that `applies`
    results can stay with the candidates that it chose from."""
    scopes = {"all": "All usable columns", "model": "The model's features"}
    start = _starting_recipe(project)
    if applies and start.features and start.names != project.recipe.names:
        scopes["before"] = "Its features before Apply"
    with st.container(horizontal=True, vertical_alignment="center"):
        scope = pick(
            project,
            "candidates",
            "Candidates",
            scopes,
            "model" if project.view.get("candidates") == "before" else "all",
            widget=st.segmented_control,
            label_visibility="collapsed",
        )
        recipe = project.recipe if scope == "model" else start
        # What a build shaped on all the rows would flatter a search, and slow it.
        starts_afresh = scope == "all" and recipe.selected and unsmoothed(recipe) != recipe
        was_searched = recipe.selected and not starts_afresh
        recipe = edits.with_ruled_out(recipe, recipe.ruled_out).update(selected=False)
        if scope == "all":
            names = project.columns.names(recipe) if starts_afresh else None
            more, _ = usable_columns(project.columns, recipe, names)
            recipe = recipe.subset(()) if starts_afresh else recipe
            recipe = edits.with_features(project.columns, recipe, more)
        line = st.empty()
    if not recipe.features:
        st.info("There are no features to choose from. Add some in the sidebar.")
        st.stop()
    try:
        with line, st.spinner("Preparing the candidates…", show_time=True):
            width = lay_out(project.columns, recipe).width - 1
    except FeatlibError as error:
        st.error(plain(f"These candidates cannot be used together. {error}"))
        st.stop()
    form = "as it stands in the table" if starts_afresh else "engineered as in the sidebar"
    line.caption(
        f"{counted(len(recipe.features), 'candidate')} in {counted(width, 'column')}, to predict "
        f"{plain(recipe.target, 30)}. Each is {form}, and a category enters whole."
    )
    if was_searched and applies:
        st.caption(
            ":material/warning: An earlier search chose or shaped these features on the same rows, "
            "so even the honest score here is optimistic."
        )
    return recipe


def _starting_recipe(project: Project) -> Recipe:
    """The model before a result was applied, until it is next edited."""
    applied, before = project.view.get("applied", (None, None))
    return before if applied == project.recipe else project.recipe


def offer(project: Project, recipe: Recipe, name: str, key: str, primary: bool = True) -> None:
    """Buttons that make a result the current model, or pin it."""

    def apply() -> None:
        start = _starting_recipe(project)
        if project.view.get("candidates") == "model":
            # Searching again among the winners alone would flatter the honest score.
            project.view["candidates"], start = "before", project.recipe
        project.view["applied"] = recipe, start
        project.edit(recipe)

    current, pinned = recipe == project.recipe, any(pin.recipe == recipe for pin in project.pins)
    with st.container(horizontal=True, width="content", gap="xsmall"):
        st.button(
            "Applied" if current else "Apply",
            icon=":material/check:",
            type="primary" if primary else "secondary",
            key=f"apply {key}",
            on_click=apply,
            disabled=current,
            help="Make these the model's features.",
        )
        st.button(
            "Pinned" if pinned else "Pin",
            icon=":material/push_pin:",
            key=f"pin {key}",
            on_click=guarded(
                project.pin, recipe, f"{name}, {counted(len(recipe.names), 'feature')}"
            ),
            disabled=pinned,
            help="Keep this model, to compare with others on the Model page.",
        )


def announce(
    project: Project, lead: str, features: tuple[str, ...], recipe: Recipe, name: str, key: str
) -> None:
    with st.container(horizontal=True, vertical_alignment="center", border=True):
        st.markdown(f"**{lead}:** {plain(feature_list(features))}", width="stretch")
        offer(project, recipe, name, key)
    consequences(project, recipe, key)


def consequences(project: Project, recipe: Recipe, key: str) -> None:
    """What Apply would do to the model in use."""

    def attempt() -> tuple[Change | None]:
        return (Change("Apply", recipe).tried_on(project.fit()),)

    with st.spinner("Comparing it with your model…"):
        (change,) = project.remember(f"apply {key}", (project.recipe, recipe), attempt)
    with st.container():  # always there, so that what follows keeps its place
        if change:
            st.caption(plain(f"Apply, against your model: {change.consequences}"))


def feature_list(names: tuple[str, ...]) -> str:
    more = f" and {len(names) - _MOST_NAMED} more" if len(names) > _MOST_NAMED else ""
    return ", ".join(names[:_MOST_NAMED]) + more if names else "no features"


def top_k(project: Project, recipe: Recipe, label: str) -> int:
    count = len(recipe.features)
    size = min(project.view.get("top k") or min(10, -(-count // 2)), count)
    return setting(
        project, st.number_input, "top k", label, size, min_value=1, max_value=count, width=170
    )
