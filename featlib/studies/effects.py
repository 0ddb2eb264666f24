"""What each term adds to a prediction, and how much that varies over the rows.

A feature's effect is its partial dependence, less its mean. A pair's is what is left of the two
together. So effects do not depend on baselines, scalers or where a column's zero lies, and with the
average they add up to the prediction on the model's linear scale.
"""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Literal

import numpy as np
import pandas as pd

from featlib.engine.threads import one_thread
from featlib.features import registry
from featlib.models.fitted import FittedModel
from featlib.models.function import Function
from featlib.models.sampling import sample_to_hold
from featlib.terms.layout import Part
from featlib.terms.term import Axis
from featlib.terms.words import Words

MOST_ROWS, MOST_LEVELS = 100_000, 300
_MOST_CELLS = 6_000_000
_POINTS, _PAIR_POINTS = 81, 24
_LEVEL = 0.95
_CANCELLING = 0.75  # two effects cancel if their sum varies less than this share of the larger


@dataclass(frozen=True)
class Scale:
    """The model's linear scale, and how an effect on it is put in the target's terms."""

    name: str  # such as "log(price)"
    outcome: str  # such as "price"
    # An effect adds to the outcome, multiplies it, or changes it by an amount that depends on the
    # prediction, which is then taken to be the average.
    kind: Literal["adds", "multiplies", "bends"]
    transform: str | None = None
    average: float = 0.0
    factor: float = 1.0

    def in_own_terms(self, effects: np.ndarray) -> np.ndarray:
        if self.kind == "adds":
            return effects
        if self.kind == "multiplies":
            return np.exp(np.clip(effects, -200, 200))
        inverse = registry.TARGET_TRANSFORMS[str(self.transform)].inverse
        assert inverse is not None
        return self.factor * (inverse(self.average + effects) - inverse(np.array([self.average])))

    @property
    def of_importance(self) -> str:
        """What importance is measured in."""
        return self.outcome if self.kind == "bends" else self.name

    def typical_move(self, importance: float) -> float:
        """In the terms of the plots: an amount, or a factor."""
        return float(np.exp(min(importance, 200))) if self.kind == "multiplies" else importance


@dataclass(frozen=True, eq=False)
class Effect:
    """One term's. `importance` is its standard deviation over the rows."""

    name: str
    importance: float
    degrees_of_freedom: float
    part: Part = field(repr=False)
    decomposition: Decomposition = field(repr=False)
    is_joint: bool = False  # a pair's effect with its two features' own added

    @property
    def is_pair(self) -> bool:
        return len(self.part.features) > 1

    @property
    def scale(self) -> Scale:
        return self.decomposition.scale

    @cached_property
    def axes(self) -> list[Axis]:
        return self.decomposition.axes(self.part)

    @cached_property
    def curve(self) -> pd.DataFrame:
        """A row for each `value` (for a pair, with each `other`; past two classes, for each
        `class`): the `effect`, its 95% band from `low` to `high`, and the `rows` near there."""
        curve = self.decomposition.curve(self.part, self.axes)
        if not self.is_joint:
            return curve
        return curve.assign(effect=self.with_its_features().ravel(), low=np.nan, high=np.nan)

    def with_its_features(self) -> np.ndarray:
        """A pair's effect and its two features' own, added up, as (outputs, values, others)."""
        return self.decomposition.together(self.part, self.axes)


class TermEffects(Mapping[str, Effect]):
    """By name, the most important first."""

    def __init__(self, fit: FittedModel) -> None:
        whole = Decomposition(fit)
        degrees = fit.degrees_of_freedom
        found = [
            Effect(part.name, whole.importance[part.name], degrees[part.name], part, whole)
            for part in whole.model.parts
        ]
        found.sort(key=lambda effect: -effect.importance)
        self._effects = {effect.name: effect for effect in found}
        self.plotted = _with_cancelling_pairs_joined(found, whole)
        self.scale, self.classes = whole.scale, whole.classes
        self.sampled, self.rows = whole.sample.count, len(fit.rows)
        self.has_bands, self.selected = fit.uncertainty is not None, fit.recipe.selected

    def __getitem__(self, name: str) -> Effect:
        return self._effects[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self._effects)

    def __len__(self) -> int:
        return len(self._effects)

    @property
    def table(self) -> pd.DataFrame:
        records = [(each.importance, each.degrees_of_freedom) for each in self.values()]
        terms = pd.Index(list(self), dtype="str", name="term")
        return pd.DataFrame(records, terms, ["importance", "degrees_of_freedom"], dtype=float)

    @property
    def importance(self) -> pd.Series:
        return self.table["importance"]


def _with_cancelling_pairs_joined(effects: list[Effect], whole: Decomposition) -> list[Effect]:
    """Each of latitude and longitude is averaged over places with no rows, so its own effect is
    large and unsure. Only their sum with the pair's is known, and it takes the three's place."""
    left = {effect.name: effect for effect in effects}
    joined = []
    for pair in effects:
        names = [pair.name, *pair.part.features]
        if pair.name in whole.joint_importance and all(name in left for name in names):
            degrees = sum(left.pop(name).degrees_of_freedom for name in names)
            title, importance = " and ".join(pair.part.features), whole.joint_importance[pair.name]
            joined.append(Effect(title, importance, degrees, pair.part, whole, is_joint=True))
    return sorted([*joined, *left.values()], key=lambda effect: -effect.importance)


class Decomposition:
    """A model's linear outputs shared out among its terms, over a sample of a fit's rows. Past
    two classes, each class is set against the mean of them all, so that none is a baseline."""

    @one_thread
    def __init__(self, fit: FittedModel) -> None:
        # Not the fit itself, which holds its effects: a cycle would keep the rows in memory.
        self.model = model = fit.model
        self.scale, self.rows, outputs = scale_of(model), len(fit.rows), len(model.weights)
        self.classes = model.family.classes if outputs > 1 else ()
        self._shown = (
            np.eye(outputs) - 1 / outputs if self.classes else np.eye(1) * model.family.sign
        )
        widest = max((len(side.outputs) for side in model.sides), default=1)
        cells = outputs * max(widest, len(model.terms))
        self.sample = sample = fit.cases(sample_to_hold(fit.design, cells, _MOST_CELLS, MOST_ROWS))

        average = sample.averaged(sample.count)
        own = {name: average.with_feature_of(name, sample).change for name in model.terms}
        self.importance = {name: self._spread(change) for name, change in own.items()}
        self.joint_importance: dict[str, float] = {}  # of pairs whose features' effects cancel
        for pair in model.interactions:
            first, second = pair.features
            both = average.with_feature_of(first, sample).with_feature_of(second, sample).change
            apart = own[first] + own[second]
            self.importance[pair.name] = self._spread(both - apart)
            larger = max(self.importance[first], self.importance[second])
            if self._spread(apart) < _CANCELLING * larger:
                self.joint_importance[pair.name] = self._spread(both)

    def _spread(self, changes: np.ndarray) -> float:
        """On the linear scale or, where that bends, in the target's units."""
        effects, shares = self._shown @ changes, self.sample.shares
        if self.scale.kind == "bends":
            effects = self.scale.in_own_terms(effects - effects @ shares)
        deviations = effects - (effects @ shares)[:, None]
        return float(np.sqrt((deviations**2 @ shares).mean()))

    def axes(self, part: Part) -> list[Axis]:
        sizes = (_POINTS, MOST_LEVELS) if len(part.sides) == 1 else (_PAIR_POINTS, _PAIR_POINTS)
        terms = (self.model.terms[name] for name in part.features)
        # A smooth pair sees whole texts, and not their words.
        shown = (y if isinstance(x, Words) else x for x, y in zip(terms, part.sides, strict=True))
        return [term.axis(self.sample.columns, self.model.learned[term], *sizes) for term in shown]

    @one_thread
    def curve(self, part: Part, axes: list[Axis]) -> pd.DataFrame:
        if len(axes) == 1:
            at, shift = self._feature_shift(part.name, axes[0])
            places = pd.DataFrame({"value": axes[0].values})
            counts = axes[0].membership.sum(axis=1)
        else:
            at, shift = self._pair_shift(part, axes)
            places = _grid(axes).to_frame(index=False, name=["value", "other"])
            counts = (axes[0].membership @ axes[1].membership.T).toarray().ravel()
        rows = np.round(counts * self.rows / self.sample.count).astype(int)
        curves = [
            places.assign(effect=effect, low=effect - margin, high=effect + margin, rows=rows)
            for effect, margin in zip(
                self._effects(at, shift), self._margins(at, shift), strict=True
            )
        ]
        if self.classes:
            named = zip(self.classes, curves, strict=True)
            curves = [curve.assign(**{"class": name}) for name, curve in named]
        return pd.concat(curves, ignore_index=True)

    def together(self, part: Part, axes: list[Axis]) -> np.ndarray:
        shifts = [
            self._pair_shift(part, axes),
            *map(self._feature_shift, part.features, axes, strict=True),
        ]
        pair, first, second = (self._effects(*each) for each in shifts)
        return pair.reshape(*first.shape, -1) + first[:, :, None] + second[:, None]

    def _feature_shift(self, name: str, axis: Axis) -> tuple[np.ndarray, np.ndarray]:
        """The base columns that a feature moves, and how far, with its partners averaged."""
        average = self.sample.averaged(len(axis.values))
        at, shift = average.with_feature(name, axis.values).shift
        if axis.against is not None:
            shift -= average.with_feature(name, [axis.against]).shift[1]
        return at, shift

    def _pair_shift(self, part: Part, axes: list[Axis]) -> tuple[np.ndarray, np.ndarray]:
        """What setting both features moves beyond setting each, less the mean of that."""
        grid, sample = _grid(axes), self.sample
        origin = sample.averaged(len(grid))
        mean = sample.mean_of(sample.block_of(part))[:, None] - origin.columns_of(part)
        for name, axis in zip(part.features, axes, strict=True):
            if axis.against is not None:
                origin = origin.with_feature(name, [axis.against])
        down, across = ((name, grid.get_level_values(x)) for x, name in enumerate(part.features))
        first, second = origin.with_feature(*down), origin.with_feature(*across)
        both = first.with_feature(*across)
        with np.errstate(invalid="ignore"):
            shift = both.columns_of(part) - first.columns_of(part) - second.columns_of(part)
            return np.r_[part.at], shift + origin.columns_of(part) - mean

    def _effects(self, at: np.ndarray, shift: np.ndarray) -> np.ndarray:
        return self._shown @ self.model.weights[:, at] @ np.where(np.isfinite(shift), shift, np.nan)

    def _margins(self, at: np.ndarray, shift: np.ndarray) -> np.ndarray:
        """Half the band's width for each output; NaN where the usual standard errors fail."""
        model = self.model
        if model.from_target[at].any():
            return np.full((len(self._shown), 1), np.nan)
        by_contrast = self._shown[:, -model.family.contrasts :, None]
        variances = [model.variances(multiples, shift, at) for multiples in by_contrast]
        return model.quantile(_LEVEL) * np.sqrt(variances)


def _grid(axes: list[Axis]) -> pd.MultiIndex:
    return pd.MultiIndex.from_product([axis.values for axis in axes])


def scale_of(model: Function) -> Scale:
    family, target, transform = model.family, model.recipe.target, model.recipe.target_transform
    if family.classes:
        odds = f"odds of {family.positive_class}" if family.binary else "odds"
        return Scale(f"log {odds}", odds, "multiplies")
    if transform == "log" or family.predicts_counts:
        return Scale(f"log({target})", target, "multiplies")
    if transform is None:
        return Scale(target, target, "adds")
    average, factor = model.weights[0] @ model.estimates.means, model.estimates.total_factor
    return Scale(f"{transform}({target})", target, "bends", transform, float(average), factor)
