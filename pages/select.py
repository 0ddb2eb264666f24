"""Which features to keep: wrappers, filters, and what selection costs."""

import math
from collections.abc import Iterable
from decimal import Decimal

import pandas as pd
import streamlit as st

from featlib.charts import selection as charts
from featlib.errors import FeatlibError, counted
from featlib.features.recipe import Recipe
from featlib.models.families.family import Family
from featlib.projects.project import Project
from featlib.selection.comparison import SECONDS_EACH, Contender, compare
from featlib.selection.curse import search_sizes
from featlib.selection.filters import FILTERS
from featlib.ui import candidates, cautions
from featlib.ui.candidates import announce, feature_list, offer, top_k
from featlib.ui.jobs import watch
from featlib.ui.navigation import open_page
from featlib.ui.select import search
from featlib.ui.select.search import HONEST
from featlib.ui.text import plain
from featlib.ui.widgets import lazy_tabs, pick, require_fit, show_table

_WORKINGS = {
    "score": ("Score", "What the features are ranked by."),
    "r2": ("R² alone", "The share of the target's variance that this feature alone explains."),
    "columns": ("Columns", "How many independent columns the feature has."),
    "f": ("Own F", "The F statistic on the feature's own degrees of freedom."),
    "p": ("p", "The chance of so large an F from a feature unrelated to the target."),
    "entropy": ("H(y)", "Entropy: the uncertainty about the target, in bits."),
    "conditional_entropy": ("H(y | x)", "The uncertainty left once the feature is known."),
    "gain": ("Gain", "H(y) − H(y | x)."),
    "chance": ("By chance", "What the feature gains when shuffled. It grows with the levels."),
    "variance": ("In own units", "The variance of the feature as engineered."),
    "splits": ("Splits", "How many of a tree's splits use the feature, on average."),
    "correlation": ("Correlation", "With the target."),
    "redundancy": ("Redundancy", "The overlap with the most similar earlier pick."),
}


def main() -> None:
    views = {
        "Search": search.draw,
        "Filters": filters,
        "Filters against wrappers": comparison,
        "Curse of dimensionality": curse,
    }

    project = open_page("select")
    cautions.draw(project, require_fit(project))
    family = type(require_fit(project).family)  # so that no fit is held while a search waits
    recipe = candidates.candidates(project)
    lazy_tabs(views, "select tab", project, recipe, family)


def filters(project: Project, recipe: Recipe, family: type[Family]) -> None:
    with st.container(horizontal=True, vertical_alignment="bottom"):
        labels = {key: each.label for key, each in FILTERS.items()}
        about = "A filter ranks the features without fitting the model to subsets of them."
        method = pick(project, "filter", "Filter", labels, width=220, help=about)
        size = top_k(project, recipe, "Keep the top")
    st.caption(FILTERS[method].help)
    with st.spinner("Ranking…", show_time=True):
        tables = project.remember(
            "ranks", recipe, lambda: {key: project.lab.rank_details(recipe, key) for key in FILTERS}
        )
    table = tables[method]
    top = tuple(table.index[:size])
    announce(
        project, f"Top {size}", top, recipe.subset(top).update(selected=True), labels[method], "top"
    )

    left, right = st.columns(2, gap="medium")
    chart = charts.bar_chart(table.score, top, FILTERS[method].score)
    left.altair_chart(chart, alt=f"Features ranked by {labels[method]}")
    with right:
        show_table(
            table.rename_axis("Feature").reset_index(),
            "Each feature's score, with its workings",
            headings=_WORKINGS,
            most_rows=14,
        )
        if table.attrs["notes"]:
            st.caption(plain(" ".join(table.attrs["notes"])))

    st.subheader("Ranks side by side", anchor=False, help="1 is each filter's first choice.")
    ranks = {labels[key]: pd.Series(range(1, len(t) + 1), t.index) for key, t in tables.items()}
    show_table(
        pd.DataFrame(ranks).loc[table.index].rename_axis("Feature").reset_index(),
        "Each feature's rank under each filter",
        help={each.label: each.help for each in FILTERS.values()},
    )
    st.subheader(
        "Redundancy",
        anchor=False,
        help="How much two features overlap, from 0 to 1: |r| for numbers, the correlation ratio "
        "for a number and a category, Cramér's V for categories. A filter that scores features "
        "one at a time keeps both of a pair that say the same thing.",
    )
    leading = list(table.index[: charts.MOST_BARS])
    with st.spinner("Measuring the overlap…"):
        overlap = project.lab.redundancy(recipe.subset(leading))
    chart = charts.redundancy_chart(overlap.loc[leading, leading])
    st.altair_chart(
        chart, width=260 + 45 * len(leading), alt="The overlap of each pair of features"
    )
    if len(leading) < len(table):
        st.caption(f"The charts show the top {len(leading)} of {len(table):,} features.")


def comparison(project: Project, recipe: Recipe, family: type[Family]) -> None:
    with st.container(horizontal=True, vertical_alignment="bottom"):
        size = top_k(project, recipe, "Features to keep")
        st.caption(
            "A filter ranks features without fitting the model, and keeps this many. A wrapper "
            "fits the model to subset after subset, and keeps at most this many."
        )
    status, table = st.container(), st.empty()

    def show(entries: Iterable[Contender]) -> list[Contender]:
        ordered = sorted(
            entries, key=lambda e: (not e.answered, float(f"{e.honest.metrics[family.loss]:.9g}"))
        )
        if ordered:
            with table:
                _comparison_table(ordered, family)
        return ordered

    with status:
        try:
            entries = watch(
                project,
                "comparison",
                (recipe, size),
                "Running every method on every training set…",
                lambda progress: compare(project.columns, recipe, size, progress),
                preview=show,
            )
        except FeatlibError as error:
            st.warning(plain(error))
            return
    if not (ordered := show(entries)):
        return
    if not all(entry.finished for entry in ordered):
        st.caption(f"\\* Cut short after {SECONDS_EACH} seconds a search, so not proven.")
    if notes := [note for note in ordered[0].selection.notes if "sample" in note]:
        st.caption(plain(" ".join(notes)))
    results = {found.plan.label: found.recipe for found, _ in ordered}
    with st.container(horizontal=True, vertical_alignment="bottom"):
        name = pick(project, "compared", "Use the result of", list(results), width=220)
        offer(project, results[name], name, "compared")
    candidates.consequences(project, results[name], "compared")


def _comparison_table(entries: list[Contender], family: type[Family]) -> None:
    titles = {key: f"{family.metrics[key].label}, honest" for key in (family.loss, family.headline)}
    rows = []
    for entry in entries:
        found, scores = entry.selection, entry.honest.metrics * (1 if entry.answered else math.nan)
        rows.append(
            {
                "Method": found.plan.label + ("" if entry.finished else " *"),
                "Kind": "Filter" if found.plan.method in FILTERS else "Wrapper",
                **{title: scores[key] for key, title in titles.items()},
                "Models tried": found.models_tried,
                "Seconds": round(found.seconds, 3),
                "Features": feature_list(found.features)
                if entry.answered
                else "none found in time",
            }
        )
    show_table(
        pd.DataFrame(rows),
        "Filters and wrappers, best honest score first",
        help=dict.fromkeys(titles.values(), HONEST)
        | {"Seconds": "For one selection on all the rows."},
    )


def curse(project: Project, recipe: Recipe, family: type[Family]) -> None:
    st.subheader("Subsets multiply", anchor=False)
    count, size = len(recipe.names), top_k(project, recipe, "Features to keep")
    sizes = search_sizes(count, size)
    cards = {
        "forward": (f"Forward search to {size}", "n + (n − 1) + … for each feature added."),
        "of_size": (f"{count} choose {size}", r"Subsets of this size: $\binom nm$."),
        "all": ("Subsets of any size, 2ⁿ", "Each feature is in or out, so one more doubles this."),
    }
    with st.grid(3, min_column_width=150):
        for key, (label, about) in cards.items():
            many = sizes[key]  # can be far too large for a float
            text = f"{many:,}" if many < 10**10 else f"{Decimal(many):.3e}".replace("+", "")
            st.metric(label, text, help=about, border=True)

    st.subheader("Noise fits the training rows", anchor=False)
    with st.spinner("Adding noise…", show_time=True):
        curve = project.remember(
            "noise", project.recipe, lambda: project.lab.noise_curve(project.recipe)
        )
    loss = family.metrics[family.loss].label
    st.altair_chart(charts.noise_chart(curve, loss), alt=f"{loss} as noise features are added")
    st.caption(
        f"Columns of random numbers are added to the current model, on "
        f"{counted(curve.attrs['rows'], 'row')}. Each gives the fit one more way to match its "
        "training rows by luck, and to miss on new ones."
    )


main()
