"""Widgets and displays that the pages share.

The recipe is the only truth: a widget is set from it on every run, and edits it in a callback.
Streamlit keeps old callbacks for ever, and downloads for as long as their page is open, so none may
close over a Fit, a Design or Rows.
"""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import pandas as pd
import streamlit as st

from featlib.charts.style import format_for
from featlib.charts.tables import Headings, headed
from featlib.errors import FeatlibError
from featlib.export import spreadsheet
from featlib.fit import Fit
from featlib.projects.project import Project
from featlib.runtime import running
from featlib.ui.binding import bound
from featlib.ui.text import plain

MOST_LISTED_LEVELS = 300
_NONE = "\u2205"  # Streamlit takes None for "nothing chosen", so as an option it goes by this
_MOST_STYLED_CELLS = 20_000
_HUGE = 2.0**53
_ROW_HEIGHT, _WIDEST = 30, 560
_COUNTS = ("Rows", "Distinct", "Cells", "Models tried")  # other whole numbers may be years


def choose(
    label: str,
    choices: Mapping[Any, str] | Sequence[str],
    *,
    key: str,
    value: Any,
    on_edit: Callable[[Any], object],
    widget: Callable[..., Any] = st.selectbox,
    **options: Any,
) -> None:
    """One of `choices`, which maps values (None among them) to plain-text labels."""
    names = dict(choices) if isinstance(choices, Mapping) else {each: each for each in choices}
    names.setdefault(value, str(value))
    shown = str if widget is st.selectbox else lambda name: plain(name, 28)
    labels = {_NONE if choice is None else choice: shown(name) for choice, name in names.items()}
    if widget in (st.pills, st.segmented_control):
        options["required"] = True

    def edit(choice: Any) -> None:
        # A label that is no longer on offer comes back from the browser as if it had been typed.
        if choice in labels or (choice and options.get("accept_new_options")):
            on_edit(None if choice == _NONE else choice)

    bound(
        widget,
        label,
        list(labels),
        format_func=lambda choice: labels.get(choice, str(choice)),
        key=key,
        value=_NONE if value is None else value,
        on_edit=edit,
        **options,
    )


def pick[T](
    project: Project,
    name: str,
    label: str,
    choices: Mapping[T, str] | Sequence[T],
    default: Any = None,
    **options: Any,
) -> T:
    """A choice that is no part of the model. It lasts across pages, while it is still on offer."""
    values = list(choices)
    value = project.view.get(name, default)
    if value not in values:
        value = default if default in values else values[0]
    names = choices if isinstance(choices, Mapping) else {each: str(each) for each in values}
    choose(
        label,
        names,
        key=project.key(name),
        value=value,
        on_edit=lambda new: project.view.update({name: new}),
        **options,
    )
    return value


def setting(
    project: Project, widget: Callable[..., Any], name: str, label: str, value: Any, **options: Any
) -> Any:
    """Any other input that is no part of the model, kept in `project.view` under `name`."""
    bound(
        widget,
        label,
        key=project.key(name),
        value=value,
        on_edit=lambda new: project.view.update({name: new}),
        **options,
    )
    return value


def quiet_button(label: str, **options: Any) -> bool:
    return st.button(label, type="tertiary", size="small", **options)


def undo_and_redo(project: Project) -> None:
    for name, action, steps in (
        ("undo", project.undo, project.history),
        ("redo", project.redo, project.undone),
    ):
        st.button(
            name.capitalize(),
            icon=f":material/{name}:",
            size="small",
            key=name,
            on_click=action,
            disabled=not steps,
        )


def undo_button(project: Project, **options: Any) -> None:
    """The way back, beside an error."""
    if project.history:
        st.button("Undo the last change", icon=":material/undo:", on_click=project.undo, **options)


def download(label: str, make: Callable[[], Any], name: str, mime: str, **options: Any) -> None:
    """A file that is made only when it is asked for."""

    def in_turn() -> Any:
        with running.job():
            return make()

    st.download_button(
        label, in_turn, name, mime, on_click="ignore", icon=":material/download:", **options
    )


def table_downloads(
    name: str, make: Callable[[], pd.DataFrame], shape: tuple[int, int], refusal: str | None = None
) -> str | None:
    """Gives the reason, if either is not on offer."""
    to_csv, to_xlsx = lambda: spreadsheet.to_csv(make()), lambda: spreadsheet.to_xlsx(make())
    return file_downloads(name, to_csv, to_xlsx, shape, refusal)


def file_downloads(
    name: str,
    to_csv: Callable[[], bytes],
    to_xlsx: Callable[[], bytes],
    shape: tuple[int, int],
    refusal: str | None = None,
) -> str | None:
    no_workbook = refusal or spreadsheet.why_not_xlsx(*shape)
    download("CSV", to_csv, f"{name}.csv", "text/csv", type="primary", disabled=bool(refusal))
    download("Excel", to_xlsx, f"{name}.xlsx", spreadsheet.XLSX_TYPE, disabled=bool(no_workbook))
    return no_workbook


def require_fit(project: Project) -> Fit:
    """The current fit. If there is none, say why, offer the way back, and end the page."""
    try:
        with st.spinner("Fitting…", show_time=True):
            fit = project.fit()
            fit.scorecard  # noqa: B018 - the one pass over the rows, made under the spinner
            return fit
    except (FeatlibError, running.Overdue) as error:
        st.error(plain(error), icon=":material/error:")
        undo_button(project)
        st.stop()


def lazy_tabs(views: Mapping[str, Callable[..., object]], key: str, *arguments: Any) -> None:
    """A tab for each view. Only the open one is called, with the arguments."""
    tabs = dict(zip(views, st.tabs(list(views), key=key, on_change="rerun"), strict=True))
    label = next((label for label, tab in tabs.items() if tab.open), next(iter(tabs)))
    with tabs[label]:
        views[label](*arguments)


def _pixels(text: str) -> int:
    """Enough for a cell of this text."""
    narrow = sum(map(text.count, " ,.[]()fijlrt"))
    wide = sum(sign.isupper() or not sign.isascii() for sign in text)
    return round(20 + 7 * len(text) - 3 * narrow + 2 * wide)


def show_table(
    table: pd.DataFrame,
    about: str,
    help: Mapping[str, str] | None = None,
    most_rows: int = 12,
    headings: Headings | None = None,
    **options: Any,
) -> Any:
    """A table of results in the house number format. A column named p holds p-values."""
    if headings:
        table, help = headed(table, headings), dict(headings.values())
    columns: dict[Any, Any] = {x: st.column_config.Column(help=(help or {}).get(x)) for x in table}
    data: Any = table
    if table.size <= _MOST_STYLED_CELLS:
        floats = [name for name, dtype in table.dtypes.items() if dtype.kind == "f"]
        # The browser's grid marks so large a number as an error, so its column goes as text.
        for name in [name for name in floats if (abs(table[name].to_numpy(float)) >= _HUGE).any()]:
            table = table.copy(deep=False)
            table[name] = table[name].map(format_for(name))
            columns[name]["alignment"] = "right"
            floats.remove(name)
        counts = [name for name in _COUNTS if name in table and table[name].dtype.kind in "iu"]
        formats: dict[Any, Any] = dict.fromkeys(counts, "{:,}".format)
        formats |= {name: format_for(name) for name in floats}
        data = table.style.format(formats, na_rep="–")
        # Left to itself the grid keeps the widths that it first measured, and cuts digits off.
        for name, cells in table.items():
            texts = map(formats.get(name, str), cells.dropna().tolist())
            columns[name]["width"] = min(max(map(_pixels, [str(name), *texts])), _WIDEST)
    for name, own in options.get("column_config", {}).items():
        given = {key: value for key, value in own.items() if value is not None}
        columns[name] = columns.get(name, {}) | given
    options["column_config"] = columns
    options.setdefault("hide_index", True)
    options.setdefault(
        "height", "content" if len(table) <= most_rows else (most_rows + 1) * _ROW_HEIGHT + 8
    )
    return st.dataframe(data, row_height=_ROW_HEIGHT, placeholder="–", alt=about, **options)
