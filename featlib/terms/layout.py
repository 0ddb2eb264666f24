"""A model's terms side by side: where each one's columns lie, and what they are called."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property, reduce
from itertools import product
from math import prod

import numpy as np

from featlib.features.recipe import Recipe
from featlib.terms.blocks import Block, Dense, interact
from featlib.terms.columns import CONSTANT, DesignColumn
from featlib.terms.pairs import Smooth, smooth_of
from featlib.terms.term import Term


@dataclass(frozen=True)
class Part:
    """A feature or an interaction: columns that enter and leave a model together."""

    name: str
    features: tuple[str, ...]
    at: slice  # among the design's columns, where 0 is the column of ones
    sides: tuple[Term, ...]  # its columns are the products of theirs
    smooth: Smooth | None  # if it has a penalty of its own


class Layout:
    """It holds no rows, so a design and a stored model can share it."""

    def __init__(
        self, recipe: Recipe, terms: dict[str, Term], pairs: Sequence[Smooth | None]
    ) -> None:
        """`pairs` has each interaction's penalty and sides, or None for a plain product."""
        self.recipe, self.terms, self.pairs = recipe, terms, pairs
        self.parts: list[Part] = []
        self.width = 1
        for name, term in terms.items():
            self._add((name,), (term,), smooth_of(term))
        for pair, smooth in zip(recipe.interactions, pairs, strict=True):
            # A feature's own columns already hold its baseline's effect.
            plain = tuple(terms[name].contrasted or terms[name] for name in pair)
            self._add(tuple(pair), smooth.sides if smooth else plain, smooth)

    @property
    def interactions(self) -> list[Part]:
        return self.parts[len(self.terms) :]

    @cached_property
    def sides(self) -> list[Term]:
        """The features' terms, and the other forms that interactions take of them."""
        return list(dict.fromkeys(side for part in self.parts for side in part.sides))

    @cached_property
    def places(self) -> dict[str, slice]:
        """Each feature's own columns."""
        return {part.name: part.at for part in self.parts[: len(self.terms)]}

    def multiplied(self, name: str) -> list[int]:
        """Those of a feature's columns that a plain interaction multiplies: all but a baseline."""
        term, start = self.terms[name], self.places[name].start
        baseline = term.contrasted.baseline if term.contrasted else None
        return [start + place for place, output in enumerate(term.outputs) if output != baseline]

    @cached_property
    def scalers(self) -> tuple[str | None, ...]:
        """What `keys` leaves out: with them, it decides the resulting columns."""
        return tuple(term.scaler for term in self.terms.values())

    @cached_property
    def mixes(self) -> bool:
        """Whether it has powers or plain interactions, which hold shares of their lower terms."""
        has_powers = any(term.feature.degree > 1 for term in self.terms.values())
        return has_powers or any(not part.smooth for part in self.interactions)

    @property
    def encodes_target(self) -> bool:
        return any(term.encoding == "target" for term in self.terms.values())

    @property
    def from_target(self) -> np.ndarray:
        """Which columns were learned from the target. The usual tests do not hold for them."""
        encoded = np.zeros(self.width, dtype=bool)
        for part in self.parts:
            encoded[part.at] = any(side.encoding == "target" for side in part.sides)
        return encoded

    @cached_property
    def outputs(self) -> list[DesignColumn]:
        """What each resulting column is made of, the intercept's first."""
        outputs, seen = [CONSTANT], Counter([CONSTANT.name])
        for part in self.parts:
            for factors in product(*(side.outputs for side in part.sides)):
                name = DesignColumn(factors).name
                seen[name] += 1
                outputs.append(DesignColumn(factors, seen[name]))
        return outputs

    @cached_property
    def names(self) -> list[str]:
        """Every refit asks, so a lone feature's are taken from its term, which has kept them."""
        if all(len(part.sides) == 1 for part in self.parts):
            names = [CONSTANT.name, *(name for part in self.parts for name in part.sides[0].names)]
            if len(set(names)) == len(names):
                return names
        return [output.name for output in self.outputs]

    @property
    def penalties(self) -> tuple[float, ...]:
        """Those of the smooth terms, which `keys` leaves out."""
        return tuple(part.smooth.penalty for part in self.parts if part.smooth)

    @cached_property
    def penalty(self) -> np.ndarray | None:
        """A fit adds weights @ penalty @ weights to its deviance. None without smooth terms. Their
        base columns are their resulting ones, so it holds for coefficients too."""
        if not self.penalties:
            return None
        penalty = np.zeros((self.width, self.width))
        for part in self.parts:
            if part.smooth:
                penalty[part.at, part.at] = part.smooth.penalty * part.smooth.roughness
        return penalty

    def blocks_of(self, blocks: Mapping[Term, Block], count: int) -> list[Block]:
        """From each side's block on so many rows: the column of ones, then each part's block."""
        own = (reduce(interact, (blocks[side] for side in part.sides)) for part in self.parts)
        return [Dense(np.broadcast_to(1.0, (1, count))), *own]

    def _add(self, names: tuple[str, ...], sides: tuple[Term, ...], smooth: Smooth | None) -> None:
        start, self.width = self.width, self.width + prod(len(side.outputs) for side in sides)
        self.parts.append(Part(" × ".join(names), names, slice(start, self.width), sides, smooth))
