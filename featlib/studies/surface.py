"""A model's predictions over one or two of its inputs, with the others held still."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from featlib.errors import FeatlibError, listed
from featlib.features.rows import ALL
from featlib.models.cases import Cases
from featlib.models.fitted import FittedModel
from featlib.models.inputs import Input, describe_input
from featlib.standalone.pieces import label
from featlib.terms.columns import CONSTANT, DesignColumn, whole_smooth

MOST_POINTS = 1500
FEW_LEVELS, MOST_LEVELS = 4, 8
_GRID_POINTS = {1: 200, 2: 30}


@dataclass(frozen=True, eq=False)
class Surface:
    """With two axes a surface, with one a curve, and with none a value: one for each level."""

    axes: list[Input]
    split: Input | None
    levels: list[str]  # [""] without a split
    grids: list[pd.Index]
    heights: np.ndarray  # (levels, *grid lengths)
    title: str  # of the heights
    height_range: tuple[float, float]
    points: pd.DataFrame  # columns x and y for the axes, height, level and row
    held: dict[str, Any]
    equations: list[dict[DesignColumn, float]]  # for each level, multiples of what the axes make
    sampled: int  # how many rows were considered for drawing
    rows: int
    logged: tuple[bool, ...]  # whether each axis, and last the height, is drawn on a log scale


def default_view(inputs: Mapping[str, Input]) -> tuple[list[str], str | None]:
    """The axes and the split that show most."""
    numbers = [name for name, each in inputs.items() if each.kind == "number"]
    dates = [name for name, each in inputs.items() if each.kind == "date"]
    categories = [name for name, each in inputs.items() if each.levels]
    few = [name for name in categories if len(inputs[name].levels) <= 8]
    return numbers[:2] or dates[:1], next(iter(few or categories), None)


def default_levels(split: Input) -> list[str]:
    """All of a few levels, or the three most frequent of many."""
    return list(split.levels if len(split.levels) <= FEW_LEVELS else split.levels[:3])


def logged_by(fit: FittedModel, axes: Sequence[str]) -> tuple[bool, ...]:
    """Whether the model takes the log of each axis, and last of the target."""
    logs = {each.source_name for each in fit.recipe.features if each.transform == "log"}
    inputs = fit.model.inputs
    # Rows that the log would refuse may have been filled.
    sides = [name in logs and inputs[name].bulk[0] > 0 for name in axes]
    return (*sides, fit.recipe.target_transform == "log")


def default_log_axes(fit: FittedModel, axes: Sequence[str]) -> bool:
    """For a model with logs on both sides, which is straight only on log axes."""
    *sides, target = logged_by(fit, axes)
    return target and any(sides)


def surface_of(
    fit: FittedModel,
    axes: Sequence[str],
    split: str | None = None,
    levels: Sequence[str] = (),
    held: Mapping[str, Any] | None = None,
    shown_class: str | None = None,
    log_axes: bool | None = None,
) -> Surface:
    """`levels` of the split default to the most frequent; `held` values to typical ones.
    With `log_axes`, whatever the model takes the log of is drawn on a log scale."""
    inputs = fit.model.inputs
    chosen = list(levels or default_levels(inputs[split])) if split is not None else [""]
    given = held or {}
    still = {n: given.get(n, x.typical) for n, x in inputs.items() if n not in (*axes, split)}
    log_axes = default_log_axes(fit, axes) if log_axes is None else log_axes
    logged = tuple(log_axes and side for side in logged_by(fit, axes))
    grids = [
        _grid(inputs[name], _GRID_POINTS[len(axes)], log)
        for name, log in zip(axes, logged, strict=False)
    ]
    mesh = np.meshgrid(np.array(chosen, dtype=object), *grids, indexing="ij")
    moving = {n: m.ravel() for n, m in zip([split, *axes], mesh, strict=True) if n is not None}
    cases = Cases.typical(fit.model, still | moving, mesh[0].size)

    sample = fit.rows.sample(MOST_POINTS)
    heights, actual, title = cases.responses, fit.rows.target[sample], fit.recipe.target
    if (family := fit.family).classes:
        code = family.code_of(shown_class)
        heights, actual = heights[:, code], (actual == code).astype(float)
        title, span = f"P({title} = {family.classes[code]})", (0.0, 1.0)
    else:
        span = _height_range(fit, heights)

    columns, positions = fit.design.columns, fit.rows.positions[sample]
    points = pd.DataFrame({"height": actual, "row": columns.table.index[positions].map(str)})
    points["level"] = inputs[split].values(columns, positions) if split is not None else ""
    visible = points["level"].isin(chosen) & points["height"].between(*span)
    for field, name in zip("xy", axes, strict=False):
        points[field] = inputs[name].values(columns, positions)
        visible &= points[field].between(*inputs[name].bulk)
    firsts = np.arange(len(chosen)) * (mesh[0].size // len(chosen))
    return Surface(
        [inputs[name] for name in axes],
        inputs[split] if split is not None else None,
        chosen,
        grids,
        heights.reshape(mesh[0].shape),
        title,
        span,
        points[visible],
        still,
        _equations(cases, firsts, set(axes)),
        len(sample),
        len(fit.rows),
        logged,
    )


def chosen_surface(
    fit: FittedModel,
    axes: Sequence[str],
    split: str | None,
    levels: Sequence[str],
    held: Mapping[str, Any],
) -> Surface:
    """`surface_of` for names that a user typed, or the default view if there are none."""
    inputs, levels = fit.model.inputs, [label(level) for level in levels]
    if not axes and split is None:
        axes, split = default_view(inputs)
    named = [*axes, *held] if split is None else [*axes, split, *held]
    if unknown := [name for name in named if not isinstance(name, str) or name not in inputs]:
        raise FeatlibError(
            f"The model does not read {listed(unknown)}. It reads {listed(inputs, 20)}."
        )
    kinds = [inputs[name].kind for name in axes]
    if kinds not in ([], ["number"], ["date"], ["number", "number"]) or len(set(axes)) < len(axes):
        raise FeatlibError("The axes are one or two numbers, or a date. Give a category as split.")
    if split is not None and not inputs[split].levels:
        raise FeatlibError(f"'{split}' is not a category, so it cannot be the split.")
    asked = [(split, level) for level in levels if split is not None]
    asked += [(name, label(value)) for name, value in held.items() if inputs[name].levels]
    for name, level in asked:
        if level not in inputs[name].levels:
            raise FeatlibError(f"'{name}' has no level '{level}' in the rows in use.")
    if len(levels) > MOST_LEVELS:
        raise FeatlibError(f"A chart has colours for {MOST_LEVELS} levels. Give fewer.")
    return surface_of(fit, axes, split, levels, held)


def _grid(axis: Input, points: int, log: bool) -> pd.Index:
    return pd.Index(np.geomspace(*axis.bulk, num=points)) if log else axis.grid(points)


def _height_range(fit: FittedModel, heights: np.ndarray) -> tuple[float, float]:
    """The target's own range, stretched by at most half towards the predictions."""
    design = fit.design
    target = describe_input(
        design.columns, fit.rows, design.columns.source(fit.recipe.target, fit.recipe)
    )
    low, high = target.extent if len(fit.rows) <= MOST_POINTS else target.bulk
    finite = np.append(heights[np.isfinite(heights)], [low, high])
    room = (high - low) / 2
    return max(finite.min(), low - room), min(finite.max(), max(high + room, target.extent[1]))


def _equations(cases: Cases, firsts: np.ndarray, axes: set[str]) -> list[dict[DesignColumn, float]]:
    """The linear part at each level, unscaled, with all that is held worked into the numbers."""
    model = cases.model
    if model.family.contrasts > 1:  # each class's probability hangs on every class's equation
        return []
    basis = model.basis(scaled=False)
    coefficients = model.family.sign * basis.solve(model.weights[0])
    sizes = np.abs(coefficients) * basis.sizes
    coefficients[sizes <= 1e-13 * sizes.max()] = 0
    with np.errstate(invalid="ignore"):
        base = cases.stack.matrix(ALL, firsts).T
    moving = {name for name, term in model.terms.items() if any(map(term.reads, axes))}
    if any(np.isnan(base[:, at]).any() for name, at in model.places.items() if name not in moving):
        return []  # something is held where the model is undefined, as at 0 under a log
    outputs = [output.unscaled() for output in model.outputs]
    smooth = {part.features for part in model.parts if part.smooth}
    equations = []
    for values in np.nan_to_num(base) @ basis:
        value_of = {x.factors: value for x, value in zip(outputs, values, strict=True)}
        equation: dict[DesignColumn, float] = defaultdict(float)
        for output, coefficient, value in zip(outputs, coefficients, values, strict=True):
            if output.features in smooth:
                if moving.isdisjoint(output.features):
                    equation[CONSTANT] += coefficient * value
                elif coefficient:
                    equation[whole_smooth(output.features)] = 1.0
                continue
            symbol = DesignColumn(tuple(x for x in output.factors if x.feature in moving))
            held = [value_of[(x,)] for x in output.factors if x.feature not in moving]
            equation[symbol] += coefficient * np.prod(held)
        equations.append({key: float(x) for key, x in equation.items() if x or key == CONSTANT})
    return equations
