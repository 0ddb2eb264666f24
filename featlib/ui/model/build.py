"""Build on the Model page: the search as it goes, its honest score, and the choice of a step."""

from collections.abc import Callable
from functools import partial
from typing import Any

import streamlit as st

from featlib.building.run import Step
from featlib.charts.build import PICKED, path_chart
from featlib.display import number
from featlib.errors import counted, listed
from featlib.features.recipe import Recipe
from featlib.models.families import family_for
from featlib.models.families.family import Family
from featlib.projects.project import Project
from featlib.projects.work import KeptBuild
from featlib.ui.binding import bound, guarded
from featlib.ui.jobs import bar_and_stop, follow, show_progress
from featlib.ui.model import build_job, build_scores
from featlib.ui.model.build_job import BuildJob
from featlib.ui.text import plain
from featlib.ui.widgets import quiet_button

_HEIGHT = 240
_ABOUT_CHART = "The error at each step, against the number of terms"
_ABOUT_BUTTON = (
    "Search every usable column for a model that is accurate and still readable: curves, logs, "
    "ratios, date parts and pairs. It keeps your target, rows and folds, and can be undone."
)


def button(project: Project) -> None:
    job = build_job.current(project)
    st.button(
        "Build",
        icon=":material/auto_awesome:",
        type="primary",
        size="small",
        key="build",
        on_click=guarded(build_job.start, project),
        disabled=job is not None and job.is_searching,
        help=_ABOUT_BUTTON,
    )


def draw(project: Project) -> bool:
    """Gives whether the build is on show, with a headline of its own."""
    with st.container():  # always there, so that what follows keeps its place
        job = build_job.current(project)
        if job is None:
            return _kept(project)
        if job.is_searching:
            place = st.empty()
            with place.container():
                _watch_search(project, job)
            place.empty()
            st.rerun()
        if job.error:
            project.view.pop("build")
            raise job.error
        if job.best is None:
            if job.problem and project.recipe == job.before:
                st.error(plain(f"Nothing was built. {job.problem}"), icon=":material/error:")
            return _kept(project)
        if not job.offered:
            job.offered = True
            if project.recipe == job.before:  # or the user has moved on, and their edit stays
                _take(project, job.best)
            st.rerun()
        return _result(project, job)


def _result(project: Project, job: BuildJob) -> bool:
    assert job.best is not None
    step, is_running = job.step_of(project.recipe), job.is_alive()
    if step is None or job.closed:
        label = "Use it" if step is None else "Show the build"
        take = partial(_take, project, job.best if step is None else step)
        _reminder(project, job.steps[job.best].recipe, job.honest, label, take)
        if is_running:
            _watch_scoring(project)
        return False
    build_scores.cards(_family(project, job), job.honest, is_running)
    if is_running:
        _watch_scoring(project)
    else:
        st.markdown(_verdict(project, job, step))
    _steps(project, job, step)
    why = ", the smallest within noise of the best" if step == job.best else ""
    in_use = f"In use: step {step}, with {counted(job.steps[step].terms, 'term')}{why}."
    notes = [*job.notes, *(job.honest.notes if job.honest else ())]
    with _footer(project, [in_use, "Click any step to take its model.", *notes]):
        quiet_button("Hide", icon=":material/close:", on_click=_hide, args=[project])
    return True


def _kept(project: Project) -> bool:
    """A build from before a restart, or from a project file: its scores, without its steps."""
    kept = project.build
    if kept is None or kept.recipe.target != project.recipe.target:
        return False
    if kept.recipe != project.recipe:
        _reminder(project, kept.recipe, kept, "Use it", partial(project.edit, kept.recipe))
        return False
    family = family_for(project.columns, kept.recipe)
    build_scores.cards(family, kept)
    st.markdown(build_scores.verdict(family, kept))
    _footer(project, ["This model was built earlier. Press Build to see its steps.", *kept.notes])
    return True


def _family(project: Project, job: BuildJob) -> type[Family]:
    """A build may choose Poisson regression, and does so before its first step."""
    return family_for(project.columns, job.steps[0].recipe if job.steps else job.before)


def _watch_search(project: Project, job: BuildJob) -> None:
    """The rest of the page waits, faded. Each update of the bar lets a click end this run."""
    build_scores.cards(_family(project, job), None, is_running=True)
    bar = _bar_and_stop(project, job)
    chart, words = (column.empty() for column in st.columns(2, gap="medium"))

    def preview(steps: list[Step]) -> None:
        loss = build_scores.loss_label(_family(project, job))
        chart.vega_lite_chart(path_chart(steps, loss, len(steps) - 1, _HEIGHT), alt=_ABOUT_CHART)
        words.markdown("  \n".join(_in_words(job, step.number) for step in steps[-8:]))

    follow(
        job, bar, "Trying curves, logs, ratios and pairs…", preview, lambda: not job.is_searching
    )


@st.fragment(run_every=1)
def _watch_scoring(project: Project) -> None:
    """A fragment, so that the model can be read and edited meanwhile."""
    job = build_job.current(project)
    if job is None or not job.is_alive():
        st.rerun()
    bar = _bar_and_stop(project, job)
    show_progress(bar, job, "For the honest score, building again inside each fold…")


def _bar_and_stop(project: Project, job: BuildJob) -> Any:
    key = "stop build" if job.best is None else "stop honest score"
    return bar_and_stop(partial(_stop, project), key, job.stopped)


def _verdict(project: Project, job: BuildJob, step: int) -> str:
    if job.honest is None:
        why = job.problem or "It was stopped. Press Build to run it to the end."
        return f"There is no honest score. {plain(why)}"
    if step != job.best:
        return f"These scores are for the build's own choice, step {job.best}, and not step {step}."
    return build_scores.verdict(_family(project, job), job.honest)


def _steps(project: Project, job: BuildJob, step: int) -> None:
    chart, words = st.columns(2, gap="medium")
    key = project.key(f"build path {step}")

    def take_picked() -> None:
        for point in st.session_state[key]["selection"][PICKED]:
            _take(project, point["step"])

    chart.vega_lite_chart(
        path_chart(job.steps, build_scores.loss_label(_family(project, job)), step, _HEIGHT),
        key=key,
        on_select=take_picked,
        alt=_ABOUT_CHART,
    )
    labels = [_in_words(job, each.number) for each in job.steps]
    with words.container(height=_HEIGHT, border=False, autoscroll=True):
        bound(
            st.radio,
            "The step whose model is in use",
            range(len(labels)),
            format_func=labels.__getitem__,
            key=project.key("build step"),
            value=step,
            on_edit=lambda number: _take(project, number),
            label_visibility="collapsed",
        )


def _in_words(job: BuildJob, at: int) -> str:
    step = job.steps[at]
    chosen = " :orange-badge[chosen]" if at == job.best else ""
    score = f"→\N{NO-BREAK SPACE}{number(step.score)}"
    return f":gray[{at}.] {plain(step.edit, 100)} :gray[{score}]{chosen}"


def _footer(project: Project, sentences: list[str]) -> Any:
    """Gives the row, for more buttons."""
    offered = build_job.columns_on_offer(project.columns, project.recipe)
    left_out = [name for name in project.left_out if name in offered]
    if left_out:
        sentences = [*sentences, f"Builds leave out {listed(left_out)}."]
    row = st.container(horizontal=True, vertical_alignment="center", gap="small", wrap=False)
    row.caption(plain(" ".join(sentences), 1000), width="stretch", wrap=True)
    with row.popover("Columns", icon=":material/view_column:", type="tertiary", size="small"):
        bound(
            st.multiselect,
            "Columns to leave out",
            offered,
            key=project.key("left out of builds"),
            value=left_out,
            on_edit=project.leave_out_of_builds,
            max_selections=max(len(offered) - 1, len(left_out), 1),
            select_all=False,
            placeholder="None",
            width=300,
        )
        st.caption("Leave out what will not be known when you predict, and press **Build** again.")
    return row


def _reminder(
    project: Project, recipe: Recipe, honest: KeptBuild | None, label: str, act: Callable[[], None]
) -> None:
    """One line in place of the panel."""
    terms = len(recipe.features) + len(recipe.interactions)
    text = f"The built model has {counted(terms, 'term')}"
    if honest:
        text += f", and {build_scores.in_brief(family_for(project.columns, recipe), honest)}"
    with st.container(horizontal=True, vertical_alignment="center", gap="xsmall"):
        st.caption(f":material/auto_awesome: {text}.", width="content")
        quiet_button(f":primary[{label}]", on_click=act)


def _take(project: Project, step: int) -> None:
    job = build_job.current(project)
    if job and step in range(len(job.steps)):
        job.closed = False
        project.edit(job.steps[step].recipe)


def _stop(project: Project) -> None:
    if job := build_job.current(project):
        job.stopped = True


def _hide(project: Project) -> None:
    if job := build_job.current(project):
        job.closed = True
