"""A value for each of a model's inputs: a case to predict, or where a surface holds the rest."""

import math
from collections.abc import Mapping
from functools import partial
from typing import Any

import pandas as pd
import streamlit as st

from featlib.display import written
from featlib.errors import FeatlibError
from featlib.models.inputs import Input
from featlib.projects.project import Project
from featlib.ui.binding import bound
from featlib.ui.text import plain
from featlib.ui.widgets import MOST_LISTED_LEVELS, choose


def chosen_values(project: Project, slot: str, inputs: Mapping[str, Input]) -> dict[str, Any]:
    """What `value_inputs` holds for each input: the visitor's value, or the typical one."""
    stored, values = project.view.get(slot, {}), {}
    for name, each in inputs.items():
        value = stored.get((name, each.kind))
        stale = value is None or not _accepts(each, value)
        values[name] = _typical(each) if stale else value
    return values


def value_inputs(project: Project, slot: str, inputs: Mapping[str, Input]) -> None:
    for name, value in chosen_values(project, slot, inputs).items():
        each, label = inputs[name], plain(name, 40) or "(no name)"
        options: dict[str, Any] = {
            "key": project.key(f"{slot} {each.kind} {name}"),
            "value": value,
            "on_edit": partial(_store, project, slot, each),
        }
        if each.kind == "text":
            bound(st.text_input, label, help="Any text. The model reads its words.", **options)
            continue
        if each.kind == "category":
            if len(each.levels) > MOST_LISTED_LEVELS:
                options["accept_new_options"] = True
                options["help"] = (
                    f"The {MOST_LISTED_LEVELS} commonest of {len(each.levels):,} levels are "
                    "listed. Type any other in full."
                )
            choose(label, each.levels[:MOST_LISTED_LEVELS], **options)
            continue
        options["help"] = f"From {' to '.join(map(written, each.extent))} in the data."
        if each.kind == "date":
            options["value"] = value.to_pydatetime()
            options["min_value"] = min(pd.Timestamp.min.ceil("D"), value).date()
            options["max_value"] = max(pd.Timestamp.max.floor("D"), value).date()
            bound(st.datetime_input, label, **options)
        else:
            options["placeholder"] = f"{written(each.typical)} (typical)"
            bound(st.number_input, label, step=_step(each), format="%.15g", **options)


def _accepts(each: Input, value: Any) -> bool:
    return each.kind == "text" or not each.levels or value in each.levels


def _store(project: Project, slot: str, each: Input, value: Any) -> None:
    stored = project.view.setdefault(slot, {})
    if value is None:  # cleared, so typical again
        stored.pop((each.name, each.kind), None)
        return
    if not _accepts(each, value):
        raise FeatlibError(f"'{each.name}' has no level '{value}' in the rows in use.")
    stored[each.name, each.kind] = pd.Timestamp(value) if each.kind == "date" else value


def _step(each: Input) -> float:
    """About a twentieth of the range, and whole for what looks like a count."""
    step = float(f"{(each.bulk[1] - each.bulk[0]) / 20 or 1:.0e}")
    whole = all(x.is_integer() for x in (each.typical, *each.extent))
    return max(step, 1.0) if whole else step


def _typical(each: Input) -> Any:
    """A number loses the digits that are tiny beside its range, but stays within that range."""
    if each.kind != "number":
        return each.typical
    rounded = round(each.typical, max(0, 3 - math.floor(math.log10(_step(each)))))
    return rounded if each.extent[0] <= rounded <= each.extent[1] else each.typical
