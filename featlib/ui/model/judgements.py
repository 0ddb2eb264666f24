"""Lines under the headline: what was decided for the user, and what the headline leaves out.
Each has the one click that changes it."""

import streamlit as st

from featlib.building.decisions import decisions
from featlib.charts.style import format_for
from featlib.diagnostics.cautions import total_gap, unseen_levels
from featlib.display import number
from featlib.features.rows import ALL
from featlib.fit import Fit
from featlib.models.changes import Change
from featlib.models.separation import one_sided_levels, pooled_recipe
from featlib.projects.project import Project
from featlib.ui.text import plain
from featlib.ui.widgets import quiet_button


def draw(project: Project, fit: Fit) -> None:
    with st.container(gap="xxsmall"):  # always there, so that the chart below keeps its place
        _unseen_levels(project, fit)
        _total(project, fit)
        _rare_levels(project, fit)
        for decision in decisions(project.columns, fit.rows, fit.recipe):
            _line(project, "auto_awesome", plain(decision.reason), decision)


def _unseen_levels(project: Project, fit: Fit) -> None:
    (found,) = project.remember("unseen levels", fit.recipe, lambda: (unseen_levels(fit),))
    if found is None:
        return
    key, name = fit.family.headline, plain(found.recipe.split_by, 30)
    label = fit.family.metrics[key].label
    known, new = (format_for(label)(each[key]) for each in (found.before, found.after))
    if fit.recipe.selected:
        label = f"{label}, optimistic,"
    text = (
        f"{label} is {known} for a '{name}' that the model has seen, and **{new}** for a new one."
    )
    _line(project, "group", text, found)


def _total(project: Project, fit: Fit) -> None:
    recipe = fit.recipe
    if recipe.scales_to_total:
        text = f"Predictions are of the mean: × {fit.total_factor:.3f}, to match the total."
        _line(
            project,
            "functions",
            text,
            Change("Predict the median", recipe.update(match_total=False)),
        )
        return
    (gap,) = project.remember("total gap", recipe, lambda: (total_gap(fit),))
    if gap is None:
        return
    text = (
        f"Predictions add up to {number(gap.predicted)}, which is "
        f"**{gap.predicted / gap.actual:.0%}** of the actual total, {number(gap.actual)}."
    )
    if gap.of_the_mean is None:
        st.caption(f":material/functions: {text} Scaling them to match would raise the error.")
    else:
        _line(project, "functions", text, gap.of_the_mean)


def _rare_levels(project: Project, fit: Fit) -> None:
    solution = fit.solutions[ALL]
    if not solution.separated or solution.completely_separated:
        return
    pooled = pooled_recipe(fit.design)
    if pooled is None:
        return
    rarest = one_sided_levels(fit.design)[0]
    text = f"The level '{rarest.level}' of '{rarest.feature}' {rarest.finding}."
    _line(project, "merge", plain(text), Change("Pool rare levels", pooled))


def _line(project: Project, icon: str, markdown: str, change: Change) -> None:
    # The key follows the words, so a second click cannot land on the line that takes its place.
    with st.container(horizontal=True, vertical_alignment="center", gap="xsmall"):
        st.caption(f":material/{icon}: {markdown}", width="content")
        quiet_button(
            f":primary[{plain(change.label, 40)}]",
            key=project.key(f"judgement {markdown}"),
            on_click=project.edit,
            args=[change.recipe],
        )
