"""A fit as a pandas and scikit-learn script that needs no featlib."""

from collections.abc import Iterator
from itertools import chain, count, groupby
from typing import Any

import numpy as np
import pandas as pd
import sklearn
from scipy.linalg import block_diag
from sklearn import metrics
from sklearn.base import clone
from sklearn.compose import TransformedTargetRegressor
from sklearn.model_selection import FixedThresholdClassifier, cross_val_predict
from sklearn.pipeline import Pipeline

from featlib.export.pipeline import build_estimator, centres_powers, encoding_groups, for_codes
from featlib.export.script.printer import Printer, assign, call
from featlib.export.script.rows import RowWriter
from featlib.features import registry
from featlib.models.families.classification import ClassificationFitter
from featlib.models.fitted import FittedModel
from featlib.standalone.smooth import roughness, wiggles
from featlib.standalone.solvers import Orthonormal
from featlib.terms.term import Term

# A script names estimators' arguments as the scikit-learn in use does.
_SCIKIT_LEARN = ".".join(sklearn.__version__.split(".")[:2])
_REQUIREMENTS = ("pandas>=3.1", "pyarrow>=26", f"scikit-learn>={_SCIKIT_LEARN}")
_HEADING = f'''"""Fit and cross-validate a model. Run as: python model.py data.parquet"""
# Needs Python 3.14 or later, and: {" ".join(_REQUIREMENTS)}'''
_LOAD = 'data = pd.read_parquet(sys.argv[1] if len(sys.argv) > 1 else "data.parquet")'
_PRINT = """\
    for name, score in scores.items():
        print(side, name, f"{score:.6f}" if abs(score) >= 0.1 else f"{score:#.6g}")"""
_GUARDS = {
    "StandardScaler": "# The scaler changes no prediction. It keeps the solver exact in any units.",
    "Orthonormal": "# Orthonormal leaves out redundant columns, and changes no other prediction.",
}


def write_script(fit: FittedModel) -> str:
    """It reads `lab.table` from a Parquet file, prints the metrics and leaves a fitted `model`."""
    printer = Printer()
    rows, estimator, as_codes = RowWriter(fit.design, printer), _estimator(fit), False
    if isinstance(fit.fitter, ClassificationFitter) and fit.fitter.needs_codes:
        estimator, as_codes = for_codes(fit.family, estimator), True
    inputs = [*fit.recipe.inputs, *fit.recipe.weight_inputs]
    if groups := encoding_groups(fit.design):
        inputs.append(groups.column)
    sections = [
        [_LOAD, *rows.selection()],
        [
            assign("inputs", printer.value(fit.recipe.reads(*inputs))),
            "X = data[inputs]",
            *rows.target(as_codes),
            *rows.weights(),
            *rows.test_set(),
        ],
        [*_model(fit, estimator, printer)],
        [*rows.folds(), *_predictions(fit, estimator, printer)],
        [*_scores(fit, estimator, printer), _PRINT],
    ]
    body = "\n\n".join("\n".join(section) for section in sections)
    if printer.functions:
        body = "\n" + "\n\n\n".join([*printer.functions, body])
    script = f"{_HEADING}\n\n{printer.preamble(body)}\n\n{body}\n"
    return script.replace("\n\n\n\n", "\n\n\n")


def settings_as_code(fit: FittedModel) -> pd.DataFrame:
    """A row for each choice in the recipe, with the scikit-learn step that carries it out."""
    printer, design, recipe = Printer(), fit.design, fit.recipe
    records: list[tuple[str, str, Any]] = []
    for term in design.terms.values():
        labels = {"SimpleImputer": "Missing values: the median"}
        labels["PolynomialFeatures"] = f"Degree: {term.feature.degree}"
        if term.scaler:
            scaler = registry.SCALERS[term.scaler]
            labels[type(scaler.transformer()).__name__] = f"Scaler: {scaler.label}"
        kind = "Encoding" if term.encoding else "Transform"
        entry = f"{kind}: {term.entry.label}" if term.entry else ""
        reading = f"Date part: {registry.DATE_PARTS.get(term.date_part or '')}"
        if term.source.formula:
            records.append((term.name, "New column", term.source.formula.step))
        for step in term.reading_steps(design.columns):
            if term.date_part or term.encoding or not term.source.formula:
                records.append((term.name, reading if term.date_part else "Column kind", step))
        records += [(term.name, labels.get(type(x).__name__, entry), x) for x in term.steps()]
    estimator = _estimator(fit)
    inner = _unwrapped(estimator)
    steps = dict(inner.steps) if isinstance(inner, Pipeline) else {"model": inner}
    if "interactions" in steps:
        records.append(("(all)", "Interactions", steps["interactions"]))
    if design.penalty is not None:
        printer.variables[id(steps["model"].penalty)] = "penalty"
    records.append(("(all)", f"Model: {registry.MODELS[recipe.model]}", steps["model"]))
    if inner is not estimator:
        printer.variables[id(inner)] = "pipeline"
        setting = "Threshold" if fit.rows.classes else f"Fitted to: {recipe.target_transform}"
        records.append((recipe.target, setting, estimator))
    written = [(name, setting, str(printer.value(step))) for name, setting, step in records]
    return pd.DataFrame(written, columns=["Feature", "Setting", "Step"])


def _estimator(fit: FittedModel) -> Any:
    """The simplest estimator that gives the fit's numbers."""
    if fit.design.penalty is not None:
        return build_estimator(fit.fitter)
    spans = [each.span for each in fit.solutions if each.span is not None]
    if fit.design.width == 1 or (fit.recipe.penalised and fit.family.least_squares):
        return build_estimator(fit.fitter)
    if fit.recipe.penalised:
        terms = fit.design.terms.values()
        return build_estimator(fit.fitter, plain=all(t.scaler or not t.is_scalable for t in terms))
    if any(each.nearly_flat for each in fit.solutions):
        return build_estimator(fit.fitter)
    worst, units_matter = np.inf, True
    if all(span.kept[1:].all() for span in spans):
        worst, units_matter = _conditioning(fit)
    if fit.family.least_squares and worst >= 1e6:
        return build_estimator(fit.fitter)
    estimator = build_estimator(fit.fitter, plain=True)
    pipeline = _unwrapped(estimator)
    if worst < 1e3 and not units_matter:
        pipeline.steps = [step for step in pipeline.steps if step[0] != "condition"]
    elif worst >= 1e3 and not fit.family.least_squares and "condition" in pipeline.named_steps:
        pipeline.set_params(condition=Orthonormal(centre=fit.recipe.intercept))
    return estimator


def _conditioning(fit: FittedModel) -> tuple[float, bool]:
    """The worst condition number of a training set's standardised columns, and whether any
    column is very large or small."""
    design, first = fit.design, int(fit.recipe.intercept)
    worst, units_matter = 0.0, False
    for split, size in enumerate(design.rows.training_weights):
        columns = design.resulting(split)[first:, 1:] / np.sqrt(size)
        spreads = np.linalg.norm(columns, axis=0)
        worst = max(worst, np.linalg.cond(columns / spreads))
        units_matter |= not (spreads.min() > 1e-2 and spreads.max() < 1e4)
    return worst, units_matter


def _unwrapped(estimator: Any) -> Any:
    if isinstance(estimator, TransformedTargetRegressor):
        return estimator.regressor
    return estimator.estimator if isinstance(estimator, FixedThresholdClassifier) else estimator


def _shortened(fit: FittedModel, transformers: list[tuple[str, Any, Any]]) -> Iterator[Any]:
    """Neighbouring numbers that are only filled and scaled, and alike, share one entry."""

    def likeness(pair: tuple[Term, tuple[str, Any, Any]]) -> object:
        term, (_, _, selector) = pair
        as_it_is = not term.entry and term.feature.degree == 1 and selector == [term.name]
        as_it_is = as_it_is and not term.source.formula
        # Only a column with gaps can be empty in a training set.
        return (term.scaler, fit.design.trained[term.name].gaps == 0) if as_it_is else term

    taken = {name for name, _, _ in transformers}
    numbered = chain(["numbers"], (f"numbers_{number}" for number in count(2)))
    free_names = (name for name in numbered if name not in taken)
    for key, run in groupby(zip(fit.design.terms.values(), transformers, strict=True), likeness):
        (_, steps, _), *others = entries = [entry for _, entry in run]
        if isinstance(key, tuple) and key[1]:
            (steps[0] if key[0] else steps).set_params(keep_empty_features=False)
        shared = [selector[0] for _, _, selector in entries]
        yield (next(free_names), steps, shared) if others else entries[0]


def _model(fit: FittedModel, estimator: Any, printer: Printer) -> Iterator[str]:
    inner = _unwrapped(estimator)
    if fit.design.width > 1:
        features = inner["features"]
        terms = len(fit.design.terms)
        own, pair_sides = features.transformers[:terms], features.transformers[terms:]
        features.transformers = [*_shortened(fit, own), *pair_sides]
        if centres_powers(fit.recipe) and any(f.degree > 1 for f in fit.recipe.features):
            yield "# Powers of a standardised column trace the same curves, with less rounding."
        yield assign("features", printer.value(features))
        printer.variables[id(features)] = "features"
        if fit.design.penalty is not None:
            yield "# A block for each term, in the order of the columns. Plain terms are free."
            yield assign("penalty", call(printer.name(block_diag), *_penalty_blocks(fit, printer)))
            printer.variables[id(inner["model"].penalty)] = "penalty"
        if "condition" in inner.named_steps:
            yield _GUARDS[type(inner["condition"]).__name__]
        if inner is not estimator:
            yield assign("pipeline", printer.value(inner))
            printer.variables[id(inner)] = "pipeline"
    yield assign("model", printer.value(estimator))


def _penalty_blocks(fit: FittedModel, printer: Printer) -> Iterator[str]:
    def written(side: Term) -> str:
        return f"{printer.name(wiggles) if side.context.knots else 'np.eye'}({len(side.outputs)})"

    for part in fit.design.parts:
        width = part.at.stop - part.at.start
        if part.smooth is None:
            yield f"np.zeros(({width}, {width}))"
            continue
        sides = ", ".join(map(written, part.sides))
        yield f"{part.smooth.penalty!r} * {printer.name(roughness)}({sides})"


def _predictions(fit: FittedModel, estimator: Any, printer: Printer) -> Iterator[str]:
    method = "predict_proba" if fit.rows.classes else "predict"
    if fit.recipe.split == "time":
        yield "held_out = np.concatenate(["
        yield f"    {printer.name(clone)}(model).fit(X[past], y[past]).{method}(X[now])"
        yield "    for past, now in folds"
        yield "])"
        yield "held_y = np.concatenate([y[now] for _, now in folds])"
        if fit.recipe.weights is not None:
            yield "held_weights = np.concatenate([weights[now] for _, now in folds])"
    else:
        option = f', method="{method}"' if fit.rows.classes else ""
        yield f"held_out = {printer.name(cross_val_predict)}(model, X, y, cv=folds{option})"
    yield "model.fit(X, y)"
    if not fit.design.encodes_target:
        yield f"fitted = model.{method}(X)"
        return
    yield "# Target encoding gives training rows values that were learned from other rows."
    if isinstance(estimator, TransformedTargetRegressor):
        yield "encoded = model.regressor_[:-1].fit_transform(X, model.func(y))"
        factor = "model.factor_ * " if fit.recipe.match_total else ""
        yield f"fitted = {factor}model.inverse_func(model.regressor_[-1].predict(encoded))"
    else:
        steps = "model" if isinstance(estimator, Pipeline) else "model.estimator_"
        yield f"fitted = {steps}[-1].{method}({steps}[:-1].fit_transform(X, y))"
        if fit.recipe.exposure is not None:
            yield "fitted = fitted * read_amount(model.exposure, X)"


def _scores(fit: FittedModel, estimator: Any, printer: Printer) -> Iterator[str]:
    held = "held_" if fit.recipe.split == "time" else ""
    is_weighted = fit.recipe.weights is not None

    def side(*items: str) -> str:
        """A name, the actual values, the predictions and, if the fit has any, the weights."""
        return ", ".join(items if is_weighted else items[:-1])

    predicted = "proba" if fit.rows.classes else "predicted"
    if fit.rows.classes:
        yield "# Probabilities are rounded before they are ranked, so that equal ones stay tied."
    training = side('"train"', "y", "fitted", "weights")
    validation = side('"cv"', f"{held}y", "held_out", f"{held}weights")
    sides = f"[({training}), ({validation})]"
    if fit.test is not None:
        if unpredictable := np.flatnonzero(np.isnan(fit.test.actual)).tolist():
            yield "# These test rows, by position, have values that the model cannot take."
            yield assign("unpredictable", printer.value(unpredictable))
            yield "kept = ~np.isin(np.arange(len(X_test)), unpredictable)"
            yield "X_test, y_test = X_test[kept], y_test[kept]"
            if is_weighted:
                yield "test_weights = test_weights[kept]"
        method = "predict_proba" if fit.rows.classes else "predict"
        yield f"sides = {sides}"
        test = side('"test"', "y_test", f"model.{method}(X_test)", "test_weights")
        yield f"sides.append(({test}))"
        sides = "sides"
    elif is_weighted:
        yield f"sides = {sides}"
        sides = "sides"
    yield f"for {side('side', 'actual', predicted, 'weight')} in {sides}:"
    calls = {
        "deviance": (metrics.mean_poisson_deviance, "predicted"),
        "rmse": (metrics.root_mean_squared_error, "predicted"),
        "mae": (metrics.mean_absolute_error, "predicted"),
        "r2": (metrics.r2_score, "predicted"),
        "log_loss": (metrics.log_loss, "proba, labels=model.classes_"),
        "accuracy": (metrics.accuracy_score, "predicted"),
        "auc": (
            metrics.roc_auc_score,
            'proba.round(7), multi_class="ovr", labels=model.classes_',
        ),
    }
    if len(fit.rows.classes) == 2:
        calls["auc"] = metrics.roc_auc_score, "proba[:, 1].round(7)"
    if isinstance(estimator, FixedThresholdClassifier):
        yield "    positive = list(model.classes_).index(model.pos_label)"
        yield "    likely = proba[:, positive] >= model.threshold"
        yield "    predicted = model.classes_[np.where(likely, positive, 1 - positive)]"
    elif fit.rows.classes:
        yield "    predicted = model.classes_[proba.round(6).argmax(axis=1)]"
    yield "    scores = {"
    for key in fit.family.metrics:
        function, arguments = calls[key]
        arguments = side("actual", arguments, "sample_weight=weight")
        yield f'        "{key}": {printer.name(function)}({arguments}),'
    yield "    }"
