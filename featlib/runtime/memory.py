"""Memory between clicks: the fits and caches that are kept, all within one budget, and handing
what is freed back to a shared host, which counts it for as long as the process keeps it.

Each click runs on a new thread, and left alone both glibc and Arrow keep a store for each thread.
"""

import ctypes
import gc
import mmap
import platform
import threading
from functools import cache
from pathlib import Path
from typing import Protocol
from weakref import WeakKeyDictionary

import pyarrow as pa

from featlib.runtime import limits

_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD, _M_ARENA_MAX = -1, -3, -8  # see `man mallopt`
_LARGE_BYTES = limits.MB  # so much goes back to the system as soon as it is freed
_UNTIDY_BYTES = 25 * limits.MB  # that the process may grow by before it tidies up

_tidy_size = 0


@cache
def prepare() -> None:
    """Let any thread, and Arrow too, use what another has freed."""
    if glibc := _hosts_glibc():
        gc.collect()
        gc.freeze()  # or every collection would go through all that is imported
        pa.set_memory_pool(pa.system_memory_pool())
        glibc.mallopt(_M_ARENA_MAX, 1)
        glibc.mallopt(_M_MMAP_THRESHOLD, _LARGE_BYTES)
        glibc.mallopt(_M_TRIM_THRESHOLD, 4 * _LARGE_BYTES)


def tidy_up(coming: int = 0) -> None:
    """Collect once the process has grown, or is about to by `coming` bytes. Streamlit is told not
    to after each run, and a fit that is let go stays until then."""
    global _tidy_size
    if glibc := _hosts_glibc():
        size = _resident_bytes()
        if size + coming > _tidy_size + _UNTIDY_BYTES:
            gc.collect()
            glibc.malloc_trim(0)
            _tidy_size = _resident_bytes()
        else:
            _tidy_size = min(_tidy_size, size)


def _hosts_glibc() -> ctypes.CDLL | None:
    return _glibc() if limits.is_hosted() else None


@cache
def _glibc() -> ctypes.CDLL | None:
    return ctypes.CDLL(None) if platform.libc_ver()[0] == "glibc" else None


def _resident_bytes() -> int:
    return int(Path("/proc/self/statm").read_text().split()[1]) * mmap.PAGESIZE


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
