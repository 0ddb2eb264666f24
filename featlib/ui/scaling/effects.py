"""The Scaling page's second half: which algorithms care, on the model's own columns."""

from functools import partial

import pandas as pd
import streamlit as st

from featlib.building.leaks import usable_columns
from featlib.charts import scaling as charts
from featlib.charts.style import score
from featlib.errors import FeatlibError, counted
from featlib.features import registry
from featlib.fit import Fit
from featlib.projects.project import Project
from featlib.studies.scaling.effects import SIDES, ScalingStudy
from featlib.ui import cautions
from featlib.ui.binding import guarded
from featlib.ui.jobs import watch
from featlib.ui.sidebar.panel import add_all
from featlib.ui.text import plain
from featlib.ui.widgets import pick, require_fit, show_table

_SCALERS = {key: scaler.label for key, scaler in registry.SCALERS.items()}


def clusters(project: Project) -> None:
    fit, study = _study(project, 2)
    with st.container(horizontal=True, vertical_alignment="bottom"):
        scaler = _scaler(project)
        x, y = _axes(project, study)
        count = pick(project, "clusters", "Clusters", range(2, 9), 3, width=90)
        names = list(study.numbers)
        if len(names) > 2:
            among = {"all": f"All {len(names)} numeric columns", "drawn": "The two drawn"}
            chosen = pick(project, "cluster on", "Cluster on", among, width=210)
            names = names if chosen == "all" else [x, y]
    try:
        with st.spinner("Clustering…"):
            key = fit.recipe, scaler, count, tuple(names)
            found = project.remember("clusters", key, lambda: study.clusters(scaler, count, names))
    except FeatlibError as error:
        st.info(plain(error))
        return

    shares = study.variance_shares(names)
    with st.grid(3, min_column_width=150):
        st.metric(
            "Rows in the same cluster",
            f"{found.same:.0%}",
            help="After the two sets of clusters are matched up as well as they can be.",
            border=True,
        )
        st.metric(
            "Adjusted Rand index",
            score(found.rand),
            help="How well two clusterings agree on which pairs of rows belong together: 1 if "
            "they are the same, and about 0 if they agree only by chance.",
            border=True,
        )
        st.metric(
            f"Distance due to {plain(shares.idxmax(), 24)}",
            f"{shares.max():.1%}",
            help="The widest column's share of the squared distances between unscaled rows.",
            border=True,
        )
    for column, side in zip(st.columns(2, gap="medium"), SIDES, strict=True):
        column.markdown(f"**{_title(side, scaler)}**")
        column.altair_chart(
            charts.cluster_chart(study.numbers[x], study.numbers[y], found.labels[side], count),
            alt=f"k-means clusters of the {side} columns",
        )
    st.caption(
        "k-means groups rows by distance, so without scaling the column with the largest numbers "
        f"decides. Both sides are drawn in the original units.{_sample(fit, study)}"
    )


def scores(project: Project) -> None:
    fit, study = _study(project, 1)
    scaler = _scaler(project)
    text = "Cross-validating five learners, unscaled and scaled…"
    found = watch(
        project, "scaling scores", (fit.recipe, scaler), text, partial(study.scores, scaler)
    )
    metric = fit.family.metrics[fit.family.headline]
    cautions.draw(project, fit)
    learners = [study.learners[key] for key in found.index]
    found = found.set_axis([learner.label for learner in learners])
    st.altair_chart(
        charts.score_chart(found, metric.label), alt="Each learner's score, unscaled and scaled"
    )
    table = pd.DataFrame(
        {
            "Learner": found.index,
            "Unscaled": found["unscaled"],
            "Scaled": found["scaled"],
            "Predictions changed": [_share(moved) for moved in found["moved"]],
            "Why": [learner.why for learner in learners],
        }
    )
    helps = dict.fromkeys(("Unscaled", "Scaled"), f"Cross-validated {metric.label}. {metric.help}")
    helps["Predictions changed"] = "The share of held-out rows whose prediction the scaler moved."
    show_table(table.reset_index(drop=True), "Scores before and after scaling", helps)
    st.caption(
        "Each learner gets the model's features and folds, and is not tuned, so compare it with "
        f"itself. The scaler is learned on each training set.{_sample(fit, study)}"
    )


def regions(project: Project) -> None:
    if not require_fit(project).rows.classes:
        st.info(
            "Decision regions show which class is predicted where, so they need a categorical "
            "target. Choose one in the sidebar, such as the penguins' sex or species."
        )
        return
    fit, study = _study(project, 2)
    with st.container(horizontal=True, vertical_alignment="bottom"):
        scaler = _scaler(project)
        x, y = _axes(project, study)
    with st.spinner("Fitting the machines…"):
        key = fit.recipe, scaler, x, y
        found = project.remember("regions", key, lambda: study.regions(scaler, x, y))
    rows, numbers = study.rows, study.numbers
    for column, side in zip(st.columns(2, gap="medium"), SIDES, strict=True):
        column.markdown(
            f"**{_title(side, scaler)}** :gray[cross-validated accuracy "
            f"{score(found[side].accuracy)}]",
            help=fit.family.metrics[fit.family.headline].help,
        )
        column.altair_chart(
            charts.region_chart(found[side], numbers[x], numbers[y], rows.target, rows.classes),
            alt=f"The class that an RBF machine predicts from the {side} columns",
        )
    st.caption(
        "The shading is the class that an RBF support vector machine predicts from these two "
        "columns. It goes by distance, so when one column's numbers are far larger, it cuts "
        f"across that column and all but ignores the other.{_sample(fit, study)}"
    )


def _study(project: Project, needed: int) -> tuple[Fit, ScalingStudy]:
    """Ends the page, with a way forward, if the model has too few numeric columns."""
    fit = require_fit(project)
    with st.spinner("Sampling…"):
        study = project.remember("scaling study", fit.recipe, lambda: ScalingStudy(fit))
    if (count := study.numbers.shape[1]) < needed:
        st.info(
            f"This needs {counted(needed, 'numeric feature')}, and the model has "
            f"{count or 'none'}. One-hot columns are not scaled."
        )
        if usable_columns(project.columns, fit.recipe).features:
            st.button("Add all usable columns", on_click=guarded(add_all, project))
        st.stop()
    return fit, study


def _scaler(project: Project) -> str:
    about = "Tried here only: the model keeps its own scalers."
    return pick(project, "tried scaler", "Scaler to try", _SCALERS, width=150, help=about)


def _axes(project: Project, study: ScalingStudy) -> tuple[str, str]:
    names = list(study.numbers)
    x = pick(project, "scaling x", "Across", names, width=190)
    return x, pick(project, "scaling y", "Up", [name for name in names if name != x], width=190)


def _title(side: str, scaler: str) -> str:
    return "Unscaled" if side == SIDES[0] else f"{_SCALERS[scaler]} scaling"


def _share(moved: float) -> str:
    return "None" if not moved else "Under 1%" if moved < 0.01 else f"{moved:.0%}"


def _sample(fit: Fit, study: ScalingStudy) -> str:
    if len(study.rows) == len(fit.rows):
        return ""
    return f" Run on a random sample of {len(study.rows):,} of {len(fit.rows):,} rows."
