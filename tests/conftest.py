import os
from pathlib import Path

import pytest


@pytest.fixture(autouse=True)
def _no_saved_projects(monkeypatch):
    """Keeps tests out of the user's data folder. Those that save name a temporary one."""
    monkeypatch.setenv("FEATLIB_PROJECTS", "off")


@pytest.fixture(scope="session")
def reference_data():
    """The folder of public files with known answers."""
    folder = os.environ.get("FEATLIB_REFERENCE_DATA")
    if not folder:
        pytest.skip("FEATLIB_REFERENCE_DATA is not set")
    return Path(folder)
