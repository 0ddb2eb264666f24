"""The feature editor's controls for categories: the encoding, its reference and its order."""

import streamlit as st

from featlib.errors import counted
from featlib.features import edits, registry
from featlib.features.choices import default_min_count, default_order
from featlib.features.columns import Levels
from featlib.features.texts import is_wordy
from featlib.standalone.pieces import MISSING
from featlib.terms.term import Term
from featlib.ui.binding import guarded
from featlib.ui.sidebar.feature.controls import NO_LEVELS, Controls
from featlib.ui.text import plain
from featlib.ui.widgets import MOST_LISTED_LEVELS

_ABOUT = (
    "**One-hot**: a 0/1 column for each level but the reference. **Shrunk levels**: one for "
    "every level, drawn towards the average by a penalty. **Ordinal**: 0, 1, 2… in an "
    "order that you give. **Target**: the level's mean target, learned from other rows. "
    "**Frequency**: the level's share of the rows. **Words**: a 0/1 column for each "
    "common word of a text."
)


def encoding(controls: Controls, current: str, term: Term | None) -> str:
    """Draws the encoding's controls, and gives the encoding on show."""
    if controls.draft is not None:
        current = "ordinal"
    labels = _levels(controls).labels
    suits = {"ordinal": len(labels) <= MOST_LISTED_LEVELS, "words": is_wordy(_levels(controls))}
    offered = {
        key: entry.label
        for key, entry in registry.ENCODINGS.items()
        if key == current or suits.get(key, True)
    }
    controls.choose(
        "Encoding", offered, "encoding", current, lambda key: _encode(controls, key), help=_ABOUT
    )
    if current == "words" and term and term.entry and term.entry.setting:
        setting = term.entry.setting
        limits = int(setting.low), int(setting.high)
        about = "The commonest words are used. More of them need more rows."
        controls.bind(
            st.number_input,
            setting.label,
            "setting",
            *limits,
            value=term.context.setting,
            step=10,
            help=about,
        )
    if current != "one_hot":
        return current
    term = term and (term.contrasted or term)
    feature, known = controls.feature, term.context.levels if term else labels
    controls.choose(
        "Reference",
        known[:MOST_LISTED_LEVELS],
        "reference",
        term.context.reference if term else feature.reference or known[0],
        accept_new_options=len(known) > MOST_LISTED_LEVELS,
        help="The baseline level, which the other levels' coefficients are measured from.",
    )
    if len(labels) > 4 or feature.min_count:
        controls.bind(
            st.number_input,
            "Pool levels under",
            "min_count",
            1,
            value=feature.min_count or 1,
            on_edit=lambda rows: controls.change(
                min_count=rows if rows > 1 else None, reference=None
            ),
            help="Levels with fewer rows than this become one level, '(other)'.",
        )
    return current


def order(controls: Controls, term: Term | None) -> None:
    project, feature, draft = controls.project, controls.feature, controls.draft
    levels = [level for level in _levels(controls).labels if level != MISSING]
    if len(levels) > MOST_LISTED_LEVELS:
        return
    settled = term.context.levels if term and term.encoding == "ordinal" else feature.order
    shown = tuple((settled or ()) if draft is None else draft)

    def set_order(chosen: list[str]) -> None:
        if set(levels) <= set(chosen):
            controls.change(**NO_LEVELS | {"encoding": "ordinal", "order": chosen})
        else:
            controls.set_draft(chosen)

    def use_for_all() -> None:
        project.edit(edits.with_order_for_all(project.columns, project.recipe, shown))

    controls.bind(
        st.multiselect,
        "Order, lowest first",
        "order",
        list(dict.fromkeys([*levels, *shown])),
        value=list(shown),
        on_edit=set_order,
        placeholder="Pick the lowest level",
        select_all=False,
    )
    if left := set(levels) - set(shown):
        st.caption(f"Pick {counted(len(left), 'more level')} in order; then the model refits.")
        return
    alike = edits.sharing_levels(project.columns, project.recipe, shown)
    if others := [each.name for each in alike if each.name != feature.name and each.order != shown]:
        st.button(
            f"Use it for {counted(len(others), 'more feature')}",
            size="small",
            help=f"They have the same levels: {plain(', '.join(others), 300)}",
            on_click=guarded(use_for_all),
        )


def _encode(controls: Controls, key: str) -> None:
    levels = _levels(controls)
    if key == "ordinal" and not default_order(levels):
        controls.set_draft([])
        return
    cut = default_min_count(levels.counts) if key == "one_hot" else None
    controls.change(**NO_LEVELS | {"encoding": key, "min_count": cut, "degree": 1})


def _levels(controls: Controls) -> Levels:
    source, part = controls.source, controls.feature.transform
    is_part = part in registry.DATE_PARTS and source.kind == "date"
    return controls.project.columns.levels(source, part if is_part else None)
