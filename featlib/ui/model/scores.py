"""The headline metrics, and what should be known about a fit before trusting them."""

import time
from typing import Any

import streamlit as st

from featlib.charts import tables, typeset
from featlib.charts.style import format_for
from featlib.display import number
from featlib.errors import counted
from featlib.features import edits
from featlib.fit import Fit
from featlib.projects.project import Project
from featlib.studies.coefficients import other_drops
from featlib.ui.text import bullets, plain
from featlib.ui.widgets import show_table

_CROSS_VALIDATED = (
    "**Cross-validated** means that each row is predicted by a model that did not see it. The "
    "small figure is the change since your last edit, grey when it is within fold-to-fold noise. "
    "If it is large and the folds disagree, a few rows cause it: see the Diagnostics page."
)
_OPTIMISTIC = (
    "This is cross-validated, but a search chose the model on these same rows, which flatters it. "
    "Quote the honest score of the build or the selection."
)
_NOTES_SHOWN, _EQUATIONS_SHOWN = 3, 2


def headline(project: Project, fit: Fit) -> None:
    kind, about = "cross-validated", _CROSS_VALIDATED
    if fit.recipe.selected:
        kind, about = "optimistic", f"{_OPTIMISTIC}\n\n{_CROSS_VALIDATED}"
    cards = dict(fit.family.metrics)
    if len(cards) > 3:  # the table below has them all
        del cards["mae"]
    with st.grid(3, min_column_width=150):
        for key, metric in cards.items():
            st.metric(
                f"{metric.label}, {kind}",
                format_for(metric.label)(fit.metrics.at["cv", key]),
                **_change(project, fit, key),
                help=f"{metric.help}\n\n{about}",
                border=True,
            )
    # Lets the server send the metrics ahead. In one batch with a 3D chart, the browser would not
    # paint them until it had drawn that.
    time.sleep(0.03)


def _change(project: Project, fit: Fit, key: str) -> dict[str, Any]:
    """A metric card's last line, which is always there so that the chart below stays put."""
    change = fit.scorecard.change_from(project.previous, key) if project.previous else None
    amount, colour = "–", "off"
    if change is None:
        remark = "other rows or target" if project.previous else "no earlier model"
    else:
        amount = number(change.amount, 2).replace("−", "-")
        remark = "within noise" if change.amount else "no change"
        loss = project.previous and fit.scorecard.change_from(project.previous, fit.family.loss)
        if change.amount and loss and loss.large:
            remark = "folds disagree"
        if change.clear:
            remark = "since the last edit"
            colour = "normal" if fit.family.metrics[key].higher_is_better else "inverse"
    arrow = "auto" if change and change.amount else "off"
    return {
        "delta": amount,
        "delta_color": colour,
        "delta_arrow": arrow,
        "delta_description": remark,
    }


def metrics_table(fit: Fit) -> None:
    table = tables.metrics_table(fit)
    about = "Training and cross-validated metrics beside the baseline"
    show_table(table, about, tables.metric_help(fit.family, table.columns))


def equations(fit: Fit) -> None:
    """Shorter when there are several, so that the notes stay in view."""
    found = typeset.equations(fit, most=4 if len(fit.rows.classes) > 2 else 9)
    for equation in found[:_EQUATIONS_SHOWN]:
        st.latex(equation, width="content")
    if rest := found[_EQUATIONS_SHOWN:]:
        st.caption(f"The coefficient table has {counted(len(rest), 'more equation')}.")


def pinned(project: Project) -> None:
    if project.pins:
        count = counted(len(project.pins), "model")
        st.caption(f":material/push_pin: {count} pinned: see **Compare models**, under the chart.")


def notes(project: Project, fit: Fit) -> None:
    if not fit.notes:
        return
    st.caption(bullets(fit.notes[:_NOTES_SHOWN]))
    if rest := fit.notes[_NOTES_SHOWN:]:
        with st.popover(counted(len(rest), "more note"), type="tertiary", size="small"):
            st.markdown(bullets(rest))
    swaps = {
        f"Drop {plain(other, 30)} instead of {plain(dropped, 30)}": feature
        for dropped, other, feature in other_drops(fit)
    }
    if swaps and (swap := st.menu_button("Drop another instead", list(swaps), size="small")):
        project.edit(edits.moved_last(project.recipe, swaps[swap]))
        st.rerun()
