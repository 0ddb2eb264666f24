"""The clock of a long computation, which also reports progress and hears a request to stop."""

import math
from collections.abc import Callable
from contextlib import AbstractContextManager
from numbers import Real

from featlib.errors import FeatlibError
from featlib.runtime import limits, running

DEFAULT_SECONDS = 60
# Past its time, work has this share more, and this many seconds, to finish what it has in hand.
_GRACE_SHARE, _GRACE_SECONDS = 0.1, 0.25

# Called often with the share done, from 0 to 1. It returns True to stop the work.
Progress = Callable[[float], object]


class Stopped(Exception):
    """Time ran out, or the caller asked to stop. Never leaves this package."""


class Budget:
    def __init__(self, seconds: float | None = None, progress: Progress | None = None) -> None:
        if seconds is not None and not (isinstance(seconds, Real) and seconds > 0):
            raise FeatlibError(f"The time budget must be a positive number, not '{seconds}'.")
        if progress is not None and not callable(progress):
            raise FeatlibError(f"'progress' must be a function, not '{progress}'.")
        self.seconds = min(seconds or DEFAULT_SECONDS, limits.current().search_seconds)
        self.done = 0.0
        self.cancelled = False
        self._progress = progress
        self._start = running.clock()

    @classmethod
    def unlimited(cls) -> Budget:
        budget = cls()
        budget.seconds = math.inf
        return budget

    @property
    def elapsed(self) -> float:
        return running.clock() - self._start

    @property
    def reason(self) -> str:
        return "was stopped" if self.cancelled else f"used up its {self.seconds:g} seconds"

    def check(self) -> None:
        spent = self.elapsed / self.seconds
        if self._progress and self._progress(float(min(1, max(self.done, spent)))) is True:
            self.cancelled = True
        if self.cancelled or spent > 1:
            raise Stopped

    def enforced(self) -> AbstractContextManager[None]:
        """Inside, even one slow fit raises Stopped soon after the time is up."""

        def stop_if_late() -> None:
            if self.elapsed > (1 + _GRACE_SHARE) * self.seconds + _GRACE_SECONDS:
                raise Stopped

        return running.heeding(stop_if_late)
