"""One feature's own transform, encoding and scaler: only the choices that suit its column."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import streamlit as st

from featlib.errors import FeatlibError, counted
from featlib.features import choices, edits, registry
from featlib.features.pieces import MISSING
from featlib.features.recipe import MAX_DEGREE, Feature
from featlib.features.rows import Rows
from featlib.features.terms import MAX_DEFAULT_ONE_HOT_LEVELS, Term, default_order, settle
from featlib.ui.text import plain
from featlib.ui.widgets import bound, choose, guarded
from featlib.ui.workspace import Bench

SCALERS: dict[str | None, str] = {None: "None"}
SCALERS |= {key: scaler.label for key, scaler in registry.SCALERS.items()}
_CATEGORY, _MORE = "category", "more"
_MOST_PILLS, _MOST_LISTED_LEVELS = 6, 300
_NO_LEVELS: dict[str, Any] = dict.fromkeys(("encoding", "order", "reference", "min_count"))


def draw(bench: Bench, rows: Rows | None) -> None:
    names = bench.recipe.names
    if not names:
        return
    if bench.focus not in names:
        bench.focus = names[0]
    with st.container(border=True, gap="xsmall"):
        few = len(names) <= _MOST_PILLS and len({plain(name, 28) for name in names}) == len(names)
        widget: Any = st.pills if few else st.selectbox
        choose(
            "Edit feature",
            names,
            key=bench.key(f"focus {few}"),
            value=bench.focus,
            on_edit=lambda name: setattr(bench, "focus", name),
            widget=widget,
        )
        editor = _Editor(bench, bench.recipe.feature(str(bench.focus)), rows)
        try:
            editor.draw()
        except FeatlibError as error:
            st.caption(plain(error))


@dataclass(frozen=True)
class _Editor:
    bench: Bench
    feature: Feature
    rows: Rows | None

    def draw(self) -> None:
        bench, feature = self.bench, self.feature
        source = bench.columns.source(feature.column, bench.recipe)
        term = self._term()
        grid = st.grid(2, gap="xsmall", min_column_width=100)
        with grid:
            if source.kind == "date" and not feature.operation:
                self._date_part()
            elif not source.is_category:
                self._transform(term)
            encoding = term.encoding if term else feature.encoding
            if encoding or source.is_category:
                encoding = self._encoding(encoding or "ordinal", term)
            if term and not term.is_indicator and len(term.names) == feature.degree:
                self._bind(
                    st.number_input,
                    "Degree",
                    "degree",
                    1,
                    MAX_DEGREE,
                    help="Adds the powers up to this one, so that the line can bend.",
                )
            if edits.takes_scaler(bench.columns, bench.recipe, feature):
                self._choose("Scaler", SCALERS, "scaler", feature.scaler)
        if encoding == "ordinal":
            self._order(term)
        self._actions(term)

    def change(self, **changes: Any) -> None:
        bench, old = self.bench, self.bench.recipe.feature(self.feature.name)
        new = old.update(**changes)
        if "transform" in changes and old.name != old.source_name:
            # A column's second feature is named for its transform, so the name follows it.
            wanted = f"{new.transform}({new.source_name})" if new.transform else new.source_name
            new = new.update(
                name=edits.free_name(bench.columns, bench.recipe.without(old.name), wanted)
            )
        bench.edit(bench.recipe.with_feature(new, replacing=old.name))
        bench.focus = new.name

    def _term(self) -> Term | None:
        bench = self.bench
        try:
            return (
                self.rows and settle(bench.columns, self.rows, bench.recipe, self.feature)
            ) or None
        except FeatlibError:  # the page says why
            return None

    def _key(self, name: str) -> str:
        return self.bench.key(f"{name} of {self.feature.name}")

    def _choose(
        self,
        label: str,
        options: Any,
        field: str,
        value: Any,
        on_edit: Callable[[Any], None] | None = None,
        help: str | None = None,
    ) -> None:
        edit = on_edit or (lambda new: self.change(**{field: new}))
        choose(label, options, key=self._key(field), value=value, on_edit=edit, help=help)

    def _bind(self, widget: Any, label: str, field: str, *arguments: Any, **options: Any) -> None:
        options.setdefault("value", getattr(self.feature, field))
        options.setdefault("key", self._key(field))
        bound(widget, label, *arguments, on_edit=lambda new: self.change(**{field: new}), **options)

    def _transform(self, term: Term | None) -> None:
        bench, feature = self.bench, self.feature
        suitable = (
            choices.transforms_for(bench.columns, self.rows, bench.recipe, feature)
            if self.rows
            else []
        )
        expanded = bench.view.get("all transforms")
        labels: dict[str | None, str] = {None: "None"}
        for key, entry in registry.TRANSFORMS.items():
            if key == feature.transform or (key in suitable and (expanded or entry.common)):
                labels[key] = entry.label
        source = bench.columns.source(feature.column, bench.recipe)
        if feature.encoding or (
            not feature.operation and choices.can_be_category(bench.columns, source)
        ):
            labels[_CATEGORY] = "As a category"
        if not expanded and set(suitable) - set(labels):
            labels[_MORE] = "More…"

        def set_transform(key: str | None) -> None:
            if key == _MORE:
                bench.view["all transforms"] = True
                st.toast("The Transform list now has every transform that suits the column.")
            elif key == _CATEGORY:
                self.change(transform=None, setting=None, degree=1, encoding="one_hot")
            else:
                keeps_powers = key is None or key in registry.TARGET_TRANSFORMS
                degree = feature.degree if keeps_powers else 1
                self.change(transform=key, setting=None, degree=degree, **_NO_LEVELS)

        current = _CATEGORY if feature.encoding else feature.transform
        self._choose("Transform", labels, "transform", current, set_transform)
        transform = registry.TRANSFORMS.get(feature.transform or "")
        if transform and (setting := transform.setting) and (term or feature.setting is not None):
            kind: Any = int if setting.whole else float
            low, high = (
                kind(x) if abs(x) < float("inf") else None for x in (setting.low, setting.high)
            )
            self._bind(
                st.number_input,
                setting.label,
                "setting",
                low,
                high,
                value=kind(term.context.setting if term else feature.setting),
                key=self._key(f"{feature.transform} setting"),
                format="%d" if setting.whole else "%g",
            )

    def _date_part(self) -> None:
        bench, feature = self.bench, self.feature
        parts = choices.date_parts_for(
            bench.columns, bench.columns.source(feature.column, bench.recipe)
        )
        self._choose(
            "Part of the date",
            {part: registry.DATE_PARTS[part] for part in parts},
            "transform",
            feature.transform or "trend",
            lambda part: self.change(transform=part, setting=None, degree=1, **_NO_LEVELS),
        )

    def _encoding(self, encoding: str, term: Term | None) -> str:
        """Draws the encoding's controls, and gives the encoding on show."""
        bench, feature, levels = self.bench, self.feature, self._levels()
        if self._key("draft") in bench.view:
            encoding = "ordinal"

        def set_encoding(key: str) -> None:
            bench.view.pop(self._key("draft"), None)
            if key == "ordinal" and not default_order(levels):
                bench.view[self._key("draft")] = []  # the model waits until the order is given
                return
            many = key == "one_hot" and len(levels.labels) > MAX_DEFAULT_ONE_HOT_LEVELS
            cut = int(sorted(levels.counts)[-MAX_DEFAULT_ONE_HOT_LEVELS]) + 1 if many else None
            self.change(**_NO_LEVELS | {"encoding": key, "min_count": cut, "degree": 1})

        offered = {
            key: entry.label
            for key, entry in registry.ENCODINGS.items()
            if key != "ordinal" or len(levels.labels) <= _MOST_LISTED_LEVELS
        }
        self._choose(
            "Encoding",
            offered,
            "encoding",
            encoding,
            set_encoding,
            help="**One-hot**: a 0/1 column for each level but the reference. **Ordinal**: 0, 1, "
            "2… in an order that you give. **Target**: the level's mean target, learned from other "
            "rows. **Frequency**: the level's share of the rows.",
        )
        if encoding == "one_hot":
            known = term.context.levels if term else levels.labels
            reference = term.context.reference if term else feature.reference or known[0]
            self._choose(
                "Reference",
                known[:_MOST_LISTED_LEVELS],
                "reference",
                reference,
                help="The baseline level, which the other levels' coefficients are measured from.",
            )
            if len(levels.labels) > 4 or feature.min_count:
                bound(
                    st.number_input,
                    "Pool levels under",
                    1,
                    key=self._key("min_count"),
                    value=feature.min_count or 1,
                    on_edit=lambda count: self.change(
                        min_count=count if count > 1 else None, reference=None
                    ),
                    help="Levels with fewer rows than this become one level, '(other)'.",
                )
        return encoding

    def _levels(self) -> Any:
        bench, part = self.bench, self.feature.transform
        source = bench.columns.source(self.feature.column, bench.recipe)
        return bench.columns.levels(
            source, part if part in registry.DATE_PARTS and source.kind == "date" else None
        )

    def _order(self, term: Term | None) -> None:
        bench, draft = self.bench, self._key("draft")
        levels = [level for level in self._levels().labels if level != MISSING]
        if len(levels) > _MOST_LISTED_LEVELS:
            return
        settled = term.context.levels if term and term.encoding == "ordinal" else self.feature.order
        order = bench.view.get(draft, list(settled or ()))

        def set_order(chosen: list[str]) -> None:
            if set(levels) <= set(chosen):
                bench.view.pop(draft, None)
                self.change(**_NO_LEVELS | {"encoding": "ordinal", "order": chosen})
            else:
                bench.view[draft] = chosen

        bound(
            st.multiselect,
            "Order, lowest first",
            list(dict.fromkeys([*levels, *order])),
            key=self._key("order"),
            value=order,
            on_edit=set_order,
            placeholder="Pick the lowest level",
            select_all=False,
        )
        if left := set(levels) - set(order):
            st.caption(f"Pick {counted(len(left), 'more level')} in order; then the model refits.")
            return
        alike = edits.sharing_levels(bench.columns, bench.recipe, tuple(order))
        if others := [f for f in alike if f.name != self.feature.name and f.order != tuple(order)]:
            st.button(
                f"Use it for {counted(len(others), 'more feature')}",
                size="small",
                help=f"They have the same levels: {plain(', '.join(f.name for f in others), 300)}",
                on_click=guarded(
                    lambda: bench.edit(
                        edits.with_order_for_all(bench.columns, bench.recipe, tuple(order))
                    )
                ),
            )

    def _actions(self, term: Term | None) -> None:
        bench, feature = self.bench, self.feature

        def add_another() -> None:
            source = bench.columns.source(feature.column, bench.recipe)
            if term and term.date_part:
                offered = choices.date_parts_for(bench.columns, source)[1:]
            else:
                offered = (
                    choices.transforms_for(bench.columns, self.rows, bench.recipe, feature)
                    if self.rows
                    else []
                )
                offered.sort(key=lambda key: key != "missing")
            used = {
                f.transform for f in bench.recipe.features if f.source_name == feature.source_name
            }
            if not (transform := next((key for key in offered if key not in used), None)):
                raise FeatlibError(f"No other transform suits '{feature.source_name}'.")
            name = edits.free_name(
                bench.columns, bench.recipe, f"{transform}({feature.source_name})"
            )
            new = Feature(
                feature.column,
                operation=feature.operation,
                other=feature.other,
                transform=transform,
                name=name,
            )
            bench.edit(edits.with_features(bench.columns, bench.recipe, [new]))
            bench.focus = name

        if term and not term.sources[0].is_category:
            st.button(
                "Another feature from it",
                icon=":material/add:",
                type="tertiary",
                size="small",
                on_click=guarded(add_another),
                help="Use the column twice, such as a date's month and its weekday.",
            )
