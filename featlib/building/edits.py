"""The single edits that are worth trying on a model."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import combinations, permutations

import numpy as np

from featlib.building.starter import association
from featlib.engine.design import Design
from featlib.features import choices, edits, registry
from featlib.features.columns import Columns
from featlib.features.recipe import MAX_DEGREE, Feature, Recipe
from featlib.features.rows import Rows
from featlib.features.terms import MAX_DEFAULT_ONE_HOT_LEVELS, Term, default_order
from featlib.features.words import is_wordy

MOST_PAIRED = 20  # features that ratios, and interactions, are made from
_WIDEST_INTERACTION = 50
_RARE_LEVEL = 10


@dataclass(frozen=True)
class Edit:
    """One change to a recipe. Edits of one `kind` and `about` the same features are rivals."""

    kind: str  # transform, encoding, addition, ratio, interaction, removal or target
    about: tuple[str, ...]
    title: str
    old: str | None = None  # the feature that goes
    new: Feature | None = None
    target_transform: str | None = None

    def apply(self, recipe: Recipe) -> Recipe:
        if self.kind == "target":
            return recipe.update(target_transform=self.target_transform)
        if self.new:
            return recipe.with_feature(self.new, replacing=self.old)
        if self.old:
            return recipe.without(self.old)
        if self.kind == "interaction":
            return recipe.update(interactions=[*recipe.interactions, self.about])
        return recipe.update(
            interactions=[p for p in recipe.interactions if tuple(p) != self.about]
        )


def edits_for(design: Design, columns: Columns) -> Iterator[Edit]:
    """What suits the design on all its rows. Working goes into the cache of `columns`."""
    maker = _Maker(columns, design.rows, design.recipe)
    yield from maker.targets()
    terms = sorted(design.terms.values(), key=maker.strength, reverse=True)
    for term in terms:
        yield from maker.encodings(term) if term.encoding else ()
        yield from maker.transforms(term) if not term.sources[0].is_category else ()
        yield from maker.powers(term)
        yield Edit("removal", (term.name,), f"Remove '{term.name}'", old=term.name)
    for pair in design.recipe.interactions:
        yield Edit("removal", tuple(pair), "Remove the interaction '{}' × '{}'".format(*pair))
    yield from maker.additions(terms)
    yield from maker.interactions(terms)
    yield from maker.ratios(terms)


class _Maker:
    def __init__(self, columns: Columns, rows: Rows, recipe: Recipe) -> None:
        self.columns, self.rows, self.recipe = columns, rows, recipe
        self.scaler = edits.with_features(columns, recipe, [self._spare()]).features[-1].scaler

    def strength(self, term: Term) -> float:
        return association(self.columns, self.rows, self.recipe, term.feature.column)

    def targets(self) -> Iterator[Edit]:
        name, offered = self.recipe.target, choices.target_transforms_for(self.rows)
        for key in (None, *_without_twins(offered)):
            if key != self.recipe.target_transform:
                title = (
                    f"Fit to the {_label(key)} of '{name}'" if key else f"Fit to '{name}' as it is"
                )
                yield Edit("target", (name,), title, target_transform=key)

    def transforms(self, term: Term) -> Iterator[Edit]:
        feature, name = term.feature, term.name
        if term.date_part or feature.transform == "missing":
            return
        repeats = not feature.operation and choices.can_be_category(self.columns, term.sources[0])
        suitable = choices.transforms_for(self.columns, self.rows, self.recipe, feature)
        for key in _without_twins(suitable):
            # A period is guessed from the range, which is only sound for hours, months and such.
            if key not in (feature.transform, "missing") and (repeats or key != "cyclic"):
                yield self._redo(term, f"Transform '{name}': {_label(key)}", transform=key)
        if feature.transform or feature.encoding:
            yield self._redo(term, f"Use '{name}' as a plain number")
        if repeats and not feature.encoding:
            yield self._redo(term, f"Use '{name}' as a category", encoding="one_hot")

    def powers(self, term: Term) -> Iterator[Edit]:
        degree = term.feature.degree
        if term.takes_powers:
            for other in sorted({1, 2, 3, degree - 1, degree + 1} - {0, degree, MAX_DEGREE + 1}):
                title = f"Lower '{term.name}' to degree {other}"
                if other > degree:
                    title = f"Give '{term.name}' a curve of degree {other}"
                new = term.feature.update(degree=other)
                yield Edit("transform", (term.name,), title, term.name, new)

    def encodings(self, term: Term) -> Iterator[Edit]:
        levels, name = term.levels(self.columns), term.name
        if len(levels.labels) < 3:
            return
        part = {"transform": term.date_part}
        few = len(levels.labels) <= MAX_DEFAULT_ONE_HOT_LEVELS
        possible = {"one_hot": few, "ordinal": few and bool(default_order(levels))}
        possible["words"] = not term.date_part and is_wordy(levels)
        for key, entry in registry.ENCODINGS.items():
            if key != term.encoding and possible.get(key, True):
                title = f"Give '{name}' {entry.label.lower()} encoding"
                yield self._redo(term, title, encoding=key, **part)
        counts = np.sort(levels.counts)
        cut = max(_RARE_LEVEL, 0 if few else int(counts[-MAX_DEFAULT_ONE_HOT_LEVELS]) + 1)
        if counts[1] < cut <= counts[-1] and cut != term.feature.min_count:
            title = f"One-hot encode '{name}', pooling levels with under {cut:,} rows"
            yield self._redo(term, title, encoding="one_hot", min_count=cut, **part)

    def additions(self, terms: list[Term]) -> Iterator[Edit]:
        """A second feature from a column: another part of a date, or where it is missing."""
        used = {(t.feature.source_name, t.date_part or t.feature.transform) for t in terms}
        for term in {t.feature.column: t for t in terms if not t.feature.operation}.values():
            column, source = term.feature.column, term.sources[0]
            titles = {}
            if term.date_part:
                parts = choices.date_parts_for(self.columns, source)
                titles = {part: f"Add the {part} of '{column}'" for part in parts}
            elif not term.encoding and term.absent(self.columns)[self.rows.positions].any():
                titles = {"missing": f"Add whether '{column}' is missing"}
            for key, title in titles.items():
                if (column, key) not in used:
                    new = self._named(Feature(column, transform=key), f"{key}({column})")
                    yield Edit("addition", (column, key), title, new=new)

    def interactions(self, terms: list[Term]) -> Iterator[Edit]:
        taken = [set(pair) for pair in self.recipe.interactions]
        strongest = {term.name: len(term.names) for term in terms[:MOST_PAIRED]}
        for a, b in combinations([name for name in self.recipe.names if name in strongest], 2):
            if {a, b} not in taken and 0 < strongest[a] * strongest[b] <= _WIDEST_INTERACTION:
                yield Edit("interaction", (a, b), f"Add the interaction '{a}' × '{b}'")

    def ratios(self, terms: list[Term]) -> Iterator[Edit]:
        """Of amounts, which are never negative, to amounts that are never zero."""
        lowest = {
            term.feature.column: np.nanmin(term.values(self.columns))
            for term in terms
            if not (term.encoding or term.date_part or term.feature.operation)
            # Otherwise the ratio's gaps would change the rows in use.
            and not (self.recipe.missing == "drop" and term.feature.transform == "missing")
        }
        amounts = [column for column, low in lowest.items() if low >= 0][:MOST_PAIRED]
        taken = {f.columns for f in self.recipe.features if f.operation == "ratio"}
        for top, bottom in permutations(amounts, 2):
            if lowest[bottom] > 0 and (top, bottom) not in taken:
                ratio = Feature(top, operation="ratio", other=bottom)
                ratio = self._named(ratio, ratio.name)
                about, title = (top, bottom), f"Add the ratio '{top}' / '{bottom}'"
                yield Edit("ratio", about, f"{title}, clipped", new=ratio.update(transform="clip"))
                yield Edit("ratio", about, title, new=ratio)

    def _redo(self, term: Term, title: str, **treatment: object) -> Edit:
        """The same column, treated anew."""
        old = term.feature
        new = Feature(old.column, operation=old.operation, other=old.other, name=old.name)
        new = new.update(scaler=self.scaler if term.is_indicator else old.scaler, **treatment)
        if new.transform != old.transform and old.name == f"{old.transform}({old.source_name})":
            wanted = f"{new.transform}({new.source_name})" if new.transform else new.source_name
            new = new.update(name=edits.free_name(self.columns, self.recipe, wanted))
        return Edit("encoding" if new.encoding else "transform", (old.name,), title, old.name, new)

    def _named(self, feature: Feature, wanted: str) -> Feature:
        name = edits.free_name(self.columns, self.recipe, wanted)
        return feature.update(name=name, scaler=self.scaler)

    def _spare(self) -> Feature:
        return Feature(edits.free_name(self.columns, self.recipe, "new"))


def _label(transform: str) -> str:
    label = registry.TRANSFORMS[transform].label
    return label if label[1:] != label[1:].lower() else label.lower()  # Yeo-Johnson is a name


def _without_twins(transforms: list[str]) -> list[str]:
    """Where the log is defined, log(1 + x) adds nothing to it."""
    return [key for key in transforms if key != "log1p" or "log" not in transforms]
