"""What to tell the user when some rows' outcomes can be told without error."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from featlib.engine.design import Design
from featlib.errors import counted, listed
from featlib.features.choices import visible_counts
from featlib.features.recipe import Recipe
from featlib.terms.term import Term

_MOST_NAMED = 3


class OneSided(NamedTuple):
    """A level that lacks some outcome, and so has no finite coefficient."""

    feature: str
    level: str
    rows: int
    finding: str  # completes "the level ..."


def one_sided_levels(design: Design) -> list[OneSided]:
    """The rarest first."""
    found, classes = [], design.rows.classes
    for term, counts in _outcome_counts(design):
        for (level, size), own in zip(_sizes(design, term).items(), counts, strict=True):
            if own.all() or not own.any():
                continue
            if not classes:
                finding = f"has only zeros of '{design.recipe.target}'"
            elif np.count_nonzero(own) == 1:
                finding = f"has only the class '{classes[own.argmax()]}'"
            else:
                finding = f"has no row of class '{classes[own.argmin()]}'"
            found.append(OneSided(term.name, level, size, finding))
    return sorted(found, key=lambda each: each.rows)


def pooled_recipe(design: Design) -> Recipe | None:
    """With the fewest rare levels pooled that leaves every level with every outcome. None if no
    feature can be mended so."""
    recipe = design.recipe
    for term, counts in _outcome_counts(design):
        sizes = _pooling_sizes(design, term)
        lacking = ~counts.all(axis=1) & counts.any(axis=1)
        if not lacking.any():
            continue
        for largest in np.unique(sizes[(sizes >= sizes[lacking].max()) & (sizes < sizes.max())]):
            if counts[sizes <= largest].sum(axis=0).all():
                stays = dict(zip(term.context.levels, sizes > largest, strict=True))
                reference = (
                    term.feature.reference if stays.get(term.feature.reference or "") else None
                )
                pooled = term.feature.update(min_count=int(largest) + 1, reference=reference)
                recipe = recipe.with_feature(pooled)
                break
    return None if recipe == design.recipe else recipe


def explanation(design: Design, held: list[str], complete: bool) -> str:
    """`held` names the coefficients that have no standard error."""
    if complete:
        return (
            "Perfect separation: the features tell every row's class without error, so no finite "
            "coefficients fit best. A mild ridge penalty keeps them finite, and standard errors "
            "are left empty. Check that no feature gives the class away."
        )
    levels = one_sided_levels(design)
    causes = [
        f"the level '{each.level}' of '{each.feature}' ({counted(each.rows, 'row')}) {each.finding}"
        for each in levels[:_MOST_NAMED]
    ]
    if len(levels) > _MOST_NAMED:
        causes.append(f"{counted(len(levels) - _MOST_NAMED, 'more level')} likewise")
    cause = "; ".join(causes) or "the features tell some rows' outcomes without error"
    advice = "Check that no feature gives the outcome away."
    pooled = pooled_recipe(design)
    if pooled is not None:
        names = [each.name for each in pooled.features if each not in design.recipe.features]
        advice = f"Pool the rare levels of {listed(names)} to estimate everything."
    return (
        f"Perfect separation: {cause}. No finite value of {listed(held, _MOST_NAMED)} fits best, "
        "so a mild ridge penalty holds that finite, with no standard error. The other estimates "
        f"and standard errors are those of a fit on the remaining rows. {advice}"
    )


def _pooling_sizes(design: Design, term: Term) -> np.ndarray:
    """What `min_count` is compared with: each level's rows in the table, a test set aside."""
    levels = term.levels(design.columns)
    counts = visible_counts(levels, design.rows)
    by_label = dict(zip(levels.labels, counts, strict=True))
    return np.array([by_label.get(level, 0) for level in term.context.levels])


def _sizes(design: Design, term: Term) -> dict[str, int]:
    places = term.values(design.columns)[design.rows.positions]
    sizes = np.bincount(places, minlength=len(term.context.levels))
    return dict(zip(term.context.levels, sizes.tolist(), strict=True))


def _outcome_counts(design: Design) -> Iterator[tuple[Term, np.ndarray]]:
    """For each one-hot term, how often each level has each class. A count has two columns: the
    level's rows, and those above zero."""
    rows = design.rows
    for term in design.terms.values():
        if term.encoding != "one_hot":
            continue
        places = term.values(design.columns)[rows.positions]
        if rows.classes:
            groups = [places[rows.target == code] for code in range(len(rows.classes))]
        else:
            groups = [places, places[rows.target > 0]]
        size = len(term.context.levels)
        yield term, np.column_stack([np.bincount(each, minlength=size) for each in groups])
