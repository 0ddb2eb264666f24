"""A check's verdict, and the change to the recipe that would answer it."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property

from featlib.models.changes import Change

LEVEL = 0.01  # several checks run at once, so 0.05 would often cry wolf


@dataclass(frozen=True, eq=False)
class Check:
    name: str
    ok: bool
    reading: str  # plain text, which may hold the user's column names
    help: str
    find_remedy: Callable[[], Change | None] = field(default=lambda: None, repr=False)

    @cached_property
    def remedy(self) -> Change | None:
        """Found on first use, because each candidate is fitted before it is offered."""
        return None if self.ok else self.find_remedy()


def p_is(p: float) -> str:
    """
    >>> p_is(0.04213), p_is(3e-9)
    ('p = 0.042', 'p < 0.001')
    """
    return "p < 0.001" if p < 0.001 else f"p = {p:.3f}"
