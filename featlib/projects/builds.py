"""Builds as a project keeps them. Their honest scores take too long to work out again."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd

from featlib.building.honest import HonestBuild
from featlib.building.run import Step
from featlib.errors import FeatlibError
from featlib.features import checks
from featlib.features.recipe import Recipe
from featlib.lab import Lab

MOST_BUILDS = 6
BUILT = "Built model"


@dataclass(frozen=True, eq=False)
class KeptBuild:
    steps: tuple[Step, ...]
    best: int
    notes: tuple[str, ...]
    loss: float  # the chosen model's own, cross-validated, by which its rows are known again
    scores: pd.DataFrame | None = None  # as HonestBuild.table
    by_step: pd.DataFrame | None = None  # as HonestBuild.by_step

    @classmethod
    def of(cls, lab: Lab, steps: Sequence[Step], best: int, notes: Sequence[str]) -> Self:
        return cls(tuple(steps), best, tuple(notes), _loss(lab, steps[best].recipe))

    @property
    def recipe(self) -> Recipe:
        return self.steps[self.best].recipe

    def with_honest(self, honest: HonestBuild) -> Self:
        notes = *self.notes, *honest.notes
        return replace(self, notes=notes, scores=honest.table, by_step=honest.by_step)

    def scores_at(self, step: int) -> pd.DataFrame | None:
        """The honest table, with this step's model as the built one."""
        if self.scores is None or self.by_step is None:
            return self.scores
        scores = self.scores.copy()
        scores.loc[BUILT] = self.by_step.iloc[step]
        return scores

    def step_of(self, recipe: Recipe) -> int | None:
        return self._step_by_recipe.get(_as_scored(recipe))

    def holds_for(self, lab: Lab) -> bool:
        """Whether this table gives the model that was scored."""
        try:
            return math.isclose(_loss(lab, self.recipe), self.loss, rel_tol=1e-6)
        except FeatlibError:
            return False

    @cached_property
    def fields(self) -> dict[str, Any]:
        """A step holds only what sets it apart from the chosen one. Saved on every click."""
        chosen = self.recipe.to_fields()
        return {
            "recipe": chosen,
            "scores": _table_to_fields(self.scores),
            "notes": self.notes,
            "loss": self.loss,
            "best": self.best,
            "steps": [_step_to_fields(step, chosen) for step in self.steps],
            "by_step": _table_to_fields(self.by_step),
        }

    @classmethod
    def from_fields(cls, fields: dict[str, Any]) -> Self:
        """Release 0.3.0 kept no steps, so there the chosen model is the only one."""
        chosen, loss = fields["recipe"], float(fields["loss"])
        stored = fields.get("steps") or [{"edit": "The built model", "score": loss, "changes": {}}]
        steps = tuple(_step(number, own, chosen) for number, own in enumerate(stored))
        best = checks.whole("chosen step", fields.get("best", 0), 0, len(steps) - 1)
        scores, by_step = _table(fields["scores"]), _table(fields.get("by_step"))
        if by_step is not None and len(by_step) != len(steps):
            raise ValueError("a build's scores do not match its steps")
        return cls(steps, best, tuple(map(str, fields["notes"])), loss, scores, by_step)

    @cached_property
    def _step_by_recipe(self) -> dict[Recipe, int]:
        steps = [*self.steps, self.steps[self.best]]
        return {_as_scored(step.recipe): step.number for step in steps}


class BuiltModel(NamedTuple):
    build: KeptBuild
    step: int

    @property
    def scores(self) -> pd.DataFrame | None:
        return self.build.scores_at(self.step)


def built_model(builds: Sequence[KeptBuild], recipe: Recipe) -> BuiltModel | None:
    """The step that this recipe is. Of several: one with the same columns ruled out, then one with
    an honest score, then the latest."""

    def merit(build: KeptBuild) -> tuple[bool, bool]:
        return build.recipe.ruled_out == recipe.ruled_out, build.scores is not None

    for build in sorted(builds, key=merit)[::-1]:
        if (step := build.step_of(recipe)) is not None:
            return BuiltModel(build, step)
    return None


def with_build(builds: Sequence[KeptBuild], new: KeptBuild) -> tuple[KeptBuild, ...]:
    """With this one as the latest. A repeat with no honest score yet takes the earlier one's."""
    path = [step.recipe for step in new.steps]
    same = [each for each in builds if [step.recipe for step in each.steps] == path]
    others = [each for each in builds if each not in same]
    return (*others, same[0] if same and new.scores is None else new)[-MOST_BUILDS:]


def _as_scored(recipe: Recipe) -> Recipe:
    """Without the settings that change no prediction."""
    return recipe.update(
        ruled_out=(),
        standard_errors="classical",
        cluster_by=None,
        formulas={name: dict(recipe.formulas)[name] for name in recipe.formulas_in_use},
    )


def _loss(lab: Lab, recipe: Recipe) -> float:
    fit = lab.fit(recipe)
    return float(fit.metrics.at["cv", fit.family.loss])


def _step_to_fields(step: Step, chosen: dict[str, Any]) -> dict[str, Any]:
    """A field that the step leaves at its default is null."""
    own = step.recipe.to_fields()
    changes = {name: own.get(name) for name in chosen | own if own.get(name) != chosen.get(name)}
    return {"edit": step.edit, "score": step.score, "changes": changes}


def _step(number: int, fields: dict[str, Any], chosen: dict[str, Any]) -> Step:
    own = {name: x for name, x in (chosen | fields["changes"]).items() if x is not None}
    recipe = Recipe.from_fields(own)
    terms = len(recipe.features) + len(recipe.interactions)
    return Step(number, str(fields["edit"]), terms, float(fields["score"]), recipe)


def _table_to_fields(table: pd.DataFrame | None) -> dict[Any, Any] | None:
    if table is None:
        return None
    return table.astype(object).where(np.isfinite(table), None).to_dict("index")  # JSON has no NaN


def _table(fields: dict[str, Any] | None) -> pd.DataFrame | None:
    if fields is None:
        return None
    return pd.DataFrame({name: dict(row) for name, row in fields.items()}, dtype=float).T
