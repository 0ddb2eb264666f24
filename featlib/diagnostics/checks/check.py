"""A check's verdict, and the change to the recipe that would answer it."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

from featlib.engine.design import Design
from featlib.errors import FeatlibError
from featlib.features.recipe import Recipe
from featlib.models.fitted import FittedModel

LEVEL = 0.01  # several checks run at once, so 0.05 would often cry wolf


class Remedy(NamedTuple):
    label: str
    recipe: Recipe


@dataclass(frozen=True, eq=False)
class Check:
    name: str
    ok: bool
    reading: str  # plain text, which may hold the user's column names
    help: str
    find_remedy: Callable[[], Remedy | None] = field(default=lambda: None, repr=False)

    @cached_property
    def remedy(self) -> Remedy | None:
        """Found on first use, because each candidate is fitted before it is offered."""
        return None if self.ok else self.find_remedy()


def first_that_fits(
    fit: FittedModel,
    candidates: Iterable[Remedy],
    helps: Callable[[FittedModel], bool] = lambda _: True,
) -> Remedy | None:
    for remedy in candidates:
        fit.design.size.make_room(fit.design.size.cells)  # for a second fit beside it
        try:
            if remedy.recipe != fit.recipe and helps(
                FittedModel(Design(fit.design.columns, remedy.recipe))
            ):
                return remedy
        except FeatlibError:
            continue
    return None


def first_that_predicts_better(fit: FittedModel, candidates: Iterable[Remedy]) -> Remedy | None:
    at = "cv", fit.family.loss
    return first_that_fits(fit, candidates, lambda new: new.metrics.at[at] < fit.metrics.at[at])


def p_is(p: float) -> str:
    """
    >>> p_is(0.04213), p_is(3e-9)
    ('p = 0.042', 'p < 0.001')
    """
    return "p < 0.001" if p < 0.001 else f"p = {p:.3f}"
