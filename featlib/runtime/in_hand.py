"""The fits and caches that are kept between clicks, all within one budget."""

import threading
from typing import Protocol
from weakref import WeakKeyDictionary

from featlib.runtime import limits


class Holder(Protocol):
    @property
    def nbytes(self) -> int: ...
    def clear(self) -> None: ...


_lock = threading.Lock()
_holders: WeakKeyDictionary[Holder, bool] = WeakKeyDictionary()  # the idlest first; true if in use


def keep(*in_use: Holder) -> None:
    """Past the budget the idlest others let go, and work it out again when it is next needed."""
    with _lock:
        for holder in in_use:
            _holders.pop(holder, None)
        _holders.update(dict.fromkeys(_holders, False) | dict.fromkeys(in_use, True))
    lend(0)


def lend(nbytes: int) -> int:
    """Leave so much of the budget free, if the idle holders can. Gives the bytes let go."""
    with _lock:
        holders = dict(_holders)
    excess = nbytes + sum(each.nbytes for each in holders) - limits.current().resting_bytes
    freed = 0
    for holder, is_in_use in holders.items():
        if freed < excess and holder.nbytes and not is_in_use:
            freed += holder.nbytes
            holder.clear()
    return freed
