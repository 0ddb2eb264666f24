"""The fits and caches that projects keep between clicks, all within one budget."""

import threading
from typing import Protocol
from weakref import WeakKeyDictionary

from featlib import limits


class Holder(Protocol):
    def release(self) -> None: ...


_lock = threading.Lock()
_sizes: WeakKeyDictionary[Holder, int] = WeakKeyDictionary()  # the idlest first


def keep(holder: Holder, nbytes: int) -> None:
    """Past the budget the idlest others let go, and work it out again on their next click."""
    released = []
    with _lock:
        _sizes.pop(holder, None)
        excess = sum(_sizes.values()) + nbytes - limits.current().resting_bytes
        for other in list(_sizes):
            if excess > 0:
                excess -= _sizes.pop(other)
                released.append(other)
        _sizes[holder] = nbytes
    for other in released:
        other.release()


def forget(holder: Holder) -> None:
    with _lock:
        _sizes.pop(holder, None)
