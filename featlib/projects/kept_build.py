"""What a project keeps of its last build. The honest score takes too long to work out again."""

import math
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd

from featlib.building.honest import HonestBuild
from featlib.errors import FeatlibError
from featlib.features.recipe import Recipe
from featlib.lab import Lab
from featlib.models.fitted import FittedModel

_MODELS = ("Built model", "Plain model", "Gradient boosting", "Constant model")


@dataclass(frozen=True, eq=False)
class KeptBuild:
    recipe: Recipe
    scores: pd.DataFrame  # as HonestBuild.table
    notes: tuple[str, ...]
    loss: float  # the model's own, cross-validated, by which its rows are known again

    @classmethod
    def of(cls, fit: FittedModel, honest: HonestBuild) -> Self:
        return cls(fit.recipe, honest.table, tuple(honest.notes), _loss(fit))

    def holds_for(self, lab: Lab) -> bool:
        """Whether this table gives the model that was scored."""
        try:
            fit = lab.fit(self.recipe)
        except FeatlibError:
            return False
        return math.isclose(_loss(fit), self.loss, rel_tol=1e-6)

    def to_fields(self) -> dict[str, Any]:
        known = self.scores.astype(object).where(np.isfinite(self.scores), None)  # JSON has no NaN
        return {
            "recipe": self.recipe.to_fields(),
            "scores": known.to_dict("index"),
            "notes": self.notes,
            "loss": self.loss,
        }

    @classmethod
    def from_fields(cls, fields: dict[str, Any]) -> Self:
        scores = pd.DataFrame({name: dict(fields["scores"][name]) for name in _MODELS}, dtype=float)
        return cls(
            Recipe.from_fields(fields["recipe"]),
            scores.T,
            tuple(map(str, fields["notes"])),
            float(fields["loss"]),
        )


def _loss(fit: FittedModel) -> float:
    return float(fit.metrics.at["cv", fit.family.loss])
