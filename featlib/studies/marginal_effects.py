"""Average marginal effects: what an input does to a probability or a count, over all the rows."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from featlib.engine.design import Design
from featlib.engine.factor import invert_upper
from featlib.engine.threads import one_thread
from featlib.errors import FeatlibError
from featlib.features.columns import Columns
from featlib.features.entries import Context
from featlib.features.rows import ALL
from featlib.features.terms import Term
from featlib.models import inference
from featlib.models.fitted import FittedModel
from featlib.models.inputs import Input, inputs_of
from featlib.models.sampling import sample_to_hold
from featlib.studies.coefficients import positive_class

MOST_ROWS, MOST_LEVELS = 100_000, 30
_MOST_CELLS = 10_000_000
_STEP = 1e-5  # of a central difference, as a share of the input's range


@dataclass(frozen=True, eq=False)
class _Change:
    """Two versions of the rows, which differ from the real ones in some base columns."""

    name: str
    at: np.ndarray  # the base columns that move
    low: np.ndarray  # how far, as (columns, rows)
    high: np.ndarray
    distance: np.ndarray | float = 1.0  # between the two, in the input's units; NaN to skip a row


@one_thread
def marginal_effects(fit: FittedModel, by: str = "input") -> pd.DataFrame:
    """By "input": the slope of a number through all its terms, or the change from the baseline
    to a level. By "column": the slope of each design column, the others held still. Standard
    errors are by the delta method."""
    if fit.family.least_squares:
        raise FeatlibError(
            "Marginal effects are for logistic and Poisson models. A linear model's coefficients "
            "are already in the target's units."
        )
    if by not in _CHANGES:
        raise FeatlibError(f"Marginal effects go by 'input' or by 'column', not by '{by}'.")
    sample = _Sample(fit)
    names, effects, errors = [], [], []
    for change in _CHANGES[by](sample):
        for outcome, (effect, error) in sample.average(change).items():
            names.append(f"{outcome}: {change.name}" if outcome else change.name)
            effects.append(effect)
            errors.append(error)
    degrees_of_freedom = fit.uncertainty.degrees_of_freedom if fit.uncertainty else np.inf
    estimates = pd.Series(effects, names, dtype=float)
    table = inference.coefficient_table(estimates, np.array(errors), degrees_of_freedom)
    table.attrs["rows"] = len(sample.table)
    return table


def about_marginal_effects(fit: FittedModel, effects: pd.DataFrame) -> str:
    """What the effects by input are of, and what they were averaged over."""
    target, classes = fit.recipe.target, fit.rows.classes
    if len(classes) > 2:
        response = "each class's probability"
    elif classes:
        response = f"the probability of {target} being {positive_class(fit)}"
    else:
        response = f"the predicted {target}"
    rows = f"{len(fit.rows):,} rows"
    if effects.attrs["rows"] < len(fit.rows):
        rows = f"a sample of {effects.attrs['rows']:,} of the {rows}"
    sentence = (
        f"The change in {response} for one unit more of a number, or from one level to another, "
        f"averaged over {rows}."
    )
    inputs = inputs_of(fit.design).values()
    if any(len(each.levels) > MOST_LEVELS and not each.is_text for each in inputs):
        sentence += f" A category shows its {MOST_LEVELS} commonest levels."
    return sentence


class _Sample:
    """The rows that effects are averaged over, taken as new rows."""

    def __init__(self, fit: FittedModel) -> None:
        self.fit, design = fit, fit.design
        chosen = sample_to_hold(design, design.width, _MOST_CELLS, MOST_ROWS)
        self.positions = fit.rows.positions[chosen]
        self.table = design.columns.table.iloc[self.positions]
        columns = Columns(self.table)
        self.base = design.stack_for(columns).matrix(ALL, slice(0, len(chosen)))
        self.linear = fit.linear_for(columns)
        self.weights = fit.rows.weighted(np.ones(len(chosen)), chosen)

    def average(self, change: _Change) -> dict[str, tuple[float, float]]:
        """Each outcome's effect and its standard error."""
        known = np.isfinite(change.high + change.low).all(axis=0) & np.isfinite(change.distance)
        with np.errstate(all="ignore"):
            shares = np.where(known, self.weights / change.distance, 0) / (self.weights @ known)
        low, low_gradients = self._total(change.at, np.where(known, change.low, 0), shares)
        high, high_gradients = self._total(change.at, np.where(known, change.high, 0), shares)
        is_testable = not self.fit.design.from_target[change.at].any()
        return {
            outcome: (high[index] - low[index], self._error(gradient) if is_testable else np.nan)
            for (outcome, index), gradient in zip(
                _outcomes(self.fit).items(), high_gradients - low_gradients, strict=True
            )
        }

    def _total(
        self, at: np.ndarray, shift: np.ndarray, shares: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """Each response's weighted sum over the moved rows, and the outcomes' gradients in the
        coefficients, as (outcomes, contrasts, base columns)."""
        fit = self.fit
        linear = self.linear + fit.solutions[ALL].weights[:, at] @ shift
        responses = np.atleast_2d(fit.family.respond(linear).T)
        slopes = _SLOPES[fit.family.name]
        gradients = []
        for index in _outcomes(fit).values():
            weighted = slopes(responses, index) * shares
            gradient = weighted @ self.base.T
            gradient[:, at] += weighted @ shift.T
            gradients.append(gradient)
        return responses @ shares, np.array(gradients)

    def _error(self, gradient: np.ndarray) -> float:
        span, uncertainty = self.fit.solutions[ALL].span, self.fit.uncertainty
        if span is None or uncertainty is None:
            return np.nan
        direction = (gradient @ span.whitener).ravel()
        return float(np.sqrt(uncertainty.variances(direction[:, None])[0]))


def _outcomes(fit: FittedModel) -> dict[str, int]:
    """Which responses are reported, by the name that goes before the input's."""
    classes = fit.rows.classes
    if len(classes) > 2:
        return {name: index for index, name in enumerate(classes)}
    return {"": classes.index(positive_class(fit)) if classes else 0}


def _probability_slopes(probabilities: np.ndarray, index: int) -> np.ndarray:
    """Of one class's probability, in the log odds of each class after the first."""
    is_own = np.arange(1, len(probabilities))[:, None] == index
    return probabilities[index] * (is_own - probabilities[1:])


def _count_slopes(means: np.ndarray, index: int) -> np.ndarray:
    return means


def _by_column(sample: _Sample) -> Iterator[_Change]:
    design = sample.fit.design
    moves = invert_upper(design.basis(ALL).matrix)
    for name, move in zip(design.names[1:], moves[1:], strict=True):
        if name not in sample.fit.redundant:
            at, step = np.flatnonzero(move), _STEP / np.abs(move).max()
            shift = np.broadcast_to(step * move[at, None], (len(at), len(sample.table)))
            yield _Change(name, at, -shift, shift, 2 * step)


def _by_input(sample: _Sample) -> Iterator[_Change]:
    for each in inputs_of(sample.fit.design).values():
        mover = _Mover(sample, each)
        if not mover.terms:  # the exposure
            continue
        if each.is_text:
            yield from _word_changes(sample, mover.terms)
        elif each.kind == "category":
            yield from mover.level_changes()
        elif each.kind == "date" or mover.jumps:
            yield mover.range_change()
        else:
            yield mover.slope()


def _word_changes(sample: _Sample, terms: list[Term]) -> Iterator[_Change]:
    """From lacking each of a text's words to having it."""
    design = sample.fit.design
    for term in (each for each in terms if each.context.words):
        start = design.places[term.name].start
        products = [x for x in design.parts if len(x.features) > 1 and term.name in x.features]
        for place, word in enumerate(term.context.words):
            at, partners = [start + place], [0]
            for part in products:
                columns = np.arange(part.at.start, part.at.stop)
                columns = columns.reshape([len(side.outputs) for side in part.sides])
                axis = part.features.index(term.name)
                at += columns.take(place, axis).tolist()
                partners += design.multiplied(part.features[1 - axis])
            if design.names[at[0]] not in sample.fit.redundant:
                without = -sample.base[at]
                name = f"{term.name}: has '{word}'"
                yield _Change(name, np.array(at), without, without + sample.base[partners])


class _Mover:
    """Sets one input to other values, and rebuilds only the columns that read it."""

    def __init__(self, sample: _Sample, moved: Input) -> None:
        self.sample, self.input = sample, moved
        design, recipe = sample.fit.design, sample.fit.recipe
        self.terms = [x for x in design.terms.values() if moved.source in x.table_sources]
        names = {term.name for term in self.terms}
        partners = {name for pair in recipe.interactions if names & set(pair) for name in pair}
        # Without an intercept, how a category is coded depends on the other features.
        needed = recipe.subset(names | partners) if recipe.intercept else recipe
        self.design = Design(design.columns, needed, design.rows)
        places = {part.features: range(part.at.start, part.at.stop) for part in design.parts}
        self.at = np.array([0, *(x for part in self.design.parts for x in places[part.features])])
        self.table = sample.table[self.design.recipe.inputs]

    @property
    def jumps(self) -> bool:
        """Whether the prediction moves in steps, and so has no slope."""
        return any(
            x.is_indicator and x.feature.transform not in ("missing", "smooth") for x in self.terms
        )

    def level_changes(self) -> Iterator[_Change]:
        name, levels = self.input.name, self.input.levels[:MOST_LEVELS]
        own = (x.context for x in self.terms if x.sources == [self.input.source])
        context = next(own, Context())
        order = [level for level in context.levels if level in levels]
        order += [level for level in levels if level not in order]
        reference = context.reference
        baseline = reference if reference in self.input.levels else order[0]
        low = self._shift(baseline)
        for level in order:
            if level != baseline:
                yield _Change(f"{name}: {baseline} → {level}", self.at, low, self._shift(level))

    def range_change(self) -> _Change:
        low, high = self.input.bulk
        form = "%Y-%m-%d" if self.input.kind == "date" else "g"
        name = f"{self.input.name}: {low:{form}} → {high:{form}}"
        return _Change(name, self.at, self._shift(low), self._shift(high))

    def slope(self) -> _Change:
        """Over the rows that have a value."""
        values = self.input.values(self.design.columns, self.sample.positions)
        reach = np.full(len(values), self.input.bulk[1] - self.input.bulk[0] or 1.0)
        if any(map(self._may_be_singular, self.terms)):
            # A log or a ratio bends sharply near zero, and a step must not cross it.
            reach = np.where(values == 0, reach, np.minimum(reach, np.abs(values)))
        low, high = values - _STEP * reach, values + _STEP * reach
        return _Change(self.input.name, self.at, self._shift(low), self._shift(high), high - low)

    def _may_be_singular(self, term: Term) -> bool:
        is_computed = term.sources != [self.input.source]
        return is_computed or bool(term.transform and term.transform.domain)

    def _shift(self, values: Any) -> np.ndarray:
        table = self.table.copy(deep=False)
        table[self.input.name] = values
        with np.errstate(all="ignore"):
            moved = self.design.stack_for(Columns(table)).matrix(ALL, slice(0, len(table)))
        return moved - self.sample.base[self.at]


_CHANGES = {"input": _by_input, "column": _by_column}
_SLOPES = {"logistic": _probability_slopes, "poisson": _count_slopes}
