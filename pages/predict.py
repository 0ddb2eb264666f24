"""Predictions for one typed-in case, or for a whole table."""

import pandas as pd
import streamlit as st

from featlib.charts.prediction import contribution_chart, profile_charts
from featlib.display import number
from featlib.fit import Fit
from featlib.models.inputs import Input, rows_at
from featlib.models.model import METHODS
from featlib.models.scoring_case import contributions, profiles
from featlib.projects.project import Project
from featlib.standalone.pieces import label
from featlib.ui.case_inputs import chosen_values, value_inputs
from featlib.ui.navigation import open_page
from featlib.ui.predict import table
from featlib.ui.predict.table import CONFIDENCE, PREDICTION, PROBABILITY, Asked
from featlib.ui.text import bullets, plain
from featlib.ui.widgets import lazy_tabs, pick, quiet_button, require_fit, setting, show_table

_SLOT = "case"
_INPUTS_SHOWN = 12
_PROFILES_SHOWN, _MOST_PROFILES = 6, 24


def main() -> None:
    views = {"One case": _one_case, "A table": table.draw}
    levels = {level: f"{level:.0%}" for level in (0.8, 0.9, 0.95, 0.99)}

    project = open_page("predict")
    fit = require_fit(project)

    level, method, model = 0.95, "held_out", fit.model
    if model.estimates.errors or not model.why_no_intervals:
        with st.container(horizontal=True, vertical_alignment="center"):
            about = "How often such intervals hold the true value. Surer means wider."
            st.caption("Interval level", width="content", help=about)
            level = _segments(project, "Interval level", levels, level)
            if model.estimates.errors:
                st.caption("Prediction interval", width="content", help=PREDICTION)
                method = _segments(project, "Prediction interval", METHODS, method)
    lazy_tabs(views, "predict tab", project, fit, Asked(level, method))


def _segments[T](project: Project, label: str, options: dict[T, str], default: T) -> T:
    style = {"widget": st.segmented_control, "label_visibility": "collapsed"}
    return pick(project, label.lower(), label, options, default, **style)


def _one_case(project: Project, fit: Fit, asked: Asked) -> None:
    level = asked.level
    inputs = fit.model.inputs
    _inputs(project, inputs)
    values = chosen_values(project, _SLOT, inputs)
    case = rows_at(inputs, values)
    scored = fit.model.score(case, *asked)
    result = scored.results.iloc[0]
    if pd.isna(result["prediction"]):
        st.error(_sentences(scored.flags.counts), icon=":material/error:")
        return
    (_class_result if fit.rows.classes else _number_result)(fit, result, level)
    if scored.flags.counts:
        st.warning(_sentences(scored.flags.counts))
    if not inputs:
        st.caption("With no features, every case gets this prediction. Add some in the sidebar.")
        return

    found = contributions(fit, case, centred=True)
    st.subheader(
        "Contributions",
        anchor=False,
        help="What each term adds, because this case differs from the average one. They describe "
        "the model, and are not causes.",
    )
    st.caption(
        f"How {plain(found.scale, 60)} gets from the average ({number(found.average)}, dashed) to "
        f"this case ({number(found.total)})."
    )
    st.altair_chart(contribution_chart(found), alt="What each feature adds to the prediction")

    st.subheader(
        "Profiles",
        anchor=False,
        help="The prediction as one input moves and the others stay as typed. The orange dot is "
        "this case, and the band is the confidence interval. A category shows its commonest "
        "levels.",
    )
    names = _profiled(project, list(inputs))
    with st.grid(3, min_column_width=240):
        for chart in profile_charts(profiles(fit.model, values, names, level)):
            st.altair_chart(chart, alt="The prediction as one input changes")


def _inputs(project: Project, inputs: dict[str, Input]) -> None:
    names = list(inputs)
    with st.grid("auto", min_column_width=150, vertical_alignment="bottom"):
        value_inputs(project, _SLOT, {name: inputs[name] for name in names[:_INPUTS_SHOWN]})
    if rest := names[_INPUTS_SHOWN:]:
        more = st.expander(f"{len(rest)} more", key=project.key("more inputs"), on_change="rerun")
        if more.open:
            with more, st.grid("auto", min_column_width=150, vertical_alignment="bottom"):
                value_inputs(project, _SLOT, {name: inputs[name] for name in rest})
    if project.view.get(_SLOT):
        quiet_button(
            "Back to typical values",
            icon=":material/restart_alt:",
            on_click=project.view.pop,
            args=(_SLOT, None),
        )


def _number_result(fit: Fit, result: pd.Series, level: float) -> None:
    recipe = fit.recipe
    with st.grid(3, min_column_width=230):
        st.metric(
            f"Predicted {plain(recipe.target, 30)}", number(result["prediction"]), border=True
        )
        _interval(fit, result, "ci", f"{level:.0%} confidence interval", CONFIDENCE)
        _interval(fit, result, "pi", f"{level:.0%} prediction interval", PREDICTION)
    if fit.model.why_no_intervals:
        st.caption(fit.model.why_no_intervals)
    if recipe.scales_to_total:
        st.caption(
            f"Carried back from the {recipe.target_transform} scale. The prediction and its "
            f"confidence interval are of the mean: {fit.total_factor:.3f} times the median."
        )
    elif recipe.target_transform:
        st.caption(
            f"Carried back from the {recipe.target_transform} scale, so the prediction and its "
            "confidence interval are of the median, not the mean."
        )


def _class_result(fit: Fit, result: pd.Series, level: float) -> None:
    predicted = label(result["prediction"])
    classes, recipe = fit.rows.classes, fit.recipe
    shown = fit.family.positive_class if fit.family.binary else predicted
    with st.grid(3, min_column_width=230):
        st.metric(f"Predicted {plain(recipe.target, 30)}", plain(predicted, 30), border=True)
        st.metric(f"Probability of {plain(shown, 30)}", number(result[f"P({shown})"]), border=True)
        _interval(fit, result, "ci", f"{level:.0%} confidence interval", PROBABILITY)
    if fit.model.why_no_intervals:
        st.caption(fit.model.why_no_intervals)
    if len(classes) > 2:
        probabilities = pd.DataFrame(
            [[float(result[f"P({x})"]) for x in classes]], columns=list(classes)
        )
        show_table(probabilities.add_prefix("P(").add_suffix(")"), "The probability of each class")
    elif recipe.threshold != 0.5:
        st.caption(f"{plain(shown)} is predicted from a probability of {recipe.threshold:g} up.")


def _interval(fit: Fit, result: pd.Series, kind: str, title: str, about: str) -> None:
    span = f"{number(result[f'{kind}_low'])} to {number(result[f'{kind}_high'])}"
    st.metric(title, "–" if pd.isna(result[f"{kind}_low"]) else span, help=about, border=True)


def _sentences(flags: dict[str, int]) -> str:
    sentences = [f"{flag[0].upper()}{flag[1:]}." for flag in flags]
    return bullets(sentences) if len(sentences) > 1 else plain(sentences[0])


def _profiled(project: Project, names: list[str]) -> list[str]:
    if len(names) <= _PROFILES_SHOWN:
        return names
    chosen = [name for name in project.view.get("profiles", ()) if name in names]
    chosen = chosen or names[:_PROFILES_SHOWN]
    return setting(
        project,
        st.multiselect,
        "profiles",
        "Inputs profiled",
        chosen,
        options=names,
        max_selections=_MOST_PROFILES,
        select_all=False,
        label_visibility="collapsed",
    )


main()
