"""What a user has done with one table, as a plain value that can be written as JSON."""

import json
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, Self

from featlib.errors import FeatlibError, check_format, well_formed
from featlib.features.recipe import Recipe
from featlib.projects.builds import MOST_BUILDS, KeptBuild
from featlib.studies.comparison import Pin

FORMAT_VERSION = 1
MOST_PINS = 200  # each is fitted again when its project opens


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


@dataclass(frozen=True)
class Work:
    recipe: Recipe
    pins: tuple[Pin, ...] = ()
    options: dict[str, Any] = field(default_factory=dict)  # the reading options that were set
    layout: TableOutline = field(default_factory=TableOutline)
    builds: tuple[KeptBuild, ...] = ()  # the latest last

    def to_fields(self) -> dict[str, Any]:
        return {
            "options": self.options,
            "sheet": self.layout.sheet,
            "rows": self.layout.rows,
            "columns": self.layout.kinds,
            "recipe": self.recipe.to_fields(),
            "pins": pins_to_fields(self.pins),
            "builds": [build.fields for build in self.builds],
        }

    @classmethod
    def from_fields(cls, fields: dict[str, Any]) -> Self:
        """Release 0.3.0 kept one `build`, and its `left_out` columns beside the recipe."""
        recipe = Recipe.from_fields(fields["recipe"])
        builds = fields.get("builds") or list(filter(None, [fields.get("build")]))
        return cls(
            recipe.update(ruled_out=[*recipe.ruled_out, *fields.get("left_out", ())]),
            pins_from_fields(fields["pins"]),
            dict(fields["options"]),
            TableOutline(dict(fields["columns"]), int(fields["rows"]), fields["sheet"]),
            tuple(map(KeptBuild.from_fields, builds[-MOST_BUILDS:])),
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
    return json.dumps({"format": FORMAT_VERSION, **fields}).encode()


def read_document(text: bytes) -> dict[str, Any]:
    with well_formed("project"):
        fields = json.loads(text)
        version = int(fields["format"])
    check_format("project", version, FORMAT_VERSION)
    return fields
