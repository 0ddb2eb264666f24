"""The table: its columns, its rows, how its file was read, and what to leave out."""

from functools import partial

import streamlit as st

from featlib.charts.profile import against_chart, correlation_chart
from featlib.charts.style import BLUE
from featlib.charts.tables import column_table
from featlib.errors import FeatlibError, counted
from featlib.features import choices
from featlib.features.filters import kept_by_all
from featlib.features.rows import Rows, choose_rows
from featlib.projects.project import Project
from featlib.studies import profile
from featlib.tables.datasets import DATASETS
from featlib.ui import reading
from featlib.ui.data import cleaning
from featlib.ui.navigation import open_page
from featlib.ui.text import plain
from featlib.ui.widgets import lazy_tabs, pick, show_table

_PREVIEW_CELLS = 40_000


def main() -> None:
    project = open_page("data")
    if project.file:
        change = partial(reading.read_again, project)
        reading.ask_about_ambiguities(project.file.reading, project.key("read"), change)
        if lost := project.file.reading.warnings:
            st.warning(f"{plain(lost[0])} See **How it was read**.")
    else:
        st.caption(f"{DATASETS[project.name].about}. Source: {DATASETS[project.name].source}.")
    cleaning.active_filters(project)
    rows = rows_in_use(project)

    views = {
        "Columns": columns,
        "Preview": preview,
        "Correlations": correlations,
    }
    if project.file:
        views["How it was read"] = how_it_was_read
    lazy_tabs(views, "data tab", project, rows)


def rows_in_use(project: Project) -> Rows | None:
    """With a line on how many there are, or on why there are none."""
    size = len(project.columns.table)
    try:
        rows = choose_rows(project.columns, project.recipe)
    except FeatlibError as error:
        st.error(plain(error))
        return None
    if len(rows) < size:
        st.caption(plain(f"{len(rows):,} of {size:,} rows are in use. {' '.join(rows.notes)}"))
    return rows


def columns(project: Project, rows: Rows | None) -> None:
    with st.spinner("Summing up the columns…"):
        summary = profile.column_summary(project.columns, project.recipe, rows)
    table = column_table(summary).assign(Remark=summary["remark"])
    bars = summary["distribution"].map(lambda counts: [x / max(counts) for x in counts])
    table.insert(4, "Distribution", bars)
    key = project.key("column table")

    def inspect_clicked() -> None:
        for row, _ in st.session_state[key].selection.cells:
            project.view["column"] = summary.index[row]

    show_table(
        table if summary["remark"].any() else table.drop(columns="Remark"),
        "Each column's kind, missing share, distinct values and distribution",
        most_rows=10,
        column_config={
            "Kind": st.column_config.Column(width=75),
            "Missing": st.column_config.TextColumn(alignment="right", width=65),
            "Distinct": st.column_config.Column(width=65),
            "Values": st.column_config.Column(width=160),
            "Distribution": st.column_config.BarChartColumn(
                y_min=0, y_max=1, color=BLUE, width=100
            ),
        },
        key=key,
        on_select=inspect_clicked,
        selection_mode="single-cell",
    )
    if project.recipe.filters or project.recipe.excluded:
        st.caption("These count the rows that are kept." if rows else "These count all the rows.")
    controls, chart = st.columns([1, 2], gap="medium")
    with controls, st.container(gap="xsmall"):
        first = next((f.column for f in project.recipe.features), None)
        name = pick(
            project, "column", "Column", list(summary.index), first, help="Or click its row above."
        )
        if remark := summary.at[name, "remark"]:  # a narrow window hides the table's last column
            st.caption(plain(f"{remark}."))
        cleaning.column_controls(project, name)
    with chart:
        _against(project, rows, name)


def _against(project: Project, rows: Rows | None, name: str) -> None:
    recipe = project.recipe
    if rows is None:
        return
    why = choices.why_unusable(project.columns, recipe, name)
    if name == recipe.target and not why:
        why = "it is the target itself"
    if why:
        st.info(plain(f"There is no chart of the target against '{name}': {why}."))
        return
    against = profile.target_against(project.columns, recipe, rows, name)
    st.altair_chart(against_chart(against), alt=f"{recipe.target} against {name}")
    remarks = []
    if not rows.classes:
        boxes = "Boxes span the quartiles, and whiskers the 5th to 95th percentiles."
        remarks.append(boxes if against.column.levels else "The line follows the mean.")
    if len(against.column.levels) > profile.MOST_LEVELS:
        remarks.append(f"These are the {profile.MOST_LEVELS} most frequent levels.")
    if len(rows) > profile.MOST_POINTS and not rows.classes and not against.column.levels:
        remarks.append(f"Points are a sample of {counted(len(against.points), 'row')}.")
    if against.sampled < len(rows):
        remarks.append(f"Summaries use a sample of {counted(against.sampled, 'row')}.")
    st.caption(" ".join(remarks))


def preview(project: Project, rows: Rows | None) -> None:
    table = project.columns.table
    if rows and (project.recipe.filters or project.recipe.excluded):
        table = table[kept_by_all(project.columns, project.recipe)]
    shown = table.head(max(10, min(1000, _PREVIEW_CELLS // table.shape[1])))
    # A category column carries all its levels with it, however few rows are shown.
    texts = {name: str for name, dtype in shown.dtypes.items() if dtype.kind == "O"}
    st.dataframe(shown.astype(texts), height=520, placeholder="–", alt="The table's first rows")
    if len(shown) < len(table):
        st.caption(f"The first {len(shown):,} of {len(table):,} rows.")


def correlations(project: Project, rows: Rows | None) -> None:
    if rows is None:
        return
    with st.spinner("Correlating the columns…"):
        table = profile.correlations(project.columns, project.recipe, rows)
    if len(table) < 2:
        st.info("A correlation needs two numeric columns.")
        return
    width = min(900, 260 + 60 * len(table))
    st.altair_chart(
        correlation_chart(table), width=width, alt="Correlations of the numeric columns"
    )
    caption = "Pearson's r: ±1 is a perfect straight line, and 0 is no straight line."
    if len(table) == profile.MOST_CORRELATED:
        caption += f" At most {profile.MOST_CORRELATED} columns are shown."
    if len(rows) > profile.SAMPLE:
        caption += f" From a sample of {profile.SAMPLE:,} rows."
    st.caption(caption)


def how_it_was_read(project: Project, rows: Rows | None) -> None:
    if file := project.file:
        change = partial(reading.read_again, project)
        reading.options_and_account(file.reading, file.options, project.key("read"), change)


main()
