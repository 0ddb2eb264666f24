"""The one runner of long work: a thread that can be stopped and still give its best so far."""

import threading
import time
from collections.abc import Callable, Hashable, Iterator
from copy import copy
from typing import Any

from featlib.errors import FeatlibError
from featlib.runtime import limits, running
from featlib.runtime.budget import Progress

CLICKS_OF_TIME = 10  # these jobs are many searches long, and each search has its own budget


class Abandoned(Exception):
    """Nobody wants even the best so far."""


ENDINGS = Abandoned, FeatlibError, running.Overdue, MemoryError


class Job(threading.Thread):
    """Work that nobody watches gives up by itself. Once it ends, it holds only its result."""

    unwatched_seconds = 3

    def __init__(self, key: Hashable, work: Callable[[Progress], Any]) -> None:
        super().__init__(daemon=True)
        self.key, self._work = key, [work]
        self.share, self.watched = 0.0, time.monotonic()
        self.stopped = self.abandoned = False
        self.result: Any = None
        self.parts: list[Any] = []  # so far, of work that yields its results
        self.error: Exception | None = None
        self.turn: running.Turn | None = None

    def run(self) -> None:
        try:
            seconds = CLICKS_OF_TIME * limits.current().job_seconds
            with running.job(seconds) as self.turn, running.heeding(self._end_if_abandoned):
                result = self._work.pop()(self._report)
                if isinstance(result, Iterator):
                    for part in result:
                        self.parts.append(part)
                    result = self.parts
            self.result = result
        except ENDINGS as error:
            self.error = copy(error)  # without its traceback, which holds all that the work held
        except Exception as error:  # raised again in the page's own thread
            self.error = error

    @property
    def is_waiting(self) -> bool:
        return self.turn is not None and self.turn.is_waiting

    def _end_if_abandoned(self) -> None:
        self._report(self.share)
        if self.abandoned:
            raise Abandoned

    def _report(self, share: float) -> bool:
        self.share = max(self.share, share)
        self.abandoned |= time.monotonic() - self.watched > self.unwatched_seconds
        return self.stopped or self.abandoned
