"""One table's cache: least recently used entries go once a byte budget is passed."""

import threading
from collections import OrderedDict
from collections.abc import Callable, Hashable
from typing import Any

import pandas as pd

_ENTRY_OVERHEAD = 2000  # so that many small entries also meet the budget


class Cache:
    """Entries are stored only when whole and never change, so threads may share them, and work
    that is interrupted leaves nothing behind. A value, or each in a list, has its `nbytes`."""

    def __init__(self, budget: int) -> None:
        self.budget = budget
        self.nbytes = 0
        self._reserved = 0
        self._entries: OrderedDict[Hashable, tuple[Any, int]] = OrderedDict()
        self._lock = threading.Lock()

    def __reduce__(self) -> tuple[type, tuple[int]]:
        """A copy starts empty, so that a Lab or a Fit can be sent to another process."""
        return Cache, (self.budget,)

    def get[T](self, key: Hashable, build: Callable[[], T]) -> T:
        value = self.peek(key)
        return self.put(key, build()) if value is None else value

    def peek(self, key: Hashable) -> Any:
        with self._lock:
            if (entry := self._entries.get(key)) is None:
                return None
            self._entries.move_to_end(key)
            return entry[0]

    def put[T](self, key: Hashable, value: T) -> T:
        size = nbytes_of(value) + _ENTRY_OVERHEAD
        with self._lock:
            self.nbytes += size - self._entries.pop(key, (None, 0))[1]
            self._entries[key] = value, size
            self._trim()
        return value

    def clear(self) -> None:
        with self._lock:
            self._entries.clear()
            self.nbytes = 0

    def reserve(self, nbytes: int) -> None:
        """Let the model in hand fit, even past the budget: it is in memory anyway."""
        self._reserved = nbytes

    def _trim(self) -> None:
        while self.nbytes > max(self.budget, self._reserved) and len(self._entries) > 1:
            self.nbytes -= self._entries.popitem(last=False)[1][1]


def nbytes_of(value: object) -> int:
    if isinstance(value, list):
        return sum(map(nbytes_of, value))
    return getattr(value, "nbytes", 0)


def table_bytes(table: pd.DataFrame) -> int:
    return int(table.memory_usage(deep=True).sum()) + _ENTRY_OVERHEAD * table.shape[1]
