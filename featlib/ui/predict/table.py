"""Scoring many rows: an uploaded table, or the rows whose target is blank."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from io import BytesIO
from typing import Any, NamedTuple

import pandas as pd
import streamlit as st

from featlib.charts import tables
from featlib.errors import FeatlibError, counted, listed
from featlib.export.scored_file import ScoredFile
from featlib.features.recipe import Recipe
from featlib.fit import Fit
from featlib.models.fitted import FittedModel
from featlib.models.model import Scored
from featlib.models.scoring import read_new_file, rows_without_target
from featlib.projects.project import NewFile, Project, wait_for_room_to_read
from featlib.runtime.cache import table_bytes
from featlib.tables.reader import Written
from featlib.tables.report import Reading
from featlib.ui import cautions
from featlib.ui import reading as reading_controls
from featlib.ui.sidebar import upload
from featlib.ui.text import bullets, plain
from featlib.ui.widgets import file_downloads, pick, show_table, table_downloads
from featlib.ui.workspace import workspace

_PREVIEW_ROWS, _PREVIEW_CELLS = 200, 10_000
_NOTES_SHOWN = 5
CONFIDENCE = (
    "Where the average for all cases with these values lies. It narrows as the table grows."
)
PREDICTION = (
    "Where one new case with these values will fall. Its width and skew follow the model's errors "
    "on held-out rows with similar predictions. The textbook formula takes the errors to be normal "
    "and alike everywhere."
)
PROBABILITY = "Where the true probability for these values lies, if the model's form is right."


class Asked(NamedTuple):
    """The intervals that are wanted."""

    level: float
    method: str


class _Read(NamedTuple):
    reading: Reading
    written: Written
    nbytes: int


def draw(project: Project, fit: Fit, asked: Asked) -> None:
    blank = rows_without_target(fit)
    source = "file"
    if len(blank):
        sources = {"file": "Another file", "blank": f"{counted(len(blank), 'row')} with no target"}
        source = pick(project, "rows to score", "Rows", sources, widget=st.segmented_control)
    if source == "blank":
        _score_blank(project, fit, asked)
    elif (file := _choose_file(project, fit)) and (reading := _read(project, fit, file)):
        _score_file(project, fit, file, reading, asked)


def _scored_blank(project: Project, recipe: Recipe, asked: Asked) -> Scored:
    def score() -> Scored:
        fit = project.fit_of(recipe)
        return fit.model.score(project.columns.table.iloc[rows_without_target(fit)], *asked)

    return project.remember("scored", (recipe, asked), score)


def _scored_file(project: Project, recipe: Recipe, file: NewFile, asked: Asked) -> ScoredFile:
    def score() -> ScoredFile:
        fit = project.fit_of(recipe)
        reading, written, _ = _cells_of(project, fit, file)
        return ScoredFile(reading, written, fit.model.score(reading.table, *asked))

    return project.remember("scored", (recipe, file, asked), score)


def _cells_of(project: Project, fit: FittedModel, file: NewFile) -> _Read:
    training = project.file.reading.settled if project.file else None
    levelled = frozenset(name for name, each in fit.model.inputs.items() if each.levels)
    columns = (*fit.recipe.inputs, fit.recipe.target, fit.recipe.kinds)

    def read() -> _Read:
        wait_for_room_to_read()
        reading, written = read_new_file(BytesIO(file.data), fit, training, **file.options)
        return _Read(reading, written, table_bytes(reading.table) + table_bytes(written.cells))

    return project.remember("new rows", (file, levelled, columns), read)


def _score_blank(project: Project, fit: Fit, asked: Asked) -> None:
    score = partial(_scored_blank, project, fit.recipe, asked)
    scored = _or_why_not(score, project.columns.table)
    if scored is not None:
        table = scored.table()
        downloads = partial(table_downloads, "predictions", lambda: score().table(), table.shape)
        _results(project, fit, scored, table, scored.flags.counts, downloads, asked)


def _score_file(project: Project, fit: Fit, file: NewFile, reading: Reading, asked: Asked) -> None:
    score = partial(_scored_file, project, fit.recipe, file, asked)
    done = _or_why_not(score, reading.table)
    if done is None:
        return
    # On screen, the model's own columns show what was made of their cells.
    table = done.table()
    as_read = reading.table.set_axis(done.written.rows).reindex(done.results.index)
    for name in set(fit.recipe.inputs) & set(as_read):
        table[name] = as_read[name].array
    to_csv, to_xlsx = lambda: score().to_csv(), lambda: score().to_xlsx()
    downloads = partial(file_downloads, "predictions", to_csv, to_xlsx, done.shape)
    _results(project, fit, done.scored, table, done.flag_counts, downloads, asked)


def _or_why_not[T](score: Callable[[], T], rows: pd.DataFrame) -> T | None:
    try:
        with st.spinner("Predicting…", show_time=True):
            return score()
    except FeatlibError as error:
        st.error(plain(f"{error} The file has {listed(rows.columns, 10)}."))
        return None


def _choose_file(project: Project, fit: FittedModel) -> NewFile | None:
    space = workspace()
    if file := project.new_file:
        with st.container(horizontal=True, vertical_alignment="center"):
            st.markdown(f":material/draft: {plain(file.name, 60)}", width="content")
            st.button("Use another file", size="small", on_click=_forget, args=(project,))
        return file
    needed = fit.model.inputs
    about = f"A table with {plain(listed(needed, 8))}" if needed else "A table"
    if uploaded := upload.file_uploader(about, f"new rows {space.uploads}"):
        try:
            project.check_room(uploaded.size)
            project.new_file = NewFile(uploaded.name, uploaded.getvalue())
        except FeatlibError as error:
            space.say("error", f"{uploaded.name} was not loaded. {error}")
        upload.empty_uploaders(space)
        st.rerun()
    st.caption(
        "It is read with this table's column kinds. Every row and cell comes back as you wrote it, "
        "with a prediction and any reason to doubt it."
    )
    return None


def _forget(project: Project) -> None:
    project.new_file = None


def _change_options(**changes: Any) -> None:
    project = workspace().project
    if file := project.new_file:
        # What was set for one sheet need not suit another.
        options = changes if "sheet" in changes else file.options | changes
        given = {name: value for name, value in options.items() if value is not None}
        project.new_file = replace(file, options=given)


def _read(project: Project, fit: FittedModel, file: NewFile) -> Reading | None:
    key = project.key("new rows")
    try:
        with st.spinner("Reading the file…", show_time=True):
            reading = _cells_of(project, fit, file).reading
    except FeatlibError as error:
        st.error(plain(f"{file.name} was not read. {error}"))
        reading_controls.options_of_refused(file.options, f"{key} refused", _change_options)
        if file.options:
            st.button("Detect again", on_click=_change_options, kwargs={"sheet": None})
        return None
    reading_controls.ask_about_ambiguities(reading, key, _change_options)
    if notes := reading.warnings:
        more = [f"And {len(notes) - _NOTES_SHOWN} more."] if len(notes) > _NOTES_SHOWN else []
        if any(lines.lossy for lines in reading.skipped):
            more.append("Lines that are left out stay in the downloads, with a flag.")
        st.warning(bullets([*notes[:_NOTES_SHOWN], *more]))
    with st.container(horizontal=True, vertical_alignment="center"):
        shown = st.toggle("How it was read", key=f"{key} shown")
        if not shown:
            st.caption(plain(reading.summary), width="content")
    if shown:
        with st.container(border=True):
            reading_controls.options_and_account(reading, file.options, key, _change_options)
    return reading


def _against_the_target(project: Project, fit: FittedModel, scored: Scored, asked: Asked) -> None:
    if (evaluation := scored.evaluation) is not None:
        sides = {f"These {counted(evaluation.rows, 'row')}": evaluation.metrics}
        if (honest := project.honest_scores) is not None:
            sides["The build's honest score"] = honest.loc["Built model"]
        sides[tables.held_out_heading(fit)] = fit.metrics.loc["cv"]
        table = tables.scores_table(fit.family, sides)
        about = "The metrics on these rows beside the cross-validated ones"
        show_table(table, about, tables.metric_help(fit.family, table.columns), width="content")
        cautions.draw(project, fit)
        if (coverage := scored.coverage) is not None:
            st.markdown(
                f"**{coverage:.1%}** of the actual values lie in their {asked.level:.0%} "
                "prediction intervals."
            )
    if scored.notes:
        st.caption(bullets(scored.notes))


def _results(
    project: Project,
    fit: Fit,
    scored: Scored,
    table: pd.DataFrame,
    counts: dict[str, int],
    downloads: Callable[[], str | None],
    asked: Asked,
) -> None:
    """`table` has the rows' own columns, the results, and last the flags."""
    flagged = (table.iloc[:, -1] != "").to_numpy()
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
    _against_the_target(project, fit, scored, asked)
    with st.container(horizontal=True, vertical_alignment="center"):
        refusal = downloads()
        only_flagged = flagged.any() and st.toggle("Show only flagged rows")
    if refusal:
        st.caption(plain(refusal))

    # The results lead on screen, where a wide table would hide them.
    width = scored.rows.shape[1]
    added, most = table.columns[width:], min(_PREVIEW_ROWS, _PREVIEW_CELLS // table.shape[1] + 1)
    places = pd.RangeIndex(len(table))[flagged if only_flagged else slice(None)]
    preview = table.iloc[places[:most]][[*added, *scored.rows.columns]]
    levelled = [name for name, dtype in preview.dtypes.items() if dtype in ("category", "object")]
    preview = preview.astype(dict.fromkeys(levelled, "str"))  # or every level would be sent
    confidence = PROBABILITY if fit.rows.classes else CONFIDENCE
    meanings = {
        "ci": f"An end of the {asked.level:.0%} confidence interval. {confidence}",
        "pi": f"An end of the {asked.level:.0%} prediction interval. {PREDICTION}",
    }
    names = zip(added, scored.results.columns, strict=False)
    explained = {shown: meanings[name[:2]] for shown, name in names if name[:2] in meanings}
    flags_width = 280 if flagged[places[:most]].any() else None
    show_table(
        preview,
        "The rows with their predictions",
        explained,
        most_rows=10,
        hide_index=False,
        column_config={added[-1]: st.column_config.Column(width=flags_width)},
    )
    cut = f"The first {most:,} of {len(places):,}; the downloads hold every row."
    intervals = fit.model.why_no_intervals
    if fit.rows.classes and not intervals:
        shown = fit.family.positive_class if fit.family.binary else "the predicted class"
        intervals = f"Intervals are of the probability of {shown}."
    if caption := " ".join(filter(None, [cut if len(places) > most else "", intervals])):
        st.caption(plain(caption))
    if counts:
        summary = pd.DataFrame({"Flag": list(counts), "Rows": list(counts.values())})
        show_table(summary, "How many rows have each flag", most_rows=8)
