"""Build on the Model page: the search as it goes, its honest score, and the choice of a step."""

from functools import partial
from typing import Any

import streamlit as st

from featlib.building.run import Step
from featlib.building.starter import prepare
from featlib.charts.build import PICKED, path_chart
from featlib.display import number
from featlib.errors import counted
from featlib.features import edits
from featlib.features.recipe import Recipe
from featlib.models.families import family_for
from featlib.models.families.family import Family
from featlib.projects.builds import KeptBuild
from featlib.projects.project import Project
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
    "ratios, date parts and pairs. It keeps your target, rows and choice of folds, and can be "
    "undone."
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


def watch(project: Project) -> None:
    """Follow a search to its end, and take its model."""
    with st.container():  # always there, so that what follows keeps its place
        job = build_job.current(project)
        if job is None:
            return
        if job.is_searching:
            place = st.empty()
            with place.container():
                _watch_search(project, job)
            place.empty()
            st.rerun()
        if job.error:
            project.view.pop("build")
            raise job.error
        if job.found is None and project.recipe == job.before:
            if job.problem:
                st.error(plain(f"Nothing was built. {job.problem}"), icon=":material/error:")
            elif job.stopped:
                st.caption(
                    ":material/stop_circle: The build was stopped, and your model is as it was."
                )
        if job.found and not job.offered:
            job.offered = True
            if project.recipe == job.before:  # or the user has moved on, and their edit stays
                _show(project, job.found, job.found.recipe)
            st.rerun()


def headline(project: Project) -> bool:
    """The honest scores of the model in use. Gives whether it has any."""
    built = project.built
    if built is None or (scores := built.scores) is None:
        return False
    family = family_for(project.columns, project.recipe)
    subject = "Built model" if built.step == built.build.best else f"Step {built.step}"
    build_scores.cards(family, scores, subject)
    st.markdown(build_scores.verdict(family, scores))
    return True


def draw(project: Project) -> None:
    """The steps of the build that the model came from, or else a line about the last build."""
    built, job = project.built, build_job.current(project)
    is_scoring = job is not None and job.is_alive()
    if is_scoring:
        _watch_scoring(project)
    if built is None or project.view.get("build hidden"):
        own = [each for each in project.builds if each.recipe.target == project.recipe.target]
        if own:
            _reminder(project, built.build if built else own[-1])
        return
    build, step = built
    if build.scores is None and not is_scoring:
        why = (job and job.problem) or "It was stopped. Press Build to run it to the end."
        st.markdown(f"There is no honest score. {plain(why)}")
    sentences = ["This model was built earlier. Press Build to see its steps."]
    if not build.steps[0].terms:
        _steps(project, build, step)
        why = ", the smallest within noise of the best" if step == build.best else ""
        in_use = f"In use: step {step}, with {counted(build.steps[step].terms, 'term')}{why}."
        sentences = [in_use, "Click any step to take its model."]
    with st.container(horizontal=True, vertical_alignment="center", gap="small", wrap=False):
        st.caption(plain(" ".join([*sentences, *build.notes]), 1000), width="stretch", wrap=True)
        hidden = {"build hidden": True}
        quiet_button("Hide", icon=":material/close:", on_click=project.view.update, args=[hidden])


def _steps(project: Project, build: KeptBuild, step: int) -> None:
    chart, words = st.columns(2, gap="medium")
    family, key = family_for(project.columns, build.recipe), project.key(f"build path {step}")
    honest = None if build.by_step is None else build.by_step.get(family.loss)
    honest = None if honest is None else honest.tolist()

    def take(number: int) -> None:
        if number in range(len(build.steps)):
            _show(project, build, edits.with_model_of(project.recipe, build.steps[number].recipe))

    def take_picked() -> None:
        for point in st.session_state[key]["selection"][PICKED]:
            take(point["step"])

    chart.vega_lite_chart(
        path_chart(build.steps, build_scores.loss_label(family), step, _HEIGHT, honest),
        key=key,
        on_select=take_picked,
        alt=_ABOUT_CHART,
    )
    labels = [
        _in_words(each, honest[each.number] if honest else each.score, each.number == build.best)
        for each in build.steps
    ]
    with words.container(height=_HEIGHT, border=False, autoscroll=True):
        bound(
            st.radio,
            "The step whose model is in use",
            range(len(labels)),
            format_func=labels.__getitem__,
            key=project.key("build step"),
            value=step,
            on_edit=take,
            label_visibility="collapsed",
        )


def _in_words(step: Step, score: float, is_chosen: bool = False) -> str:
    chosen = " :orange-badge[chosen]" if is_chosen else ""
    figure = f"→\N{NO-BREAK SPACE}{number(score)}"
    return f":gray[{step.number}.] {plain(step.edit, 100)} :gray[{figure}]{chosen}"


def _reminder(project: Project, build: KeptBuild) -> None:
    """One line in place of the steps. Its button keeps any later filters, folds and weights."""
    is_in_use = project.built is not None

    def with_built_model() -> Recipe:
        """What the recipe leaves open is settled, as it was for the build."""
        return edits.with_model_of(prepare(project.columns, project.recipe), build.recipe)

    recipe = project.recipe
    if not is_in_use:
        recipe = project.remember(
            "use build", (recipe, recipe.keep_shuffled, build), with_built_model
        )
    text = f"The built model has {counted(build.steps[build.best].terms, 'term')}"
    if build.step_of(recipe) is None:
        text += ". Its honest score was for other rows, folds or columns: press Build for a new one"
    elif build.scores is not None:
        family = family_for(project.columns, build.recipe)
        text += f", and {build_scores.in_brief(family, build.scores)}"
    with st.container(horizontal=True, vertical_alignment="center", gap="xsmall"):
        st.caption(f":material/auto_awesome: {text}.", width="content")
        if is_in_use or recipe != project.recipe:
            label = "Show the build" if is_in_use else "Use it"
            quiet_button(f":primary[{label}]", on_click=guarded(_show, project, build, recipe))


def _show(project: Project, build: KeptBuild, recipe: Recipe) -> None:
    project.view.pop("build hidden", None)
    project.keep_build(build)  # as the latest, since builds can share a step
    project.edit(recipe)


def _watch_search(project: Project, job: BuildJob) -> None:
    """The rest of the page waits, faded. Each update of the bar lets a click end this run."""

    def family() -> type[Family]:
        """A build settles the family before its first step."""
        return family_for(project.columns, job.steps[0].recipe if job.steps else job.before)

    build_scores.cards(family(), None)
    bar = _bar_and_stop(project, job)
    chart, words = (column.empty() for column in st.columns(2, gap="medium"))

    def preview(steps: list[Step]) -> None:
        loss = build_scores.loss_label(family())
        chart.vega_lite_chart(path_chart(steps, loss, len(steps) - 1, _HEIGHT), alt=_ABOUT_CHART)
        words.markdown("  \n".join(_in_words(step, step.score) for step in steps[-8:]))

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
    key = "stop honest score" if job.found else "stop build"
    return bar_and_stop(partial(_stop, project), key, job.stopped)


def _stop(project: Project) -> None:
    if job := build_job.current(project):
        job.stopped = True
