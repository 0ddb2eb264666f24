"""The one exception that featlib raises for bad input."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager


class FeatlibError(ValueError):
    """Bad input. The message names the column, the cause and the way out, and is safe to show."""


def listed(names: Iterable[object], most: int = 5) -> str:
    """Quote a few names for a message.

    >>> listed("abcd", most=2)
    "'a', 'b' and 2 more"
    """
    quoted = [f"'{name}'" for name in names]
    if len(quoted) > most:
        quoted[most:] = [f"{len(quoted) - most:,} more"]
    return " and ".join(filter(None, [", ".join(quoted[:-1]), *quoted[-1:]]))


def counted(count: int, noun: str, plural: str | None = None) -> str:
    """
    >>> counted(1, "row"), counted(1200, "row")
    ('1 row', '1,200 rows')
    """
    return f"{count:,} {noun if count == 1 else plural or noun + 's'}"


@contextmanager
def well_formed(what: str) -> Iterator[None]:
    """Turns the errors that JSON of the wrong shape causes into a message."""
    try:
        yield
    except FeatlibError:
        raise
    except KeyError as error:
        raise FeatlibError(f"The {what} is damaged: it lacks {error}.") from None
    except (
        TypeError,
        ValueError,
        IndexError,
        AttributeError,
        OverflowError,
        RecursionError,
    ) as error:
        raise FeatlibError(f"The {what} is damaged ({error}).") from None


def check_format(what: str, version: object, known: int) -> None:
    if version != known:
        raise FeatlibError(
            f"The {what} has format {version}, and this Feature Lab reads format {known}. "
            "Upgrade Feature Lab."
        )
