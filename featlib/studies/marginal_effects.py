"""Average marginal effects: what an input does to a probability or a count, over all the rows."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from featlib.engine.factor import invert_upper
from featlib.engine.threads import one_thread
from featlib.errors import FeatlibError
from featlib.features.entries import Context
from featlib.features.rows import ALL
from featlib.models import inference
from featlib.models.families.family import Family
from featlib.models.fitted import FittedModel
from featlib.models.inputs import Input
from featlib.models.sampling import sample_to_hold
from featlib.terms.term import Term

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
    table.attrs["rows"] = sample.cases.count
    return table


def about_marginal_effects(fit: FittedModel, effects: pd.DataFrame) -> str:
    """What the effects by input are of, and what they were averaged over."""
    target, classes = fit.recipe.target, fit.rows.classes
    if len(classes) > 2:
        response = "each class's probability"
    elif classes:
        response = f"the probability of {target} being {fit.family.positive_class}"
    else:
        response = f"the predicted {target}"
    rows = f"{len(fit.rows):,} rows"
    if effects.attrs["rows"] < len(fit.rows):
        rows = f"a sample of {effects.attrs['rows']:,} of the {rows}"
    sentence = (
        f"The change in {response} for one unit more of a number, or from one level to another, "
        f"averaged over {rows}."
    )
    inputs = fit.model.inputs.values()
    if any(len(each.levels) > MOST_LEVELS for each in inputs):
        sentence += f" A category shows its {MOST_LEVELS} commonest levels."
    return sentence


class _Sample:
    """The rows that effects are averaged over, taken as new rows."""

    def __init__(self, fit: FittedModel) -> None:
        self.model, self.redundant = fit.model, fit.redundant
        self.cases = fit.cases(sample_to_hold(fit.design, fit.design.width, _MOST_CELLS, MOST_ROWS))
        self.base = self.cases.stack.matrix(ALL, slice(0, self.cases.count))

    def moving(self, name: str, low: Any, high: Any, title: str) -> _Change:
        at, shift = self.cases.with_input(name, low).shift
        return _Change(title, at, shift, self.cases.with_input(name, high).shift[1])

    def average(self, change: _Change) -> dict[str, tuple[float, float]]:
        """Each outcome's effect and its standard error."""
        known = np.isfinite(change.high + change.low).all(axis=0) & np.isfinite(change.distance)
        shares = self.cases.shares
        with np.errstate(all="ignore"):
            shares = np.where(known, shares / change.distance, 0) / (shares @ known)
        low, low_gradients = self._total(change.at, np.where(known, change.low, 0), shares)
        high, high_gradients = self._total(change.at, np.where(known, change.high, 0), shares)
        is_testable = not self.model.from_target[change.at].any()
        return {
            outcome: (high[index] - low[index], self._error(gradient) if is_testable else np.nan)
            for (outcome, index), gradient in zip(
                _outcomes(self.model.family).items(), high_gradients - low_gradients, strict=True
            )
        }

    def _total(
        self, at: np.ndarray, shift: np.ndarray, shares: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """Each response's weighted sum over the moved rows, and the outcomes' gradients in the
        coefficients, as (outcomes, contrasts, base columns)."""
        family = self.model.family
        linear = self.cases.linear + self.model.weights[:, at] @ shift
        responses = np.atleast_2d(family.respond(linear).T)
        gradients = []
        for index in _outcomes(family).values():
            weighted = family.slopes(responses, index) * shares
            gradient = weighted @ self.base.T
            gradient[:, at] += weighted @ shift.T
            gradients.append(gradient)
        return responses @ shares, np.array(gradients)

    def _error(self, gradient: np.ndarray) -> float:
        uncertainty = self.model.uncertainty
        if uncertainty is None:
            return np.nan
        direction = (gradient @ uncertainty.whitener).ravel()
        return float(np.sqrt(uncertainty.variances(direction[:, None])[0]))


def _outcomes(family: Family) -> dict[str, int]:
    """Which responses are reported, by the name that goes before the input's."""
    if family.contrasts > 1:
        return {name: index for index, name in enumerate(family.classes)}
    return {"": family.positive if family.classes else 0}


def _by_column(sample: _Sample) -> Iterator[_Change]:
    moves = invert_upper(sample.model.basis().matrix)
    for name, move in zip(sample.model.names[1:], moves[1:], strict=True):
        if name not in sample.redundant:
            at, step = np.flatnonzero(move), _STEP / np.abs(move).max()
            shift = np.broadcast_to(step * move[at, None], (len(at), sample.cases.count))
            yield _Change(name, at, -shift, shift, 2 * step)


def _by_input(sample: _Sample) -> Iterator[_Change]:
    for name, each in sample.model.inputs.items():
        terms = [term for term in sample.model.terms.values() if term.reads(name)]
        if not terms:  # the exposure
            continue
        if each.kind == "text":
            for term in terms:
                yield from _word_changes(sample, term)
        elif each.kind == "category":
            yield from _level_changes(sample, each, terms)
        elif each.kind == "number" and all(term.has_slope for term in terms):
            yield _slope(sample, each, terms)
        else:
            (low, high), form = each.bulk, "%Y-%m-%d" if each.kind == "date" else "g"
            yield sample.moving(name, low, high, f"{name}: {low:{form}} → {high:{form}}")


def _word_changes(sample: _Sample, term: Term) -> Iterator[_Change]:
    """From lacking each of a text's words to having it, beside the row's other words."""
    model = sample.model
    products = [part for part in model.interactions if term in part.sides]
    for place, word in enumerate(term.context.words):
        at, partners = [model.places[term.name].start + place], [0]
        for part in products:
            columns = np.r_[part.at].reshape([len(side.outputs) for side in part.sides])
            axis = part.sides.index(term)
            at += columns.take(place, axis).tolist()
            partners += model.multiplied(part.features[1 - axis])
        if model.names[at[0]] not in sample.redundant:
            without, name = -sample.base[at], f"{term.name}: has '{word}'"
            yield _Change(name, np.array(at), without, without + sample.base[partners])


def _level_changes(sample: _Sample, each: Input, terms: list[Term]) -> Iterator[_Change]:
    levels = each.levels[:MOST_LEVELS]
    context = next((term.context for term in terms if term.source == each.source), Context())
    order = list(dict.fromkeys([*(x for x in context.levels if x in levels), *levels]))
    baseline = context.reference if context.reference in each.levels else order[0]
    for level in order:
        if level != baseline:
            yield sample.moving(each.name, baseline, level, f"{each.name}: {baseline} → {level}")


def _slope(sample: _Sample, each: Input, terms: list[Term]) -> _Change:
    """Over the rows that have a value."""
    values = sample.cases.columns.numbers(each.source).values
    reach = np.full(len(values), each.bulk[1] - each.bulk[0] or 1.0)
    if any(x.source != each.source or (x.transform and x.transform.domain) for x in terms):
        # A log or a ratio bends sharply near zero, and a step must not cross it.
        reach = np.where(values == 0, reach, np.minimum(reach, np.abs(values)))
    low, high = values - _STEP * reach, values + _STEP * reach
    return replace(sample.moving(each.name, low, high, each.name), distance=high - low)


_CHANGES = {"input": _by_input, "column": _by_column}
