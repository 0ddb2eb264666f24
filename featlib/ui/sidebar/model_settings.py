"""The penalty, and how the model is fitted and validated."""

import streamlit as st

from featlib.display import number
from featlib.engine.design import Design
from featlib.errors import FeatlibError
from featlib.features import edits, registry
from featlib.features.recipe import Recipe
from featlib.features.rows import Rows, choose_rows
from featlib.projects.bench import Bench
from featlib.runtime.budget import Progress
from featlib.studies.penalty import PenaltyPath, alpha_grid
from featlib.ui.binding import bound, guarded
from featlib.ui.jobs import watch
from featlib.ui.widgets import choose
from featlib.ui.workspace import workspace


def draw(bench: Bench, rows: Rows | None) -> None:
    _penalty(bench)
    if rows and len(rows.classes) == 2:
        bound(
            st.slider,
            "Decision threshold",
            0.0,
            1.0,
            step=0.01,
            key=bench.key("threshold"),
            value=bench.recipe.threshold,
            on_edit=lambda threshold: bench.update(threshold=threshold),
            help="A row is given the positive class when its probability reaches this.",
        )
    with st.expander("Folds and missing values", icon=":material/tune:"):
        _validation(bench)


def current_path(bench: Bench) -> PenaltyPath:
    """The penalty path, which is the same whatever alpha the slider is at."""
    lab, recipe = bench.lab, bench.recipe

    def trace(progress: Progress) -> PenaltyPath:
        return lab.penalty_path(recipe, progress=progress)

    return watch(bench, "penalty path", recipe.update(alpha=1), "Trying each α…", trace)


def amount_picker(bench: Bench, field: str, label: str, about: str) -> None:
    """For the recipe's `weights` or `exposure`."""
    recipe, columns = bench.recipe, bench.columns
    numbers = [
        name
        for name in columns.readable_names(recipe)
        if name != recipe.target and columns.source(name, recipe).kind == "number"
    ]

    def use(column: str | None) -> None:
        changed = bench.recipe.update(**{field: column})
        if field == "exposure" and column is not None:
            changed = changed.without(column)  # as a feature too, it would count twice
        choose_rows(columns, changed)  # refuses a negative column, and the model stays as it was
        bench.edit(changed)

    choose(
        label,
        {None: "None"} | {name: name for name in numbers},
        key=bench.key(field),
        value=getattr(recipe, field),
        on_edit=use,
        help=about,
    )


def _penalty(bench: Bench) -> None:
    recipe = bench.recipe

    def set_model(model: str) -> None:
        new = edits.with_model(bench.recipe, model)
        grid = _alphas(bench, new) if model != "ols" else [1.0]
        bench.edit(new.update(alpha=grid[len(grid) * 2 // 5]))

    choose(
        "Penalty",
        registry.MODELS,
        key=bench.key("model"),
        value=recipe.model,
        on_edit=set_model,
        help="A penalty pulls coefficients towards zero, which curbs overfitting. **Ridge** "
        "shrinks them all; the **lasso** sets some to exactly zero; the **elastic net** mixes the "
        "two. Choosing one standardises the features, so that it treats them alike.",
    )
    if recipe.model == "ols":
        return
    alphas = sorted({*_alphas(bench, recipe), recipe.alpha})
    bound(
        st.select_slider,
        "Strength α",
        alphas if len(alphas) > 1 else [alphas[0], 2 * alphas[0] + 1],
        format_func=lambda alpha: number(alpha, 8),
        key=bench.key("alpha"),
        value=recipe.alpha,
        on_edit=lambda alpha: bench.update(alpha=alpha),
        help="As in scikit-learn; for a category, C = 1/α. The range comes from the data.",
    )
    if recipe.model == "elastic_net":
        bound(
            st.slider,
            "Lasso's share",
            0.0,
            1.0,
            step=0.05,
            key=bench.key("l1_ratio"),
            value=recipe.l1_ratio,
            on_edit=lambda share: bench.update(l1_ratio=share),
            help="How much of the penalty is the lasso's: 0 is all ridge, and 1 all lasso.",
        )
    if st.button("Choose α by cross-validation", icon=":material/auto_fix_high:", size="small"):
        guarded(_choose_alpha, bench)()
        st.rerun()


def _choose_alpha(bench: Bench) -> None:
    path = current_path(bench)
    best = path.best_alpha
    if not path.finished:
        workspace().say("info", f"There was time to try only {len(path.losses)} values of α.")
    elif best == bench.recipe.alpha:
        workspace().say("info", "This α already has the lowest cross-validated error.")
    bench.update(alpha=best)


def _alphas(bench: Bench, recipe: Recipe) -> list[float]:
    try:
        with st.spinner("Finding the range of α…"):
            key = recipe.update(alpha=1)
            return bench.remember("alphas", key, lambda: alpha_grid(Design(bench.columns, recipe)))
    except FeatlibError:  # the page says why
        return [recipe.alpha]


def _hold_out(bench: Bench, condition: str) -> None:
    recipe = bench.recipe.update(holdout=condition.strip() or None)
    if recipe.holdout and not len(choose_rows(bench.columns, recipe).test_positions):
        raise FeatlibError(f"No row in use meets the condition {recipe.holdout}.")
    bench.edit(recipe)


def _validation(bench: Bench) -> None:
    recipe, columns = bench.recipe, bench.columns
    others = [name for name in columns.readable_names(recipe) if name != recipe.target]
    kinds = {name: columns.source(name, recipe).kind for name in others}
    offered = {
        "group": sorted(others, key=lambda name: kinds[name] in ("number", "date")),
        "time": sorted(
            (n for n in others if kinds[n] in ("number", "date")), key=lambda n: kinds[n] != "date"
        ),
    }
    choose(
        "Folds",
        {key: label for key, label in registry.SPLITS.items() if offered.get(key, True)},
        key=bench.key("split"),
        value=recipe.split,
        on_edit=lambda split: bench.update(split=split, split_by=offered.get(split, [None])[0]),
        help="Cross-validation predicts each fold from the others. Use **groups** when one "
        "customer has many rows, and **time order** when the model will predict the future.",
    )
    if recipe.split != "shuffle":
        choose(
            "Group column" if recipe.split == "group" else "Time column",
            offered[recipe.split],
            key=bench.key("split_by"),
            value=recipe.split_by,
            on_edit=lambda column: bench.update(split_by=column),
        )
    with st.grid(2, gap="xsmall", min_column_width=100):
        for field, label, low, high, about in (
            ("folds", "Number of folds", 2, 20, "The rows are cut into this many parts."),
            ("seed", "Seed", 0, 2**32 - 1, "Another seed shuffles the rows into other folds."),
        ):
            value = getattr(recipe, field)
            bound(
                st.number_input,
                label,
                low,
                max(high, value),
                key=bench.key(field),
                value=value,
                help=about,
                on_edit=lambda new, field=field: bench.update(**{field: new}),  # type: ignore[misc]
            )
    bound(
        st.text_input,
        "Test set",
        key=bench.key("holdout"),
        value=recipe.holdout or "",
        on_edit=lambda condition: _hold_out(bench, condition),
        placeholder="None, or such as year >= 2005",
        help="Rows that meet this condition are kept from every fit, search and suggestion, and "
        "scored on the Model page. Write it as you would a new column's formula.",
    )
    amount_picker(
        bench,
        "weights",
        "Row weights",
        "A row with weight 3 counts as the mean of 3 observations: in the fit, the metrics and "
        "the standard errors. For 1 / variance, make it with New column.",
    )
    choose(
        "Missing feature values",
        {"impute": "Fill them", "drop": "Drop the rows"},
        key=bench.key("missing"),
        value=recipe.missing,
        on_edit=lambda missing: bench.update(missing=missing),
        help="Filling uses the training median for a number, and a level of its own for a "
        "category, so that every model is scored on the same rows.",
    )
    bound(
        st.toggle,
        "Intercept",
        key=bench.key("intercept"),
        value=recipe.intercept,
        on_edit=lambda intercept: bench.update(intercept=intercept),
        help="Without one, the prediction is forced to 0 where every column is 0.",
    )
