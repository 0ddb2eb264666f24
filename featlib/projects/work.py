"""What a user has done with one table, as a plain value that can be written as JSON."""

import json
import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, Self

import numpy as np
import pandas as pd

from featlib.building.honest import HonestBuild
from featlib.errors import FeatlibError, check_format, well_formed
from featlib.features.recipe import Recipe
from featlib.lab import Lab
from featlib.models.fitted import FittedModel
from featlib.studies.comparison import Pin

FORMAT_VERSION = 1
MOST_PINS = 200  # each is fitted again when its project opens
_MODELS = ("Built model", "Plain model", "Gradient boosting", "Constant model")


@dataclass(frozen=True)
class TableOutline:
    """Enough of a table to know it again."""

    kinds: dict[str, str] = field(default_factory=dict)  # by column
    rows: int = 0
    sheet: str | int | None = None

    @property
    def sheet_option(self) -> dict[str, Any]:
        return {} if self.sheet is None else {"sheet": self.sheet}

    def shared_with(self, other: TableOutline) -> int:
        """How many columns the two have in common."""
        return len(self.kinds.keys() & other.kinds.keys())

    def likeness(self, other: TableOutline) -> float:
        """From 0, up to 1 if the other has all these columns. Another kind counts for half."""
        same_kind = len(self.kinds.items() & other.kinds.items())
        return (self.shared_with(other) + same_kind) / (2 * max(len(self.kinds), 1))


@dataclass(frozen=True, eq=False)
class KeptBuild:
    """What is kept of the last build. Its honest score takes too long to work out again."""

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


@dataclass(frozen=True)
class Work:
    recipe: Recipe
    pins: tuple[Pin, ...] = ()
    options: dict[str, Any] = field(default_factory=dict)  # the reading options that were set
    layout: TableOutline = field(default_factory=TableOutline)
    build: KeptBuild | None = None
    left_out: tuple[str, ...] = ()  # the columns that Build may not use

    def to_fields(self) -> dict[str, Any]:
        return {
            "options": self.options,
            "sheet": self.layout.sheet,
            "rows": self.layout.rows,
            "columns": self.layout.kinds,
            "recipe": self.recipe.to_fields(),
            "pins": pins_to_fields(self.pins),
            "build": self.build and self.build.to_fields(),
            "left_out": self.left_out,
        }

    @classmethod
    def from_fields(cls, fields: dict[str, Any]) -> Self:
        return cls(
            Recipe.from_fields(fields["recipe"]),
            pins_from_fields(fields["pins"]),
            dict(fields["options"]),
            TableOutline(dict(fields["columns"]), int(fields["rows"]), fields["sheet"]),
            KeptBuild.from_fields(fields["build"]) if fields.get("build") else None,
            tuple(map(str, fields.get("left_out", ()))),
        )


def pins_to_fields(pins: Sequence[Pin]) -> list[dict[str, Any]]:
    return [{"name": pin.name, "recipe": pin.recipe.to_fields()} for pin in pins]


def pins_from_fields(fields: Any) -> tuple[Pin, ...]:
    """Without scores, which are always worked out from the table."""
    with well_formed("list of pinned models"):
        check_pin_count(len(fields))
        return tuple(
            Pin(str(pin["name"]), Recipe.from_fields(pin["recipe"]), None) for pin in fields
        )


def check_pin_count(count: int) -> None:
    if count > MOST_PINS:
        raise FeatlibError(f"A project holds at most {MOST_PINS} pinned models. Remove some.")


def write_document(**fields: Any) -> bytes:
    return json.dumps({"format": FORMAT_VERSION, **fields}, indent=2).encode()


def read_document(text: bytes) -> dict[str, Any]:
    with well_formed("project"):
        fields = json.loads(text)
        version = int(fields["format"])
    check_format("project", version, FORMAT_VERSION)
    return fields


def _loss(fit: FittedModel) -> float:
    return float(fit.metrics.at["cv", fit.family.loss])
