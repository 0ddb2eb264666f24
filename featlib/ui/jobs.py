"""Long work that can be stopped and still give its best so far.

A click ends a Streamlit run wherever it is, so the work has a thread of its own and the run only
watches. Work that nobody watches gives up by itself.
"""

import threading
import time
from collections.abc import Callable, Hashable, Iterator
from copy import copy
from typing import Any, TypeVar

import streamlit as st

from featlib import limits, running
from featlib.budget import Progress
from featlib.errors import FeatlibError
from featlib.ui.workspace import Bench

T = TypeVar("T")
CLICKS_OF_TIME = 10  # these jobs are many searches long, and each search has its own budget
WAITING = "Waiting for other work on this server to finish…"


class _Abandoned(Exception):
    """Nobody wants even the best so far."""


_ENDINGS = _Abandoned, FeatlibError, running.Overdue, MemoryError


class Job(threading.Thread):
    unwatched_seconds = 3

    def __init__(self, key: Hashable, work: Callable[[Progress], Any]) -> None:
        super().__init__(daemon=True)
        self.key, self.work = key, work
        self.share, self.watched = 0.0, time.monotonic()
        self.stopped = self.abandoned = False
        self.result: Any = None
        self.parts: list[Any] = []  # so far, of work that yields its results
        self.error: Exception | None = None
        self.turn: running.Job | None = None

    def run(self) -> None:
        try:
            seconds = CLICKS_OF_TIME * limits.current().job_seconds
            with running.job(seconds) as self.turn, running.heeding(self._end_if_abandoned):
                result = self.work(self._report)
                if isinstance(result, Iterator):
                    for part in result:
                        self.parts.append(part)
                    result = self.parts
            self.result = result
        except _ENDINGS as error:
            self.error = copy(error)  # without its traceback, which holds all that the work held
        except Exception as error:  # raised again in the page's own thread
            self.error = error

    @property
    def is_waiting(self) -> bool:
        return self.turn is not None and self.turn.is_waiting

    def _end_if_abandoned(self) -> None:
        self._report(self.share)
        if self.abandoned:
            raise _Abandoned

    def _report(self, share: float) -> bool:
        self.share = max(self.share, share)
        self.abandoned |= time.monotonic() - self.watched > self.unwatched_seconds
        return self.stopped or self.abandoned


def watch(
    bench: Bench,
    slot: str,
    key: Hashable,
    text: str,
    work: Callable[[Progress], T],
    preview: Callable[[list[Any]], object] | None = None,
) -> T:
    """The work's result, kept until the slot is given another key. Shows progress meanwhile.
    Of work that yields its results, `preview` is given those so far whenever there are more."""
    running.let_go()
    jobs = _jobs(bench)
    job = jobs.get(slot)
    if job is None or job.key != key or job.abandoned:
        forget(bench, slot)
        job = jobs[slot] = Job(key, work)
        job.start()
    job.watched = time.monotonic()
    job.join(0.3)
    place = st.empty()  # always there, so that what follows keeps its place from run to run
    if job.is_alive():
        with place.container(horizontal=True, vertical_alignment="bottom", wrap=False):
            bar = st.progress(job.share, text)
            st.button(
                "Stop",
                icon=":material/stop:",
                key=f"stop {slot}",
                on_click=_stop,
                args=(bench, slot),
            )
        shown = 0
        while job.is_alive():
            if preview and len(parts := job.parts[:]) > shown:
                preview(parts)
                shown = len(parts)
            job.watched = time.monotonic()
            bar.progress(job.share, WAITING if job.is_waiting else text)
            job.join(0.2)
        place.empty()
    if job.stopped:
        with place.container(horizontal=True, vertical_alignment="center"):
            st.button(
                "Run again",
                icon=":material/replay:",
                key=f"again {slot}",
                on_click=forget,
                args=(bench, slot),
            )
            st.caption("Stopped, so this is only what was done by then.")
    if isinstance(job.error, _Abandoned):  # another tab has given the slot other work
        st.info("This was stopped by newer work on the same project.")
        st.stop()
    if job.error:
        raise copy(job.error) if isinstance(job.error, _ENDINGS) else job.error
    return job.result


def forget(bench: Bench, slot: str) -> None:
    if job := _jobs(bench).pop(slot, None):
        job.abandoned = True


def _stop(bench: Bench, slot: str) -> None:
    if job := _jobs(bench).get(slot):
        job.stopped = True


def _jobs(bench: Bench) -> dict[str, Job]:
    return bench.remember("jobs", "all", dict)
