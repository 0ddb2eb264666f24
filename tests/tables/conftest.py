from dataclasses import replace
from io import BytesIO

import pytest

from featlib.runtime import limits
from featlib.tables.reader import read_file


@pytest.fixture
def read():
    """read_file for a file's text or bytes."""

    def read(content, **options):
        return read_file(
            BytesIO(content.encode() if isinstance(content, str) else content), **options
        )

    return read


@pytest.fixture
def read_cells(read):
    """The reading of a tab-separated file with the given cells as its column x."""

    def read_cells(cells, **options):
        return read("n\tx\n" + "".join(f"7\t{cell}\n" for cell in cells), **options)

    return read_cells


@pytest.fixture
def set_limits(monkeypatch):
    def set_limits(**changes):
        monkeypatch.setattr(limits, "current", lambda: replace(limits.LOCAL, **changes))

    return set_limits
