"""The same model as a scikit-learn estimator, which reads the table's own columns."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from pandas.api.types import infer_dtype
from sklearn.compose import ColumnTransformer
from sklearn.model_selection import FixedThresholdClassifier
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import FunctionTransformer

from featlib.engine.design import Design
from featlib.export.wrappers import CodedTarget, NamedFunction, NumericTarget, sorted_classes
from featlib.features.recipe import Recipe
from featlib.features.rows import amount_sources
from featlib.features.source import Source
from featlib.models.families.classification import ClassificationFitter
from featlib.models.families.family import Family
from featlib.models.families.fitter import Fitter
from featlib.standalone import pieces
from featlib.standalone.weighted import WeightedPipeline
from featlib.terms.term import Term, function_step

_SIDE = "pair side "


def build_estimator(fitter: Fitter, plain: bool = False, converts: bool = False) -> Any:
    """Unfitted. A `plain` one leaves out the guards against redundant columns and separation.
    One that `converts` takes the table as the user gave it, as well as the Lab's own."""
    design = fitter.design
    amounts = amount_sources(design.columns, design.recipe)
    if design.width == 1 and not amounts:
        return fitter.wrap(fitter.constant_estimator())
    steps = [("table", FunctionTransformer(pieces.plain_table))] if converts else []
    if design.width == 1:
        steps.append(("model", fitter.constant_estimator()))
    else:
        *guards, model = fitter.estimator_steps(plain)
        steps += feature_steps(design, centres_powers(design.recipe))
        steps += [*(("condition", guard) for guard in guards), ("model", model)]
    readers = {what: _amount_reader(design, source, converts) for what, source in amounts.items()}
    if groups := encoding_groups(design):
        labels = function_step(pieces.as_labels, missing=groups.missing)
        readers["groups"] = _reader(
            make_pipeline(*computing_steps(groups), labels), groups, converts
        )
    if not readers:
        return fitter.wrap(Pipeline(steps))
    return fitter.wrap(WeightedPipeline(steps, *map(readers.get, ("weight", "exposure", "groups"))))


def encoding_groups(design: Design) -> Source | None:
    """The column that target encodings are cross-fitted by."""
    sources = (side.groups for side in design.sides)
    return next(filter(None, sources), None)


def _amount_reader(design: Design, source: Source, converts: bool) -> Any:
    if not converts and not source.formula and design.columns.is_ready(source):
        return source.column
    return _reader(number_step(source), source, converts)


def _reader(step: Any, source: Source, converts: bool) -> Any:
    reader = ColumnTransformer([("column", step, selector_of(source))])
    return make_pipeline(FunctionTransformer(pieces.plain_table), reader) if converts else reader


def table_estimator(fitter: Fitter) -> Any:
    """One that takes the features and the target as the user's table holds them."""
    family, columns, name = fitter.family, fitter.design.columns, fitter.recipe.target
    estimator = build_estimator(fitter, converts=columns.renamed or bool(columns.retyped))
    for path, step in estimator.get_params().items():
        if type(step) is FunctionTransformer:  # a script does without, and so stays short
            estimator.set_params(**{path: NamedFunction(step.func, kw_args=step.kw_args)})
    source = columns.source(name, family.recipe)
    target = columns.read(source)
    if not isinstance(fitter, ClassificationFitter):
        is_plain = target.dtype.kind in "biuf" and name not in columns.retyped
        return (
            estimator
            if is_plain and not source.spelling
            else NumericTarget(estimator, source.spelling)
        )
    held = infer_dtype(getattr(target.dtype, "categories", target))
    is_plain = held == "string" or (isinstance(target.dtype, np.dtype) and target.dtype.kind != "O")
    if is_plain and name not in columns.retyped and not fitter.needs_codes:
        return estimator
    codes = sorted_classes(family.labels)[1].argsort().tolist()
    return CodedTarget(for_codes(family, estimator), codes)


def for_codes(family: Family, estimator: Any) -> Any:
    """The estimator, for a target that gives each class as its place in `family.classes`."""
    if isinstance(estimator, FixedThresholdClassifier):
        estimator.set_params(pos_label=family.positive)
    return estimator


def centres_powers(recipe: Recipe) -> bool:
    """Any basis of the same curves gives an unpenalised model the same predictions."""
    return recipe.intercept and not recipe.penalised


def feature_steps(design: Design, centre_powers: bool = False) -> list[tuple[str, Any]]:
    """Named steps from the table to the resulting columns."""
    names = _step_names(list(design.terms))
    transformers = [
        (name, *_transformer(design, term, centre_powers))
        for name, term in zip(names, design.terms.values(), strict=True)
    ]
    at = {name: range(own.start - 1, own.stop - 1) for name, own in design.places.items()}
    pairs, end = [], sum(map(len, at.values()))
    sides_start = end
    for part in design.interactions:
        if not part.smooth:
            pairs.append(tuple(_multiplied(design, name) for name in part.features))
            continue
        places: list[range] = []
        for side in part.sides:
            name = f"{_SIDE}{len(transformers) - len(at) + 1}"
            transformers.append((name, *_transformer(design, side, centre_powers)))
            places.append(range(end, end + len(side.outputs)))
            end = places[-1].stop
        pairs.append(tuple(places))
    steps = [("features", ColumnTransformer(transformers))]
    if pairs:
        arguments: dict[str, Any] = {"pairs": pairs}
        if end > sides_start:  # the sides of smooth pairs serve only to be multiplied
            arguments["keep"] = sides_start
        multiply = FunctionTransformer(pieces.add_interactions, kw_args=arguments)
        steps.append(("interactions", multiply))
    return steps


def _multiplied(design: Design, name: str) -> Sequence[int]:
    """Among the pipeline's columns, which have no intercept."""
    own = design.places[name]
    if design.terms[name].contrasted:
        return [place - 1 for place in design.multiplied(name)]
    return range(own.start - 1, own.stop - 1)


def _transformer(design: Design, term: Term, centre_powers: bool) -> tuple[Any, str | list[str]]:
    """A transformer and its input: a list of names gives it a frame, and one name a Series."""
    reading = [*computing_steps(term.source), *term.reading_steps(design.columns)]
    selector = selector_of(term.source) if reading else [term.source.column]
    steps = [*reading, *term.steps(centre_powers)]
    return steps[0] if len(steps) == 1 else make_pipeline(*steps), selector


def _step_names(names: list[str]) -> list[str]:
    """Feature names, where scikit-learn allows them as step names."""
    reserved = ColumnTransformer([]).get_params(deep=False)
    if any("__" in name or name in reserved or name.startswith(_SIDE) for name in names):
        return [f"feature_{index}" for index in range(len(names))]
    return names


def computing_steps(source: Source) -> list[Any]:
    """From the columns that a formula reads to its result, or from text to what it spells."""
    if source.spelling:
        return [function_step(source.spelling.function, **dict(source.spelling.settings))]
    return [FunctionTransformer(source.formula)] if source.formula else []


def selector_of(source: Source) -> str | list[str]:
    """What ColumnTransformer must pick: one name gives a Series, and a list a frame."""
    return [each.column for each in source.inputs] if source.formula else source.column


def number_step(source: Source) -> Any:
    """The step that reads a column as numbers; dates as days."""
    steps = computing_steps(source)
    if source.kind == "date":
        steps += [
            function_step(pieces.as_dates, missing=source.missing),
            function_step(pieces.as_numbers),
        ]
    else:
        steps.append(function_step(pieces.as_numbers, missing=source.missing))
    return make_pipeline(*steps) if len(steps) > 1 else steps[0]
