"""What the residuals say, in plain words, and what to do about it.

A pattern is flagged when it is both clear (a small p) and large enough to matter.
"""

from collections.abc import Iterator

import numpy as np

from featlib.diagnostics.base import LEVEL, Check, largest, p_is
from featlib.diagnostics.checks.common import collinearity, overfitting, pooling, squares
from featlib.diagnostics.checks.independence import independence
from featlib.diagnostics.regression import EXACT, RegressionDiagnostics
from featlib.diagnostics.residuals import ResidualDiagnostics
from featlib.errors import counted
from featlib.features import choices
from featlib.models.changes import Change, first_that_fits, first_that_predicts_better
from featlib.models.fitted import FittedModel

HIGH_COOKS_DISTANCE = 0.5
_SMALL_SHARE = 0.005
_MOST_EXCLUDED = 10


def linearity(found: RegressionDiagnostics) -> Check | None:
    test = found.reset
    if np.isnan(test.p):
        return None
    ok = test.p >= LEVEL or test.share < _SMALL_SHARE
    if test.p >= LEVEL:
        reading = "No sign of a curve left in the residuals"
    elif ok:
        reading = "The curve left in the residuals is too slight to matter"
    else:
        reading = f"The residuals follow a curve, worth {test.share:.1%} of the squared error"

    def candidates() -> Iterator[Change]:
        yield from squares(found, found.residuals)
        yield from _target_transforms(found)

    return Check(
        "Linearity",
        bool(ok),
        f"{reading} (RESET {p_is(test.p)}).",
        "Ramsey's RESET test asks whether the square and cube of the fitted values would improve "
        "the fit. If so, a power, a transform or an interaction is missing.",
        lambda: first_that_predicts_better(found.fit, candidates()),
    )


def even_spread(found: RegressionDiagnostics) -> Check | None:
    test, recipe = found.breusch_pagan, found.recipe
    if np.isnan(test.p):
        return None
    evidence = f"(Breusch-Pagan {p_is(test.p)})"
    uneven = f"The size of the errors depends on the features {evidence}"
    ok = True
    if test.p >= LEVEL:
        reading = f"No sign that the size of the errors depends on the features {evidence}."
    elif test.share < _SMALL_SHARE:
        reading = f"{uneven}, but only slightly."
    elif recipe.penalised:
        ok, reading = False, f"{uneven}, so some predictions are less sure than others."
    elif recipe.standard_errors == "classical":
        ok, reading = False, f"{uneven}, so classical standard errors mislead."
    else:
        reading = (
            f"{uneven}. The chosen standard errors allow for that, but textbook prediction "
            "intervals do not."
        )
    robust = Change("Use HC3 standard errors", recipe.update(standard_errors="hc3"))
    return Check(
        "Even spread",
        ok,
        reading,
        "Classical standard errors assume that errors are equally large everywhere "
        "(homoscedasticity). HC3 and clustered ones do not. The estimates are the same either way.",
        lambda: None if recipe.penalised else first_that_fits(found.fit, [robust]),
    )


def normality(found: RegressionDiagnostics) -> Check:
    test = found.normality
    skewed, heavy = abs(test.skew) > 0.5, abs(test.excess_kurtosis) > 1
    ok = test.p >= LEVEL or not (skewed or heavy)
    if ok:
        reading = "The residuals are close to normal"
    elif skewed:
        reading = f"The residuals have a long {'upper' if test.skew > 0 else 'lower'} tail"
    else:
        reading = f"The residuals have {'heavy' if test.excess_kurtosis > 0 else 'short'} tails"
    harm = "" if ok else ", so textbook prediction intervals are rough"

    def helps(new: FittedModel) -> bool:
        after = found.of(new).normality
        return bool(after.statistic < test.statistic / 2)

    return Check(
        "Normal errors",
        bool(ok),
        f"{reading} (skew {_signed(test.skew)}, Jarque-Bera {p_is(test.p)}){harm}.",
        "Textbook prediction intervals assume normal errors, and so do p-values on a small table. "
        "Flagged when the test is clear and the skew passes 0.5 or the excess kurtosis passes 1.",
        lambda: first_that_fits(found.fit, _target_transforms(found), helps),
    )


def influence(found: ResidualDiagnostics) -> Check | None:
    distances = found.cooks_distance
    if not len(top := largest(distances, _MOST_EXCLUDED)):
        return None
    high = top[distances[top] > HIGH_COOKS_DISTANCE]
    most = f"{distances[top[0]]:.3g}"
    reading = f"No single row sways the fit (Cook's distance at most {most})."
    labels = ", ".join(map(str, found.labels(high)))
    rows = f"rows {labels}" if len(high) > 1 else f"row {labels}"
    if len(high):
        reading = f"The fit leans on {rows} (Cook's distance up to {most}). Check for mistakes."
    label = f"Exclude {rows if len(high) < 3 else counted(len(high), 'row')}"
    return Check(
        "Influential rows",
        not len(high),
        reading,
        "Cook's distance is how far all the fitted values move when one row is left out. Flagged "
        f"above {HIGH_COOKS_DISTANCE}. Exclude a row because it is wrong or out of scope, not "
        "because it is awkward.",
        lambda: first_that_fits(found.fit, [Change(label, found.excluding(high))]),
    )


def full_leverage(found: ResidualDiagnostics) -> Check | None:
    if not len(alone := found.full_leverage):
        return None

    def helps(new: FittedModel) -> bool:
        return len(found.of(new).full_leverage) < len(alone)

    return Check(
        "Rows with leverage 1",
        False,
        f"The model passes exactly through {counted(len(alone), 'row')}, as it does when a level "
        "occurs once. Such a row has no Cook's distance or leave-one-out error.",
        "Leverage is how much a row's own target decides its fitted value. At 1, the row has a "
        "coefficient to itself, and nothing checks it.",
        lambda: first_that_fits(found.fit, pooling(found), helps),
    )


def _signed(value: float) -> str:
    return f"{value:z.2f}".replace("-", "−")


def _target_transforms(found: RegressionDiagnostics) -> Iterator[Change]:
    recipe = found.recipe
    if recipe.target_transform is None and found.normality.skew > 0:
        possible = choices.target_transforms_for(found.rows)
        for key in ("log" if "log" in possible else "log1p", "sqrt"):
            if key in possible:
                yield Change(f"Fit {key}({recipe.target})", recipe.update(target_transform=key))


def run(found: RegressionDiagnostics) -> list[Check | None]:
    shared = [overfitting(found), collinearity(found)]
    if found.exact:
        why = "Either there are as many columns as rows, or a feature gives the target away."
        return [Check("Exact fit", False, EXACT, why), *shared]
    own = (linearity, even_spread, normality, independence, influence, full_leverage)
    return [*(check(found) for check in own), *shared]
