"""The one way of asking a model what it predicts when its inputs are set.

Predictions, intervals, effects, marginal effects, profiles, surfaces and readings all start from
some `Cases`, set what they are about, and read off the result.
"""

from collections.abc import Mapping, Sequence
from copy import copy
from functools import cached_property, reduce
from typing import Any, Self

import numpy as np

from featlib.engine.stack import Stack
from featlib.engine.threads import one_thread
from featlib.features.columns import Columns
from featlib.features.rows import ALL
from featlib.models.function import Function
from featlib.models.inputs import rows_at
from featlib.terms.blocks import Block, Constant, Dense, interact
from featlib.terms.layout import Part
from featlib.terms.term import Term


class Cases:
    """Some rows as a model sees them: a block for each side of each of its terms.

    The methods that set something give other cases. Their `change` and `shift` are measured from
    the cases that they all came from, and cost only the terms that were moved.
    """

    def __init__(
        self, model: Function, columns: Columns, weights: np.ndarray | None = None
    ) -> None:
        """`weights` say what each row counts for in an average."""
        self.model, self.columns, self.count = model, columns, len(columns.table)
        self._weights = weights
        self.blocks = self._read(columns, model.sides)
        self._origin: Cases | None = None
        self._set: set[Term] = set()  # the sides that differ from the origin's
        self._amounts: dict[tuple[str, ...], np.ndarray] = {}

    @classmethod
    def typical(cls, model: Function, values: Mapping[str, Any], count: int = 1) -> Self:
        """With these inputs set, each to one value or to one a row, and the rest typical."""
        return cls(model, Columns(rows_at(model.inputs, values, count)))

    def with_input(self, name: str, values: Any) -> Self:
        """A column of the table set, to one value or to one a row. An exposure stays as it was."""
        sides = [side for side in self.model.sides if side.reads(name)]
        names = list(dict.fromkeys(x.column for side in sides for x in side.source.inputs))
        table = self.columns.table[names]
        table[name] = values
        return self._with(self._read(Columns(table), sides))

    def with_feature(self, name: str, places: Sequence[Any]) -> Self:
        """A feature set, to one of its places or to one a row. Other features that are made from
        the same column stay as they were."""
        blocks = {}
        for side in self._sides_of(name):
            block = side.block(side.values_at(places), self.model.learned[side])
            if len(places) == 1:
                block = Constant(block.take(ALL, slice(None))[:, 0], self.count)
            blocks[side] = block
        return self._with(blocks)

    def with_feature_of(self, name: str, other: Cases) -> Self:
        """A feature as it is in as many other rows."""
        return self._with({side: other.blocks[side] for side in self._sides_of(name)})

    def averaged(self, count: int) -> Self:
        """So many copies of the average case. Setting a feature there gives what setting it in
        every row gives on average, on the linear scale."""
        other = self._with({side: Constant(mean, count) for side, mean in self._means.items()})
        other.count, other._origin, other._set = count, None, set()
        return other

    @cached_property
    def stack(self) -> Stack:
        return Stack(self.model.blocks_of(self.blocks, self.count))

    @cached_property
    @one_thread
    def linear(self) -> np.ndarray:
        """The linear outputs, as (outputs, rows); NaN where no prediction is possible."""
        if self._origin:
            return self._origin.linear + self.change
        model = self.model
        with np.errstate(all="ignore"):
            linear = self.stack.combine(model.weights, ALL, slice(0, self.count))
            if "exposure" in model.sources:
                linear += np.log(self.columns.numbers(model.sources["exposure"]).values)
        for term in model.terms.values():
            if model.recipe.requires(term.feature):
                linear[:, term.absent(self.columns)] = np.nan
        return linear

    @cached_property
    def responses(self) -> np.ndarray:
        return self.model.respond(self.linear)

    @property
    def undefined(self) -> np.ndarray:
        """Which rows have no prediction."""
        return np.isnan(self.responses if self.responses.ndim == 1 else self.responses[:, 0])

    def variances(self, multiples: np.ndarray) -> np.ndarray:
        """Each row's variance of a sum of its contrasts, with multiples as (contrasts, rows)."""
        variances = np.full(self.count, np.nan)
        if self.model.uncertainty:
            for chunk in self.stack.chunks(slice(0, self.count), self.stack.width):
                columns = self.stack.matrix(ALL, chunk)
                variances[chunk] = self.model.variances(multiples[:, chunk], columns)
        return variances

    @cached_property
    def variance(self) -> np.ndarray:
        """Of each row's lone linear output."""
        return self.variances(np.ones((1, self.count)))

    @property
    def change(self) -> np.ndarray:
        """How far the linear outputs have been moved, as (outputs, rows)."""
        change, origin = np.zeros((len(self.model.weights), self.count)), self._origin or self
        with np.errstate(invalid="ignore"):
            for part in self._moved:
                change += self._amount(part) - origin._amount(part)
        return change

    @property
    def shift(self) -> tuple[np.ndarray, np.ndarray]:
        """Which base columns have been moved, and how far, as (columns, rows). That is the
        gradient of `change` in the weights."""
        parts, origin = self._moved, self._origin or self
        with np.errstate(invalid="ignore"):
            shifts = [self.columns_of(part) - origin.columns_of(part) for part in parts]
        return np.r_[*(part.at for part in parts)], np.vstack(shifts)

    def columns_of(self, part: Part) -> np.ndarray:
        """Its base columns, as (columns, rows)."""
        return self.block_of(part).take(ALL, slice(None))

    def block_of(self, part: Part) -> Block:
        return reduce(interact, (self.blocks[side] for side in part.sides))

    @cached_property
    def shares(self) -> np.ndarray:
        """Each row's share of an average."""
        weights = np.ones(self.count) if self._weights is None else self._weights
        return weights / weights.sum()

    def mean_of(self, block: Block) -> np.ndarray:
        stack = Stack([Dense(self.shares[None]), block])
        return stack.products(1, ALL, [slice(0, self.count)])[0, 0, 1:]

    @cached_property
    def _means(self) -> dict[Term, np.ndarray]:
        return {side: self.mean_of(block) for side, block in self.blocks.items()}

    @property
    def _moved(self) -> list[Part]:
        return [part for part in self.model.parts if not self._set.isdisjoint(part.sides)]

    def _amount(self, part: Part) -> np.ndarray:
        """What a part adds to the linear outputs. A side that is the same in every row goes into
        the weights, so that a wide pair is not multiplied out for it."""
        if part.features not in self._amounts:
            blocks = [self.blocks[side] for side in part.sides]
            outputs = len(self.model.weights)
            weights = self.model.weights[:, part.at].reshape(outputs, *(x.width for x in blocks))
            for axis, block in reversed(list(enumerate(blocks))):
                if isinstance(block, Constant):
                    weights = np.tensordot(weights, block.values, (axis + 1, 0))
                    del blocks[axis]
            amount = weights.reshape(outputs, -1)
            if blocks:
                amount = Stack([reduce(interact, blocks)]).combine(
                    amount, ALL, slice(0, self.count)
                )
            self._amounts[part.features] = amount
        return self._amounts[part.features]

    def _sides_of(self, name: str) -> list[Term]:
        return [side for side in self.model.sides if side.name == name]

    def _read(self, columns: Columns, sides: list[Term]) -> dict[Term, Block]:
        return {side: side.block(side.values(columns), self.model.learned[side]) for side in sides}

    def _with(self, blocks: dict[Term, Block]) -> Self:
        other = copy(self)
        for stale in ("stack", "linear", "responses", "variance", "_means"):
            vars(other).pop(stale, None)
        other.blocks, other._amounts = self.blocks | blocks, {}
        other._origin, other._set = self._origin or self, self._set | blocks.keys()
        return other
