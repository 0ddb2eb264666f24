"""Silencing a library's expected warnings on one thread.

`warnings.catch_warnings` swaps the filters of the whole process, and two threads that overlap in
it leave every warning ignored for good.
"""

import warnings
from contextvars import ContextVar
from typing import Any

_IS_QUIET = ContextVar("is_quiet", default=False)


class _AnyWhileQuiet(type):
    def __subclasscheck__(cls, subclass: type) -> bool:
        return _IS_QUIET.get()


class Silenced(Warning, metaclass=_AnyWhileQuiet):
    """As a filter's category, it matches every warning within `quietly`, and none outside."""


def quietly(function: Any, *arguments: Any, **options: Any) -> Any:
    """Call a function, and ignore its warnings."""
    if not warnings.filters or warnings.filters[0][2] is not Silenced:
        warnings.simplefilter("ignore", Silenced)
    token = _IS_QUIET.set(True)
    try:
        return function(*arguments, **options)
    finally:
        _IS_QUIET.reset(token)
