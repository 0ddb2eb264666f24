"""The home page: the current model's scores, surface, equation and coefficients."""

from itertools import permutations

import streamlit as st

from featlib.charts.style import score
from featlib.charts.tables import coefficient_headings, coefficient_table, marginal_table
from featlib.diagnostics import ClassificationDiagnostics
from featlib.display import number
from featlib.errors import counted
from featlib.fit import Fit
from featlib.projects.project import Project
from featlib.studies import r_squared
from featlib.studies.marginal_effects import about_marginal_effects, marginal_effects
from featlib.studies.readings import CAUTION
from featlib.ui import reading
from featlib.ui.model import build, compare, effects, judgements, scores, surface_panel, toolbar
from featlib.ui.navigation import open_page
from featlib.ui.sidebar.model_settings import current_path
from featlib.ui.text import bullets, plain
from featlib.ui.widgets import lazy_tabs, require_fit, setting, show_table

# The equation goes under the chart when it would be cut off beside it.
_WRAPPING = """<style>
.st-key-overview .stColumn { flex: 2 1 0; min-width: min(24rem, 100%); }
.st-key-overview .stColumn:first-child { flex-grow: 3; }
</style>"""
_SENTENCES_IN_VIEW = 12
_R_SQUARED = {
    "variance_ratio": ("Variance ratio", r"\operatorname{var}(\hat y) / \operatorname{var}(y)"),
    "squared_correlation": ("Squared correlation", r"\operatorname{corr}(y, \hat y)^2"),
    "score": ("scikit-learn's score", r"1 - \frac{\sum (y - \hat y)^2}{\sum (y - \bar y)^2}"),
    "from_rmse": ("From the RMSE", r"1 - \text{RMSE}^2 / \operatorname{var}(y)"),
}


def main() -> None:
    project = open_page("model", heading=False)
    toolbar.draw(project)
    build.watch(project)
    fit = require_fit(project)
    with st.container():  # these are always there, so that the chart below keeps its place
        if not build.headline(project):
            scores.headline(project, fit)
    judgements.draw(project, fit)
    with st.container():
        build.draw(project)
    with st.container():
        if _leads_with_effects(fit):
            st.subheader("Effects", anchor=False)
            effects.draw(project, fit)
            st.subheader("Surface and equation", anchor=False)

    st.html(_WRAPPING)
    chart, facts = st.container(key="overview").columns([3, 2], gap="medium")
    with chart:
        surface_panel.draw(project, fit)
    with facts:
        scores.metrics_table(fit)
        _mistakes(fit)
        if project.file:
            reading.reminders(project, project.file.reading)
        scores.equations(fit)
        scores.notes(project, fit)
        scores.pinned(project)

    _tabs(project, fit)


def _leads_with_effects(fit: Fit) -> bool:
    """Of a model that a search made, the first question is what is in it."""
    return fit.recipe.selected and bool(fit.recipe.features)


def _mistakes(fit: Fit) -> None:
    """The two kinds that a threshold trades, which the metrics add together."""
    if len(fit.rows.classes) != 2:
        return
    found = fit.diagnostics
    assert isinstance(found, ClassificationDiagnostics)
    kinds = [
        f"**{number(found.confusion.at[actual, called])}** '{plain(actual, 30)}' "
        f"called '{plain(called, 30)}'"
        for actual, called in permutations(found.confusion.index)
    ]
    weighted = "" if fit.recipe.weights is None else " and weighted"
    st.markdown(f"Mistakes, cross-validated{weighted}: {' and '.join(kinds)}.")


def _tabs(project: Project, fit: Fit) -> None:
    tabs = {
        "Coefficients": _coefficients,
        "Effects": effects.draw,
        "In plain words": _plain_words,
        "Compare models": compare.draw,
    }
    if _leads_with_effects(fit):
        del tabs["Effects"]
    if "r2" in fit.family.metrics:
        tabs["R² explained"] = _r_squared
    if fit.recipe.model != "ols" and fit.design.width > 1:
        tabs["Penalty path"] = _penalty_path
    lazy_tabs(tabs, "model tab", project, fit)


def _coefficients(project: Project, fit: Fit) -> None:
    every_column = project.view.get("every column", False)
    if fit.design.penalties:
        setting(project, st.toggle, "every column", "List each knot and shrunk level", every_column)
    table = coefficient_table(fit, every_column).dropna(axis=1, how="all")
    about = "Coefficients with standard errors and intervals"
    show_table(table, about, most_rows=16, headings=coefficient_headings(fit))
    if "complete_rows" in table:
        st.caption(
            "Filling missing values moved some estimates outside their own intervals, so both are "
            "shown. To use complete rows only, see Folds and missing values in the sidebar."
        )


def _plain_words(project: Project, fit: Fit) -> None:
    sentences = [sentence for sentence in fit.readings if sentence]
    with st.container(
        height=380 if len(sentences) > _SENTENCES_IN_VIEW else "content", border=False
    ):
        st.markdown(bullets(sentences))
    st.caption(CAUTION)
    if fit.family.least_squares or not fit.recipe.features:
        return
    st.subheader("Average marginal effects", anchor=False)
    with st.spinner("Averaging over the rows…"):
        effects = project.remember("marginal effects", fit.recipe, lambda: marginal_effects(fit))
    st.caption(plain(about_marginal_effects(fit, effects)))
    show_table(marginal_table(effects), "Average marginal effects with standard errors")


def _r_squared(project: Project, fit: Fit) -> None:
    values = r_squared.four_ways(fit)
    with st.grid(4, min_column_width=220, border=True):
        for key, (name, formula) in _R_SQUARED.items():
            train, held_out = map(score, values.loc[key])
            st.markdown(
                f"**{name}**\n\n${formula}$\n\nTrain **{train}**  \nCross-validated **{held_out}**"
            )
    causes = r_squared.why_they_differ(fit)
    here = f"This model's differ because {' and '.join(causes)}." if causes else "This model's do."
    st.markdown(
        "The last two are always one number. All four agree for least squares with an intercept, "
        "on its training rows: there the residuals average zero and are uncorrelated with the "
        r"predictions, so $\operatorname{var}(y) = \operatorname{var}(\hat y) + \text{RMSE}^2$. "
        f"{here}\n\nOn held-out rows that identity fails. A correlation forgives predictions that "
        "are all too high, and a variance ratio rewards any spread at all, so only the score says "
        "how close the predictions are. It is the R² shown everywhere else, and it can be negative."
    )


def _penalty_path(project: Project, fit: Fit) -> None:
    from featlib.charts import penalty

    path, alpha = current_path(project), fit.recipe.alpha
    metric = fit.family.metrics[fit.family.loss].label
    left, right = st.columns(2)
    left.altair_chart(
        penalty.coefficient_path_chart(path, alpha), alt="Coefficients shrink as α grows"
    )
    right.altair_chart(penalty.loss_path_chart(path, alpha, metric), alt=f"{metric} at each α")
    sentences = [
        f"The dashed line is the current α. {metric}, cross-validated, is lowest at "
        f"α = {number(path.best_alpha)}; a score chosen that way is slightly optimistic."
    ]
    if path.rows < len(fit.rows):
        sentences.append(f"Traced on a sample of {counted(path.rows, 'row')}.")
    if not path.finished:
        sentences.append(f"There was time for only {len(path.losses)} values of α.")
    st.caption(" ".join(sentences))


main()
