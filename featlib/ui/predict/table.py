"""Scoring many rows: an uploaded table, or the rows whose target is blank."""

from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

import pandas as pd
import streamlit as st

from featlib.errors import FeatlibError, counted, listed
from featlib.models.fitted import FittedModel
from featlib.models.inputs import inputs_of
from featlib.models.new_rows import read_new_rows
from featlib.models.scoring import Scored, Scorer, rows_without_target
from featlib.tables.report import Reading
from featlib.ui.downloads import table_downloads
from featlib.ui.predict.intervals import CONFIDENCE, PREDICTION, PROBABILITY
from featlib.ui.sidebar import upload
from featlib.ui.text import bullets, plain
from featlib.ui.widgets import pick, show_table
from featlib.ui.workspace import Bench, workspace

_FILE = "file to score"
_PREVIEW_ROWS, _PREVIEW_CELLS = 200, 10_000
_NOTES_SHOWN = 5


@dataclass(frozen=True, eq=False)
class NewFile:
    """A visitor has one at a time. It outlasts a visit to another page or tab."""

    bench_token: str
    name: str
    data: bytes
    options: dict[str, Any] = field(default_factory=dict)


def draw(bench: Bench, scorer: Scorer, level: float) -> None:
    fit, blank = scorer.fit, rows_without_target(scorer.fit)
    source = "file"
    if len(blank):
        sources = {"file": "Another file", "blank": f"{counted(len(blank), 'row')} with no target"}
        source = pick(bench, "rows to score", "Rows", sources, widget=st.segmented_control)
    if source == "blank":
        rows, key = bench.columns.table.iloc[blank], None
    elif (key := _choose_file(bench, fit)) and (reading := _read(bench, fit, key)):
        rows = reading.table
    else:
        return
    try:
        with st.spinner("Predicting…", show_time=True):
            scored = bench.remember(
                "scored", (fit.recipe, key, level), lambda: scorer.score(rows, level)
            )
    except FeatlibError as error:
        st.error(plain(f"{error} The file has {listed(rows.columns, 10)}."))
        return
    _results(scorer, scored, level)


def _choose_file(bench: Bench, fit: FittedModel) -> NewFile | None:
    space = workspace()
    file = st.session_state.get(_FILE)
    if file and file.bench_token == bench.token:
        with st.container(horizontal=True, vertical_alignment="center"):
            st.markdown(f":material/draft: {plain(file.name, 60)}", width="content")
            st.button("Use another file", size="small", on_click=_forget)
        return file
    _forget()
    needed = inputs_of(fit.design)
    about = f"A table with {plain(listed(needed, 8))}" if needed else "A table"
    if uploaded := upload.file_uploader(about, f"new rows {space.uploads}"):
        st.session_state[_FILE] = NewFile(bench.token, uploaded.name, uploaded.getvalue())
        space.uploads += 1  # a new key empties the widget, so Streamlit drops its copy
        st.rerun()
    st.caption(
        "It is read with this table's column kinds. Every row and column comes back in order, "
        "with a prediction and any reason to doubt it."
    )
    return None


def _forget() -> None:
    st.session_state.pop(_FILE, None)


def _read(bench: Bench, fit: FittedModel, file: NewFile) -> Reading | None:
    training = bench.file.reading.options if bench.file else None
    levelled = frozenset(name for name, each in inputs_of(fit.design).items() if each.levels)
    read = partial(read_new_rows, file.data, fit, training, **file.options)
    try:
        with st.spinner("Reading the file…", show_time=True):
            reading = bench.remember("new rows", (file, levelled), read)
    except FeatlibError as error:
        st.error(plain(f"{file.name} was not read. {error}"))
        return None
    for doubt in reading.ambiguities[:1]:
        st.warning(plain(doubt), title="Which is meant?")
        with st.container(horizontal=True):
            for way, meaning in doubt.choices.items():
                settled = {_FILE: replace(file, options=file.options | {doubt.option: way})}
                st.button(plain(meaning), on_click=st.session_state.update, args=[settled])
    if notes := list(dict.fromkeys([*reading.warnings, *map(str, reading.skipped)])):
        more = [f"And {len(notes) - _NOTES_SHOWN} more."] * (len(notes) > _NOTES_SHOWN)
        show = st.warning if reading.warnings else st.caption
        show(bullets([*notes[:_NOTES_SHOWN], *more]))
    return reading


def _results(scorer: Scorer, scored: Scored, level: float) -> None:
    table, flagged = scored.table(), scored.flags.flagged
    with st.grid(3, min_column_width=110):
        st.metric("Rows", f"{len(table):,}", border=True)
        st.metric("Predicted", f"{scored.results['prediction'].count():,}", border=True)
        st.metric(
            "Flagged",
            f"{flagged.sum():,}",
            help="Rows with an unseen level, a missing value, a value outside the training "
            "range, an impossible prediction, or none.",
            border=True,
        )
    with st.container(horizontal=True, vertical_alignment="center"):
        refusal = table_downloads("predictions", lambda: table, table.shape)
        only_flagged = flagged.any() and st.toggle("Show only flagged rows")
    if refusal:
        st.caption(plain(refusal))

    # The results lead on screen, where a wide table would hide them.
    width = scored.rows.shape[1]
    added, most = table.columns[width:], min(_PREVIEW_ROWS, _PREVIEW_CELLS // table.shape[1] + 1)
    places = pd.RangeIndex(len(table))[flagged if only_flagged else slice(None)]
    preview = table.iloc[places[:most]][[*added, *scored.rows.columns]]
    levelled = preview.select_dtypes("category").columns
    preview = preview.astype(dict.fromkeys(levelled, "str"))  # or every level would be sent
    confidence = PROBABILITY if scorer.fit.rows.classes else CONFIDENCE
    meanings = {
        "ci": f"An end of the {level:.0%} confidence interval. {confidence}",
        "pi": f"An end of the {level:.0%} prediction interval. {PREDICTION}",
    }
    names = zip(added, scored.results.columns, strict=False)
    explained = {shown: meanings[name[:2]] for shown, name in names if name[:2] in meanings}
    show_table(
        preview,
        "The rows with their predictions",
        explained,
        most_rows=10,
        hide_index=False,
        column_config={added[-1]: st.column_config.Column(width=280 if flagged.any() else None)},
    )
    cut = f"The first {most:,} of {len(places):,}; the downloads hold every row."
    intervals = scorer.why_no_intervals
    if scorer.fit.rows.classes and not intervals:
        shown = scorer.shown_class("the predicted class")
        intervals = f"Intervals are of the probability of {shown}."
    if caption := " ".join(filter(None, [cut * (len(places) > most), intervals])):
        st.caption(plain(caption))
    if counts := scored.flags.counts:
        summary = pd.DataFrame({"Flag": list(counts), "Rows": list(counts.values())})
        show_table(summary, "How many rows have each flag", most_rows=8)
