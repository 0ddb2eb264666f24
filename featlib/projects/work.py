"""What a user has done with one table, as a plain value that can be written as JSON."""

import json
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any, Self

from featlib.errors import FeatlibError
from featlib.features.recipe import Recipe
from featlib.projects.kept_build import KeptBuild
from featlib.studies.comparison import Pin

FORMAT_VERSION = 1
MOST_PINS = 200  # each is fitted again when its project opens


@dataclass(frozen=True)
class Layout:
    """Enough of a table to know it again."""

    kinds: dict[str, str] = field(default_factory=dict)  # by column
    rows: int = 0
    sheet: str | int | None = None

    @property
    def sheet_option(self) -> dict[str, Any]:
        return {} if self.sheet is None else {"sheet": self.sheet}

    def shared_with(self, other: "Layout") -> int:
        """How many columns the two have in common."""
        return len(self.kinds.keys() & other.kinds.keys())

    def likeness(self, other: "Layout") -> float:
        """From 0, up to 1 if the other has all these columns. Another kind counts for half."""
        same_kind = len(self.kinds.items() & other.kinds.items())
        return (self.shared_with(other) + same_kind) / (2 * max(len(self.kinds), 1))


@dataclass(frozen=True)
class Work:
    recipe: Recipe
    pins: tuple[Pin, ...] = ()
    options: dict[str, Any] = field(default_factory=dict)  # the reading options that were set
    layout: Layout = field(default_factory=Layout)
    build: KeptBuild | None = None
    left_out: tuple[str, ...] = ()  # the columns that Build may not use

    def to_fields(self) -> dict[str, Any]:
        return {
            "options": self.options,
            "sheet": self.layout.sheet,
            "rows": self.layout.rows,
            "columns": self.layout.kinds,
            "recipe": json.loads(self.recipe.to_json()),
            "pins": pins_to_fields(self.pins),
            "build": self.build and self.build.to_fields(),
            "left_out": self.left_out,
        }

    @classmethod
    def from_fields(cls, fields: dict[str, Any]) -> Self:
        return cls(
            Recipe.from_json(json.dumps(fields["recipe"])),
            pins_from_fields(fields["pins"]),
            dict(fields["options"]),
            Layout(dict(fields["columns"]), int(fields["rows"]), fields["sheet"]),
            KeptBuild.from_fields(fields["build"]) if fields.get("build") else None,
            tuple(map(str, fields.get("left_out", ()))),
        )


def pins_to_fields(pins: Sequence[Pin]) -> list[dict[str, Any]]:
    return [{"name": pin.name, "recipe": json.loads(pin.recipe.to_json())} for pin in pins]


def pins_from_fields(fields: Any) -> tuple[Pin, ...]:
    """Without scores, which are always worked out from the table."""
    with well_formed("list of pinned models"):
        check_pin_count(len(fields))
        return tuple(
            Pin(str(pin["name"]), Recipe.from_json(json.dumps(pin["recipe"])), None)
            for pin in fields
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
    if version != FORMAT_VERSION:
        raise FeatlibError(
            f"The project has format {version}, and this Feature Lab reads format "
            f"{FORMAT_VERSION}. Upgrade Feature Lab."
        )
    return fields


@contextmanager
def well_formed(what: str) -> Iterator[None]:
    """Turns the errors that JSON of the wrong shape causes into a message."""
    try:
        yield
    except FeatlibError:
        raise
    except KeyError as error:
        raise FeatlibError(f"The {what} is damaged: it lacks {error}.") from None
    except (TypeError, ValueError, OverflowError, RecursionError) as error:
        raise FeatlibError(f"The {what} is damaged ({error}).") from None
