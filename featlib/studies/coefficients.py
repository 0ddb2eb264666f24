"""The coefficient table as people read it: with baseline levels, and where each estimate holds."""

import numpy as np
import pandas as pd

from featlib.diagnostics import filled_estimates
from featlib.models import notes
from featlib.models.fitted import FittedModel
from featlib.terms.columns import DesignColumn, whole_smooth


def coefficient_columns(fit: FittedModel) -> list[tuple[str | None, int, DesignColumn]]:
    """For each row of `fit.coefficients`: its class if there are more than two, its place among
    the design's columns, and that column."""
    columns = list(enumerate(fit.design.outputs))[int(not fit.recipe.intercept) :]
    levels = fit.rows.classes[1:] if fit.family.contrasts > 1 else [None]
    return [(level, index, column) for level in levels for index, column in columns]


def annotated_coefficients(fit: FittedModel, every_column: bool = False) -> pd.DataFrame:
    """`fit.coefficients` with a row for each reference level, and a column of notes.

    Where filling gaps moved an estimate, `complete_rows` has the one on the rows without gaps.
    A smooth term has one row, unless `every_column` is asked for.
    """
    design, family, table = fit.design, fit.family, fit.coefficients
    remarks = notes.remarks(design) | dict.fromkeys(fit.redundant, "redundant: no estimate")
    layout: list[tuple[str, bool]] = [(design.names[0], False)] if fit.recipe.intercept else []
    for part in design.parts:
        term = design.terms[part.features[0]]
        if len(part.features) == 1 and term.baseline:
            layout.append((term.baseline.name, True))
        layout += [(name, False) for name in design.names[part.at]]
    many = family.contrasts > 1
    prefixes = [f"{level}: " for level in fit.rows.classes[1:]] if many else [""]

    if len(moved := filled_estimates(fit)):
        table = table.copy()
        table.insert(1, "complete_rows", moved)
    is_baseline = pd.Series([baseline for _, baseline in layout] * len(prefixes), dtype=bool)
    result = table.set_axis(is_baseline.index[~is_baseline]).reindex(is_baseline.index)
    result.loc[is_baseline, "estimate"] = 0.0
    for ratio in result.columns.intersection(["odds_ratio", "rate_ratio"]):
        result.loc[is_baseline, ratio] = 1.0
    result["note"] = ["baseline" if b else remarks.get(name, "") for name, b in layout] * len(
        prefixes
    )
    marked = {output.name: output.marked_name for output in design.outputs}
    terms = [prefix + marked.get(name, name) for prefix in prefixes for name, _ in layout]
    result.insert(0, "term", terms)
    return result if every_column else _with_whole_smooths(fit, result, layout, prefixes)


def _with_whole_smooths(
    fit: FittedModel, table: pd.DataFrame, layout: list[tuple[str, bool]], prefixes: list[str]
) -> pd.DataFrame:
    places = {name: place for place, (name, _) in enumerate(layout)}
    is_kept, degrees = np.ones(len(table), dtype=bool), fit.degrees_of_freedom
    for part in (part for part in fit.design.parts if part.smooth):
        width, note = part.at.stop - part.at.start, "smooth: see Effects"
        if not np.isnan(degrees[part.name]):
            note = f"{degrees[part.name]:.1f} effective degrees of freedom: see Effects"
        for block, prefix in enumerate(prefixes):
            first = block * len(layout) + places[fit.design.names[part.at.start]]
            is_kept[first + 1 : first + width] = False
            table.loc[first] = pd.Series(
                {"term": prefix + whole_smooth(part.features).name, "note": note}
            )
    return table[is_kept].reset_index(drop=True)


def other_drops(fit: FittedModel) -> list[tuple[str, str, str]]:
    """Each of the first redundant columns, with one that could go instead, and its feature."""
    design = fit.design
    owner = {
        c: part.name for part in design.parts[: len(design.terms)] for c in design.names[part.at]
    }
    return [
        (dropped, other, owner[other])
        for dropped, identity in list(fit.redundant.items())[:10]
        for other in list(identity)[:6]
        if {dropped, other} <= owner.keys() and owner[other] != owner[dropped]
    ]
