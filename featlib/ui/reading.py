"""How a visitor's file was read, and the options that read it another way."""

from typing import Any

import pandas as pd
import streamlit as st

from featlib.tables.report import SEPARATOR_NAMES, Reading
from featlib.ui.text import bullets, plain
from featlib.ui.widgets import bound, choose, guarded, show_table
from featlib.ui.workspace import Bench, OwnFile, workspace

_ENCODINGS = ("utf-8", "utf-16", "cp1252", "cp1250", "cp1251", "mac-roman", "shift_jis", "gb18030")
_SEPARATORS = {mark: name.capitalize() for mark, name in SEPARATOR_NAMES.items()}
_ABOUT_HEADER = "The line with the column names, from 1. With 0 there are no names."


def options_in_advance(key: str) -> dict[str, Any]:
    """For a file that is refused when these are detected, and so never reaches the Data page."""
    detected: dict[str, Any] = {"placeholder": "Detect"}
    with st.expander("If a file is refused"):
        st.caption("Set what its message asks for, then upload it again.")
        options = {
            "encoding": st.selectbox(
                "Text encoding", _ENCODINGS, None, key=f"{key} text", **detected
            ),
            "separator": st.selectbox(
                "Separator", _SEPARATORS, None, _SEPARATORS.__getitem__, f"{key} mark", **detected
            ),
            "header": st.number_input(
                "Header row", 0, value=None, key=f"{key} row", help=_ABOUT_HEADER, **detected
            ),
        }
    return {name: value for name, value in options.items() if value is not None}


def read_again(bench: Bench, **changes: Any) -> None:
    if (file := bench.file) is None:
        return
    # What was set for one sheet need not suit another.
    options = changes if "sheet" in changes else file.options | changes
    with st.spinner("Reading the file again…", show_time=True):
        workspace().open_file(bench.name, file.source, **options)


def ask_about_ambiguities(bench: Bench, file: OwnFile) -> None:
    for option, doubt in {each.option: each for each in file.reading.ambiguities[::-1]}.items():
        st.warning(plain(doubt), title="Which is meant?")
        with st.container(horizontal=True):
            for way, meaning in doubt.choices.items():
                settle = guarded(lambda changes: read_again(bench, **changes), {option: way})
                st.button(plain(meaning), key=bench.key(f"{option} is {way}"), on_click=settle)


def options_and_account(bench: Bench, file: OwnFile) -> None:
    reading = file.reading
    st.markdown(plain(reading.summary))
    with st.grid("auto", min_column_width=150):
        _options(bench, file)
    if events := [*map(str, reading.skipped), *map(str, reading.repaired), *reading.remarks]:
        st.markdown(bullets(events[:50]))
    if reading.conversions:
        show_table(_conversions(reading), "The cells that were converted")
    elif not events:
        st.caption("Every line and cell was taken as it was written.")


def _options(bench: Bench, file: OwnFile) -> None:
    reading = file.reading

    def control(draw: Any, option: str, *arguments: Any, default: Any = None, **more: Any) -> None:
        value = getattr(reading.options, option)
        draw(
            *arguments,
            key=bench.key(f"read {option}"),
            value=default if value is None else value,
            on_edit=lambda new: read_again(bench, **{option: new}),
            **more,
        )

    if reading.sheets:
        control(choose, "sheet", "Sheet", reading.sheets)
    if reading.format == "text":
        control(choose, "encoding", "Text encoding", _ENCODINGS)
        one = {None: "One column"} if reading.options.separator is None else {}
        control(choose, "separator", "Separator", _SEPARATORS | one)
    if reading.format != "parquet":
        control(bound, "header", st.number_input, "Header row", 0, default=0, help=_ABOUT_HEADER)
        control(bound, "header_rows", st.number_input, "Rows in the header", 1, default=1)
    control(choose, "decimal", "Decimal mark", {".": "Point: 1.5", ",": "Comma: 1,5"}, default=".")
    if reading.options.day_first is not None:
        control(choose, "day_first", "Dates", {True: "Day first", False: "Month first"})
    control(choose, "match_case", "Yes and yes are", {False: "One level", True: "Two levels"})


def _conversions(reading: Reading) -> pd.DataFrame:
    return pd.DataFrame(
        [
            (each.column, each.count, each.change, ", ".join(each.examples), each.first_line)
            for each in sorted(reading.conversions, key=lambda each: not each.lossy)
        ],
        columns=["Column", "Cells", "Change", "Such as", "First on line"],
    )
