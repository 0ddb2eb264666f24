"""Each coefficient in plain words: a difference between predictions, in the target's units."""

from collections import defaultdict
from collections.abc import Iterator
from functools import cached_property
from itertools import product
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from featlib.display import number, written
from featlib.engine.threads import one_thread
from featlib.models.cases import Cases
from featlib.models.fitted import FittedModel
from featlib.models.inputs import Input
from featlib.studies.coefficients import coefficient_columns
from featlib.studies.effects import scale_of
from featlib.terms.categories import YES_OR_NO
from featlib.terms.layout import Part
from featlib.terms.numbers import Gap, is_zero_or_one
from featlib.terms.term import Contrast, Term

CAUTION = (
    "Each reading holds the model's other inputs still. It says what goes with what in these rows, "
    "not what causes what."
)
_SAMPLE = 20_000
_MOST_NAMED = 4  # inputs of a typical row


class _Reading(NamedTuple):
    """A sentence, with a gap for a figure that differs from class to class."""

    start: str
    figures: np.ndarray | None = None  # for each contrast
    end: str = ""
    is_change: bool = True  # or else a prediction
    is_of_one_column: bool = False  # so that it says nothing if that column has no estimate


@one_thread
def readings(fit: FittedModel) -> pd.Series:
    """A sentence for each row of `fit.coefficients`. The columns of a curve mean nothing apart,
    so the first reads the whole curve, and the others have an empty reading."""
    key = "readings", fit.rows.key, fit.recipe
    return fit.design.columns.cache.get(key, lambda: _readings(fit)).copy()


def _readings(fit: FittedModel) -> pd.Series:
    reader, table = _Narrator(fit.cases(fit.rows.sample(_SAMPLE))), fit.coefficients
    found, unbounded, sentences = reader.by_column(), set(fit.held_finite), []
    for name, (level, index, column) in zip(table.index, coefficient_columns(fit), strict=True):
        reading = found.get(index)
        stands_alone = reading is not None and reading.is_of_one_column
        if stands_alone and column.name in fit.redundant:
            sentences.append(f"{name} is redundant, so it has no estimate.")
        elif stands_alone and name in unbounded:
            why = "its rows are predicted perfectly"
            sentences.append(f"{name} has no finite estimate: {why}.")
        else:
            sentences.append(reader.write(reading, level) if reading else "")
    # Two features of one input give the same sentence.
    said = pd.Series(sentences, table.index, dtype="str", name="reading")
    return said.mask(said.duplicated(), "")


class _Narrator:
    def __init__(self, sample: Cases) -> None:
        self.sample, self.model = sample, sample.model
        self.scale, self.typical = scale_of(self.model), Cases.typical(self.model, {})
        self._rounding = 1e-14 * np.abs(self.model.weights).max()

    def by_column(self) -> dict[int, _Reading]:
        found = {0: self._prediction(self.typical, self._typical_row)}
        for part in self.model.parts:
            own = self._feature(part) if len(part.sides) == 1 else self._interaction(part)
            found |= zip(range(part.at.start, part.at.stop), own, strict=False)
        return found

    def write(self, reading: _Reading, level: str | None) -> str:
        """`level` is the class that it is of, past two."""
        if reading.figures is None:
            return reading.start
        family, target = self.model.family, self.model.recipe.target
        figure = reading.figures[0 if level is None else family.classes.index(level) - 1]
        if np.isnan(figure):
            return ""
        odds = None
        if family.classes:
            odds = f"{target} being {family.positive_class}"
            odds = odds if level is None else f"{level} against {family.classes[0]}"
        if not reading.is_change:
            with np.errstate(over="ignore"):
                if level is not None:
                    return f"The odds of {odds} are {number(np.exp(figure), 3)} {reading.end}."
            subject = f"probability of {odds}" if odds else f"predicted {target}"
            return f"The {subject} is {number(figure, 3)} {reading.end}."
        if odds:
            effect = _multiplied(figure, f"odds of {odds}", "higher", "lower")
        elif self.scale.kind == "multiplies":
            effect = _multiplied(figure, target, "more", "less")
        else:
            effect = _added(figure, target)
        return f"{reading.start} goes with {effect}{reading.end}"

    def _feature(self, part: Part) -> Iterator[_Reading]:
        """Where other features are made from its column, it is the column that is set."""
        model, term = self.model, part.sides[0]
        siblings = self._siblings(term)
        is_input = bool(siblings) and not (term.source.formula or term.date_part)
        moved = {term.name, *(siblings if is_input else ())}
        held, clauses, bends = self._partners_held(moved)
        if siblings:
            others = f"apart from what {' and '.join(siblings)} add{'s' * (len(siblings) == 1)}"
            clauses.append("through all its features" if is_input else others)
        exposure = model.sources.get("exposure")
        if exposure and any(term.reads(each.column) for each in exposure.inputs):
            clauses.append(f"per unit of {exposure.column}")

        def at(place: Any) -> np.ndarray:
            if is_input and place is not None:
                return self._outcome(held.with_input(term.source.column, place))
            return self._outcome(held.with_feature(term.name, [place]))

        contrasts = term.contrasts(self.sample.columns, model.learned[term], bends or is_input)
        is_curve = any(each.spans_curve for each in contrasts)
        end = self._end(clauses)
        if is_curve and not is_input:
            end += " The slope varies along this curve."
        lows = {low: at(low) for low in {each.low for each in contrasts}}
        for column, each in zip(term.outputs, contrasts, strict=False):
            if term.contrasted:  # with no intercept, each of these levels has one of its own
                case = self.typical.with_feature(term.name, [each.high])
                yield self._prediction(case, f"for a typical row with {column.name}")
            elif each.low == each.high:
                yield _Reading(f"{term.name} is constant, so it has no effect.")
            else:
                change = self._mean(at(each.high) - lows[each.low])
                yield _Reading(each.words, change, end, is_of_one_column=not is_curve)

    def _interaction(self, part: Part) -> Iterator[_Reading]:
        """What two changes add to their separate effects."""
        (first, second), learned = part.features, self.model.learned
        columns = self.sample.columns
        downs, acrosses = (side.contrasts(columns, learned[side], False) for side in part.sides)
        pairs = list(product(downs, acrosses))
        is_curve = any(each.spans_curve for each in (*downs, *acrosses))
        if part.smooth or is_curve or len(pairs) != part.at.stop - part.at.start:
            yield _Reading(f"The effect of {first} depends on {second}: the chart shows how.")
            return

        def gain(down: Any, across: Contrast) -> np.ndarray:
            cases = self.sample.with_feature(first, [down])
            low, high = (cases.with_feature(second, [x]) for x in (across.low, across.high))
            return self._outcome(high) - self._outcome(low)

        end = self._end(["on top of their separate effects"])
        for down, across in pairs:
            further = self._mean(gain(down.high, across) - gain(down.low, across))
            words = f"{down.words} together with {across.words}"
            yield _Reading(words, further, end, is_of_one_column=True)

    def _siblings(self, term: Term) -> list[str]:
        """The other features that move with its column."""
        readers = (self._readers[each.column] for each in term.source.inputs)
        others = dict.fromkeys(other for own in readers for other in own)
        return [x.name for x in others if x is not term and not isinstance(x, Gap)]

    @cached_property
    def _readers(self) -> dict[str, list[Term]]:
        readers = defaultdict(list)
        for term in self.model.terms.values():
            for source in term.source.inputs:
                readers[source.column].append(term)
        return readers

    def _partners_held(self, moved: set[str]) -> tuple[Cases, list[str], bool]:
        """The rows with the partners of some features at their baselines, where a plain product
        has one; that in words; and whether any pair is smooth. Other partners are averaged over."""
        cases, held, averaged, is_smooth = self.sample, {}, [], False
        for part in self.model.interactions:
            if moved.isdisjoint(part.features):
                continue
            is_smooth |= part.smooth is not None
            for name in set(part.features) - moved:
                term = self.model.terms[name]
                if not part.smooth and (baseline := term.baseline_in(self.sample.columns)):
                    cases, held[name] = cases.with_feature(name, [baseline.place]), baseline.words
                else:
                    averaged.append(name)
        clauses = [f"at {', '.join(held.values())}"] if held else []
        if names := [name for name in dict.fromkeys(averaged) if name not in held]:
            clauses.append(f"on average over {' and '.join(names)}")
        return cases, clauses, is_smooth

    def _end(self, clauses: list[str]) -> str:
        if self.scale.kind == "bends" and not any("on average" in each for each in clauses):
            clauses = ["on average", *clauses]
        return "".join(f", {clause}" for clause in clauses) + "."

    def _outcome(self, cases: Cases) -> np.ndarray:
        """By contrast and row, up to a constant: the linear output or, where the target's scale
        bends, the prediction itself."""
        if self.scale.kind == "bends":
            return cases.responses[None]
        change = cases.change
        return change[1:] - change[0] if len(change) > 1 else self.model.family.sign * change

    def _mean(self, differences: np.ndarray) -> np.ndarray:
        """Over the rows that have a prediction on both sides."""
        known = np.isfinite(differences).all(axis=0)
        shares = self.sample.shares[known]
        with np.errstate(invalid="ignore"):
            mean = differences[:, known] @ shares / shares.sum()
        return np.where(np.abs(mean) < self._rounding, 0.0, mean)

    def _prediction(self, case: Cases, where: str) -> _Reading:
        family, figures = self.model.family, case.responses
        if family.contrasts > 1:
            figures = case.linear[1:, 0] - case.linear[0, 0]
        elif family.classes:
            figures = case.responses[:, family.positive]
        return _Reading("", figures, where, is_change=False)

    @property
    def _typical_row(self) -> str:
        inputs = self.model.inputs.values()
        if not inputs:
            return "for every row"
        if len(inputs) > _MOST_NAMED or any(each.kind == "text" for each in inputs):
            return "for a typical row, with each input at its median or its commonest value"
        return "at " + ", ".join(f"{each.name} = {self._spoken(each)}" for each in inputs)

    def _spoken(self, each: Input) -> str:
        text = written(each.typical)
        if each.span == (0, 1) and is_zero_or_one(self.sample.columns.numbers(each.source).values):
            return YES_OR_NO.get(text, text)
        return text


def _added(amount: float, what: str) -> str:
    if amount == 0:
        return f"no change in {what}"
    return f"{number(abs(amount), 3)} {'more' if amount > 0 else 'less'} {what}"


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
