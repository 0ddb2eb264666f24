"""The recipe's controls, at hand on every page."""

from collections import defaultdict

import streamlit as st

from featlib.building import starter
from featlib.errors import FeatlibError, listed
from featlib.features import choices, edits, registry
from featlib.features.rows import Rows, choose_rows
from featlib.projects.project import Project
from featlib.ui.binding import bound, guarded
from featlib.ui.sidebar import interactions, model_settings, new_column, upload
from featlib.ui.sidebar.feature import editor
from featlib.ui.widgets import choose, quiet_button
from featlib.ui.workspace import Workspace, workspace


def draw(space: Workspace) -> None:
    with st.container(gap="xsmall"):
        upload.table_picker(space)
        project = space.project
        try:
            rows = choose_rows(project.columns, project.recipe)
        except FeatlibError:  # the page says why; the controls must stay to put it right
            rows = None
        _target(project, rows)
        _features(project)
        editor.draw(project, rows)
        _scaler_for_all(project)
        interactions.draw(project, rows)
        model_settings.draw(project, rows)


def _target(project: Project, rows: Rows | None) -> None:
    recipe = project.recipe
    grid = st.grid(2, gap="xsmall", min_column_width=100)
    with grid.cell():
        choose(
            "Target",
            project.columns.names(recipe),
            key=project.key("target"),
            value=recipe.target,
            on_edit=lambda target: project.edit(
                starter.with_target(project.columns, project.recipe, target)
            ),
            help="The column to predict. A number gives linear regression. A category, or 0 "
            "and 1, gives logistic regression. Change a column's kind on the Data page.",
        )
    with grid.cell():
        if rows and rows.classes:
            choose(
                "Positive class",
                rows.classes,
                key=project.key("positive"),
                value=rows.classes[-1] if recipe.positive is None else recipe.positive,
                on_edit=lambda positive: project.update(positive=positive),
                help="The class whose probability is drawn. Of two, it is the one that the odds "
                "ratios and the threshold refer to.",
            )
            return
        _fitted_to(project, rows)
    if recipe.family == "poisson":
        model_settings.amount_picker(
            project,
            "exposure",
            "Exposure",
            "What each count was counted over, such as years or population. The model then "
            "describes the rate, and a prediction is the rate times the row's exposure.",
        )


def _fitted_to(project: Project, rows: Rows | None) -> None:
    """One list, since Poisson regression takes the place of a transform."""
    recipe, is_poisson = project.recipe, project.recipe.family == "poisson"
    transforms = choices.target_transforms_for(rows) if rows else []
    offered = {None: "As it is"} | {key: registry.TRANSFORMS[key].label for key in transforms}
    if is_poisson or (rows and rows.target.min() >= 0):
        offered["poisson"] = "Poisson"

    def fit_to(choice: str | None) -> None:
        current = project.recipe
        if choice == "poisson":
            project.edit(edits.with_family(current, "poisson"))
            return
        if current.family == "poisson":
            current = edits.with_family(current, "linear")
        project.edit(current.update(target_transform=choice))

    choose(
        "Fitted to",
        offered,
        key=project.key("target transform"),
        value="poisson" if is_poisson else recipe.target_transform,
        on_edit=fit_to,
        help="Fit the model to a transform of the target. **Poisson** regression suits counts, "
        "and amounts whose totals must come out right: it never predicts below zero. Metrics and "
        "predictions stay in the target's own units.",
    )


def _features(project: Project) -> None:
    recipe, columns = project.recipe, project.columns

    def set_features(names: list[str]) -> None:
        added = [name for name in names if name not in project.recipe.names]
        new = [choices.default_feature(columns, project.recipe, name) for name in added]
        project.edit(edits.with_features(columns, project.recipe.subset(names), new))
        project.focus = added[-1] if added else project.focus

    offered = [name for name in columns.names(recipe) if name != recipe.target]
    offered = [name for name in offered if not recipe.rules_out(name)]
    bound(
        st.multiselect,
        "Features",
        list(dict.fromkeys([*offered, *recipe.names])),
        key=project.key("features"),
        value=list(recipe.names),
        on_edit=set_features,
        placeholder="None: the constant model",
        select_all=False,
    )
    with st.container(horizontal=True, gap="small"):
        quiet_button(
            "Add all",
            icon=":material/playlist_add:",
            on_click=guarded(add_all, project),
            help="Every usable column. Identifiers, free text, constants and leaks stay out.",
        )
        with st.popover("New column", icon=":material/calculate:", type="tertiary", size="small"):
            new_column.draw(project)
        _rule_out(project)


def _rule_out(project: Project) -> None:
    recipe = project.recipe
    label = f"Ruled out: {len(recipe.ruled_out)}" if recipe.ruled_out else "Rule out"
    key = project.key("rule out")
    with st.popover(label, icon=":material/block:", type="tertiary", size="small", key=key):
        offered = [x for x in project.columns.names(recipe) if not recipe.shares_target(x)]
        bound(
            st.multiselect,
            "Columns to rule out",
            list(dict.fromkeys([*offered, *recipe.ruled_out])),
            key=project.key("ruled out"),
            value=list(recipe.ruled_out),
            on_edit=lambda names: project.edit(edits.with_ruled_out(project.recipe, names)),
            select_all=False,
            placeholder="None",
            width=300,
        )
        st.caption(
            "Rule out what will not be known when you predict. It leaves the model, and no "
            "search or new column brings it back.",
            width=300,
        )


def add_all(project: Project) -> None:
    recipe, columns = project.recipe, project.columns
    project.edit(starter.with_all_features(columns, recipe))
    by_reason = defaultdict(list)
    for name in columns.table.columns.drop([recipe.target, *project.recipe.names], errors="ignore"):
        if why := choices.why_unusable(columns, recipe, name):
            by_reason[why].append(name)
    if sentences := [f"Left out {listed(names)}: {why}." for why, names in by_reason.items()]:
        workspace().say("info", " ".join(sentences))


def _scaler_for_all(project: Project) -> None:
    shared = edits.common_scaler(project.columns, project.recipe)
    choose(
        "Scaler for all",
        editor.SCALERS | ({edits.MIXED: "Each its own"} if shared == edits.MIXED else {}),
        key=project.key("scaler for all"),
        value=shared,
        on_edit=lambda scaler: project.edit(edits.with_scaler(project.recipe, scaler)),
        disabled=not project.recipe.features,
        help="A scaler changes what the coefficients mean. It changes the predictions only under "
        "a penalty, or without an intercept. One-hot columns are not scaled.",
    )
