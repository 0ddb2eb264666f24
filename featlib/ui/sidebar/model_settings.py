"""The penalty, and how the model is fitted and validated."""

from collections.abc import Callable
from typing import Any

import streamlit as st

from featlib.display import number
from featlib.engine.design import Design
from featlib.errors import FeatlibError
from featlib.features import edits, registry
from featlib.features.recipe import Recipe
from featlib.features.rows import Rows, choose_rows
from featlib.projects.project import Project
from featlib.runtime.budget import Progress
from featlib.studies.penalty import PenaltyPath, alpha_grid
from featlib.ui.binding import bound, guarded
from featlib.ui.jobs import watch
from featlib.ui.widgets import choose
from featlib.ui.workspace import workspace


def draw(project: Project, rows: Rows | None) -> None:
    _penalty(project)
    if rows and len(rows.classes) == 2:
        bound(
            st.slider,
            "Decision threshold",
            0.0,
            1.0,
            step=0.01,
            **_field(project, "threshold"),
            help="A row is given the positive class when its probability reaches this.",
        )
    with st.expander("Folds and missing values", icon=":material/tune:"):
        _validation(project)


def current_path(project: Project) -> PenaltyPath:
    """The penalty path, which is the same whatever alpha the slider is at."""
    lab, recipe = project.lab, project.recipe

    def trace(progress: Progress) -> PenaltyPath:
        return lab.penalty_path(recipe, progress=progress)

    return watch(project, "penalty path", recipe.update(alpha=1), "Trying each α…", trace)


def amount_picker(project: Project, field: str, label: str, about: str) -> None:
    """For the recipe's `weights` or `exposure`."""
    recipe, columns = project.recipe, project.columns
    numbers = [
        name
        for name in columns.readable_names(recipe)
        if name != recipe.target and columns.source(name, recipe).kind == "number"
    ]

    def use(column: str | None) -> None:
        changed = project.recipe.update(**{field: column})
        if field == "exposure" and column is not None:
            changed = changed.without(column)  # as a feature too, it would count twice
        choose_rows(columns, changed)  # refuses a negative column, and the model stays as it was
        project.edit(changed)

    choose(
        label,
        {None: "None"} | {name: name for name in numbers},
        **_field(project, field, use),
        help=about,
    )


def _field(
    project: Project, name: str, on_edit: Callable[[Any], None] | None = None
) -> dict[str, Any]:
    """The arguments that tie an input to one of the recipe's fields."""
    on_edit = on_edit or (lambda new: project.update(**{name: new}))
    return {"key": project.key(name), "value": getattr(project.recipe, name), "on_edit": on_edit}


def _penalty(project: Project) -> None:
    recipe = project.recipe

    def set_model(model: str) -> None:
        new = edits.with_model(project.recipe, model)
        grid = _alphas(project, new) if model != "ols" else [1.0]
        project.edit(new.update(alpha=grid[len(grid) * 2 // 5]))

    choose(
        "Penalty",
        registry.MODELS,
        **_field(project, "model", set_model),
        help="A penalty pulls coefficients towards zero, which curbs overfitting. **Ridge** "
        "shrinks them all; the **lasso** sets some to exactly zero; the **elastic net** mixes the "
        "two. Choosing one standardises the features, so that it treats them alike.",
    )
    if recipe.model == "ols":
        return
    alphas = sorted({*_alphas(project, recipe), recipe.alpha})
    bound(
        st.select_slider,
        "Strength α",
        alphas if len(alphas) > 1 else [alphas[0], 2 * alphas[0] + 1],
        format_func=lambda alpha: number(alpha, 8),
        **_field(project, "alpha"),
        help="As in scikit-learn; for a category, C = 1/α. The range comes from the data.",
    )
    if recipe.model == "elastic_net":
        bound(
            st.slider,
            "Lasso's share",
            0.0,
            1.0,
            step=0.05,
            **_field(project, "l1_ratio"),
            help="How much of the penalty is the lasso's: 0 is all ridge, and 1 all lasso.",
        )
    if st.button("Choose α by cross-validation", icon=":material/auto_fix_high:", size="small"):
        guarded(_choose_alpha, project)()
        st.rerun()


def _choose_alpha(project: Project) -> None:
    path = current_path(project)
    best = path.best_alpha
    if not path.finished:
        workspace().say("info", f"There was time to try only {len(path.losses)} values of α.")
    elif best == project.recipe.alpha:
        workspace().say("info", "This α already has the lowest cross-validated error.")
    project.update(alpha=best)


def _alphas(project: Project, recipe: Recipe) -> list[float]:
    try:
        with st.spinner("Finding the range of α…"):
            key = recipe.update(alpha=1)
            return project.remember(
                "alphas", key, lambda: alpha_grid(Design(project.columns, recipe))
            )
    except FeatlibError:  # the page says why
        return [recipe.alpha]


def _hold_out(project: Project, condition: str) -> None:
    recipe = project.recipe.update(holdout=condition.strip() or None)
    if recipe.holdout and not len(choose_rows(project.columns, recipe).test_positions):
        raise FeatlibError(f"No row in use meets the condition {recipe.holdout}.")
    project.edit(recipe)


def _validation(project: Project) -> None:
    recipe, columns = project.recipe, project.columns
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
        key=project.key("split"),
        value=recipe.split,
        on_edit=lambda split: project.update(split=split, split_by=offered.get(split, [None])[0]),
        help="Cross-validation predicts each fold from the others. Use **groups** when one "
        "customer has many rows, **time order** when the model will predict the future, and "
        "**copies together** when whole rows are repeated.",
    )
    if recipe.split_column:
        label = "Group column" if recipe.split == "group" else "Time column"
        choose(label, offered[recipe.split], **_field(project, "split_by"))
    with st.grid(2, gap="xsmall", min_column_width=100):
        for field, label, low, high, about in (
            ("folds", "Number of folds", 2, 20, "The rows are cut into this many parts."),
            ("seed", "Seed", 0, 2**32 - 1, "Another seed shuffles the rows into other folds."),
        ):
            high = max(high, getattr(recipe, field))
            bound(st.number_input, label, low, high, **_field(project, field), help=about)
    bound(
        st.text_input,
        "Test set",
        key=project.key("holdout"),
        value=recipe.holdout or "",
        on_edit=lambda condition: _hold_out(project, condition),
        placeholder="None, or such as year >= 2005",
        help="Rows that meet this condition are kept from every fit, search and suggestion, and "
        "scored on the Model page. Write it as you would a new column's formula.",
    )
    amount_picker(
        project,
        "weights",
        "Row weights",
        "A row with weight 3 counts as the mean of 3 observations: in the fit, the metrics and "
        "the standard errors. For 1 / variance, make it with New column.",
    )
    choose(
        "Missing feature values",
        {"impute": "Fill them", "drop": "Drop the rows"},
        **_field(project, "missing"),
        help="Filling uses the training median for a number, and a level of its own for a "
        "category, so that every model is scored on the same rows.",
    )
    bound(
        st.toggle,
        "Intercept",
        **_field(project, "intercept"),
        help="Without one, the prediction is forced to 0 where every column is 0.",
    )
