"""How far the current model can be trusted, and what to do where it cannot."""

from collections.abc import Callable
from functools import partial
from typing import Any

import streamlit as st

from featlib.charts import diagnostics as charts
from featlib.charts.style import format_for
from featlib.diagnostics import ClassificationDiagnostics, Diagnostics
from featlib.errors import listed
from featlib.features import registry
from featlib.projects.project import Project
from featlib.ui import cautions
from featlib.ui.binding import guarded
from featlib.ui.diagnostics import residuals, row_lists
from featlib.ui.navigation import open_page
from featlib.ui.text import plain
from featlib.ui.widgets import choose, lazy_tabs, pick, require_fit, show_table

_ERRORS = (
    "**Classical** errors assume independent rows with an even spread. **HC3** allows an uneven "
    "spread. **Clustered** also allows related errors within groups, such as one customer's rows; "
    "it needs some dozens of groups. The estimates stay the same."
)
_FEW_CLUSTERS = 30
_VIF = (
    "Variance inflation factor: how many times larger the variance of the estimate is because "
    "other columns overlap this one. 1 is no overlap, above 10 is high, and ∞ is redundant."
)
_CLASS_CHARTS = {
    "Confusion matrix": "How many rows of each actual class were given each predicted class.",
    "ROC curve": "As the threshold falls: the share of a class's rows that are found (true "
    "positives), against the share of other rows wrongly given it (false positives). The area "
    "under it is the AUC.",
    "Calibration": "Of the rows given a probability near 0.7, about 70% should be in that class.",
}
_BY_CLASS = {
    "rows": ("Rows", "Rows that belong to the class."),
    "precision": ("Precision", "Of the rows predicted as this class, the share that are."),
    "recall": ("Recall", "Of this class's rows, the share that are found."),
    "f1": ("F1", "The harmonic mean of precision and recall."),
}


def main() -> None:
    project = open_page("diagnostics")
    row_lists.excluded(project)
    found = require_fit(project).diagnostics
    cautions.draw(project, found.fit)
    own: dict[str, Callable[..., None]]
    own = {"Classes": _classes} if found.rows.classes else {"Residuals": residuals.draw}
    views = {"Checks": _checks, **own, "Coefficients": _coefficients, "Error by group": _groups}
    waiting = {label: partial(_with_spinner, view) for label, view in views.items()}
    lazy_tabs(waiting, "diagnostics tab", project, found)


def _with_spinner(view: Callable[..., None], *arguments: Any) -> None:
    with st.spinner("Checking the model…", show_time=True):
        view(*arguments)


def _checks(project: Project, found: Diagnostics) -> None:
    checks = sorted(found.checks, key=lambda check: check.ok)
    left, right = st.columns([5, 3], gap="large")
    with right:
        _statistics(found)
    slots = []
    for check in checks:
        sign = ":green[:material/check_circle:]" if check.ok else ":orange[:material/warning:]"
        slots.append(slot := left.container(gap="xxsmall"))
        slot.markdown(f"{sign} **{check.name}**", help=check.help)
        slot.markdown(plain(check.reading))
    # Remedies come last, because each is fitted before it is offered.
    for check, slot in zip(checks, slots, strict=True):
        if remedy := check.remedy:
            row = slot.container(horizontal=True, vertical_alignment="center", gap="xsmall")
            row.button(
                plain(remedy.label, 60),
                key=project.key(f"remedy {check.name}"),
                icon=":material/build:",
                size="small",
                on_click=guarded(project.edit, remedy.recipe),
            )
            row.caption(plain(remedy.consequences), width="content")


def _statistics(found: Diagnostics) -> None:
    reasons: dict[str, list[str]] = {}
    with st.container(border=True, gap="xsmall"):
        if scale := found.recipe.target_transform:
            st.markdown(f"**On the scale of {scale}({plain(found.recipe.target, 30)})**")
            st.caption(
                "R², AIC and BIC cannot be compared with those of a model on another scale. The "
                "leave-one-out RMSE and the Model page's scores can."
            )
        for name, value in found.summary.items():
            text = format_for(name)(value)
            if why := found.undefined.get(str(name)):
                reasons.setdefault(why, []).append(str(name))
            with st.container(horizontal=True, horizontal_alignment="distribute"):
                st.markdown(str(name), help=found.statistics[str(name)], width="content")
                st.markdown(":gray[undefined]" if why else f"**{plain(text)}**", width="content")
    for why, names in reasons.items():
        st.caption(plain(f"Undefined: {listed(names, 2)}. {why}"))


def _classes(project: Project, found: ClassificationDiagnostics) -> None:
    binary = found.family.binary
    rule = (
        f"A threshold of {found.recipe.threshold:g} decides"
        if binary
        else "The likeliest class wins"
    )
    panels = {
        "Confusion matrix": (charts.confusion_chart, f"Right answers lie on the diagonal. {rule}."),
        "ROC curve": (
            charts.roc_chart,
            "Every threshold at once. The nearer the top left, the better.",
        ),
        "Calibration": (
            charts.calibration_chart,
            "Sound probabilities follow the line. Larger dots hold more rows.",
        ),
    }
    with st.grid(3, min_column_width=270, gap="medium"):
        for title, (chart, reading) in panels.items():
            with st.container(gap="xsmall"):
                st.markdown(f"**{title}**", help=_CLASS_CHARTS[title])
                st.altair_chart(chart(found), alt=f"{title}, out of fold")
                st.caption(reading)
    each = "" if binary else " Each curve sets one class against the rest."
    st.caption(f"Every row is predicted by a model that did not see it.{each}")
    show_table(found.by_class.reset_index(names="Class"), "Scores by class", headings=_BY_CLASS)
    row_lists.listing(project, found, found.worst(20), "Least expected rows")


def _coefficients(project: Project, found: Diagnostics) -> None:
    if not found.fit.coefficients["estimate"].iloc[int(found.recipe.intercept) :].count():
        st.info("The model has no features with an estimate. Add some in the sidebar.")
        return
    with st.container(horizontal=True, vertical_alignment="bottom"):
        per_deviation = pick(
            project,
            "coefficient scale",
            "Show estimates",
            {"deviation": "Per std. deviation", "unit": "Per unit"},
            widget=st.segmented_control,
            help="Per standard deviation, columns in any units fit on one axis. To see which "
            "features matter most, read Effects on the Model page.",
        )
        _standard_errors(project)
    if not found.why_no_tests and 0 < found.clusters < _FEW_CLUSTERS:
        st.warning(
            f"With only {found.clusters} clusters these errors are unreliable, and often too small."
            " Choose a column with more groups, or use HC3."
        )
    left, right = st.columns(2, gap="medium")
    with left:
        if len(found.slopes()):
            _estimates(found, per_deviation == "deviation")
        if any(part.smooth for part in found.design.parts):
            st.caption("A smooth term has no one estimate: see **Effects** on the Model page.")
    with right:
        _feature_tables(found)


def _estimates(found: Diagnostics, per_deviation: bool) -> None:
    chart = charts.coefficient_chart(found, per_deviation)
    st.altair_chart(chart, alt="Coefficients with 95% intervals")
    reading = "Lines are 95% intervals. One that crosses zero leaves the sign in doubt."
    if found.why_no_tests:
        reading = f"There are no intervals or tests. {found.why_no_tests}"
    if (count := len(found.slopes())) > charts.MOST_COEFFICIENTS:
        reading += f" Shown: the strongest {charts.MOST_COEFFICIENTS} of {count:,}."
    st.caption(reading)


def _standard_errors(project: Project) -> None:
    recipe = project.recipe

    def edit(**changes: Any) -> None:
        row_lists.edit_if_it_fits(project, project.recipe.update(**changes))

    def use(kind: str) -> None:
        column = project.fit().diagnostics.likely_cluster() if kind == "cluster" else None
        # With no column that plainly names groups, the model waits until the user picks one.
        project.view["awaits clusters"] = (
            project.recipe if kind == "cluster" and not column else None
        )
        if kind != "cluster" or column:
            edit(standard_errors=kind, cluster_by=column)

    kind = "cluster" if project.view.get("awaits clusters") == recipe else recipe.standard_errors
    choose(
        "Standard errors",
        registry.STANDARD_ERRORS,
        key=project.key("standard errors"),
        value=kind,
        on_edit=use,
        widget=st.segmented_control,
        help=_ERRORS,
        disabled=recipe.penalised,
    )
    if kind == "cluster":
        names = project.columns.readable_names(recipe)
        unchosen: dict[str | None, str] = (
            {} if recipe.standard_errors == "cluster" else {None: "Choose the groups"}
        )
        choose(
            "Cluster by",
            unchosen | {name: name for name in names if name != recipe.target},
            key=project.key("cluster by"),
            value=None if unchosen else recipe.cluster_by,
            on_edit=lambda column: edit(standard_errors="cluster", cluster_by=column),
            width=220,
            disabled=recipe.penalised,
        )


def _feature_tables(found: Diagnostics) -> None:
    tests = found.feature_tests.rename(columns={"statistic": found.test_name})
    table = tests.assign(VIF=found.feature_vif).dropna(axis=1, how="all")
    st.markdown("**Each whole feature**")
    show_table(
        table.reset_index(names="Feature"),
        "A test and the variance inflation of each feature",
        help={
            "df": "Degrees of freedom: the coefficients that go with the feature.",
            found.test_name: "Tests all of a feature's columns at once, with its interactions.",
            "p": "The chance of so large a statistic if the model did not need the feature.",
            "VIF": f"{_VIF} For several columns it is the generalised factor, per column.",
        },
    )
    if not found.why_no_tests and tests[found.test_name].isna().any():
        st.caption(
            "A feature has no test if others can replace it, or if robust errors cannot judge "
            "all its columns: with too few clusters, or levels that occur once."
        )
    if list(found.vif.index) != list(table.index):
        with st.expander("Variance inflation of each column"):
            by_column = found.vif.sort_values(ascending=False).rename("VIF")
            show_table(by_column.rename_axis("Column").reset_index(), "VIF", {"VIF": _VIF})


def _groups(project: Project, found: Diagnostics) -> None:
    groups = {None: "Fold"} | {name: name for name in found.categories}
    column = pick(project, "error by", "Group by", groups, width=260)
    table = found.by_fold if column is None else found.by_category(column)
    metrics = found.fit.family.metrics
    left, right = st.columns(2, gap="medium")
    with left:
        chart = charts.error_chart(found.fit, table, groups[column])
        st.altair_chart(chart, alt="Out-of-fold error in each group")
        st.caption("The orange line is the error over all rows. Small groups are noisy.")
    with right:
        names = {"rows": "Rows"} | {key: metric.label for key, metric in metrics.items()}
        show_table(
            table.rename(columns=names).reset_index(names="Fold" if column is None else "Level"),
            "Out-of-fold metrics in each group",
            help={metric.label: metric.help for metric in metrics.values()},
        )


main()
