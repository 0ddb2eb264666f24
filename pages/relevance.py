"""Strong and weak relevance: estimated on the table, and exact on truth tables."""

import uuid

import pandas as pd
import streamlit as st

from featlib.charts import selection as charts
from featlib.engine.design import Design
from featlib.errors import FeatlibError
from featlib.features.columns import Columns
from featlib.features.recipe import Recipe
from featlib.lab import Lab
from featlib.projects.project import Project
from featlib.selection.relevance.truth_tables import EXAMPLES, MOST_VALUES, as_truth_table
from featlib.ui.candidates import candidates, feature_list
from featlib.ui.jobs import watch
from featlib.ui.navigation import open_page
from featlib.ui.text import plain
from featlib.ui.widgets import lazy_tabs, pick, setting, show_table

_DEFINITIONS = {
    ":blue-badge[Strongly relevant]": "Without it, the best possible predictor gets worse.",
    ":orange-badge[Weakly relevant]": "Others can stand in for it, but it improves some subset.",
    ":gray-badge[Irrelevant]": "It improves no subset of the features.",
    ":green-badge[Useful]": "It helps one particular learner, relevant or not.",
}
_BAYES = (
    "The best possible, or Bayes optimal, predictor knows the true mean of the target (or the "
    "true class probabilities) for every combination of the features."
)
_HELP = {
    "Relevance": _BAYES,
    "Helps beside": "The subset that predicts better once this feature is added: the proof.",
    "Gain": "How much better: the fall in squared error, as a share of the target's variance.",
    "Noise": "A gain must pass this to count.",
    "Alone": "The information gain of this feature alone, in bits: all that such a filter sees.",
    "Usefulness": "How much the linear model's error rises without it. Below 0, it does harm.",
}
_ORDER = ["strong", "weak", "irrelevant", "undecided"]


def main() -> None:
    views = {"This table": own_table, "Truth tables": truth_tables}

    project = open_page("relevance")
    definitions()
    lazy_tabs(views, "relevance tab", project)


def definitions() -> None:
    with st.grid(4, min_column_width=150, border=True):
        for index, (term, meaning) in enumerate(_DEFINITIONS.items()):
            st.markdown(f"{term}  \n{meaning}", help=None if index else _BAYES)


def own_table(project: Project) -> None:
    recipe = candidates(project, applies=False, lay_out=_lay_out)
    found = watch(
        project,
        "relevance",
        recipe,
        "Trying each feature with boosted trees…",
        lambda progress: project.lab.relevance(recipe, progress=progress),
    )
    exact = bool(found.exact.all())
    if exact:
        about = ":green-badge[Exact] The table is taken as the whole distribution."
    else:
        about = (
            ":violet-badge[Estimate] Cross-validated boosted trees stand in for the best possible "
            "predictor. Irrelevant here means that no gain rose above the noise."
        )
    st.markdown(f"{about} {plain(' '.join(found.attrs['notes']))}")
    found = found.sort_values(
        ["relevance", "gain"],
        key=lambda values: values.map(_ORDER.index) if values.name == "relevance" else -values,
    )
    _verdicts(found)
    if (decided := found[found.relevance != "undecided"]).empty:
        return
    left, right = st.columns(2, gap="medium")
    left.subheader("Relevance", anchor=False, help=f"{_HELP['Helps beside']} {_HELP['Gain']}")
    chart = charts.relevance_chart(decided, "gain", "Gain on the subset that it improves")
    left.altair_chart(chart, alt="Each feature's gain, coloured by relevance")
    right.subheader("Usefulness to the linear model", anchor=False, help=_HELP["Usefulness"])
    chart = charts.relevance_chart(decided, "usefulness", "Rise in error when it is left out")
    right.altair_chart(chart, alt="Each feature's usefulness, coloured by relevance")
    if len(decided) > charts.MOST_BARS:
        st.caption(f"The charts show the first {charts.MOST_BARS} of {len(found):,} features.")


def _lay_out(columns: Columns, recipe: Recipe) -> Design:
    """A truth table needs no folds, and may have too few rows for them."""
    return as_truth_table(columns, recipe, insist=False) or Design(columns, recipe)


def truth_tables(project: Project) -> None:
    name = pick(project, "truth table", "Example", list(EXAMPLES), widget=st.pills)
    example = EXAMPLES[name]
    st.markdown(example.about)
    left, right = st.columns([1, 2], gap="medium")
    with left:
        table = _edited_table(project, name).dropna()
        st.caption("Edit a cell or add a row. Every row is equally likely.")
        if not table.astype(float).equals(example.table.astype(float)):
            st.button("Back to the example", type="tertiary", on_click=_reset, args=(project, name))
    with right:
        verdicts = st.container()
        slot, label = f"intercept {name}", "The linear model has an intercept"
        intercept = setting(
            project, st.toggle, slot, label, project.view.get(slot, example.intercept)
        )
    with verdicts:
        lab = Lab(table.astype(float))
        recipe = Recipe("y", table.columns.drop("y"), intercept=intercept)
        try:
            found = lab.relevance(recipe, exact=True)
            alone = lab.rank_details(recipe, "information_gain").gain
        except FeatlibError as error:
            st.warning(plain(error))
            return
        _verdicts(found, alone)
        st.caption(":green-badge[Exact] Every subset was tried.")


def _edited_table(project: Project, name: str) -> pd.DataFrame:
    """An editor holds only its changes, and only while shown. A new one starts where it ended."""
    example = EXAMPLES[name]
    editors = project.view.setdefault("truth tables", {})
    key, start, edited = editors.get(name, (None, None, example.table))
    if key is None or key not in st.session_state:
        key, start = f"truth table {uuid.uuid4().hex}", edited.reset_index(drop=True)
    digit = st.column_config.NumberColumn(
        min_value=0, max_value=MOST_VALUES - 1, step=1, default=0, required=True, width=45
    )
    edited = st.data_editor(
        start,
        key=key,
        num_rows="dynamic",
        hide_index=True,
        row_height=30,
        column_config=dict.fromkeys(example.columns, digit),
        alt="An editable truth table",
    )
    editors[name] = key, start, edited
    return edited


def _reset(project: Project, name: str) -> None:
    project.view.get("truth tables", {}).pop(name, None)


def _verdicts(found: pd.DataFrame, alone: pd.Series | None = None) -> None:
    proofs = {"strong": "all the others", "irrelevant": None, "undecided": None}
    table = pd.DataFrame({"Relevance": found.relevance.str.capitalize(), "Gain": found.gain})
    if not found.exact.all():
        table["Noise"] = found.threshold
    if alone is not None:
        table["Alone"] = alone
    table["Usefulness"] = found.usefulness
    table["Helps beside"] = [  # last, since a long list would push the numbers out of view
        proofs.get(kind, feature_list(given) if given else "on its own")
        for kind, given in zip(found.relevance, found.given, strict=True)
    ]
    show_table(
        table.rename_axis("Feature").reset_index(),
        "Each feature's relevance and usefulness",
        help=_HELP,
    )


main()
