"""What a column of the design matrix is made of. Its name is for display, and is never parsed."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Self

INTERCEPT = "Intercept"


@dataclass(frozen=True)
class TermColumn:
    """One of a feature's resulting columns."""

    feature: str
    stem: str  # its name before any power, such as "log(price)" or "day[Sun]"
    level: str | None = None  # the level, bin or class that it stands for
    power: int = 1
    scaler: str | None = None  # runs after the power
    compound: bool = False  # the stem is an expression, so a power needs brackets

    @property
    def name(self) -> str:
        if self.power == 1:
            return self.stem
        return f"({self.stem})^{self.power}" if self.compound else f"{self.stem}^{self.power}"

    @property
    def marked_name(self) -> str:
        """The name, saying so if the column is scaled."""
        return f"scaled({self.name})" if self.scaler else self.name


@dataclass(frozen=True)
class DesignColumn:
    """A product of features' columns: none for the intercept, and two for an interaction."""

    factors: tuple[TermColumn, ...] = ()
    copy: int = 1  # numbers columns that would otherwise share a name

    @property
    def features(self) -> tuple[str, ...]:
        """The term that it belongs to, as `Part.features` names it."""
        return tuple(factor.feature for factor in self.factors)

    @property
    def name(self) -> str:
        return self._joined(factor.name for factor in self.factors)

    @property
    def marked_name(self) -> str:
        return self._joined(factor.marked_name for factor in self.factors)

    def unscaled(self) -> Self:
        return replace(self, factors=tuple(replace(each, scaler=None) for each in self.factors))

    def _joined(self, names: Iterable[str]) -> str:
        name = " × ".join(names) if self.factors else INTERCEPT
        return name if self.copy == 1 else f"{name} ({self.copy})"


CONSTANT = DesignColumn()


def whole_smooth(features: tuple[str, ...]) -> DesignColumn:
    """Stands for all the columns of a smooth term, which mean little one by one."""
    return DesignColumn((TermColumn(features[0], f"f({', '.join(features)})"),))
