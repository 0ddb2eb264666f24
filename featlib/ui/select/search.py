"""The Select page's first tab: one wrapper's search, its honest score and its path."""

from collections.abc import Mapping
from dataclasses import asdict, replace
from typing import Any

import streamlit as st

from featlib.charts import selection as charts
from featlib.charts.style import format_for
from featlib.display import number
from featlib.errors import FeatlibError, counted, listed
from featlib.features.recipe import Recipe
from featlib.models.families.family import Family
from featlib.projects.project import Project
from featlib.runtime import limits
from featlib.runtime.budget import Budget
from featlib.selection.plan import WRAPPERS, Plan, criteria_for, methods_for
from featlib.selection.scorers.learners import LEARNERS
from featlib.selection.scorers.scorer import CRITERIA
from featlib.selection.select import Selection
from featlib.ui.binding import bound
from featlib.ui.candidates import announce, consequences, feature_list, offer
from featlib.ui.jobs import watch
from featlib.ui.text import plain
from featlib.ui.widgets import pick, setting

HONEST = (
    "The whole selection is repeated on each training set, and its choice is scored on the rows "
    "held out. Those rows had no say in the choice, so this is what to expect on new data."
)
_OPTIMISTIC = (
    "The chosen model, cross-validated on the very rows that chose its features. The more "
    "subsets were tried, the more of this is luck."
)


def draw(project: Project, recipe: Recipe, family: type[Family]) -> None:
    plan = _controls(project, recipe, family)
    found = watch(
        project,
        "search",
        (recipe, plan),
        "Searching…",
        lambda progress: project.lab.select(recipe, **asdict(plan), progress=progress),
    )
    scores = st.grid(4, min_column_width=150)
    honest_slot, own_slot = scores.empty(), scores.empty()
    metric = family.metrics[family.headline]

    def show_scores(honest: float | None, own: float | None) -> None:
        explained = f"{HONEST}\n\n{metric.help}"
        write = format_for(metric.label)
        honest_slot.metric(f"{metric.label}, honest", write(honest), help=explained, border=True)
        own_slot.metric(f"{metric.label}, optimistic", write(own), help=_OPTIMISTIC, border=True)

    show_scores(None, None)
    scores.metric("Features chosen", f"{len(found.features)} of {len(recipe.names)}", border=True)
    scores.metric(
        "Models tried",
        f"{found.models_tried:,}",
        help=f"In {number(found.seconds, 2)} seconds, the honest score aside.",
        border=True,
    )
    status = st.container()
    lead = "Chosen" if found.finished else "Best so far"
    announce(project, lead, found.features, found.recipe, plan.label, "search")
    notes = list(found.notes)
    if found.proven:
        most = counted(found.max_features, "feature")
        kept = f" that keeps {listed(plan.keep)}" if plan.keep else ""
        notes.append(f"Proven: no subset of up to {most}{kept} scores better by this criterion.")
    if plan.learner != "linear":
        notes.append(
            "These scores are the learner's. Apply gives its features to the linear model."
        )
    if notes:
        st.caption(plain(" ".join(notes)))

    title = CRITERIA[plan.criterion].label
    if plan.criterion == "cv":
        title = f"{family.metrics[family.loss].label}, cross-validated"
    left, right = st.columns(2, gap="medium")
    left.subheader(
        "Score by size",
        anchor=False,
        help="The best score that the search met with each number of features. A search that "
        "stops when the score first worsens can miss features that help only together.",
    )
    chart = charts.path_chart(found, title, CRITERIA[plan.criterion].higher_is_better)
    left.altair_chart(chart, alt=f"{title} by number of features")
    right.subheader(
        "How often each was chosen",
        anchor=False,
        help="When the selection is repeated on each training set. Blue features are in the "
        "choice above; a short blue bar means that another sample might well leave it out.",
    )
    frequency_slot = right.empty()
    frequency_slot.caption("This comes with the honest score.")
    _steps(project, found, title)

    with status:
        if found.cancelled:
            st.caption("A stopped search cannot be repeated, so it has no honest score.")
            return
        try:
            honest = watch(
                project, "honest", found, "Repeating it on each training set…", found.honest
            )
        except FeatlibError as error:
            st.warning(plain(error))
            return
        if not honest.finished:
            st.caption(
                "Some repeats ran out of time, so the honest score is for a cut-short search."
            )
    show_scores(honest.metrics[family.headline], honest.optimistic[family.headline])
    bars = charts.bar_chart(
        honest.frequency, found.features, "Share of training sets", True, charts.MOST_SCROLLED
    )
    _scrolling(frequency_slot, bars, "How often each feature was chosen", 340)


def _scrolling(place: Any, chart: Any, about: str, most: int = 460) -> None:
    box = place.container(height=most if chart.height > most else "content", border=False)
    box.altair_chart(chart, alt=about)


def _controls(project: Project, recipe: Recipe, family: type[Family]) -> Plan:
    with st.grid(4, min_column_width=150, vertical_alignment="bottom"):
        method_slot, criterion_slot = st.container(), st.container()
        learner = pick(
            project,
            "learner",
            "Learner",
            {key: each.label for key, each in LEARNERS.items()},
            help="The model that scores each subset. The best subset depends on it: a tree can "
            "use a curve that a line cannot, and nearest neighbours suffers most from noise.",
        )
        with st.popover("Limits", icon=":material/tune:", width="stretch"):
            plan = _limits(project, recipe)
    with method_slot:
        methods = {key: WRAPPERS[key] for key in methods_for(family, learner)}
        method = _pick_explained(project, "method", "Search", methods)
    with criterion_slot:
        criteria = {key: CRITERIA[key] for key in criteria_for(recipe, learner)}
        criterion = _pick_explained(project, "criterion", "Judged by", criteria)
    return replace(plan, method=method, criterion=criterion, learner=learner)


def _pick_explained(project: Project, name: str, label: str, entries: Mapping[str, Any]) -> str:
    """One of some entries that each have a label and help."""
    about = "\n\n".join(f"**{each.label}.** {each.help}" for each in entries.values())
    return pick(
        project, name, label, {key: each.label for key, each in entries.items()}, help=about
    )


def _limits(project: Project, recipe: Recipe) -> Plan:
    keep = [name for name in project.view.get("keep", []) if name in recipe.names]
    setting(project, st.multiselect, "keep", "Always keep", keep, options=recipe.names)
    fewest, count = max(1, len(keep)), len(recipe.names)
    most = project.view.get("most features")
    most = setting(
        project,
        st.number_input,
        "most features",
        "At most this many features",
        most and min(max(most, fewest), count),
        min_value=fewest,
        max_value=count,
        placeholder="As many as the rows allow",
        help="By default all, up to about one column for every five rows.",
    )
    longest = int(limits.current().search_seconds)
    seconds = setting(
        project,
        st.number_input,
        "search seconds",
        "Time budget in seconds",
        project.view.get("search seconds") or int(min(20, Budget().seconds)),
        min_value=1,
        max_value=longest,
        help="After this the search gives its best so far.",
    )
    return Plan(max_features=most, keep=tuple(keep), seconds=seconds)


def _steps(project: Project, found: Selection, title: str) -> None:
    if len(found.path) < 2:
        return
    st.subheader("Step by step", anchor=False)
    shown, step = project.view.get("step", (None, 0))
    if shown != (marker := (found.recipe, found.plan, len(found.path))):
        step = found.best
    with st.container(horizontal=True, vertical_alignment="center", gap="medium"):
        bound(
            st.slider,
            "Step",
            0,
            len(found.path) - 1,
            key=project.key("step"),
            value=step,
            on_edit=lambda new: project.view.update(step=(marker, new)),
        )
        offer(project, found.recipe_at(step), found.plan.label, "step", primary=False)
    if step != found.best:
        consequences(project, found.recipe_at(step), "step")
    row = found.path.iloc[step]
    st.caption(
        plain(f"{title}: {format_for(title)(row.score)}, with {feature_list(row.features)}.")
    )
    left, right = st.columns(2, gap="medium")
    left.markdown("**Features in the model**")
    _scrolling(left, charts.membership_chart(found, step), "The features in at each step")
    right.markdown("**What each move would have scored**")
    if len(moves := found.alternatives(step)):
        chart = charts.alternatives_chart(moves, title)
        _scrolling(right, chart, "The score of each move weighed at this step")
    elif row.move:
        right.caption(f"One random move was tried, and taken: {plain(row.move)}.")
    elif found.plan.method == "best_subset":
        right.caption("Each size is solved in its own right, not by a move from the one before.")
    else:
        right.caption("The search starts from here, so no move led to this step.")
