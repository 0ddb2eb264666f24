"""Keep BLAS and OpenMP to one thread while the engine works.

The engine makes many small calls, in turn to numpy's BLAS and to scipy's. Their two thread pools
spin against each other, which doubles the time of a refit on two cores.
"""

import threading
from collections.abc import Iterator
from contextlib import ContextDecorator, contextmanager
from typing import Any

import scipy.linalg  # noqa: F401 - loads scipy's BLAS, so that the controller finds it
import sklearn  # noqa: F401 - and likewise its OpenMP
from threadpoolctl import OpenBLASController, ThreadpoolController

_POOLS = ThreadpoolController()


class _OneThread(ContextDecorator):
    """The limit is process-wide, so the first caller in sets it and the last one out lifts it.
    Each then gives up control, or threadpoolctl would ignore every other thread."""

    def __init__(self) -> None:
        self._blas = _POOLS.select(user_api="blas")
        self._lock = threading.Lock()
        self._callers = 0
        self._limit: Any = None

    def __enter__(self) -> None:
        with self._lock:
            if not self._callers:
                self._limit = self._blas.limit(limits=1)
                OpenBLASController.clear_controlling_thread()
            self._callers += 1

    def __exit__(self, *exception: object) -> None:
        with self._lock:
            self._callers -= 1
            if not self._callers:
                self._limit.restore_original_limits()
                OpenBLASController.clear_controlling_thread()


one_thread = _OneThread()


@contextmanager
def one_openmp_thread() -> Iterator[None]:
    """For boosted trees, whose threads make them up to ten times slower when a core is busy."""
    with _POOLS.select(user_api="openmp").limit(limits=1):
        yield
