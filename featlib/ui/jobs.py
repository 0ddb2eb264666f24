"""Watching long work.

A click ends a Streamlit run wherever it is, so the work has a thread of its own and the run only
watches.
"""

import time
from collections.abc import Callable, Hashable
from copy import copy
from functools import partial
from typing import Any

import streamlit as st

from featlib.projects.project import Project
from featlib.runtime import running
from featlib.runtime.budget import Progress
from featlib.runtime.jobs import ENDINGS, Abandoned, Job

WAITING = "Waiting for other work on this server to finish…"


def watch[T](
    project: Project,
    slot: str,
    key: Hashable,
    text: str,
    work: Callable[[Progress], T],
    preview: Callable[[list[Any]], object] | None = None,
) -> T:
    """The work's result, kept until the slot is given another key. Shows progress meanwhile.
    Of work that yields its results, `preview` is given those so far whenever there are more."""
    job = _jobs(project).get(slot)
    if job is None or job.key != key or job.abandoned:
        forget(project, slot)
        job = _jobs(project)[slot] = Job(key, work)
        job.start()
    running.let_go()
    job.watched = time.monotonic()
    job.join(0.3)
    place = st.empty()  # always there, so that what follows keeps its place from run to run
    if job.is_alive():
        with place:
            bar = bar_and_stop(partial(_stop, project, slot), f"stop {slot}", job.stopped)
        follow(job, bar, text, preview)
        place.empty()
    if job.stopped:
        with place.container(horizontal=True, vertical_alignment="center"):
            st.button(
                "Run again",
                icon=":material/replay:",
                key=f"again {slot}",
                on_click=forget,
                args=(project, slot),
            )
            st.caption("Stopped, so this is only what was done by then.")
    if isinstance(job.error, Abandoned):  # another tab has given the slot other work
        st.info("This was stopped by newer work on the same project.")
        st.stop()
    if job.error:
        raise copy(job.error) if isinstance(job.error, ENDINGS) else job.error
    return job.result


def bar_and_stop(stop: Callable[[], None], key: str, is_stopping: bool) -> Any:
    """Gives the place for the progress bar."""
    with st.container(horizontal=True, vertical_alignment="center", wrap=False):
        bar = st.container(width="stretch").empty()
        icon = ":material/stop:"
        st.button("Stop", icon=icon, size="small", key=key, on_click=stop, disabled=is_stopping)
    return bar


def show_progress(bar: Any, job: Job, text: str) -> None:
    """This also tells the job that it is watched, and lets a click end the run."""
    job.watched = time.monotonic()
    if job.stopped:
        text = "Stopping…"
    elif job.is_waiting:
        text = WAITING
    bar.progress(min(job.share, 1.0), text)


def follow(
    job: Job,
    bar: Any,
    text: str,
    preview: Callable[[list[Any]], object] | None,
    until: Callable[[], bool] = lambda: False,
) -> None:
    """Show its progress and its parts so far, until it ends."""
    running.let_go()
    shown = 0
    while job.is_alive() and not until():
        if preview and len(parts := job.parts[:]) > shown:
            preview(parts)
            shown = len(parts)
        show_progress(bar, job, text)
        job.join(0.2)


def forget(project: Project, slot: str) -> None:
    if job := _jobs(project).pop(slot, None):
        job.abandoned = True


def _stop(project: Project, slot: str) -> None:
    if job := _jobs(project).get(slot):
        job.stopped = True


def _jobs(project: Project) -> dict[str, Job]:
    return project.remember("jobs", "all", dict)
