"""The choice of interactions, and whether each is a product or a smooth pair."""

from itertools import combinations

import streamlit as st

from featlib.errors import FeatlibError
from featlib.features.recipe import MAX_PAIR_KNOTS, Interaction, Pair
from featlib.features.rows import Rows
from featlib.projects.project import Project
from featlib.terms.pairs import smooth_pair
from featlib.terms.settle import settle
from featlib.terms.words import Words
from featlib.ui.binding import bound
from featlib.ui.sidebar import smoothing
from featlib.ui.widgets import pick

_ALL_PAIRS_UP_TO = 15
_EDITED = "edited interaction"


def draw(project: Project, rows: Rows | None) -> None:
    current = {" × ".join(pair): pair for pair in project.recipe.interactions}
    _choose(project, current)
    if not current or rows is None:
        return
    with st.container(border=len(current) > 1, gap="xsmall"):
        name = next(iter(current))
        if len(current) > 1:
            name = pick(project, _EDITED, "Edit interaction", list(current))
        try:
            _edit(project, rows, name, current[name])
        except FeatlibError:  # the page says why
            return


def _choose(project: Project, current: dict[str, Interaction]) -> None:
    names = project.recipe.names
    few = len(names) <= _ALL_PAIRS_UP_TO
    taken = [set(pair) for pair in current.values()]
    focus = str(project.focus)
    offered = combinations(names, 2) if few else [(focus, x) for x in names if x != focus]
    pairs = {" × ".join(pair): pair for pair in offered if set(pair) not in taken} | current

    def set_pairs(chosen: list[str]) -> None:
        project.update(interactions=[pairs[name] for name in chosen])
        if added := [name for name in chosen if name not in current]:
            project.view[_EDITED] = added[-1]

    bound(
        st.multiselect,
        "Interactions",
        list(pairs),
        key=project.key("interactions"),
        value=list(current),
        on_edit=set_pairs,
        placeholder="None" if few else "Pair the feature being edited with…",
        disabled=len(names) < 2,
        select_all=False,
        help="Lets one feature's effect depend on another, by adding their product.",
    )


def _edit(project: Project, rows: Rows, name: str, pair: Interaction) -> None:
    columns, recipe = project.columns, project.recipe
    terms = [settle(columns, rows, recipe, recipe.feature(each)) for each in pair]
    smooth = smooth_pair(columns, rows, recipe, pair, terms)
    first, second = pair
    as_pair = pair if isinstance(pair, Pair) else Pair(first, second)

    def put(new: Interaction) -> None:
        others = project.recipe.interactions
        project.update(interactions=[new if tuple(x) == (first, second) else x for x in others])

    # With a smooth feature in it, an interaction is always smooth.
    if not any(term.is_smooth or isinstance(term, Words) for term in terms):
        bound(
            st.toggle,
            "Smooth pair",
            key=project.key(f"smooth {name}"),
            value=smooth is not None,
            on_edit=lambda is_on: put(as_pair if is_on else (first, second)),
            help="In place of the product, a surface of any shape over the two, held down by a "
            "penalty of its own.",
        )
    if smooth is None:
        return
    if knots := max(len(side.context.knots or ()) for side in smooth.sides):
        bound(
            st.number_input,
            "Knots a side",
            2,
            MAX_PAIR_KNOTS,
            key=project.key(f"knots of {name}"),
            value=pair.knots if isinstance(pair, Pair) and isinstance(pair.knots, int) else knots,
            on_edit=lambda count: put(as_pair.update(knots=count)),
            help="More knots let the surface follow finer detail.",
        )
    smoothing.penalty(
        project, "Pair's penalty", name, smooth.penalty, lambda x: put(as_pair.update(penalty=x))
    )
