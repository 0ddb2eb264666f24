"""A build's honest score beside its two yardsticks, as cards and in a sentence."""

import math

import pandas as pd
import streamlit as st

from featlib.charts.style import format_for
from featlib.display import number
from featlib.models.families.family import Family
from featlib.models.last_value import LAST_VALUE
from featlib.projects.builds import BUILT

_ABOUT = {
    BUILT: "The whole build is repeated inside each fold, and scored on rows that it "
    "never saw. This is the score to quote.",
    "Plain model": "Every column as it stands, with no curves or pairs, on the same folds.",
    "Gradient boosting": "scikit-learn's histogram gradient boosting with its defaults, on the "
    "same folds. It is hard to beat, and cannot be read.",
}


def cards(family: type[Family], scores: pd.DataFrame | None, subject: str = BUILT) -> None:
    """`subject` names the model in use. Without scores, they wait."""
    headline = family.metrics[family.headline].label
    with st.grid(3, min_column_width=170):
        for name, about in _ABOUT.items():
            value, loss = "…", "–"
            if scores is not None:
                value = format_for(headline)(_score(scores, name, family.headline))
                loss = number(_score(scores, name, family.loss))
            title = f"{subject}: honest" if name == BUILT else f"{name}:"
            st.metric(
                f"{title} {_in_a_sentence(headline)}",
                value,
                delta=f"{loss_label(family)} {loss}",
                delta_color="off",
                delta_arrow="off",
                help=about,
                border=True,
            )


def verdict(family: type[Family], scores: pd.DataFrame) -> str:
    own, plain_model, boosting = (_score(scores, name, family.loss) for name in _ABOUT)
    rivals = {"the plain model's": plain_model, "gradient boosting's": boosting}
    if LAST_VALUE in scores.index:
        rivals["the last value's"] = _score(scores, LAST_VALUE, family.loss)
    gaps = [f"{_gap(own / loss)} {name}" for name, loss in rivals.items() if loss > 0]
    if not gaps:
        return "These scores are on rows that the models never saw."
    loss_name = _in_a_sentence(loss_label(family))
    joined = " and ".join(filter(None, [", ".join(gaps[:-1]), gaps[-1]]))
    return f"On rows it never saw, this model's {loss_name} is {joined}."


def in_brief(family: type[Family], scores: pd.DataFrame) -> str:
    label = family.metrics[family.headline].label
    score = format_for(label)(_score(scores, BUILT, family.headline))
    return f"an honest {_in_a_sentence(label)} of **{score}**"


def loss_label(family: type[Family]) -> str:
    return family.metrics[family.loss].label


def _score(scores: pd.DataFrame, model: str, metric: str) -> float:
    """A project file may lack it."""
    return scores.get(metric, {}).get(model, math.nan)


def _gap(ratio: float) -> str:
    """
    >>> [_gap(ratio) for ratio in (0.62, 1.003, 1.05, 3)]
    ['**38% below**', '**level with**', '**5% above**', '**3 times**']
    """
    if abs(ratio - 1) <= 0.005:
        return "**level with**"
    if ratio >= 1.995:
        return f"**{number(ratio, 2)} times**"
    return f"**{min(abs(ratio - 1), 0.99):.0%} {'below' if ratio < 1 else 'above'}**"


def _in_a_sentence(label: str) -> str:
    """Log loss loses its capital, and RMSE keeps all four."""
    return label.lower() if label[1:].islower() else label
