"""The fits and caches that are kept between clicks, all within one budget."""

import threading
from typing import Protocol
from weakref import WeakKeyDictionary

from featlib import limits


class Holder(Protocol):
    @property
    def nbytes(self) -> int: ...
    def clear(self) -> None: ...


_lock = threading.Lock()
_holders: WeakKeyDictionary[Holder, None] = WeakKeyDictionary()  # the idlest first


def keep(*in_use: Holder) -> None:
    """Past the budget the idlest others let go, and work it out again when it is next needed."""
    with _lock:
        for holder in in_use:
            _holders.pop(holder, None)
        others = list(_holders)
        _holders.update(dict.fromkeys(in_use))
    excess = sum(each.nbytes for each in [*others, *in_use]) - limits.current().resting_bytes
    for holder in others:
        if excess > 0 and holder.nbytes:
            excess -= holder.nbytes
            holder.clear()
