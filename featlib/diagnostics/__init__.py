"""How far a fit can be trusted: statistics, checks in plain words, and the rows behind them."""

from featlib.diagnostics.base import Check, Diagnostics, RunChecks
from featlib.diagnostics.checks import classification as classification_checks
from featlib.diagnostics.checks import poisson as poisson_checks
from featlib.diagnostics.checks import regression as regression_checks
from featlib.diagnostics.classification import ClassificationDiagnostics
from featlib.diagnostics.filling import filled_estimates
from featlib.diagnostics.poisson import PoissonDiagnostics
from featlib.diagnostics.regression import RegressionDiagnostics
from featlib.diagnostics.residuals import ResidualDiagnostics
from featlib.models.fitted import FittedModel

__all__ = [
    "Check",
    "ClassificationDiagnostics",
    "Diagnostics",
    "PoissonDiagnostics",
    "RegressionDiagnostics",
    "ResidualDiagnostics",
    "diagnose",
    "filled_estimates",
]

FAMILY_DIAGNOSTICS: dict[str, tuple[type[Diagnostics], RunChecks]] = {
    "linear": (RegressionDiagnostics, regression_checks.run),
    "logistic": (ClassificationDiagnostics, classification_checks.run),
    "poisson": (PoissonDiagnostics, poisson_checks.run),
}


def diagnose(fit: FittedModel) -> Diagnostics:
    """The diagnostics of the fit's family. Each is worked out when first asked for."""
    kind, run_checks = FAMILY_DIAGNOSTICS[fit.family.name]
    return kind(fit, run_checks)
