"""What each transformation does to the data, and which would help."""

from functools import partial

import pandas as pd
import streamlit as st

from featlib.charts import features as charts
from featlib.charts.formula import feature_function
from featlib.charts.style import GREY, shortened
from featlib.display import number, written
from featlib.errors import counted
from featlib.fit import Fit
from featlib.projects.project import Project
from featlib.studies import feature_views
from featlib.studies.degrees import degree_curve
from featlib.studies.feature_views import FeatureView, distribution, skewness
from featlib.terms.smooths import Curve
from featlib.ui import cautions
from featlib.ui.binding import guarded
from featlib.ui.features import suggestions
from featlib.ui.jobs import watch
from featlib.ui.navigation import open_page
from featlib.ui.text import plain
from featlib.ui.widgets import choose, lazy_tabs, pick, require_fit, show_table, table_downloads

_MOST_EXAMPLE_COLUMNS, _LONG_FORMULA = 30, 10
_PREVIEW_ROWS, _PREVIEW_CELLS = 100, 8000
_SKEW = "Skewness is 0 for a symmetric column, and positive for a long right tail."


def main() -> None:
    views = {
        "One feature": inspect,
        "Suggestions": suggestions.draw,
        "Error by degree": degrees,
        "Design matrix": matrix,
    }

    project = open_page("features")
    lazy_tabs(views, "features tab", project, require_fit(project))


def inspect(project: Project, fit: Fit) -> None:
    with st.container(horizontal=True, vertical_alignment="bottom"):
        if (name := _chosen_feature(project, fit)) is None:
            return
        view = FeatureView(fit, name)
        term, column, classes = view.term, 0, fit.rows.classes
        if len(term.names) > 1 and term.is_scalable:
            names = {place: shortened(each) for place, each in enumerate(term.names)}
            # A spline's outer columns are 0 in nearly every row.
            first = (len(names) - 1) // 2 if term.feature.degree == 1 else 0
            column = pick(project, f"column of {name}", "Column to draw", names, first, width=220)
        shown = None
        if len(classes) > 2:
            shown = pick(project, "feature class", "Class", classes, classes[-1], width=200)

    left, right = st.columns(2, gap="medium")
    with left:
        _formula(fit, name)
    with right:
        _examples(view)
    engineered = view.engineered(column) if term.is_scalable else None
    _distributions(view, engineered)
    _relations(project, view, engineered, shown)


def degrees(project: Project, fit: Fit) -> None:
    if (name := _chosen_feature(project, fit)) is None:
        return
    if not fit.design.terms[name].takes_powers:
        st.info(
            f"Powers need a single numeric column, which '{plain(name)}' does not give. Pick "
            "another feature, or change this one's transform or encoding in the sidebar."
        )
        return
    feature, metric = fit.recipe.feature(name), fit.family.metrics[fit.family.loss]
    key = fit.recipe.with_feature(feature.update(degree=max(feature.degree, 8))), name
    curve = watch(project, "degrees", key, "Fitting each degree…", partial(degree_curve, fit, name))

    cautions.draw(project, fit)
    chart, facts = st.columns([3, 2], gap="medium")
    chart.altair_chart(
        charts.degree_chart(curve, feature.degree, metric.label),
        alt=f"Training and cross-validated {metric.label} at each degree",
    )
    sample = ""
    if curve.rows < len(fit.rows):
        sample = f" Fitted on a sample of {counted(curve.rows, 'row')}."
    chart.caption(
        "More powers fit the training rows more closely. Where the cross-validated error turns "
        f"up, they are fitting noise. The dashed line is the current degree.{sample}"
    )
    with facts:
        verdict = f"{metric.label}, cross-validated, is lowest at degree **{curve.least}**."
        if curve.best != curve.least:
            verdict += f" Degree **{curve.best}** is within noise of that, and simpler."
        st.markdown(verdict)
        if curve.best != feature.degree:
            chosen = fit.recipe.with_feature(feature.update(degree=curve.best))
            st.button(f"Use degree {curve.best}", on_click=guarded(project.edit, chosen))
        table = curve.losses.reset_index().set_axis(["Degree", "Train", "Cross-validated"], axis=1)
        helps = dict.fromkeys(table.columns[1:], metric.help)
        show_table(table, f"{metric.label} at each degree", helps, most_rows=10)


def matrix(project: Project, fit: Fit) -> None:
    """A preview, and files that are made only when asked for."""
    width = fit.design.width - (not fit.recipe.intercept)
    most = min(_PREVIEW_ROWS, max(5, _PREVIEW_CELLS // (width + 1)))
    preview = feature_views.design_matrix(fit, most)
    with st.container(horizontal=True, vertical_alignment="center"):
        st.markdown(
            f"**{counted(len(fit.rows), 'row')} × {counted(width, 'column')}**, and the target",
            help="The design matrix Φ has a row for each case and a column for each coefficient. "
            "It is all that the model sees.",
        )
        recipe, shape = fit.recipe, (len(fit.rows), preview.shape[1])
        refusal = table_downloads(
            "design_matrix",
            lambda: feature_views.design_matrix(project.fit_of(recipe)),
            shape,
            feature_views.why_too_large(fit),
        )
    if refusal:
        st.caption(plain(refusal))
    if "Row" not in preview:
        preview.insert(0, "Row", preview.index.map(str))
    show_table(preview.reset_index(drop=True), "The design matrix's first rows", most_rows=16)
    extent = f"The first {counted(len(preview), 'row')}. " if len(preview) < len(fit.rows) else ""
    st.caption(
        f"{extent}Fill values, scalers and encodings were learned from all the rows, so a score "
        "cross-validated on this file may be optimistic. The Export page's script avoids that."
    )


def _chosen_feature(project: Project, fit: Fit) -> str | None:
    if not (names := fit.recipe.names):
        st.info("The model has no features yet. Add one in the sidebar.")
        return None
    name = project.focus if project.focus in names else names[0]
    choose(
        "Feature",
        names,
        key=project.key("shown feature"),
        value=name,
        on_edit=lambda new: setattr(project, "focus", new),
        width=280,
        help="Change its transform, encoding, degree and scaler in the sidebar.",
    )
    return name


def _heading(title: str, help: str) -> None:
    st.subheader(title, anchor=False, help=help)


def _formula(fit: Fit, name: str) -> None:
    phi = feature_function(fit.design, name)
    _heading(
        "Feature function φ",
        "What turns a row's raw value into the model's columns. These numbers were learned from "
        "all the rows in use; in cross-validation each training set learns its own.",
    )
    with st.container(height=280 if len(phi.lines) > _LONG_FORMULA else "content", border=False):
        st.latex(phi.latex, width="content")
    st.caption(plain(" ".join(phi.sentences)))


def _examples(view: FeatureView) -> None:
    before, after = view.examples()
    _heading("Raw and engineered rows", "A few rows, chosen to cover the column's values.")
    raw = before.astype(object).map(lambda value: None if pd.isna(value) else written(value))
    shown = after.iloc[:, :_MOST_EXAMPLE_COLUMNS]
    table = pd.concat(
        [
            raw.add_prefix("Raw: ").reset_index(drop=True),
            shown.add_prefix("→ ").reset_index(drop=True),
        ],
        axis=1,
    )
    right = {name: st.column_config.Column(alignment="right") for name in table}
    show_table(table, "Raw values beside the columns made from them", column_config=right)
    if hidden := after.shape[1] - shown.shape[1]:
        st.caption(f"The design matrix has this feature's {counted(hidden, 'other column')}.")


def _distributions(view: FeatureView, engineered: pd.Series | None) -> None:
    def title(side: str, values: pd.Series | None) -> None:
        skew = float("nan") if values is None else skewness(values)
        remark = "" if pd.isna(skew) else f" :gray[skewness {number(round(skew, 2))}]"
        st.markdown(f"**{side}**{remark}", help=_SKEW if remark else None)

    before, after = st.columns(2, gap="medium")
    with before:
        title("Before", view.raw)
        chart = charts.distribution_chart(distribution(view.raw), str(view.raw.name), GREY)
        st.altair_chart(chart, alt="The distribution of the raw column")
    with after:
        title("After", engineered)
        if engineered is None:
            is_curve = isinstance(view.term, Curve)
            about = "Knot, with the rows near it" if is_curve else "Column that is 1"
            chart = charts.distribution_chart(view.indicator_counts(), about)
        else:
            chart = charts.distribution_chart(distribution(engineered), str(engineered.name))
        st.altair_chart(chart, alt="The distribution after engineering")


def _relations(
    project: Project, view: FeatureView, engineered: pd.Series | None, shown_class: str | None
) -> None:
    x = view.raw
    with st.container(horizontal=True, vertical_alignment="center"):
        st.subheader(
            "Target and residuals",
            anchor=False,
            width="content",
            help="A residual is the actual value less its out-of-fold prediction; for a class, "
            "1 or 0 less its probability. If the mean residual bends or steps away from 0, the "
            "model is missing something in this feature.",
        )
        if engineered is not None and (view.term.entry or engineered.name != x.name):
            sides = {"raw": "Against raw", "engineered": "Against engineered"}
            options = {"widget": st.segmented_control, "label_visibility": "collapsed"}
            x = x if pick(project, "against", "Against", sides, **options) == "raw" else engineered
    relation = view.relation(x, shown_class)
    left, right = st.columns(2, gap="medium")
    left.altair_chart(charts.target_chart(relation, str(x.name)), alt="The target by this feature")
    right.altair_chart(
        charts.residual_chart(relation, str(x.name)), alt="Residuals by this feature"
    )
    remarks = []
    if len(view.sample) < len(view.fit.rows):
        remarks.append(f"Bars and means use a sample of {len(view.sample):,} rows.")
    if len(view.sample) > feature_views.MOST_POINTS:
        remarks.append(f"The dots are {len(relation.points):,} random rows.")
    if gaps := int(x.isna().sum()):
        remarks.append(f"Not drawn: {counted(gaps, 'row')} with no raw value.")
    if remarks:
        st.caption(" ".join(remarks))


main()
