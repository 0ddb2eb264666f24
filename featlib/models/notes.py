"""Sentences about what a fit did with the data."""

from collections.abc import Iterator
from functools import partial

import numpy as np

from featlib.engine.design import Design
from featlib.errors import counted, listed
from featlib.features.columns import Columns
from featlib.features.rows import ALL
from featlib.features.source import Source
from featlib.models import inference, separation
from featlib.models.families.fitter import Solution
from featlib.tables.kinds import stored_kind
from featlib.terms.columns import INTERCEPT
from featlib.terms.term import Term

_MOST_IDENTITIES = 20


def describe(
    design: Design,
    solutions: list[Solution],
    redundant: dict[str, dict[str, float]],
    held_finite: list[str],
) -> list[str]:
    """What bears on the whole model comes first."""
    sentences = [
        *design.rows.notes,
        *_solver(design, solutions, held_finite),
        *_redundancy(design, redundant),
    ]
    sentences += [*_formulas(design), *_overrides(design)]
    unseen = {}
    for term in design.terms.values():
        key = "notes", term.key, term.feature
        own, unseen[term.name] = design.columns.cache.get(key, partial(_about_term, design, term))
        sentences += own
    for in_full, outcome in ((False, "predicted as the baseline level"), (True, "given 0")):
        names = [x for x in unseen if unseen[x] and design.terms[x].context.in_full == in_full]
        if names:
            times = counted(sum(unseen[name] for name in names), "time")
            sentences.append(
                f"In cross-validation, a level of {listed(names)} was not seen in training "
                f"({times}), and was {outcome}."
            )
    return sentences


def identities(solution: Solution) -> dict[str, dict[str, float]]:
    if (span := solution.span) is None:
        return {}
    design = span.design
    dropped = np.flatnonzero(~span.kept[1:]) + 1
    if not len(dropped):
        return {}
    resulting = span.columns @ design.basis(span.split)
    multiples = span.coefficients(span.whitener) @ resulting[:, dropped]
    sizes = np.linalg.norm(resulting, axis=0)
    shares = np.abs(multiples) * sizes[:, None]
    matters = shares > 1e-8 * shares.max(axis=0)
    names = design.names
    return {
        names[column]: {names[k]: float(multiples[k, i]) for k in np.flatnonzero(matters[:, i])}
        for i, column in enumerate(dropped)
    }


def conditions(design: Design) -> dict[str, str]:
    """Where each coefficient holds, for those that depend on where other columns are zero."""
    where: dict[str, list[str]] = {name: [] for name in design.terms}
    for pair in (part.features for part in design.interactions if not part.smooth):
        for name, other in (pair, pair[::-1]):
            partner = design.terms[other]
            where[name].append((partner.contrasted or partner).zero_point)
    result = {}
    for part in design.parts[: len(where)]:
        term = design.terms[part.name]
        for power, column in enumerate(design.names[part.at], start=1):
            # Scaled powers are never all 0 at once, so no one value of the feature can be named.
            holds_at_zero = power < term.feature.degree and term.centre is None
            own = [f"{term.names[0]} = 0"] if holds_at_zero else []
            if points := own + where[part.name]:
                result[column] = f"at {', '.join(points)}"
    if design.terms and design.recipe.intercept:
        points = [term.zero_point for term in design.terms.values() if not term.unlearnable]
        if points:
            few = len(points) < 5
            result[INTERCEPT] = f"at {', '.join(points)}" if few else "with every column at 0"
    return result


def remarks(design: Design) -> dict[str, str]:
    """What to know when reading each coefficient: where it holds, and what it cannot say."""
    where, result = conditions(design), {}
    for output, from_target in zip(design.outputs, design.from_target, strict=True):
        terms = [design.terms[name] for name in output.features]
        said = [where[output.name]] if output.name in where else []
        if any(term.feature.degree > 1 and term.centre for term in terms):
            said.append("read with its other powers")
        if from_target:
            said.append("no valid test")
        result[output.name] = ", ".join(said)
    return result


def _formulas(design: Design) -> Iterator[str]:
    recipe = design.recipe
    if sharing := [feature.name for feature in recipe.features if recipe.shares_target(feature)]:
        shared = [name for name in recipe.reads(recipe.target) if name in recipe.inputs]
        yield (
            f"The target '{recipe.target}' is computed from {listed(shared)}, which the features "
            f"also read ({listed(sharing)}). Part of the fit may be the formula itself."
        )
    for name in recipe.formulas_in_use:
        formula = design.columns.source(name, recipe).formula
        for column, level in formula.unknown_levels if formula else ():
            yield f"The formula of '{name}' looks for '{level}', which '{column}' never is."


def _overrides(design: Design) -> Iterator[str]:
    columns, recipe = design.columns, design.recipe
    for name in sorted({*dict(recipe.kinds), *dict(recipe.missing_codes)} & {*columns.table}):
        source = columns.source(name, recipe)
        yield from columns.cache.get(("overrides", source), partial(_override, columns, source))


def _override(columns: Columns, source: Source) -> tuple[str, ...]:
    column, sentences = columns.read(source), []
    uncoded = int(columns.absent(source._replace(missing=())).sum())
    if source.kind != stored_kind(column):
        lost = uncoded - int(column.isna().sum())
        cost = f"; {counted(lost, 'value')} could not be, and count as missing" if lost > 0 else ""
        sentences.append(f"'{source.column}' is read as {source.kind}{cost}.")
    if source.missing:
        count = int(columns.absent(source).sum()) - uncoded
        sentences.append(
            f"In '{source.column}', {listed(source.missing)} counts as missing: "
            f"{counted(count, 'value')}."
        )
    return tuple(sentences)


def _about_term(design: Design, term: Term) -> tuple[tuple[str, ...], int]:
    return tuple(_treatment(design, term)), _unseen_in_folds(design, term)


def _treatment(design: Design, term: Term) -> Iterator[str]:
    if not term.unlearnable:
        yield from term.notes(design.columns, design.rows, design.trained[term.name])
        return
    yield (
        f"'{term.name}' is left out. Split by {design.recipe.split_name}, the held-out rows have "
        "new levels of it, of which a target encoding knows nothing. To predict more rows of "
        "the same levels, shuffle the folds."
    )


def _unseen_in_folds(design: Design, term: Term) -> int:
    if term.encoding != "one_hot":
        return 0
    return design.rows.unseen_count(term.values(design.columns)[design.rows.positions])


def _redundancy(design: Design, redundant: dict[str, dict[str, float]]) -> Iterator[str]:
    for term in design.terms.values():
        if not term.names and not term.unlearnable:
            level = term.context.reference
            yield f"'{term.name}' is constant (always '{level}'), so it adds nothing."
    if design.width > len(design.rows) and not (design.recipe.penalised or design.penalties):
        yield (
            f"There are more columns ({design.width:,}) than rows ({len(design.rows):,}), so the "
            "later ones are redundant. Use fewer features, or a penalty such as ridge."
        )
    for name, parts in list(redundant.items())[:_MOST_IDENTITIES]:
        if parts.keys() <= {INTERCEPT}:
            value = parts.get(INTERCEPT, 0)
            yield f"'{name}' is constant (always {value:.6g}), so it has no estimate."
        else:
            yield f"'{name}' is redundant, so it has no estimate: {name} = {_formula(parts)}."
    if rest := list(redundant)[_MOST_IDENTITIES:]:
        yield f"Also redundant, with no estimate: {listed(rest, 10)}."


def _formula(parts: dict[str, float], most: int = 6) -> str:
    text = ""
    for name, multiple in list(parts.items())[:most]:
        size = f"{abs(multiple):.6g}"
        product = size if name == INTERCEPT else name if size == "1" else f"{size} × {name}"
        text += f" {'−' if multiple < 0 else '+'} {product}"
    more = f" + {len(parts) - most} more terms" if len(parts) > most else ""
    return text.removeprefix(" + ").strip() + more


def _solver(design: Design, solutions: list[Solution], held_finite: list[str]) -> Iterator[str]:
    recipe, whole = design.recipe, solutions[ALL]
    if recipe.penalised:
        yield (
            "A penalty pulls the coefficients towards zero, so classical standard errors, "
            "p-values and intervals do not apply and are left empty."
        )
    elif whole.span and whole.span.degrees_of_freedom == len(design.rows) and not whole.separated:
        yield "The model passes through every row, so no standard errors can be estimated."
    if not all(solution.converged for solution in solutions):
        yield "The solver stopped before it converged. Standardise the features or raise alpha."
    if whole.separated:
        yield separation.explanation(design, held_finite, whole.completely_separated)
    elif count := sum(solution.separated for solution in solutions):
        yield (
            f"Perfect separation in {counted(count, 'training set')} of the cross-validation, "
            "where a mild ridge penalty kept the coefficients concerned finite."
        )
    if recipe.standard_errors == "cluster" and not recipe.penalised:
        alone = int(inference.unclustered_rows(design).sum())
        if alone:
            yield (
                f"'{recipe.cluster_by}' is missing in {counted(alone, 'row')}. For the standard "
                "errors, each such row is a cluster of its own."
            )
    if recipe.selected and not recipe.penalised:
        yield (
            "These features were selected on this same data, so the p-values, intervals and "
            "cross-validated scores are optimistic."
        )
