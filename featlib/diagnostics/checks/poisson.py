"""Whether counts vary as much as a Poisson model says, in plain words."""

import numpy as np

from featlib.diagnostics.base import LEVEL, Check, p_is
from featlib.diagnostics.checks.common import collinearity, overfitting, separation
from featlib.diagnostics.checks.independence import independence
from featlib.diagnostics.checks.regression import full_leverage, influence
from featlib.diagnostics.poisson import PoissonDiagnostics
from featlib.models.changes import Change, first_that_fits

_SLIGHT, _PLAIN = 1.2, 2


def overdispersion(found: PoissonDiagnostics) -> Check | None:
    dispersion, p, recipe = found.dispersion, found.overdispersion_p, found.recipe
    if np.isnan(dispersion) or np.isnan(p):
        return None
    # A few wild rows raise the test's own variance, so a large dispersion needs no test.
    is_over = dispersion > _PLAIN or (dispersion > _SLIGHT and p < LEVEL)
    times = f"{dispersion:,.0f}" if dispersion >= 100 else f"{dispersion:.3g}"
    finding = f"The rows vary {times} times as much as Poisson counts would"
    if not is_over:
        ok, reading = True, f"No sign of overdispersion (dispersion {times}, {p_is(p)})."
    elif recipe.penalised:
        ok, reading = True, f"{finding}, which leaves the predictions sound."
    elif recipe.standard_errors == "classical":
        ok, reading = False, f"{finding}, so classical standard errors are too small."
    else:
        ok, reading = True, f"{finding}, which the standard errors and intervals allow for."
    robust = Change("Use HC3 standard errors", recipe.update(standard_errors="hc3"))
    return Check(
        "Overdispersion",
        ok,
        reading,
        "A Poisson count's variance equals its mean, and real counts often vary more. The "
        "estimates stay sound. Classical standard errors do not, and HC3 and clustered ones do.",
        lambda: first_that_fits(found.fit, [robust]),
    )


def run(found: PoissonDiagnostics) -> list[Check | None]:
    own = (separation, overdispersion, independence, influence, full_leverage)
    return [check(found) for check in (*own, overfitting, collinearity)]
