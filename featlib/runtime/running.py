"""Work in progress: where it can be interrupted, and how the jobs of one process share memory.

The engine calls `checkpoint` in its long loops, and `claim` before it spends memory. Outside a
`job`, as in a notebook, neither waits for anything.
"""

import math
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from contextvars import ContextVar
from dataclasses import dataclass

from featlib.runtime import limits, memory

# Called at checkpoints. It ends the work by raising an exception.
Listener = Callable[[], object]

_LISTEN_SECONDS = 0.05
_SLOW_SECONDS = 1
MOST_SLOW_JOBS = 3  # at once; quick ones pass them


class Overdue(Exception):
    """A job passed the host's time limit. Not a FeatlibError, which callers take for a fault of
    one recipe, and carry on without it."""


@dataclass(eq=False)
class _Listening:
    listeners: tuple[Listener, ...]
    due: float = 0.0


@dataclass(eq=False)
class Turn:
    seconds: float  # of its own thread's time, so that a busy host does not count against it
    started: float
    nbytes: int = 0
    is_slow: bool = False
    waited: float = 0.0
    is_waiting: bool = False


_LISTENING: ContextVar[_Listening | None] = ContextVar("listening", default=None)
_JOB: ContextVar[Turn | None] = ContextVar("job", default=None)
_room = threading.Condition()
_holders: set[Turn] = set()


def checkpoint() -> None:
    """A place where the work may end, or wait its turn. No lock may be held here."""
    listening = _LISTENING.get()
    if listening is None or time.monotonic() < listening.due:
        return
    _listen(listening)
    if current := _JOB.get():
        spent = time.thread_time() - current.started
        if spent > current.seconds:
            raise Overdue(
                f"This needs more than the {current.seconds:g} seconds that a shared server "
                "allows. Use fewer folds, features or rows, or run Feature Lab on your computer."
            )
        if spent > _SLOW_SECONDS and not current.is_slow:
            _wait(current, lambda: _take_slow_place(current))


def heeding(listener: Listener) -> AbstractContextManager[None]:
    """Checkpoints inside call this listener too."""
    outer = _LISTENING.get()
    return _listening(_Listening((*(outer.listeners if outer else ()), listener)))


def uninterrupted() -> AbstractContextManager[None]:
    """For a change that must not be left half made."""
    return _listening(None)


@contextmanager
def job(seconds: float | None = None) -> Iterator[Turn]:
    """Work that takes turns with the process's other jobs. One inside another is part of it."""
    if current := _JOB.get():
        yield current
        return
    current = Turn(seconds or limits.current().job_seconds, time.thread_time())
    token = _JOB.set(current)
    try:
        with heeding(lambda: None):
            yield current
    finally:
        let_go()
        _JOB.reset(token)


def claim(nbytes: int) -> None:
    """Wait until this job may hold so much. It keeps its largest claim until it ends.
    One that needs more than all jobs share runs alone, in the room of the kept fits too."""
    current, shared = _JOB.get(), limits.current().running_bytes
    nbytes, overflow = min(nbytes, shared), max(nbytes - shared, 0)
    if current is None:
        return
    more = max(nbytes - current.nbytes, 0)
    if more:
        _wait(current, lambda: _take_memory(current, nbytes, shared))
    if overflow:
        more += memory.lend(overflow)
    memory.tidy_up(more)  # a job's own earlier fits too, as when it scores many pins


def let_go() -> None:
    """Give up this job's claim, as it must before it waits for another job."""
    if current := _JOB.get():
        memory.tidy_up()
        with _room:
            current.nbytes, current.is_slow = 0, False
            _holders.discard(current)
            _room.notify_all()


def clock() -> float:
    """Seconds, less those that this job has spent waiting for its turn."""
    current = _JOB.get()
    return time.perf_counter() - (current.waited if current else 0)


def _wait(current: Turn, take: Callable[[], bool]) -> None:
    """Listeners hear throughout a wait, and once more when it is over."""
    try:
        while True:
            began = time.perf_counter()
            with _room:
                was_waiting, current.is_waiting = current.is_waiting, not take()
                if current.is_waiting:
                    _room.wait(_LISTEN_SECONDS)
                    current.waited += time.perf_counter() - began
                else:
                    _holders.add(current)
            listening = _LISTENING.get()
            if listening and (was_waiting or current.is_waiting):
                _listen(listening)
            if not current.is_waiting:
                return
    finally:
        current.is_waiting = False


def _take_memory(current: Turn, nbytes: int, shared: int) -> bool:
    """A job that waits for more keeps what it has claimed, since it still holds that memory.
    When all of them wait for each other, one goes ahead."""
    others = [other for other in _holders - {current} if other.nbytes]
    has_room = sum(other.nbytes for other in others) + nbytes <= shared
    is_stuck = current.nbytes > 0 and all(other.is_waiting for other in others)
    if has_room or is_stuck:
        current.nbytes = nbytes
        return True
    current.is_slow = False  # or those who have the memory might be waiting for its place
    return False


def _take_slow_place(current: Turn) -> bool:
    current.is_slow = sum(other.is_slow for other in _holders) < MOST_SLOW_JOBS
    return current.is_slow


def _listen(listening: _Listening) -> None:
    listening.due = math.inf  # a listener may itself reach a checkpoint
    try:
        for listener in listening.listeners:
            listener()
    finally:
        listening.due = time.monotonic() + _LISTEN_SECONDS


@contextmanager
def _listening(listening: _Listening | None) -> Iterator[None]:
    token = _LISTENING.set(listening)
    try:
        yield
    finally:
        _LISTENING.reset(token)
