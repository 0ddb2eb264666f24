"""Unpenalised logistic regression on every split, each solve started close to its answer."""

import numpy as np
from scipy import special

from featlib.features.pieces import FiniteLogistic
from featlib.features.rows import ALL
from featlib.models.design import Design
from featlib.models.family import Solution
from featlib.models.span import Span

_ROWS_PER_WEIGHT_TO_POLISH = 40


def probabilities(linear: np.ndarray) -> np.ndarray:
    """(classes, rows), from one logit for two classes or one for each of more."""
    if len(linear) > 1:
        return special.softmax(linear, axis=0)
    return special.expit(np.vstack([-linear, linear]))


def information(columns: np.ndarray, chances: np.ndarray) -> np.ndarray:
    """The Fisher information about each class's log odds against the first."""
    if len(chances) == 2:
        weighted = columns * np.sqrt(chances[0] * chances[1])
        return weighted @ weighted.T
    spread = (chances[1:, None] * columns).reshape(-1, columns.shape[1])
    result = -spread @ spread.T
    for index, chance in enumerate(chances[1:]):
        own = slice(index * len(columns), (index + 1) * len(columns))
        result[own, own] += (columns * chance) @ columns.T
    return result


def training_rows(design: Design, split: int, mapping: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """A training set's base columns times `mapping`, as (rows, columns), and its classes."""
    rows, stack = design.rows, design.stack
    result = np.empty((rows.training_sizes[split], mapping.shape[1]))
    done = 0
    for part in rows.training(split):
        for chunk in stack.chunks(part, stack.width):
            size = chunk.stop - chunk.start
            np.matmul(stack.matrix(split, chunk).T, mapping, out=result[done : done + size])
            done += size
    return result, rows.target[rows.training_mask(split)]


def solve_unpenalised(design: Design, spans: list[Span]) -> list[Solution]:
    """Weights for each split. The fit on all rows starts from the last one on these rows, and
    each training set's starts from that."""
    cache, memo = design.columns.cache, ("last logistic", design.rows.key)
    classes = len(design.rows.classes)
    last = cache.peek(memo) or {}
    guess = np.zeros((1 if classes == 2 else classes, design.width))
    for key, (_, at) in zip(design.keys, design.stack.placed, strict=True):
        guess[:, at] = last.get(key, 0)
    large = len(design.rows) > _ROWS_PER_WEIGHT_TO_POLISH * guess.size
    # On a small table a start saves little, and a fresh one makes the result repeatable.
    whole = _solve(spans[ALL], guess if large and last else None, None)
    if whole.separated:
        return [*(_solve(span, None, None) for span in spans[:ALL]), whole]
    placed = zip(design.keys, design.stack.placed, strict=True)
    cache.put(memo, {key: whole.weights[:, at] for key, (_, at) in placed})
    curvature = _curvature(design, whole.weights) if large and classes == 2 else None
    return [*(_solve(span, whole.weights, curvature) for span in spans[:ALL]), whole]


def _curvature(design: Design, weights: np.ndarray) -> np.ndarray:
    """The information in the base columns, per row."""
    stack, count = design.stack, len(design.rows)
    chunks = (stack.matrix(ALL, chunk) for chunk in stack.chunks(slice(0, count), stack.width))
    return sum(information(base, probabilities(weights @ base)) for base in chunks) / count


def _solve(span: Span, guess: np.ndarray | None, curvature: np.ndarray | None) -> Solution:
    design = span.design
    count, intercept = design.rows.training_sizes[span.split], design.recipe.intercept
    # With an intercept the first orthonormal column is the constant, and the rest are centred.
    mapping = np.sqrt(count) * span.whitener[:, int(intercept) :]
    columns, target = training_rows(design, span.split, mapping)
    if not mapping.shape[1]:
        return Solution(_prior(target, design) * np.eye(1, design.width))
    with_one = np.c_[np.eye(design.width, 1), mapping]
    start = None
    if guess is not None:
        start = guess @ span.columns.T / np.sqrt(count)
        if not intercept:
            start = np.c_[np.zeros(len(start)), start]
        elif curvature is not None:
            start = _polish(columns, target, start[0], count * with_one.T @ curvature @ with_one)
    model = FiniteLogistic(fit_intercept=intercept).fit(columns, target, start)
    if model.separated_ and start is not None:
        # A poor start can look like separation, so that verdict is left to a fresh solve.
        model.fit(columns, target)
    weights = np.c_[model.model_.intercept_, model.model_.coef_] @ with_one.T
    return Solution(weights, separated=model.separated_)


def _polish(
    columns: np.ndarray, target: np.ndarray, start: np.ndarray, curvature: np.ndarray
) -> np.ndarray:
    """Newton steps that borrow the curvature of the fit on all rows. Each costs a tenth of a
    true step, and together they leave scikit-learn just one to make."""
    inverse, last = np.linalg.pinv(curvature, hermitian=True), 1.0
    for _ in range(6):
        residuals = target - special.expit(columns @ start[1:] + start[0])
        step = inverse @ np.append(residuals.sum(), residuals @ columns)
        if not (size := np.linalg.norm(step)) < last:
            break
        start, last = start + step, size
        if size < 1e-3:
            break
    return start[None]


def _prior(target: np.ndarray, design: Design) -> np.ndarray:
    """The logits of a model with no columns."""
    logits = np.log(np.bincount(target))[:, None] * design.recipe.intercept
    return np.diff(logits, axis=0) if len(logits) == 2 else logits
