"""Lines under the headline: what was decided for the user, and what the headline leaves out.
Each has the one click that changes it."""

import streamlit as st

from featlib.building.decisions import decisions
from featlib.diagnostics.cautions import total_gap
from featlib.display import number
from featlib.features.rows import ALL
from featlib.fit import Fit
from featlib.models.changes import Change
from featlib.models.separation import one_sided_levels, pooled_recipe
from featlib.projects.project import Project
from featlib.ui import cautions
from featlib.ui.cautions import line
from featlib.ui.text import plain


def draw(project: Project, fit: Fit) -> None:
    with st.container(gap="xxsmall"):  # always there, so that the chart below keeps its place
        cautions.lines(project, fit)
        _total(project, fit)
        _rare_levels(project, fit)
        for decision in decisions(project.columns, fit.rows, fit.recipe):
            line(project, "auto_awesome", plain(decision.reason), decision)


def _total(project: Project, fit: Fit) -> None:
    recipe = fit.recipe
    if recipe.scales_to_total:
        text = f"Predictions are of the mean: × {fit.total_factor:.3f}, to match the total."
        line(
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
        line(project, "functions", text, gap.of_the_mean)


def _rare_levels(project: Project, fit: Fit) -> None:
    solution = fit.solutions[ALL]
    if not solution.separated or solution.completely_separated:
        return
    pooled = pooled_recipe(fit.design)
    if pooled is None:
        return
    rarest = one_sided_levels(fit.design)[0]
    text = f"The level '{rarest.level}' of '{rarest.feature}' {rarest.finding}."
    pooling = Change("Pool rare levels", pooled)
    (tried,) = project.remember("pooling", fit.recipe, lambda: (pooling.tried_on(fit),))
    line(project, "merge", plain(text), tried)
