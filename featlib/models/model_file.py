"""A model as JSON. docs/model.md describes the format, which every later release must read.

Only numbers and names are stored. Formulas are read again from the recipe, and nothing is run.
"""

import json
from collections.abc import Iterable, Iterator
from functools import cache
from typing import Any, get_args

import numpy as np
import pandas as pd

from featlib.errors import FeatlibError, check_format, well_formed
from featlib.features import checks
from featlib.features.columns import feature_source
from featlib.features.entries import Context
from featlib.features.formulas.settle import settle_formula
from featlib.features.formulas.syntax import parse
from featlib.features.recipe import Feature, Recipe, changed_fields
from featlib.features.source import KnownLevels, Source
from featlib.models.families import FAMILIES
from featlib.models.families.family import Spread, Uncertainty
from featlib.models.function import Estimates, Function
from featlib.models.held_out_errors import SCORES, HeldOutErrors, Horizon, Support
from featlib.models.inputs import Input
from featlib.models.units import Stored
from featlib.standalone import spelling
from featlib.standalone.pieces import label
from featlib.tables.kinds import Kind
from featlib.tables.values.retyping import Spelling
from featlib.terms.layout import Layout
from featlib.terms.pairs import Smooth
from featlib.terms.settle import kind_for
from featlib.terms.term import Learned, Term

FORMAT_VERSION = 1
Fields = dict[str, Any]
_SPELLINGS: dict[str, Any] = {"number": spelling.spelled_numbers, "date": spelling.spelled_dates}
_CONTEXT = "setting", "levels", "reference", "knots", "words"


def write_model(model: Function) -> str:
    estimates, uncertainty = model.estimates, model.uncertainty
    sources = [*(term.source for term in model.terms.values()), *model.sources.values()]
    columns = {each.column: each for source in sources for each in source.inputs}
    fields = {
        "format": FORMAT_VERSION,
        "recipe": model.recipe.to_fields(),
        "family": model.family.name,
        "classes": model.family.classes,
        "labels": [_label(label) for label in model.family.labels.tolist()],
        "target_kind": model.sources["target"].kind,
        "columns": {name: _column(model, columns[name]) for name in model.stored},
        "compared": dict(_compared(sources)),
        "terms": [_term(term, model.learned[term]) for term in model.terms.values()],
        "pairs": [
            pair and {"penalty": pair.penalty, "sides": [_side(model, x) for x in pair.sides]}
            for pair in model.pairs
        ],
        "weights": estimates.weights,
        "means": estimates.means,
        "scaling": estimates.scaling,
        "total_factor": estimates.total_factor,
        "target_range": estimates.target_range,
        "why_no_intervals": estimates.why_no_intervals,
        "covariance": uncertainty and _covariance(uncertainty),
        "errors": estimates.errors and vars(estimates.errors),
    }
    return json.dumps(_plain(fields), ensure_ascii=False, allow_nan=False)


def read_model[M: Function](kind: type[M], text: str | bytes) -> M:
    with well_formed("model"):
        fields = json.loads(text)
        if not isinstance(fields, dict) or "weights" not in fields:
            raise FeatlibError("This is not a model file. Make one with fit.freeze().to_json().")
        check_format("model", fields["format"], FORMAT_VERSION)
        model = _Reader(fields).model(kind)
        if not model.weights.shape[1] == len(model.estimates.means) == model.width:
            raise ValueError("its weights do not match its terms")
        return model


def _column(model: Function, source: Source) -> Fields:
    fields = {"kind": source.kind, **model.stored[source.column]._asdict()}
    fields["spelling"] = source.spelling and dict(source.spelling.settings)
    if found := model.inputs.get(source.column):
        names = "kind", "typical", "extent", "bulk", "levels", "span"
        fields["input"] = {name: getattr(found, name) for name in names}
    return fields


def _compared(sources: Iterable[Source]) -> Iterator[tuple[str, Fields]]:
    """What the formulas need to know of the categories that they read."""
    for formula in filter(None, (source.formula for source in sources)):
        yield from ((name, known._asdict()) for name, known in formula.compared)
        yield from _compared(formula.sources)


def _term(term: Term, learned: Learned) -> Fields:
    own = term.contrasted or term
    return {
        "encoding": term.encoding,
        "date_part": term.date_part,
        "start": term.start,
        "pooled": term.pooled,
        "unlearnable": term.unlearnable,
        "in_full": term.context.in_full,
        **{name: getattr(own.context, name) for name in _CONTEXT},
        "fill": learned.fill,
        "numbers": learned.numbers,
        "centre": learned.centre,
        "scale": learned.scale,
        "counts": learned.counts,
    }


def _side(model: Function, side: Term) -> Fields:
    return {"feature": changed_fields(side.feature), **_term(side, model.learned[side])}


def _covariance(uncertainty: Uncertainty) -> Fields:
    names = "whitener", "root", "degrees_of_freedom", "dispersion", "separating"
    fields = {name: getattr(uncertainty, name) for name in names}
    fields["degrees_of_freedom"] = float(uncertainty.degrees_of_freedom)
    return fields | {"spread": uncertainty.spread._asdict()}


def _label(value: Any) -> Any:
    """A class that JSON has no type for, such as a date, is kept as its text."""
    return value if isinstance(value, str | int | float) else label(value)


def _plain(value: Any) -> Any:
    """JSON has no NaN and no infinity, so those are the texts "nan" and "inf"."""
    if isinstance(value, np.ndarray | np.generic):
        is_finite = np.isfinite(np.asarray(value, dtype=float)).all()
        return value.tolist() if is_finite else _plain(value.tolist())
    if isinstance(value, dict):
        return {name: _plain(each) for name, each in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(each) for each in value]
    is_text = isinstance(value, pd.Timestamp) or (
        isinstance(value, float) and not np.isfinite(value)
    )
    return str(value) if is_text else value


def _stored(fields: Fields) -> Stored:
    unit, zone = (checks.optional(str, fields[name]) for name in ("unit", "zone"))
    return Stored(str(fields["dtype"]), unit, zone, float(fields["largest"]))


def _kind(kind: Any) -> Kind:
    checks.choice("kind of a column", kind, get_args(Kind))
    return kind


def _array(values: Any) -> np.ndarray:
    return np.array(values, dtype=float)


def _errors(fields: Fields) -> HeldOutErrors:
    knots, (low, high, *facts) = _array(fields["knots"]), fields["support"]
    return HeldOutErrors(
        knots,
        _array(fields["sizes"]).reshape(len(knots)),
        _array(fields["quantiles"]).reshape(len(knots), len(SCORES)),
        float(fields["deviation"]),
        checks.whole("number of errors", fields["count"], 1),
        checks.whole("number of independent errors", fields["independent"], 1),
        Support(float(low), float(high), *map(bool, facts)),
        Horizon(*map(float, fields["horizon"])) if fields["horizon"] else None,
    )


class _Reader:
    def __init__(self, fields: Fields) -> None:
        self.fields, self.columns = fields, fields["columns"]
        self.recipe = Recipe.from_fields(fields["recipe"])
        self.learned: dict[Term, Learned] = {}
        self.source = cache(self._source)

    def model[M: Function](self, kind: type[M]) -> M:
        fields, recipe = self.fields, self.recipe
        features = zip(recipe.features, fields["terms"], strict=True)
        terms = {feature.name: self._term(feature, own) for feature, own in features}
        pairs = [self._pair(pair) if pair else None for pair in fields["pairs"]]
        labels = pd.Index(fields["labels"], tupleize_cols=False)
        family = FAMILIES[fields["family"]](recipe, tuple(fields["classes"]), labels)
        inputs = {name: self._input(name) for name in recipe.inputs}
        stored = {name: _stored(own) for name, own in self.columns.items()}
        named = {"weight": recipe.weights, "exposure": recipe.exposure}
        sources = {what: self.source(name) for what, name in named.items() if name}
        sources["target"] = self.source(recipe.target)._replace(kind=_kind(fields["target_kind"]))
        layout = Layout(recipe, terms, pairs)
        return kind(layout, family, inputs, stored, sources, self.learned, self._estimates())

    def _source(self, name: str) -> Source:
        recipe = self.recipe
        missing = dict(recipe.missing_codes).get(name, ())
        if (text := dict(recipe.formulas).get(name)) is None:
            kind, settings = _kind(self.columns[name]["kind"]), self.columns[name]["spelling"]
            if settings is None:
                return Source(name, kind, missing)
            return Source(
                name, kind, missing, None, Spelling(_SPELLINGS[kind], (*settings.items(),))
            )
        syntax = parse(name, text)
        formula = settle_formula(syntax, {x: self.source(x) for x in syntax.columns}, self._levels)
        return Source(name, dict(recipe.kinds).get(name, formula.kind), missing, formula)

    def _levels(self, source: Source) -> KnownLevels:
        known = self.fields["compared"][source.column]
        return KnownLevels(tuple(known["labels"]), known["order"] and tuple(known["order"]))

    def _input(self, name: str) -> Input:
        own = self.columns[name]["input"]
        read = pd.Timestamp if own["kind"] == "date" else lambda value: value
        extent, bulk = ((read(low), read(high)) for low, high in (own["extent"], own["bulk"]))
        low, high = map(float, own["span"])
        levels, typical = tuple(own["levels"]), read(own["typical"])
        return Input(self.source(name), own["kind"], typical, extent, bulk, levels, (low, high))

    def _term(self, feature: Feature, fields: Fields) -> Term:
        source = feature_source(feature, [self.source(name) for name in feature.columns])
        settled = {name: fields[name] for name in _CONTEXT}
        settled |= {name: tuple(fields[name]) for name in ("levels", "knots", "words")}
        context = Context(**settled, classes=tuple(self.fields["classes"]))
        names = "encoding", "date_part", "start", "pooled", "unlearnable"
        kind = kind_for(feature, fields["encoding"], fields["date_part"] is not None)
        term = kind(feature, source, context, feature.name, **{x: fields[x] for x in names})
        numbers = {name: _array(values) for name, values in fields["numbers"].items()}
        centre, scale = _array(fields["centre"]), _array(fields["scale"])
        learned = Learned(fields["fill"], numbers, centre, scale, dict(fields["counts"]))
        self.learned[term] = learned
        if fields["in_full"]:
            term = term.in_full()
            self.learned[term] = learned
        return term

    def _pair(self, fields: Fields) -> Smooth:
        sides = (self._term(Feature(**side["feature"]), side) for side in fields["sides"])
        return Smooth(tuple(sides), float(fields["penalty"]))

    def _estimates(self) -> Estimates:
        fields, uncertainty = self.fields, None
        if own := fields["covariance"]:
            spread = Spread(**own["spread"] | {"scale": float(own["spread"]["scale"])})
            uncertainty = Uncertainty(
                _array(own["whitener"]),
                _array(own["root"]),
                float(own["degrees_of_freedom"]),
                spread,
                float(own["dispersion"]),
                None if own["separating"] is None else _array(own["separating"]),
            )
        centres, scales = _array(fields["scaling"])
        return Estimates(
            _array(fields["weights"]),
            _array(fields["means"]),
            (centres, scales),
            float(fields["total_factor"]),
            uncertainty,
            _errors(fields["errors"]) if fields["errors"] else None,
            fields["why_no_intervals"],
            fields["target_range"] and tuple(fields["target_range"]),
        )
