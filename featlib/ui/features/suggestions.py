"""Edits that would improve the model, each a click away."""

import streamlit as st

from featlib.charts.style import format_for
from featlib.errors import counted
from featlib.features.recipe import Recipe
from featlib.fit import Fit
from featlib.models.changes import Change
from featlib.projects.project import Project
from featlib.studies.suggestions import Suggestions
from featlib.ui import cautions
from featlib.ui.binding import guarded
from featlib.ui.jobs import watch
from featlib.ui.text import plain

_SHOWN = 8
_RULE = (
    "Transforms, powers, encodings, date parts, ratios, interactions and removals are tried one "
    "at a time, and the most promising are refitted on the model's own folds. One is listed only "
    "if its gain is clear of fold-to-fold noise, and larger than luck would give the best of so "
    "many tries. A score reached by following suggestions is still slightly optimistic."
)


def draw(project: Project, fit: Fit) -> None:
    if not fit.recipe.features:
        st.info("The model has no features to improve yet. Add some in the sidebar.")
        return
    scores = [
        f"{metric.label} **{format_for(metric.label)(fit.metrics.at['cv', key])}**"
        for key, metric in fit.family.metrics.items()
    ]
    kind = "optimistic" if fit.recipe.selected else "cross-validated"
    st.markdown(f"The model now, {kind}: {' · '.join(scores)}")
    cautions.draw(project, fit)
    # A slot of its own, so that the last list's buttons are gone while the next is worked out.
    watching, slot = st.container(), st.empty()
    with watching:
        lab, recipe = project.lab, fit.recipe
        result = watch(
            project,
            "suggestions",
            recipe,
            "Trying edits…",
            lambda on: lab.suggest(recipe, progress=on),
        )
    with slot.container():
        if not result.found and not result.finished:
            st.info(
                "Time ran out before any edit was found to help. With fewer features, more of "
                "them can be tried: search on the Select page first."
            )
        elif not result.found:
            st.info(
                "No edit improves this model by more than noise. To try columns that it does "
                "not use yet, add them in the sidebar or search on the Select page."
            )
        for place, suggestion in enumerate(result.found[:_SHOWN]):
            _card(project, fit, suggestion, place, result)
        if rest := result.found[_SHOWN:]:
            with st.expander(counted(len(rest), "smaller gain")):
                for place, suggestion in enumerate(rest, start=_SHOWN):
                    _card(project, fit, suggestion, place, result)
        tried = f"Tried {counted(result.tried, 'edit')}, and refitted {result.refitted:,} of them."
        remarks = [tried, *result.notes]
        if result.found:
            remarks.append("Gains overlap, so the list is made afresh after each one.")
        st.caption(plain(" ".join(remarks)), help=_RULE)


def _card(project: Project, fit: Fit, suggestion: Change, place: int, result: Suggestions) -> None:
    family = fit.family
    sample = " of a sample" if result.rows < len(fit.rows) else ""
    write = format_for(family.metrics[family.headline].label)
    before, after = (write(x[family.headline]) for x in (suggestion.before, suggestion.after))
    with st.container(border=True, horizontal=True, vertical_alignment="center", wrap=False):
        st.markdown(
            f"**{plain(suggestion.title, 160)}**  \n"
            f":green[{family.metrics[family.loss].label} −{suggestion.gain:.1%}] :gray[· "
            f"{family.metrics[family.headline].label} {before} → {after} · "
            f"better in {suggestion.folds_better} of {result.folds} folds{sample}]",
            width="stretch",
        )
        st.button(
            "Apply",
            key=project.key(f"apply {place} {suggestion.title}"),
            type="secondary" if place else "primary",
            on_click=guarded(_apply, project, fit.recipe, suggestion),
        )


def _apply(project: Project, made_for: Recipe, suggestion: Change) -> None:
    if project.recipe == made_for:  # a second click must not land on the new model's list
        project.edit(suggestion.recipe)
        changed = (
            each.name for each in suggestion.recipe.features if each not in made_for.features
        )
        project.focus = next(changed, project.focus)
