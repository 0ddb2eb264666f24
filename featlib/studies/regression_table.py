"""Several fits side by side: their coefficients, their statistics, and tests between them."""

from collections.abc import Iterator, Mapping
from itertools import permutations

import numpy as np
import pandas as pd

from featlib.engine.design import Design
from featlib.errors import listed
from featlib.features import registry
from featlib.features.rows import ALL
from featlib.models.families import fitter_for
from featlib.models.fitted import FittedModel
from featlib.studies.coefficients import coefficient_columns
from featlib.studies.nesting import NestedTest, nested_test, same_outcome, scaled_likelihood_ratio

Fits = Mapping[str, FittedModel]
_MOST_BASELINES = 12


def side_by_side(fits: Fits, column: str) -> pd.DataFrame:
    """One column of each fit's coefficient table, by term. A scaled column is another term,
    and smooth terms are left out."""
    found = {name: _by_term(fit, column) for name, fit in fits.items()}
    terms = list(dict.fromkeys(term for each in found.values() for term in each.index))
    return pd.DataFrame(found, index=pd.Index(terms, dtype="str"))


def smooth_terms(fit: FittedModel) -> dict[str, float]:
    """Each one's effective degrees of freedom, which stand in for its many coefficients."""
    smooth = [part.name for part in fit.design.parts if part.smooth]
    return {f"Smooth {name}, df": fit.degrees_of_freedom[name] for name in smooth}


def statistics(fit: FittedModel) -> dict[str, float]:
    """On the fitted scale, except for the cross-validated loss. NaN where a penalty undoes them."""
    family, parameters = fit.family, fit.parameters
    # Against the constant model, so that one without an intercept compares with the rest.
    constant = fit.recipe.subset(()).update(intercept=True)
    fitter = fitter_for(Design(fit.design.columns, constant, fit.rows))
    null_deviance = fitter.null_deviance()
    explained = adjusted = np.nan
    if null_deviance > 0:
        explained = 1 - fit.deviance / null_deviance
        if parameters is not None and parameters < len(fit.rows):
            adjusted = float(fitter.adjusted_r2(fit.deviance, parameters / family.contrasts))
    kind = "R²" if family.least_squares else "pseudo-R²"
    return {
        "Rows": len(fit.rows),
        kind[0].upper() + kind[1:]: explained,
        f"Adjusted {kind}": adjusted,
        "AIC": fit.information_criterion("aic"),
        "BIC": fit.information_criterion("bic"),
        f"CV {family.metrics[family.loss].label}": fit.metrics.at["cv", family.loss],
    }


def nested_tests(fits: Fits) -> pd.DataFrame:
    """The tests of each pair in which one model is nested in the other."""
    records = []
    for smaller, larger in permutations(fits, 2):
        if test := nested_test(fits[smaller], fits[larger]):
            records.append((smaller, larger, *test))
            if ratio := scaled_likelihood_ratio(test, fits[larger]):
                records.append((smaller, larger, *ratio))
    return pd.DataFrame(records, columns=["smaller", "larger", *NestedTest._fields])


def outcome_of(fit: FittedModel) -> str:
    """What the coefficients add up to."""
    recipe, classes = fit.recipe, fit.rows.classes
    if len(classes) == 2:
        return f"log odds of {recipe.target} = {fit.family.positive_class}"
    if classes:
        return f"log odds against {recipe.target} = {classes[0]}"
    return fit.family.scale_name()


def remarks(fits: Fits) -> Iterator[str]:
    """What a reader of the table must know."""
    first, *others = fits.values()
    if not all(same_outcome(first, other) for other in others):
        yield (
            "The models differ in their rows or their outcome. R², AIC and BIC compare only those "
            "that share both."
        )
    kinds: dict[str, list[str]] = {}
    for name, fit in fits.items():
        for sentence in _remarks_on(fit):
            kinds.setdefault(sentence, []).append(name)
    for sentence, names in kinds.items():
        yield f"{sentence}." if len(names) == len(fits) else f"{sentence} (in {listed(names)})."
    yield from _baselines(fits)


def _remarks_on(fit: FittedModel) -> Iterator[str]:
    recipe = fit.recipe
    if recipe.penalised:
        yield "A penalty leaves no standard errors, AIC, BIC or tests"
    elif fit.uncertainty is None:
        yield "A perfect fit leaves no standard errors"
    elif recipe.standard_errors == "cluster":
        yield f"Standard errors are clustered by {recipe.cluster_by}"
    elif recipe.standard_errors != "classical":
        yield f"Standard errors are {registry.STANDARD_ERRORS[recipe.standard_errors]}"
    if any(part.smooth for part in fit.design.parts):
        yield "A smooth term is given by its effective degrees of freedom, and has no nested test"
    if fit.design.encodes_target:
        yield "A target-encoded column has no standard error, and its model no nested test"
    if fit.solutions[ALL].separated:
        yield "Some estimates have no finite value, and so no standard error"
    if recipe.selected:
        yield "A search chose the features, so p-values are optimistic"
    if fit.redundant:
        yield f"Left out as redundant: {listed(fit.redundant)}"


def _baselines(fits: Fits) -> Iterator[str]:
    """Each dropped level, with its models if they do not agree on it."""
    users: dict[str, dict[str, list[str]]] = {}
    for name, fit in fits.items():
        for term in fit.design.terms.values():
            if term.baseline:
                users.setdefault(term.name, {}).setdefault(term.baseline.name, []).append(name)
    stated = [
        baseline if len(choices) == 1 else f"{baseline} in {listed(names)}"
        for choices in users.values()
        for baseline, names in choices.items()
    ]
    if len(stated) > _MOST_BASELINES:
        stated[_MOST_BASELINES:] = [f"and {len(stated) - _MOST_BASELINES} more"]
    if stated:
        yield f"Baseline levels: {'; '.join(stated)}."


def _by_term(fit: FittedModel, column: str) -> pd.Series:
    smooth = {part.features for part in fit.design.parts if part.smooth}
    is_plain = [output.features not in smooth for _, _, output in coefficient_columns(fit)]
    return fit.coefficients[column].set_axis(_term_names(fit)).loc[is_plain]


def _term_names(fit: FittedModel) -> list[str]:
    names = pd.Series(
        [
            column.marked_name if level is None else f"{level}: {column.marked_name}"
            for level, _, column in coefficient_columns(fit)
        ],
        dtype="str",
    )
    # A column of the table can itself be called scaled(x).
    return list(fit.coefficients.index if names.duplicated().any() else names)
