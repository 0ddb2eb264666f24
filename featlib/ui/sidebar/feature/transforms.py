"""The feature editor's controls for numbers and dates."""

import math
from typing import Any

import streamlit as st

from featlib.features import choices, edits, registry
from featlib.features.recipe import Feature
from featlib.terms.term import Term
from featlib.ui.binding import guarded
from featlib.ui.sidebar.feature.controls import NO_LEVELS, Controls
from featlib.ui.widgets import quiet_button

_CATEGORY, _MORE = "category", "more"
_ABOUT = (
    "Reshapes the numbers before the model sees them, so that a straight line can follow a curve. "
    "Only transforms that suit this column are listed. The Features page shows what each does."
)


def transform(controls: Controls, suitable: list[str], term: Term | None) -> None:
    project, feature = controls.project, controls.feature
    expanded = project.view.get("all transforms")
    labels: dict[str | None, str] = {None: "None"}
    for key, entry in registry.TRANSFORMS.items():
        if key == feature.transform or (key in suitable and (expanded or entry.common)):
            labels[key] = entry.label
    if feature.encoding or (choices.can_be_category(project.columns, controls.source)):
        labels[_CATEGORY] = "As a category"
    if not expanded and set(suitable) - set(labels):
        labels[_MORE] = "More…"

    def set_transform(key: str | None) -> None:
        if key == _MORE:
            project.view["all transforms"] = True
            st.toast("The Transform list now has every transform that suits the column.")
        elif key == _CATEGORY:
            controls.change(transform=None, setting=None, degree=1, encoding="one_hot")
        else:
            keeps_powers = key is None or key in registry.TARGET_TRANSFORMS
            degree = feature.degree if keeps_powers else 1
            controls.change(transform=key, setting=None, degree=degree, **NO_LEVELS)

    current = _CATEGORY if feature.encoding else feature.transform
    chosen = registry.TRANSFORMS.get(feature.transform or "")
    about = f"{_ABOUT}\n\n**{chosen.label}.** {chosen.formula.about}" if chosen else _ABOUT
    controls.choose("Transform", labels, "transform", current, set_transform, help=about)
    _setting(controls, term)


def date_part(controls: Controls, parts: list[str], term: Term | None) -> None:
    labels = {part: registry.DATE_PARTS[part] for part in parts}
    controls.choose(
        "Part of the date",
        {"trend": labels["trend"], "smooth": "Smooth trend"} | labels,
        "transform",
        controls.feature.transform or "trend",
        lambda part: controls.change(transform=part, setting=None, degree=1, **NO_LEVELS),
    )
    _setting(controls, term)


def _setting(controls: Controls, term: Term | None) -> None:
    """The transform's one number, if it has one."""
    feature = controls.feature
    chosen = registry.TRANSFORMS.get(feature.transform or "")
    value = term.context.setting if term else feature.setting
    if feature.knots:
        value = len(feature.knots)
    if chosen is None or chosen.setting is None or value is None:
        return
    setting = chosen.setting
    kind: Any = int if setting.whole else float
    controls.bind(
        st.number_input,
        setting.label,
        "setting",
        *(kind(x) if math.isfinite(x) else None for x in (setting.low, setting.high)),
        value=kind(value),
        key=controls.key(f"{feature.transform} setting"),
        format="%d" if setting.whole else "%.12g",
    )


def another(controls: Controls, suitable: list[str]) -> None:
    """A button that uses the column again, with a transform that it does not have yet."""
    project, feature = controls.project, controls.feature
    source = feature.source_name
    used = {each.transform for each in project.recipe.features if each.source_name == source}
    if not (unused := [key for key in suitable if key not in {*used, "trend"}]):
        return

    def add(key: str) -> None:
        name = edits.free_name(project.columns, project.recipe, f"{key}({source})")
        new = Feature(
            feature.column,
            operation=feature.operation,
            other=feature.other,
            transform=key,
            name=name,
        )
        project.edit(edits.with_features(project.columns, project.recipe, [new]))
        project.focus = name

    quiet_button(
        "Another feature from it",
        icon=":material/add:",
        on_click=guarded(add, "missing" if "missing" in unused else unused[0]),
        help="Use the column twice, such as a date's month and its weekday.",
    )
