"""Each coefficient in plain words, in the units of the user's own columns."""

import math
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy import special

from featlib.charts.style import number, written
from featlib.engine.design import Part
from featlib.features import registry
from featlib.features.design_columns import DesignColumn, TermColumn
from featlib.features.rows import ALL
from featlib.features.terms import Term
from featlib.models import notes
from featlib.models.fitted import FittedModel
from featlib.studies.coefficients import coefficient_columns, positive_class

CAUTION = (
    "Each reading holds the model's other inputs still. It says what goes with what in these rows, "
    "not what causes what."
)
_SAMPLE = 20_000
_LOGS = ("log", "log1p")
_TENTH_MORE = math.log(1.1)


@dataclass(frozen=True)
class _Step:
    """A change in a feature that a person can picture, and how far it moves the unscaled column."""

    words: str
    size: float


def readings(fit: FittedModel) -> pd.Series:
    """A sentence for each row of `fit.coefficients`. The columns of a curve mean nothing apart,
    so the first reads the whole curve, and the others have an empty reading."""
    reader = _Reader(fit)
    sentences = [reader.read(*each) for each in coefficient_columns(fit)]
    return pd.Series(sentences, fit.coefficients.index, dtype="str", name="reading")


class _Reader:
    def __init__(self, fit: FittedModel) -> None:
        self.fit, self.design = fit, fit.design
        self.conditions = notes.conditions(fit.design)
        self.parts = {part.features: part for part in fit.design.parts}
        self.sample = fit.rows.sample(_SAMPLE)
        # How much each column changes when its unscaled version rises by 1.
        self.scales = fit.design.basis(ALL).diagonal() / fit.design.basis(ALL, False).diagonal()
        self.estimates: dict[str | None, np.ndarray] = {}
        values = fit.coefficients["estimate"]
        for (level, index, _), value in zip(coefficient_columns(fit), values, strict=True):
            self.estimates.setdefault(level, np.zeros(fit.design.width))[index] = value
        lacks_error = fit.coefficients["std_error"].isna() & fit.solutions[ALL].separated
        self.unbounded = {
            (level, index)
            for (level, index, _), lacks in zip(coefficient_columns(fit), lacks_error, strict=True)
            if lacks and not fit.design.from_target[index]
        }
        self.values: dict[str, np.ndarray] = {}

    def read(self, level: str | None, index: int, column: DesignColumn) -> str:
        estimate = self.estimates[level][index]
        if not column.factors:
            return self._start(level, estimate, self.conditions.get(column.name, "for every row"))
        is_alone = len(column.factors) == 1
        if is_alone and self.design.terms[column.features[0]].contrasted and np.isfinite(estimate):
            # With no intercept, each of these levels has one of its own.
            return self._start(level, estimate, f"for {column.name}, with other columns at 0")
        part = self.parts[column.features]
        is_surface = part.smooth and len(part.features) > 1
        steps = [None] if is_surface else [self._step(factor) for factor in column.factors]
        if None in steps:
            return self._curve(level, part) if index == part.at.start else ""
        if np.isnan(estimate):
            return f"{column.name} is redundant, so it has no estimate."
        if (level, index) in self.unbounded:
            return f"{column.name} has no finite estimate: its rows are predicted perfectly."
        first, *others = (step for step in steps if step)
        change = estimate * self.scales[index] * first.size
        if not others:
            return f"{first.words} goes with {self._effect(level, change)}{self._where(index)}."
        further = self._effect(level, change * others[0].size)
        both = f"{first.words} together with {others[0].words}"
        return f"{both} goes with {further}, on top of their separate effects."

    def _step(self, factor: TermColumn) -> _Step | None:
        """None for a column that is part of a curve."""
        term = self.design.terms[factor.feature]
        term = term.contrasted or term
        name, transform = term.name, term.feature.transform
        if term.context.words:
            return _Step(f"{term.feature.source_name} having the word '{factor.level}'", 1)
        if factor.level is not None and term.encoding and term.is_indicator:
            baseline = term.baseline.level if term.baseline else "the average level"
            subject = (
                f"the {registry.DATE_PARTS[term.date_part].lower()} of " if term.date_part else ""
            )
            source = term.feature.source_name
            return _Step(f"{subject}{source} being {factor.level} rather than {baseline}", 1)
        if term.is_indicator and not term.is_smooth:
            other = f" rather than {term.baseline.name}" if term.baseline else ""
            return _Step(f"{factor.stem}{other}", 1)
        if transform == "smooth" or term.feature.degree > 1 or (transform and not term.is_single):
            return None
        if transform in _LOGS:
            logged = term.feature.source_name
            return _Step(f"10% more {_plus_one(logged, transform)}", _TENTH_MORE)
        if transform and not term.date_part:
            return None
        if term.encoding == "ordinal":
            return _Step(f"one step up in {name}", 1)
        if term.encoding:
            size = _round_step(self._unscaled(factor))
            return _Step(f"{number(size)} more {factor.stem}", size)
        size = _round_step(self._values(term))
        if term.date_part:
            days = "a day" if size == 1 else f"{number(size)} days"
            return _Step(f"{name} being {days} later", size)
        return _Step(f"{number(size)} more {name}", size)

    def _curve(self, level: str | None, part: Part) -> str:
        """The change between two real rows, at the quartiles of the feature."""
        term = self.design.terms[part.features[0]]
        if len(part.features) > 1:
            return f"The effect of {term.name} depends on {part.features[1]}: the chart shows how."
        values = self._values(term)
        known = np.flatnonzero(np.isfinite(values))
        order = known[np.argsort(values[known], kind="stable")]
        if not len(order):
            return ""
        ends = order[[len(order) // 4, 3 * len(order) // 4]]
        if values[ends[0]] == values[ends[1]]:
            ends = order[[0, -1]]
        base = self.design.stack.matrix(ALL, self.sample[ends])
        moved = ((base[:, 1] - base[:, 0]) @ self.design.basis(ALL))[part.at]
        effect = self._effect(level, moved @ np.nan_to_num(self.estimates[level][part.at]))
        shown = values[ends].tolist()
        if term.start:
            shown = [pd.Timestamp(term.start) + pd.Timedelta(days=round(x)) for x in shown]
        low, high = map(written, shown)
        unit = "step " if term.encoding == "ordinal" else ""
        return (
            f"{term.feature.source_name} going from {unit}{low} to {high} goes with {effect}"
            f"{self._where(part.at.stop - 1)}. The slope varies along this curve."
        )

    def _start(self, level: str | None, estimate: float, where: str) -> str:
        fit = self.fit
        if level is not None:
            with np.errstate(over="ignore"):
                odds = number(np.exp(estimate), 3)
            return f"The odds of {level} against {fit.rows.classes[0]} are {odds} {where}."
        if fit.rows.classes:
            probability = number(special.expit(estimate), 3)
            return f"The probability of {self._positive} is {probability} {where}."
        with np.errstate(over="ignore"):
            value = fit.total_factor * fit.family.respond(np.array([[estimate]]))[0]
        per = f" per unit of {fit.recipe.exposure}" if fit.recipe.exposure else ""
        return f"The predicted {fit.recipe.target}{per} is {number(value, 3)} {where}."

    def _effect(self, level: str | None, change: float) -> str:
        """A change in the linear output, as one in the target."""
        fit, target = self.fit, self.fit.recipe.target
        transform = fit.recipe.target_transform
        if level is not None:
            odds = f"odds of {level} against {fit.rows.classes[0]}"
            return _multiplied(change, odds, "higher", "lower")
        if fit.rows.classes:
            return _multiplied(change, f"odds of {self._positive}", "higher", "lower")
        if transform in _LOGS or fit.family.link_name == "log":
            return _multiplied(change, _plus_one(target, transform), "more", "less")
        outcome = f"{transform}({target})" if transform else target
        if change == 0:
            return f"no change in {outcome}"
        return f"{number(abs(change), 3)} {'more' if change > 0 else 'less'} {outcome}"

    def _unscaled(self, factor: TermColumn) -> np.ndarray:
        """An encoded column, on some rows from all over the table."""
        at = self.design.places[factor.feature]
        place = at.start + self.design.terms[factor.feature].outputs.index(factor)
        base = self.design.stack.matrix(ALL, self.fit.rows.sample(500))
        basis = self.design.basis(ALL, scaled=False)
        return basis.unshifted(base.T, np.array([place]))[:, 0] + basis.shifts[place]

    def _where(self, index: int) -> str:
        condition = self.conditions.get(self.design.names[index])
        return f", {condition}" if condition else ""

    def _values(self, term: Term) -> np.ndarray:
        if term.name not in self.values:
            positions = self.fit.rows.positions[self.sample]
            self.values[term.name] = term.values(self.design.columns)[positions]
        return self.values[term.name]

    @property
    def _positive(self) -> str:
        return f"{self.fit.recipe.target} being {positive_class(self.fit)}"


def _round_step(values: np.ndarray) -> float:
    """1 where that is a fair step, and otherwise a power of ten near a tenth of the range.

    >>> [_round_step(np.array(ends)) for ends in ([3, 51], [2700, 6300], [0.1, 0.7])]
    [1.0, 100.0, 0.01]
    """
    spread = float(np.nanmax(values) - np.nanmin(values))
    if not 0 < spread < np.inf or 1 <= spread <= 200:
        return 1.0
    return 10.0 ** math.floor(math.log10(spread / 10))


def _multiplied(log_ratio: float, what: str, up: str, down: str) -> str:
    """
    >>> [_multiplied(np.log(ratio), "price", "more", "less") for ratio in (1.172, 0.5, 3.5)]
    ['17.2% more price', '50% less price', '3.5 times the price']
    """
    if log_ratio == 0:
        return f"no change in {what}"
    with np.errstate(over="ignore"):
        ratio, share = np.exp(log_ratio), np.expm1(log_ratio)
    if not 0.01 < ratio < 2:
        return f"{number(ratio, 3)} times the {what}"
    return f"{number(100 * abs(share), 3)}% {up if share > 0 else down} {what}"


def _plus_one(name: str, transform: str | None) -> str:
    return f"(1 + {name})" if transform == "log1p" else name
