"""The single edits that are worth trying on a model, for Build and for suggestions alike."""

import contextlib
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from featlib.building.forms import Form, forms_of, is_clock, rounded_knots
from featlib.building.splits import has_trend
from featlib.engine.design import Design
from featlib.errors import FeatlibError
from featlib.features import choices, edits, registry
from featlib.features.columns import Columns
from featlib.features.recipe import Feature, Interaction, Knots, Pair, Recipe
from featlib.features.rows import Rows
from featlib.terms.settle import settle
from featlib.terms.term import Term

PAIR_KNOTS = 4, 7, 11, 16
_WIDEST_PRODUCT = 4

# What rival edits are about: one feature's name, or an interaction's two.
Subject = tuple[str, ...]


@dataclass(frozen=True)
class Edit:
    """One change to a recipe."""

    kind: str  # addition, ratio, transform, encoding, interaction, removal or target
    about: Subject
    title: str
    new: Feature | None = None
    pair: Interaction | None = None
    needs: tuple[Feature, ...] = ()  # the features of `pair` that the model lacks
    settings: tuple[tuple[str, Any], ...] = ()  # fields of the recipe
    price: float = 0  # in log likelihood: by how much it must beat its plainest rival

    @property
    def is_smooth(self) -> bool:
        if self.new:
            return self.new.transform == "smooth" or self.new.encoding == "shrunk"
        return isinstance(self.pair, Pair)

    @property
    def knots(self) -> int:
        """How many the new curve has, or the new pair along its finer side."""
        if isinstance(self.pair, Pair) and isinstance(self.pair.knots, tuple):
            return max(map(len, self.pair.knots))
        if self.new is None or self.new.transform != "smooth":
            return 0
        return len(self.new.knots or ()) or int(self.new.setting or 0)

    def apply(self, recipe: Recipe) -> Recipe:
        if self.new:
            return recipe.with_feature(self.new)
        if self.kind == "removal" and len(self.about) == 1:
            return recipe.without(self.about[0])
        if self.kind in ("removal", "interaction"):
            others = [pair for pair in recipe.interactions if set(pair) != set(self.about)]
            interactions = [*others, self.pair] if self.pair else others
            return recipe.update(features=recipe.features + self.needs, interactions=interactions)
        return recipe.update(**dict(self.settings))

    def with_penalty(self, penalty: float | None) -> Self:
        if penalty and self.new:
            return replace(self, new=self.new.update(penalty=penalty))
        if penalty and isinstance(self.pair, Pair):
            return replace(self, pair=self.pair.update(penalty=penalty))
        return self


class Catalogue:
    """Every feature that can be made from some columns, and the edits that concern each one."""

    def __init__(self, design: Design, whole: Columns, given: Iterable[Feature]) -> None:
        """`design` is on the rows that are searched, which may be a sample of `whole`."""
        self.columns, self.rows, self.recipe = design.columns, design.rows, design.recipe
        self._whole = whole
        self._forms: dict[str, list[Form]] = {}
        self._knots: dict[tuple[str, int], Knots] = {}
        self._pairs: dict[Subject, dict[int, Pair]] = {}
        self.terms: dict[str, Term] = {}  # by name, with nothing done to them
        for feature in given:
            self._offer(self._bare(feature))
        for term in list(self.terms.values()):
            for feature in self._companions(term):
                self._offer(feature)
        self.singles = list(self.terms)  # ratios come later, as they look promising
        # Early folds see too little of a trend to carry it on, so it is not left to them.
        self.trend = self.recipe.time_column
        if self.trend not in self.terms or not has_trend(self.rows, design.times):
            self.trend = None

    def ratio(self, top: str, bottom: str) -> str | None:
        """The name of the ratio of two features, which is on offer from now on."""
        first, second = (self.terms[name].feature.column for name in (top, bottom))
        ratio = Feature(first, operation="ratio", other=second)
        return self._offer(self._named(ratio, ratio.name))

    def is_amount(self, name: str) -> bool:
        """Whether it can be part of a ratio: a number that is never negative."""
        term = self.terms[name]
        feature = term.feature
        is_number = not (term.encoding or term.date_part or feature.transform or feature.operation)
        is_number &= not is_clock(self.recipe, feature)
        return is_number and self.lowest(term) >= 0 and len(self.knots(name, 8)) == 8

    def can_pair(self, name: str) -> bool:
        term = self.terms[name]
        is_trend = is_clock(self.recipe, term.feature) and not term.encoding
        return term.encoding != "words" and not is_trend

    def lowest(self, term: Term) -> float:
        return float(np.nanmin(term.values(self._whole)))

    def knots(self, name: str, count: int) -> Knots:
        """For one side of a pair. A category has none."""
        if (name, count) not in self._knots:
            term = self.terms[name]
            has_knots = not term.encoding and term.feature.transform != "missing"
            values = term.values(self.columns)[self.rows.positions]
            self._knots[name, count] = rounded_knots(values, count) if has_knots else ()
        return self._knots[name, count]

    def forms(self, name: str) -> list[Form]:
        if name not in self._forms:
            term = self.terms[name]
            lowest = 0.0 if term.encoding else self.lowest(term)
            self._forms[name] = forms_of(self.columns, self.rows, self.recipe, term, lowest)
        return self._forms[name]

    def price_of(self, design: Design, about: Subject) -> float:
        """Of the form that a term has now."""
        if len(about) == 2:
            return _pair_price(_most_knots(design, about))
        now = design.terms[about[0]].feature.update(penalty=None, scaler=None)
        return next((form.price for form in self.forms(about[0]) if form.feature == now), 0)

    def edits(self, design: Design, about: Subject) -> Iterator[Edit]:
        """Rival edits of one subject, with curves from coarse to fine."""
        if len(about) == 2:
            return self._pair_edits(design, *about)
        return self._feature_edits(design, about[0])

    def _safe_forms(self, recipe: Recipe, name: str) -> list[Form]:
        """On a log scale, a line multiplies a prediction many times over at the next outlier."""
        multiplies = recipe.target_transform in ("log", "log1p") or counts(recipe)
        return [form for form in self.forms(name) if not (multiplies and form.fragile)]

    def _feature_edits(self, design: Design, name: str) -> Iterator[Edit]:
        recipe, about = design.recipe, (name,)
        old = design.terms[name].feature if name in design.terms else None
        scaler = old.scaler if old else None
        if recipe.penalised and not scaler:
            scaler = "standard"
        if old and name != self.trend and not any(name in pair for pair in recipe.interactions):
            yield Edit("removal", about, f"Remove '{name}'")
        if old and old.name == f"{old.transform}({old.source_name})":
            return  # its name says what it is
        untuned = old and old.update(penalty=None)
        for form in self._safe_forms(recipe, name):
            new = form.feature.update(scaler=scaler) if scaler else form.feature
            if old is None:
                kind = "ratio" if new.operation == "ratio" else "addition"
                title = f"Add {self._described(name)}{form.added_as}"
                yield Edit(kind, about, title, new, price=form.price)
            elif new != untuned:
                kind = "encoding" if new.encoding else "transform"
                yield Edit(kind, about, form.changed_to.format(name), new, price=form.price)

    def _pair_edits(self, design: Design, first: str, second: str) -> Iterator[Edit]:
        about, named = (first, second), f"'{first}' × '{second}'"
        absent = [name for name in about if name not in design.terms]
        cheapest = (min(self._safe_forms(design.recipe, name), key=_price) for name in absent)
        needs = tuple(form.feature for form in cheapest)
        old = next((pair for pair in design.recipe.interactions if set(pair) == set(about)), None)
        if old:
            yield Edit("removal", about, f"Remove the interaction {named}")

        def edit(pair: Interaction, what: str, price: float) -> Edit:
            title = f"Make {named} {what}" if old else f"Add {named} as {what}"
            if not old and not isinstance(pair, Pair):
                title = f"Add the interaction {named}"
            return Edit("interaction", about, title, pair=pair, needs=needs, price=price)

        known = design.terms | {feature.name: self.term(feature) for feature in needs}
        terms = [known[name] for name in about]
        is_narrow = len(terms[0].outputs) * len(terms[1].outputs) <= _WIDEST_PRODUCT
        # A product of powers, or with time, runs wild beyond the rows that it was fitted on.
        is_tame = not any(term.is_smooth or term.start or term.feature.degree > 1 for term in terms)
        if is_narrow and is_tame and (old is None or isinstance(old, Pair)):
            yield edit(about, "a plain product", 0)
        reached = _most_knots(design, about) if old else -1
        what = "a finer smooth pair" if isinstance(old, Pair) else "a smooth pair"
        for count, pair in self._smooth_pairs(first, second).items():
            if count > reached:
                yield edit(pair, what, _pair_price(count))

    def _smooth_pairs(self, first: str, second: str) -> dict[int, Pair]:
        """From coarse to fine, by the number of knots along the finer side."""
        if (first, second) not in self._pairs:
            pairs = self._pairs[first, second] = {}
            for wanted in PAIR_KNOTS:
                knots = self.knots(first, wanted), self.knots(second, wanted)
                count = max(map(len, knots))
                if count not in pairs:
                    pairs[count] = Pair(first, second, knots=knots if count else None)
        return self._pairs[first, second]

    def term(self, feature: Feature) -> Term:
        return settle(self.columns, self.rows, self.recipe, feature)

    def _offer(self, feature: Feature) -> str | None:
        """Its name, or None if it cannot be used on these rows."""
        for name, known in self.terms.items():
            if _identity(known.feature) == _identity(feature):
                return name
        with contextlib.suppress(FeatlibError):
            term = self.term(feature)
            absent = term.absent(self.columns)[self.rows.positions]
            # A gap would cost its row, and the search has to keep the rows that it was given.
            if absent.all() or (self.recipe.requires(feature) and absent.any()):
                return None
            self.terms[feature.name] = term
            if self.forms(feature.name):
                return feature.name
            del self.terms[feature.name]
        return None

    def _bare(self, feature: Feature) -> Feature:
        """The same values under the same name, with nothing done to them."""
        bare = Feature(feature.column, order=feature.order, name=feature.name)
        if feature.operation:
            return bare.update(operation=feature.operation, other=feature.other)
        if feature.transform in (*registry.DATE_PARTS, "missing") and feature.transform != "trend":
            return bare.update(transform=feature.transform)
        if feature.order:
            return bare
        if is_clock(self.recipe, feature) and feature.is_smooth and feature.name != feature.column:
            return bare.update(transform="smooth")
        return bare.update(
            encoding=choices.default_feature(self.columns, self.recipe, bare.column).encoding
        )

    def _companions(self, term: Term) -> Iterator[Feature]:
        """Further features from the same column: the parts of a date, or where it is missing."""
        column, parts = term.feature.column, []
        if term.date_part:
            parts = choices.date_parts_for(self.columns, term.source)
        elif not (term.encoding or term.feature.operation):
            parts = ["missing"] if term.absent(self.columns)[self.rows.positions].any() else []
        for part in parts:
            feature = Feature(column, transform=None if part == "trend" else part)
            yield self._named(feature, f"{part}({column})")
        if is_clock(self.recipe, term.feature) and not term.encoding:
            yield self._named(Feature(column, transform="smooth"), f"level({column})")

    def _named(self, feature: Feature, wanted: str) -> Feature:
        return feature.update(name=edits.free_name(self.columns, self.recipe, wanted))

    def _described(self, name: str) -> str:
        term = self.terms[name]
        feature = term.feature
        if feature.operation == "ratio":
            return f"the ratio '{feature.column}' / '{feature.other}'"
        if feature.transform == "smooth":
            return f"the changing level over '{feature.column}'"
        if feature.transform == "missing":
            return f"whether '{feature.column}' is missing"
        return f"the {term.date_part} of '{feature.column}'" if term.date_part else f"'{name}'"


def scale_edits(rows: Rows, recipe: Recipe) -> Iterator[Edit]:
    """To each other scale that the target could be fitted on."""
    if counts(recipe):
        return
    name, offered = recipe.target, choices.target_transforms_for(rows)
    if "log" in offered:
        offered.remove("log1p")  # it adds nothing to the log
    for key in (None, *offered):
        if key != recipe.target_transform:
            label = registry.TRANSFORMS[key].label.lower() if key else None
            title = f"Fit to the {label} of '{name}'" if key else f"Fit to '{name}' as it is"
            yield Edit(
                "target",
                (name,),
                title,
                settings=(("target_transform", key), ("match_total", bool(key))),
            )


def counts(recipe: Recipe) -> bool:
    return recipe.family == "poisson" or recipe.exposure is not None


def _price(form: Form) -> float:
    return form.price


def _most_knots(design: Design, about: Subject) -> int:
    """Along a side of one of the design's interactions; -1 for a plain product."""
    part = next(part for part in design.parts if set(part.features) == set(about))
    return max(len(side.context.knots) for side in part.sides) if part.smooth else -1


def _pair_price(knots: int) -> float:
    return (knots >= 0) + sum(knots > count for count in PAIR_KNOTS)


def _identity(feature: Feature) -> tuple[str | None, ...]:
    return feature.column, feature.operation, feature.other, feature.transform
