"""How a visitor's file was read, and the options that read it another way."""

from collections.abc import Callable
from functools import partial
from typing import Any

import pandas as pd
import streamlit as st

from featlib.projects.project import Project
from featlib.tables.report import FORMAT_NAMES, SEPARATOR_NAMES, RawLine, Reading
from featlib.ui.binding import bound, guarded
from featlib.ui.text import bullets, plain
from featlib.ui.widgets import choose, show_table
from featlib.ui.workspace import workspace

Change = Callable[..., object]  # takes the options to change; None asks for detection again

_ENCODINGS = {
    "utf-8": "Unicode (UTF-8)",
    "utf-8-sig": "Unicode (UTF-8, marked)",
    "utf-16": "Unicode (UTF-16)",
    "cp1252": "Western (Windows)",
    "mac-roman": "Western (Mac)",
    "cp850": "Western (DOS)",
    "cp1250": "Central European (Windows)",
    "iso8859-2": "Central European (ISO)",
    "cp1257": "Baltic",
    "cp1251": "Cyrillic (Windows)",
    "koi8-r": "Cyrillic (KOI8-R)",
    "cp1253": "Greek",
    "cp1254": "Turkish",
    "cp1255": "Hebrew",
    "cp1256": "Arabic",
    "gb18030": "Chinese, simplified (GB)",
    "cp950": "Chinese, traditional (Big5)",
    "cp932": "Japanese (Shift JIS)",
    "euc_jp": "Japanese (EUC)",
    "cp949": "Korean",
    "cp874": "Thai",
    "cp1258": "Vietnamese",
}
_LOOKS = {
    "names": "font-weight: bold; background-color: rgba(42, 120, 214, 0.25)",
    "data": "background-color: rgba(42, 120, 214, 0.08)",
    "left out": "color: #8a8a8a",
    "": "color: #8a8a8a",
}
_SEPARATORS = {mark: name.capitalize() for mark, name in SEPARATOR_NAMES.items()}
_ABOUT_HEADER = "The line with the column names, from 1. With 0 there are no names."


def options_in_advance(key: str) -> dict[str, Any]:
    """For a file that is refused when these are detected, and so never reaches the Data page."""
    detected: dict[str, Any] = {"placeholder": "Detect"}
    with st.expander("If a file is refused"):
        st.caption("Set what its message asks for, then upload it again.")
        options = {
            "encoding": st.selectbox(
                "Text encoding", _ENCODINGS, None, _ENCODINGS.__getitem__, f"{key} text", **detected
            ),
            "separator": st.selectbox(
                "Separator", _SEPARATORS, None, _SEPARATORS.__getitem__, f"{key} mark", **detected
            ),
            "header": st.number_input(
                "Header row", 0, value=None, key=f"{key} row", help=_ABOUT_HEADER, **detected
            ),
        }
    return {name: value for name, value in options.items() if value is not None}


def read_again(project: Project, **changes: Any) -> None:
    with st.spinner("Reading the file again…", show_time=True):
        workspace().read_again(project, **changes)


def reminders(project: Project, reading: Reading) -> None:
    """Beside a model's scores: the sheet, and whatever is open or doubtful about the reading."""
    if reading.sheets:
        others = f", one of {len(reading.sheets)}" if len(reading.sheets) > 1 else ""
        st.caption(f":material/table: From sheet '{plain(reading.options.sheet)}'{others}.")
    ask_about_ambiguities(reading, project.key("read"), partial(read_again, project))
    if lost := reading.warnings:
        more = (
            f"The Data page lists {len(lost) - 2} more." if len(lost) > 2 else "See the Data page."
        )
        st.warning(f"In the file: {plain(' '.join(lost[:2]))} {more}")


def ask_about_ambiguities(reading: Reading, key: str, change: Change) -> None:
    for option, doubt in {each.option: each for each in reading.ambiguities[::-1]}.items():
        st.warning(plain(doubt), title="Which is meant?")
        with st.container(horizontal=True):
            for way, meaning in doubt.choices.items():
                settle = guarded(partial(change, **{option: way}))
                st.button(plain(meaning), key=f"{key} {option} is {way}", on_click=settle)


def options_and_account(reading: Reading, given: dict[str, Any], key: str, change: Change) -> None:
    """`given` are the options that the user has set."""
    with st.container(horizontal=True, vertical_alignment="center"):
        st.markdown(plain(reading.summary), width="content")
        if detect := dict.fromkeys(given.keys() - {"sheet"}):
            detect_again = guarded(partial(change, **detect))
            st.button("Detect again", key=f"{key} detect", size="small", on_click=detect_again)
    with st.grid("auto", min_column_width=150):
        _options(reading, key, change)
    if reading.outline:
        _raw_lines(reading, key, change)
    if events := [*map(str, reading.skipped), *map(str, reading.repaired), *reading.remarks]:
        st.markdown(bullets(events[:50]))
    if reading.conversions:
        show_table(_conversions(reading), "The cells that were converted")
    elif not events:
        st.caption("Every line and cell was taken as it was written.")


def options_of_refused(given: dict[str, Any], key: str, change: Change) -> None:
    def control(draw: Any, option: str, *arguments: Any, **more: Any) -> None:
        on_edit = _editing(change, option)
        draw(*arguments, key=f"{key} {option}", value=given.get(option), on_edit=on_edit, **more)

    with st.grid(3, min_column_width=150):
        control(choose, "encoding", "Text encoding", {None: "Detect"} | _ENCODINGS)
        control(choose, "separator", "Separator", {None: "Detect"} | _SEPARATORS)
        control(bound, "header", st.number_input, "Header row", 0, placeholder="Detect")


def _editing(change: Change, option: str) -> Callable[[Any], object]:
    # Another header begins another table.
    stale = dict.fromkeys(["header_rows", "first_row", "last_row"] if option == "header" else [])
    return lambda new: change(**stale, **{option: new})


def _options(reading: Reading, key: str, change: Change) -> None:
    def control(draw: Any, option: str, *arguments: Any, default: Any = None, **more: Any) -> None:
        value = getattr(reading.options, option)
        draw(
            *arguments,
            key=f"{key} {option}",
            value=default if value is None else value,
            on_edit=_editing(change, option),
            **more,
        )

    if reading.sheets:
        control(choose, "sheet", "Sheet", reading.sheets)
    if reading.format == "text":
        control(choose, "encoding", "Text encoding", _ENCODINGS)
        one = {None: "One column"} if reading.options.separator is None else {}
        control(choose, "separator", "Separator", _SEPARATORS | one)
    decimal = reading.table.attrs.get("decimal", ".")
    marks = {".": "Point: 1.5", ",": "Comma: 1,5"}
    control(choose, "decimal", "Decimal mark", marks, default=decimal)
    if reading.options.day_first is not None:
        control(choose, "day_first", "Dates", {True: "Day first", False: "Month first"})
    control(choose, "match_case", "Yes and yes are", {False: "One level", True: "Two levels"})
    if reading.format not in FORMAT_NAMES:
        first, last = reading.lines[[0, -1]].tolist()
        control(bound, "header", st.number_input, "Header row", 0, default=0, help=_ABOUT_HEADER)
        control(bound, "header_rows", st.number_input, "Rows in the header", 1, default=1)
        control(bound, "first_row", st.number_input, "First row of data", 1, default=first)
        control(bound, "last_row", st.number_input, "Last row of data", 1, default=last)


def _raw_lines(reading: Reading, key: str, change: Change) -> None:
    """The ends of the file and of the table. A clicked line can become the header, or an end."""
    lines = _with_gaps(reading.outline)
    looks = pd.DataFrame({name: lines["Taken for"].map(_LOOKS) for name in lines})
    event = st.dataframe(
        lines.style.apply(lambda _: looks, axis=None),
        hide_index=True,
        row_height=26,
        height="content",
        column_config={
            "Line": st.column_config.TextColumn(width=60, alignment="right"),
            "Taken for": st.column_config.Column(width=75),
            "As written": st.column_config.Column(width=900),
        },
        key=f"{key} lines {reading.options}",
        on_select="rerun",
        selection_mode="single-cell",
        alt="The file's first and last lines, with the names and the data marked",
    )
    clicked = [lines["Line"][row] for row, _ in event.selection.cells if row < len(lines)]
    if not clicked or not clicked[0].isdecimal():
        st.caption("Click a line to make it the header row, or the first or last row of data.")
        return
    line = int(clicked[0])
    roles = {"header": "the header row", "first_row": "the first row", "last_row": "the last row"}
    with st.container(horizontal=True, vertical_alignment="center", gap="xsmall"):
        st.caption(f"Make line {line:,}", width="content")
        for option, role in roles.items():
            make = guarded(_editing(change, option), line)
            st.button(role, key=f"{key} make {option}", size="small", on_click=make)


def _with_gaps(outline: tuple[RawLine, ...]) -> pd.DataFrame:
    rows, previous = [], 0
    for line in outline:
        if line.number > previous + 1:
            rows.append(("⋮", "", ""))
        rows.append((str(line.number), line.role, line.text.replace("\t", " ⇥ ")))
        previous = line.number
    return pd.DataFrame(rows, columns=["Line", "Taken for", "As written"])


def _conversions(reading: Reading) -> pd.DataFrame:
    return pd.DataFrame(
        [
            (each.column, each.count, each.change, ", ".join(each.examples), each.first_line)
            for each in sorted(reading.conversions, key=lambda each: not each.lossy)
        ],
        columns=["Column", "Cells", "Change", "Such as", "First on line"],
    )
