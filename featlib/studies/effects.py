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

from featlib.engine.design import Part
from featlib.engine.threads import one_thread
from featlib.features import registry
from featlib.features.columns import Columns
from featlib.features.rows import ALL
from featlib.features.terms import Term
from featlib.models.families.classification import Classification
from featlib.models.fitted import FittedModel
from featlib.models.sampling import sample_to_hold
from featlib.studies.effect_axes import Axis, axis_of, columns_along, side_columns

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

    def typical_move(self, deviation: float) -> float:
        """A standard deviation in the terms of the plots: an amount, or a factor."""
        down, up = self.in_own_terms(np.array([-deviation, deviation]))
        return float(up if self.kind == "multiplies" else (up - down) / 2)


@dataclass(frozen=True, eq=False)
class Effect:
    """One term's. `importance` is its standard deviation over the rows."""

    name: str
    importance: float
    degrees_of_freedom: float
    part: Part = field(repr=False)
    decomposition: "Decomposition" = field(repr=False)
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
            for part in fit.design.parts
        ]
        found.sort(key=lambda effect: -effect.importance)
        self._effects = {effect.name: effect for effect in found}
        self.plotted = _with_cancelling_pairs_joined(found, whole)
        self.scale, self.classes = whole.scale, whole.classes
        self.sampled, self.rows = len(whole.shares), len(fit.rows)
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


def _with_cancelling_pairs_joined(effects: list[Effect], whole: "Decomposition") -> list[Effect]:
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
    """A fit's linear outputs shared out among its terms. Weights are (outputs, columns)."""

    @one_thread
    def __init__(self, fit: FittedModel) -> None:
        # Not the fit itself, which holds its effects: a cycle would keep the rows in memory.
        self.design = design = fit.design
        self.span, self.uncertainty = fit.solutions[ALL].span, fit.uncertainty
        self.classes = fit.rows.classes if fit.family.contrasts > 1 else ()
        self.weights, self.loadings = _shown_outputs(fit)

        widest = max((len(side.outputs) for part in design.parts for side in part.sides), default=1)
        cells = len(self.weights) * max(widest, len(design.terms))
        chosen = sample_to_hold(design, cells, _MOST_CELLS, MOST_ROWS)
        table = design.columns.table[fit.recipe.inputs]
        self.sample = Columns(table.iloc[fit.rows.positions[chosen]])
        shares = fit.rows.weighted(np.ones(len(chosen)), chosen)
        self.shares = shares / shares.sum()

        self.means: dict[str, np.ndarray] = {}  # of each side's columns
        self.covariances: dict[str, np.ndarray] = {}  # between the two sides of each pair
        self.joint_importance: dict[str, float] = {}  # of pairs whose features' effects cancel
        self.importance = self._measure()
        totals = design.products[0][ALL][0, : design.width]
        self.scale = _scale(fit, float(self.weights[0] @ totals / totals[0]))

    def _measure(self) -> dict[str, float]:
        """Fills in the means, the covariances and the joint importance on the way."""
        by_feature, importance = {}, {}
        for part in self.design.parts:
            weights = self.weights[:, part.at]
            if len(part.sides) == 1:
                by_feature[part.name] = weights @ self._centred(part.sides[0])
                continue
            left, right = map(self._centred, part.sides)
            weights = weights.reshape(len(weights), len(left), len(right))
            left_mean, right_mean = (self.means[side.key] for side in part.sides)
            by_feature[part.features[0]] += (weights @ right_mean) @ left
            by_feature[part.features[1]] += (left_mean @ weights) @ right
            self.covariances[part.name] = (left * self.shares) @ right.T
            importance[part.name] = self._spread(self._pair_by_row(part, left, right))
        importance |= {name: self._spread(values) for name, values in by_feature.items()}
        for pair in (part for part in self.design.parts if len(part.sides) > 1):
            first, second = pair.features
            both = by_feature[first] + by_feature[second]
            if self._spread(both) < _CANCELLING * max(importance[first], importance[second]):
                own = self._pair_by_row(pair, *map(self._centred, pair.sides))
                self.joint_importance[pair.name] = self._spread(both + own)
        return importance

    def _pair_by_row(self, part: Part, left: np.ndarray, right: np.ndarray) -> np.ndarray:
        weights = self.weights[:, part.at].reshape(len(self.weights), len(left), len(right))
        return np.einsum("oir,ir->or", weights @ right, left)

    def _centred(self, side: Term) -> np.ndarray:
        columns = side_columns(self.design, side, self.sample)
        self.means[side.key] = columns @ self.shares
        return columns - self.means[side.key][:, None]

    def _spread(self, values: np.ndarray) -> float:
        deviations = values - (values @ self.shares)[:, None]
        return float(np.sqrt((deviations**2 @ self.shares).mean()))

    def axes(self, part: Part) -> list[Axis]:
        sizes = (_POINTS, MOST_LEVELS) if len(part.sides) == 1 else (_PAIR_POINTS, _PAIR_POINTS)
        terms = [self.design.terms[name] for name in part.features]
        return [axis_of(self.design, term, self.sample, *sizes) for term in terms]

    @one_thread
    def curve(self, part: Part, axes: list[Axis]) -> pd.DataFrame:
        if len(axes) == 1:
            at, columns = self._feature_columns(part.name, axes[0])
            places = pd.DataFrame({"value": axes[0].values})
            counts = axes[0].membership.sum(axis=1)
        else:
            at, columns = self._pair_columns(part, axes)
            grid = pd.MultiIndex.from_product([axis.values for axis in axes])
            places = grid.to_frame(index=False, name=["value", "other"])
            counts = (axes[0].membership @ axes[1].membership.T).toarray().ravel()
        rows = np.round(counts * len(self.design.rows) / len(self.shares)).astype(int)
        curves = [
            places.assign(effect=effect, low=effect - margin, high=effect + margin, rows=rows)
            for effect, margin in zip(
                self.weights[:, at] @ columns, self._margins(at, columns), strict=True
            )
        ]
        if self.classes:
            named = zip(self.classes, curves, strict=True)
            curves = [curve.assign(**{"class": name}) for name, curve in named]
        return pd.concat(curves, ignore_index=True)

    def together(self, part: Part, axes: list[Axis]) -> np.ndarray:
        pieces = [self._pair_columns(part, axes), *map(self._feature_columns, part.features, axes)]
        pair, first, second = (self.weights[:, at] @ columns for at, columns in pieces)
        return pair.reshape(*first.shape, -1) + first[:, :, None] + second[:, None]

    def _along(self, side: Term, axis: Axis) -> np.ndarray:
        """A side's centred columns along an axis. A word's effect is that of adding it."""
        if axis.kind == "words":
            return np.eye(len(axis.values))
        with np.errstate(invalid="ignore"):
            columns = columns_along(self.design, side, axis) - self.means[side.key][:, None]
        return np.where(np.isfinite(columns), columns, np.nan)

    def _feature_columns(self, name: str, axis: Axis) -> tuple[np.ndarray, np.ndarray]:
        """The design's columns that a feature moves, and how far, with its partners averaged."""
        places, moves = [], []
        for part in self.design.parts:
            if name in part.features:
                factors = [
                    self._along(side, axis) if feature == name else self.means[side.key][:, None]
                    for feature, side in zip(part.features, part.sides, strict=True)
                ]
                places.append(np.arange(part.at.start, part.at.stop))
                moves.append(np.kron(*factors) if len(factors) > 1 else factors[0])
        return np.concatenate(places), np.vstack(moves)

    def _pair_columns(self, part: Part, axes: list[Axis]) -> tuple[np.ndarray, np.ndarray]:
        products = np.kron(*map(self._along, part.sides, axes))
        at = np.arange(part.at.start, part.at.stop)
        return at, products - self.covariances[part.name].reshape(-1, 1)

    def _margins(self, at: np.ndarray, columns: np.ndarray) -> np.ndarray:
        """Half the band's width for each output; NaN where the usual standard errors fail."""
        if self.span is None or self.uncertainty is None or self.design.from_target[at].any():
            return np.full((len(self.weights), 1), np.nan)
        gradients = self.span.whitener[at].T @ columns
        variances = [
            self.uncertainty.variances(np.kron(loading[:, None], gradients))
            for loading in self.loadings
        ]
        return self.uncertainty.quantile(_LEVEL) * np.sqrt(variances)


def _shown_outputs(fit: FittedModel) -> tuple[np.ndarray, np.ndarray]:
    """Their weights, and their multiples of the contrasts. Past two classes, each class is set
    against the mean of them all, so that none is a baseline."""
    family, weights = fit.family, fit.solutions[ALL].weights
    if family.contrasts > 1:
        return weights - weights.mean(axis=0), np.eye(len(weights))[:, 1:] - 1 / len(weights)
    is_reversed = isinstance(family, Classification) and family.positive == 0
    return -weights if is_reversed else weights, np.ones((1, 1))


def _scale(fit: FittedModel, average: float) -> Scale:
    family, target, transform = fit.family, fit.recipe.target, fit.recipe.target_transform
    if isinstance(family, Classification):
        odds = f"odds of {family.classes[family.positive]}" if family.binary else "odds"
        return Scale(f"log {odds}", odds, "multiplies")
    if transform == "log" or family.link_name == "log":
        return Scale(f"log({target})", target, "multiplies")
    if transform is None:
        return Scale(target, target, "adds")
    return Scale(f"{transform}({target})", target, "bends", transform, average, fit.total_factor)
