"""Where a column's values come from: the table, or a formula of its columns."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from featlib.standalone import formula_steps
from featlib.tables.kinds import Kind
from featlib.tables.values.retyping import Spelling


class KnownLevels(NamedTuple):
    """Of a category that a formula reads."""

    labels: tuple[str, ...]
    order: tuple[str, ...] | None


class Source(NamedTuple):
    """How one column is read."""

    column: str
    kind: Kind
    missing: tuple[str, ...] = ()
    formula: ColumnFormula | None = None  # if it is a new column
    spelling: Spelling | None = None  # if its text has to be read as numbers or dates first

    @property
    def is_category(self) -> bool:
        return self.kind not in ("number", "date")

    @property
    def inputs(self) -> list[Source]:
        """The table's own columns that it reads, each once."""
        if self.formula is None:
            return [self]
        return list(dict.fromkeys(x for source in self.formula.sources for x in source.inputs))


@dataclass(frozen=True)
class FormulaStep:
    """A function of numpy's or of `standalone`. An argument is a step, a source or a constant."""

    function: Callable[..., Any]
    arguments: tuple[Any, ...]

    @property
    def size(self) -> int:
        """How many steps it takes, with those of the formulas that it reads."""
        inner = [
            x.formula.step if isinstance(x, Source) and x.formula else x for x in self.arguments
        ]
        return 1 + sum(each.size for each in inner if isinstance(each, FormulaStep))


@dataclass(frozen=True)
class ColumnFormula:
    """A formula settled against a table. It works a row at a time, so it learns nothing."""

    text: str
    sources: tuple[Source, ...]  # the columns that it names
    is_condition: bool
    step: FormulaStep = field(compare=False, repr=False)
    unknown_levels: tuple[tuple[str, str], ...] = field(default=(), compare=False, repr=False)

    # Enough of each category that it reads to settle it again, without the table.
    compared: tuple[tuple[str, KnownLevels], ...] = field(default=(), compare=False, repr=False)

    @property
    def kind(self) -> Kind:
        return "nominal" if self.is_condition else "number"

    @property
    def finish(self) -> Callable[[np.ndarray, pd.DataFrame], pd.Series]:
        return formula_steps.condition_column if self.is_condition else formula_steps.number_column

    def __call__(self, table: pd.DataFrame) -> pd.Series:
        with np.errstate(all="ignore"):
            return self.finish(_value(self.step, table), table)


def _value(argument: Any, table: pd.DataFrame) -> Any:
    if isinstance(argument, FormulaStep):
        return argument.function(*(_value(each, table) for each in argument.arguments))
    if isinstance(argument, Source):
        column = argument.formula(table) if argument.formula else table[argument.column]
        return argument.spelling(column) if argument.spelling else column
    return argument
