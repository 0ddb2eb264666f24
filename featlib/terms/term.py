"""What every kind of term supplies, and what the kinds have in common."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, ClassVar, Literal, NamedTuple

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.preprocessing import FunctionTransformer

from featlib.errors import FeatlibError
from featlib.features import registry
from featlib.features.columns import Columns, Levels
from featlib.features.entries import Context, Encoding, Transform
from featlib.features.recipe import Feature
from featlib.features.rows import Rows
from featlib.features.source import Source
from featlib.features.summaries import evenly
from featlib.runtime.cache import nbytes_of
from featlib.terms.blocks import Block
from featlib.terms.columns import TermColumn

_OBJECT_BYTES = 2000  # of Python's own, for a record of what was learned
Flagged = Iterator[tuple[str, np.ndarray]]  # a flag, and the rows that have it


@dataclass
class Learned:
    """What one training set taught a term, and so how any values become its base columns."""

    fill: float | None = None  # the median, for a term that fills its gaps
    numbers: dict[str, np.ndarray] = field(default_factory=dict)  # those of its entry
    centre: Any = 0.0  # as (columns, 1), before powers
    scale: Any = 1.0
    counts: dict[str, int] = field(default_factory=dict)  # of each level; only a Model has them

    @property
    def nbytes(self) -> int:
        return _OBJECT_BYTES + nbytes_of(list(self.numbers.values()))

    def measure(self, transformed: np.ndarray) -> None:
        """Centre on a value that occurs and scale by a power of two: neither rounds anything."""
        self.centre, sample = middle_sample(transformed)
        spread = np.abs(sample - self.centre).sum(axis=1, keepdims=True) / sample.shape[1]
        rounding = 1e-14 * np.abs(self.centre)
        if (spread <= rounding).any():
            spread = np.abs(transformed - self.centre).max(axis=1, keepdims=True)
            # 0.1 + 0.2 beside 0.3 is a constant column, not a signal.
            np.copyto(transformed, self.centre, where=(spread <= rounding) & (spread > 0))
        self.scale = np.ldexp(1.0, np.frexp(spread)[1])

    def base(self, transformed: np.ndarray) -> np.ndarray:
        base = np.subtract(transformed, self.centre, order="C")
        base /= self.scale
        return base

    def unscaled(self, base: np.ndarray, degree: int) -> np.ndarray:
        """The resulting columns before any scaler."""
        if degree == 1:
            return base * self.scale + self.centre
        return (base[:1] * self.scale + self.centre) ** np.arange(1, degree + 1)[:, None]


def middle_sample(values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The middle value of each column in a few hundred evenly spaced rows, and those rows."""
    sample = np.sort(evenly(values.T, 512).T, axis=1)
    return sample[:, sample.shape[1] // 2, None], sample


@dataclass(frozen=True, eq=False)
class Trained:
    """A term's block on the rows in use, and what each split learned."""

    block: Block
    learned: list[Learned]
    gaps: int = 0  # values that were filled

    @property
    def nbytes(self) -> int:
        distinct = {id(each): each for each in self.learned}.values()
        return self.block.nbytes + sum(each.nbytes for each in distinct)


@dataclass(frozen=True, eq=False)
class Axis:
    """The places at which a term's effect is drawn, in the units of the user's own column.
    Numbers and dates have `edges`, which share out the rows among the `values`."""

    name: str
    kind: Literal["number", "date", "levels", "words"]
    values: pd.Index
    members: np.ndarray  # for each row, its place among the values, or -1; words have a row each
    edges: pd.Index | None = None
    ordered: bool = True
    against: str | None = None  # the place that effects are measured from, if not the average

    @property
    def membership(self) -> sparse.csr_array:
        """Which rows belong to each value, as (values, rows)."""
        if self.kind == "words":
            return sparse.csr_array(self.members, dtype=float)
        rows = np.flatnonzero(self.members >= 0)
        shape = len(self.values), len(self.members)
        return sparse.csr_array((np.ones(len(rows)), (self.members[rows], rows)), shape=shape)


class Contrast(NamedTuple):
    """A change in a feature that a person can picture, from one of its places to another."""

    words: str
    low: Any
    high: Any
    spans_curve: bool = False  # it stands for all of the term's columns


class Baseline(NamedTuple):
    """The place where all of a term's columns are 0, if a person can picture it."""

    words: str
    place: Any


@dataclass(frozen=True, eq=False)
class Term(ABC):
    """A feature with its defaults settled against a table. It holds no rows.

    A *place* is a value as the user knows it: a number, a date, a level or a text. `values` are
    the same as the term computes with them.
    """

    feature: Feature
    source: Source
    context: Context
    first_key: str  # names the block of its first power: all that decides those values
    encoding: str | None = None
    date_part: str | None = None
    start: str | None = None  # the day that a trend counts from
    pooled: int = 0  # how many rare levels became one
    contrasted: Term | None = None  # if it is coded in full: the same with its baseline dropped
    unlearnable: bool = False  # it was to be target-encoded, but its levels are new in every fold
    groups: Source | None = None  # of the folds, if its target encoding is cross-fitted by them

    is_smooth: ClassVar[bool] = False  # its coefficients have a penalty of their own
    has_slope: ClassVar[bool] = False  # the prediction moves with its input, and not in steps
    has_range: ClassVar[bool] = False  # beyond which it extrapolates

    @cached_property
    def key(self) -> str:
        """Names the term's block, scaling aside."""
        degree = self.feature.degree
        return self.first_key if degree == 1 else f"{self.first_key} to degree {degree}"

    @cached_property
    def name(self) -> str:
        return self.feature.name

    # Entries are looked up and never kept: they hold functions, which cannot be pickled.
    @property
    def transform(self) -> Transform | None:
        return registry.TRANSFORMS.get(self.feature.transform or "")

    @property
    def entry(self) -> Transform | Encoding | None:
        return registry.ENCODINGS[self.encoding] if self.encoding else self.transform

    @cached_property
    def learns(self) -> bool:
        """Whether each training set fits the transform or encoding anew."""
        return self.context.learns_setting or bool(self.entry and self.entry.numbers)

    @cached_property
    def is_scalable(self) -> bool:
        """False for 0/1 columns, and for a smooth term's."""
        return self.entry is None or self.entry.scalable

    @property
    def is_single(self) -> bool:
        """Whether it gives one column, powers aside."""
        return len(self.outputs) == self.feature.degree

    @property
    def takes_powers(self) -> bool:
        return self.is_single and self.is_scalable

    @property
    def fills(self) -> bool:
        """Whether a missing value becomes the training median."""
        return self.entry is None or self.entry.fills

    @cached_property
    def scaler(self) -> str | None:
        return self.feature.scaler if self.is_scalable else None

    @cached_property
    def outputs(self) -> list[TermColumn]:
        """The resulting columns."""
        feature, stems = self.feature, self._stems()
        levels: Sequence[str | None] = self.entry.levels(self.context) if self.entry else ()
        compound = self._is_written_out and not (feature.transform or self.encoding)
        first_power = [
            TermColumn(self.name, stem, level, scaler=self.scaler, compound=compound)
            for stem, level in zip(stems, levels or [None] * len(stems), strict=True)
        ]
        powers = range(2, feature.degree + 1)
        return first_power + [replace(first, power=p) for first in first_power[:1] for p in powers]

    @cached_property
    def names(self) -> list[str]:
        return [output.name for output in self.outputs]

    @property
    def baseline(self) -> TermColumn | None:
        """The indicator that is dropped, if one is."""
        level = self.entry.baseline(self.context) if self.entry else None
        return None if level is None else TermColumn(self.name, f"{self.stem}[{level}]", level)

    def in_full(self) -> Term:
        """With a column for its baseline too."""
        context = self.context._replace(reference=None, in_full=True)
        return replace(
            self, context=context, first_key=f"{self.first_key} in full", contrasted=self
        )

    @property
    def stem(self) -> str:
        """What its columns' names are made from."""
        return self.name

    def reads(self, column: str) -> bool:
        """Whether it is made from one of the table's own columns."""
        return column in self._columns_read

    @cached_property
    def _columns_read(self) -> set[str]:
        return {each.column for each in self.source.inputs}

    def levels(self, columns: Columns) -> Levels:
        return columns.levels(self.source, self.date_part)

    def absent(self, columns: Columns) -> np.ndarray:
        return columns.absent(self.source)

    # Its columns

    @abstractmethod
    def values(self, columns: Columns) -> np.ndarray:
        """For every row of a table."""

    @abstractmethod
    def values_at(self, places: Sequence[Any]) -> np.ndarray: ...

    @abstractmethod
    def train(self, columns: Columns, rows: Rows, target: np.ndarray) -> Trained:
        """Its first power. `target` is on the model's scale, in fold order."""

    def completed(self, learned: Learned, columns: Columns, rows: Rows) -> Learned:
        """With what new rows may need, and the rows in use did not."""
        return learned

    @abstractmethod
    def block(self, values: np.ndarray, learned: Learned) -> Block:
        """Its base columns for any values; NaN where they are undefined."""

    @abstractmethod
    def stored_cells(self, columns: Columns, rows: Rows) -> int:
        """How many cells `train` keeps for each row."""

    # How it is shown, and put into words

    @abstractmethod
    def axis(self, sample: Columns, learned: Learned, points: int, most_levels: int) -> Axis: ...

    @abstractmethod
    def contrasts(self, sample: Columns, learned: Learned, bends: bool) -> list[Contrast]:
        """One for each column, or one for them all. With `bends`, the feature moves other terms
        too, so that the effect of a step depends on where it starts."""

    def baseline_in(self, sample: Columns) -> Baseline | None:
        return None

    @property
    def zero_point(self) -> str:
        """Where its columns are 0, which is where the coefficients that it multiplies hold."""
        if self.is_smooth:
            return f"the average effect of {self.name}"
        name = self.names[0] if self.is_single else f"each column of {self.name}"
        if self.centre is None:
            return f"{name} = 0"
        if self.feature.degree > 1:
            return f"each power of {name} at its own {self.centre}"
        return f"{name} at its {self.centre}"

    @property
    def centre(self) -> str | None:
        """The statistic that its scaler turns into 0, if it moves the origin."""
        return registry.SCALERS[self.scaler].zero_at if self.scaler else None

    @abstractmethod
    def notes(self, columns: Columns, rows: Rows, trained: Trained) -> Iterator[str]:
        """What it did with the rows in use."""

    # New rows

    def obstacles(self, columns: Columns) -> Flagged:
        """The rows for which it has no value, and why."""
        yield from ()

    @abstractmethod
    def stand_ins(self, columns: Columns, learned: Learned) -> Flagged:
        """The rows with a missing value or an unseen level, and what takes its place."""

    # The same in scikit-learn

    @abstractmethod
    def reading_steps(self, columns: Columns) -> list[Any]:
        """Steps from the table's column to what the transform or encoder takes.
        Empty when scikit-learn can take the column as it stands."""

    def steps(self, centre_powers: bool = False) -> list[Any]:
        """Unfitted steps from the read column to the resulting ones."""
        return self.entry.steps(self.context) if self.entry else []

    def _stems(self) -> list[str]:
        levels = self.entry.levels(self.context) if self.entry else ()
        return [f"{self.stem}[{level}]" for level in levels]

    @property
    def _is_written_out(self) -> bool:
        """Whether it is a formula with no name but its own text."""
        return self.source.formula is not None and self.source.formula.text == self.source.column


def empty_column(name: str) -> FeatlibError:
    return FeatlibError(f"'{name}' is empty: every value is missing. Remove it from the features.")


def function_step(function: Any, **arguments: Any) -> Any:
    given = {name: value for name, value in arguments.items() if value not in (None, ())}
    return FunctionTransformer(function, kw_args=given or None)
