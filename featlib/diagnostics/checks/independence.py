"""Whether errors are related within a subject, or from one moment to the next.

The order of the table is never used: a file sorted by anything would seem to fail.
"""

from collections.abc import Iterator

import numpy as np
from scipy import special

from featlib.diagnostics import residual_tests
from featlib.diagnostics.base import LEVEL, Check, Diagnostics, p_is
from featlib.features import roles
from featlib.models.changes import Change, first_that_fits

_NAME = "Independent errors"
_HELP = (
    "Standard errors and shuffled folds take each row for fresh evidence. Rows of one subject, or "
    "of neighbouring moments, may not be. Checked within the folds' groups or a column named like "
    "a subject, and otherwise in the order of a date."
)
_SMALL_CORRELATION = 0.1
_FEWEST_MOMENTS = 10


def independence(found: Diagnostics) -> Check | None:
    recipe = found.recipe
    if found.rows.outputs > 1:
        return None
    group = recipe.split_by if recipe.split == "group" else None
    if recipe.split != "time":
        group = group or roles.subject_column(found.design.columns, recipe)
    if group is not None:
        return _within_groups(found, group, found.even_residuals)
    dates = (name for name in found.design.columns.table if found.source(name).kind == "date")
    time = recipe.split_column or next(dates, None)
    return None if time is None else _over_time(found, time, found.even_residuals)


def intraclass_correlation(values: np.ndarray, groups: np.ndarray) -> tuple[float, float]:
    """By one-way analysis of variance, with its F-test's p-value. Groups are numbered from 0."""
    sizes = np.bincount(groups)
    means = np.bincount(groups, values) / sizes
    count, between_df, within_df = len(values), len(sizes) - 1, len(values) - len(sizes)
    between = sizes @ np.square(means - values.mean()) / between_df
    within = np.square(values - means[groups]).sum() / within_df
    typical_size = (count - sizes @ sizes / count) / between_df
    correlation = (between - within) / (between + (typical_size - 1) * within)
    return correlation, special.fdtrc(between_df, within_df, between / max(within, 1e-300))


def _within_groups(found: Diagnostics, column: str, residuals: np.ndarray) -> Check | None:
    recipe = found.recipe
    codes = found.design.columns.levels(found.source(column)).codes[found.rows.positions]
    distinct, groups = np.unique(codes, return_inverse=True)
    if not 1 < len(distinct) < len(groups):
        return None
    correlation, p = intraclass_correlation(residuals, groups)
    evidence = f"(intraclass correlation {max(correlation, 0):.2f}, {p_is(p)})"
    related = f"Rows of one '{column}' have related errors {evidence}"
    is_clustered = recipe.standard_errors == "cluster" and recipe.cluster_by == column
    ok = True
    if p >= LEVEL or correlation < _SMALL_CORRELATION:
        reading = f"Rows of one '{column}' have all but unrelated errors {evidence}."
    elif is_clustered:
        reading = f"{related}, which the clustered standard errors allow for."
    elif recipe.penalised and recipe.split == "group":
        reading = f"{related}, which the folds allow for."
    else:
        ok, reading = False, f"{related}, so they are less evidence than their number suggests."

    def candidates() -> Iterator[Change]:
        if not recipe.penalised:
            yield _clustered(found, column)
        yield Change(f"Fold by {column}", recipe.update(split="group", split_by=column))

    return Check(_NAME, ok, reading, _HELP, lambda: first_that_fits(found.fit, candidates()))


def _over_time(found: Diagnostics, column: str, residuals: np.ndarray) -> Check | None:
    recipe = found.recipe
    times = found.design.columns.numbers(found.source(column)).values[found.rows.positions]
    known = ~np.isnan(times)
    moments, moment = np.unique(times[known], return_inverse=True)
    if len(moments) < _FEWEST_MOMENTS:
        return None
    # Rows at one moment have no order among themselves, so their mean stands for them.
    means = np.bincount(moment, residuals[known]) / np.bincount(moment)
    if not means.std():
        return None
    test = residual_tests.autocorrelation(means)
    ok = bool(test.p >= LEVEL or abs(test.correlation) < _SMALL_CORRELATION)
    evidence = f"(correlation {test.correlation:z.2f}, {p_is(test.p)})".replace("-", "−")
    if ok:
        reading = f"Errors at neighbouring values of '{column}' are all but unrelated {evidence}."
    else:
        reading = (
            f"Errors at neighbouring values of '{column}' are related {evidence}, so the standard "
            "errors are not to be trusted."
        )

    def candidates() -> Iterator[Change]:
        if recipe.split == "shuffle":
            in_order = recipe.update(split="time", split_by=column)
            yield Change(f"Validate in order of {column}", in_order)
        elif not recipe.penalised and len(moments) <= len(moment) / 2:
            yield _clustered(found, column)

    return Check(_NAME, ok, reading, _HELP, lambda: first_that_fits(found.fit, candidates()))


def _clustered(found: Diagnostics, column: str) -> Change:
    clustered = found.recipe.update(standard_errors="cluster", cluster_by=column)
    return Change(f"Cluster errors by {column}", clustered)
