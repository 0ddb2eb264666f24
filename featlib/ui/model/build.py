"""Build on the Model page: the search as it goes, its honest score, and the choice of a step."""

import time
from typing import Any

import streamlit as st

from featlib import running
from featlib.charts.build import PICKED, path_chart
from featlib.charts.style import format_for, number
from featlib.errors import counted
from featlib.ui.jobs import WAITING
from featlib.ui.model import build_job
from featlib.ui.model.build_job import BuildJob
from featlib.ui.text import plain
from featlib.ui.widgets import bound, guarded, setting
from featlib.ui.workspace import Bench

_HEIGHT = 240
_LEFT_OUT = "left out of builds"
_ABOUT_CHART = "The error at each step, against the number of terms"
_ABOUT_BUTTON = (
    "Search every usable column for a model that is accurate and still readable: curves, logs, "
    "ratios, date parts and pairs. It keeps your target, rows and folds, and can be undone."
)
_ABOUT_SCORES = {
    "Built model": "The whole build is repeated inside each fold, and scored on rows that it "
    "never saw. This is the score to quote.",
    "Plain model": "Every column as it stands, with no curves or pairs, on the same folds.",
    "Gradient boosting": "scikit-learn's histogram gradient boosting with its defaults, on the "
    "same folds. It is hard to beat, and cannot be read.",
}


def button(bench: Bench) -> None:
    job = build_job.current(bench)
    st.button(
        "Build",
        icon=":material/auto_awesome:",
        type="primary",
        size="small",
        key="build",
        on_click=guarded(lambda: build_job.start(bench, bench.view.get(_LEFT_OUT, ()))),
        disabled=job is not None and job.is_searching,
        help=_ABOUT_BUTTON,
    )


def draw(bench: Bench) -> bool:
    """Gives whether the build is on show, with a headline of its own."""
    with st.container():  # always there, so that what follows keeps its place
        job = build_job.current(bench)
        if job is None:
            return False
        if job.is_searching:
            place = st.empty()
            with place.container():
                _watch_search(bench, job)
            place.empty()
            st.rerun()
        if job.error:
            bench.view.pop("build")
            raise job.error
        if job.best is None:
            if job.problem and bench.recipe == job.before:
                st.error(plain(f"Nothing was built. {job.problem}"), icon=":material/error:")
            return False
        if not job.offered:
            job.offered = True
            if bench.recipe == job.before:  # or the user has moved on, and their edit stays
                _take(bench, job.best)
            st.rerun()
        return _result(bench, job)


def _result(bench: Bench, job: BuildJob) -> bool:
    step, is_running = job.step_of(bench.recipe), job.is_alive()
    if step is None or job.closed:
        _reminder(bench, job, step)
        if is_running:
            _watch_scoring(bench)
        return False
    _scores(job, is_running)
    if is_running:
        _watch_scoring(bench)
    else:
        st.markdown(_verdict(job, step))
    _steps(bench, job, step)
    _footer(bench, job, step)
    return True


def _watch_search(bench: Bench, job: BuildJob) -> None:
    """The rest of the page waits, faded. Each update of the bar lets a click end this run."""
    _scores(job, is_running=True)
    bar = _bar_and_stop(bench, job)
    chart, words = (column.empty() for column in st.columns(2, gap="medium"))
    shown = 0
    running.let_go()
    while job.is_searching:
        steps = job.steps[:]
        if len(steps) > shown:
            shown = len(steps)
            path = path_chart(steps, _loss_label(job), shown - 1, _HEIGHT)
            chart.vega_lite_chart(path, alt=_ABOUT_CHART)
            words.markdown("  \n".join(_in_words(job, step.number) for step in steps[-8:]))
        _show_progress(bar, job, "Trying curves, logs, ratios and pairs…")
        job.join(0.2)


@st.fragment(run_every=1)
def _watch_scoring(bench: Bench) -> None:
    """A fragment, so that the model can be read and edited meanwhile."""
    job = build_job.current(bench)
    if job is None or not job.is_alive():
        st.rerun()
    bar = _bar_and_stop(bench, job)
    _show_progress(bar, job, "For the honest score, building again inside each fold…")


def _bar_and_stop(bench: Bench, job: BuildJob) -> Any:
    """Gives the place for the progress bar."""
    with st.container(horizontal=True, vertical_alignment="center", wrap=False):
        bar = st.container(width="stretch").empty()
        st.button(
            "Stop",
            icon=":material/stop:",
            size="small",
            key="stop build" if job.best is None else "stop honest score",
            on_click=_stop,
            args=[bench],
            disabled=job.stopped,
        )
    return bar


def _show_progress(bar: Any, job: BuildJob, text: str) -> None:
    job.watched = time.monotonic()
    if job.stopped:
        text = "Stopping…"
    elif job.is_waiting:
        text = WAITING
    bar.progress(min(job.share, 1.0), text)


def _scores(job: BuildJob, is_running: bool) -> None:
    family = job.family
    headline = family.metrics[family.headline].label
    with st.grid(3, min_column_width=170):
        for name, about in _ABOUT_SCORES.items():
            value, loss = "…" if is_running else "–", "–"
            if job.honest:
                scores = job.honest.table.loc[name]
                value = format_for(headline)(scores[family.headline])
                loss = number(scores[family.loss])
            honest = "honest " if name == "Built model" else ""
            st.metric(
                f"{name}: {honest}{_in_a_sentence(headline)}",
                value,
                delta=f"{_loss_label(job)} {loss}",
                delta_color="off",
                delta_arrow="off",
                help=about,
                border=True,
            )


def _verdict(job: BuildJob, step: int) -> str:
    if job.honest is None:
        why = job.problem or "It was stopped. Press Build to run it to the end."
        return f"There is no honest score. {plain(why)}"
    if step != job.best:
        return f"These scores are for the build's own choice, step {job.best}, and not step {step}."
    own, plain_model, boosting = job.honest.table.loc[list(_ABOUT_SCORES), job.family.loss]
    rivals = {"the plain model's": plain_model, "gradient boosting's": boosting}
    gaps = [f"{_gap(own / loss)} {name}" for name, loss in rivals.items() if loss > 0]
    if not gaps:
        return "These scores are on rows that the models never saw."
    loss_name = _in_a_sentence(_loss_label(job))
    return f"On rows it never saw, the built model's {loss_name} is {' and '.join(gaps)}."


def _gap(ratio: float) -> str:
    """
    >>> [_gap(ratio) for ratio in (0.62, 1.003, 1.05, 3)]
    ['**38% below**', '**level with**', '**5% above**', '**3 times**']
    """
    if abs(ratio - 1) <= 0.005:
        return "**level with**"
    if ratio >= 1.995:
        return f"**{number(ratio, 2)} times**"
    return f"**{min(abs(ratio - 1), 0.99):.0%} {'below' if ratio < 1 else 'above'}**"


def _steps(bench: Bench, job: BuildJob, step: int) -> None:
    chart, words = st.columns(2, gap="medium")
    key = bench.key(f"build path {step}")

    def take_picked() -> None:
        for point in st.session_state[key]["selection"][PICKED]:
            _take(bench, point["step"])

    chart.vega_lite_chart(
        path_chart(job.steps, _loss_label(job), step, _HEIGHT),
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
            key=bench.key("build step"),
            value=step,
            on_edit=lambda number: _take(bench, number),
            label_visibility="collapsed",
        )


def _in_words(job: BuildJob, at: int) -> str:
    step = job.steps[at]
    chosen = " :orange-badge[chosen]" if at == job.best else ""
    score = f"→\N{NO-BREAK SPACE}{number(step.score)}"
    return f":gray[{at}.] {plain(step.edit, 100)} :gray[{score}]{chosen}"


def _footer(bench: Bench, job: BuildJob, step: int) -> None:
    why = ", the smallest within noise of the best" if step == job.best else ""
    notes = [*job.notes, *(job.honest.notes if job.honest else ())]
    with st.container(horizontal=True, vertical_alignment="center", gap="small", wrap=False):
        st.caption(
            f"In use: step {step}, with {counted(job.steps[step].terms, 'term')}{why}. Click any "
            f"step to take its model. {plain(' '.join(notes), 900)}",
            width="stretch",
            wrap=True,
        )
        with st.popover("Columns", icon=":material/view_column:", type="tertiary", size="small"):
            _pick_columns(bench)
        st.button(
            "Hide",
            icon=":material/close:",
            type="tertiary",
            size="small",
            on_click=_hide,
            args=[bench],
        )


def _pick_columns(bench: Bench) -> None:
    offered = build_job.columns_on_offer(bench.columns, bench.recipe)
    setting(
        bench,
        st.multiselect,
        _LEFT_OUT,
        "Columns to leave out",
        [name for name in bench.view.get(_LEFT_OUT, []) if name in offered],
        options=offered,
        max_selections=max(len(offered) - 1, 1),
        select_all=False,
        placeholder="None",
        width=300,
    )
    st.caption("Leave out what will not be known when you predict, and press **Build** again.")


def _reminder(bench: Bench, job: BuildJob, step: int | None) -> None:
    """One line in place of the panel."""
    assert job.best is not None
    text = f"The built model has {counted(job.steps[job.best].terms, 'term')}"
    if job.honest:
        label = job.family.metrics[job.family.headline].label
        score = format_for(label)(job.honest.metrics[job.family.headline])
        text += f", and an honest {_in_a_sentence(label)} of **{score}**"
    with st.container(horizontal=True, vertical_alignment="center", gap="xsmall"):
        st.caption(f":material/auto_awesome: {text}.", width="content")
        st.button(
            ":primary[Use it]" if step is None else ":primary[Show the build]",
            type="tertiary",
            size="small",
            on_click=_take,
            args=[bench, job.best if step is None else step],
        )


def _loss_label(job: BuildJob) -> str:
    return job.family.metrics[job.family.loss].label


def _in_a_sentence(label: str) -> str:
    """Log loss loses its capital, and RMSE keeps all four."""
    return label.lower() if label[1:].islower() else label


def _take(bench: Bench, step: int) -> None:
    job = build_job.current(bench)
    if job and step in range(len(job.steps)):
        job.closed = False
        bench.edit(job.steps[step].recipe)


def _stop(bench: Bench) -> None:
    if job := build_job.current(bench):
        job.stopped = True


def _hide(bench: Bench) -> None:
    if job := build_job.current(bench):
        job.closed = True
