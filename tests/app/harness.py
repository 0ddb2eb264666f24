"""The app under AppTest."""

from pathlib import Path
from unittest.mock import patch

from streamlit.runtime.pages_manager import PagesManager
from streamlit.testing.v1 import AppTest

from featlib.ui.workspace import Workspace

ROOT = Path(__file__).resolve().parents[2]


def open_app(page="model", data="tips", recipe=None):
    """`data` is a built-in table's name, a DataFrame, or a file's bytes."""
    space = Workspace()
    if isinstance(data, str):
        space.switch(data)
    else:
        space.open_file("own.csv", data if isinstance(data, bytes) else data.to_parquet())
    space.project.edit(recipe)
    app = AppTest.from_file(ROOT / "app.py", default_timeout=120)
    app.session_state["workspace"] = space
    run(app)
    return app if page == "model" else run(app.switch_page(f"pages/{page}.py"))


def run(changed):
    """Rerun after a change to the app or a widget, and insist that nothing broke."""
    # AppTest would run each page without app.py, as a server does only on its first request.
    with patch.object(PagesManager, "is_pages_directory_enabled", False):
        app = changed.run()
    assert not app.exception, "\n".join([app.exception[0].message, *app.exception[0].stack_trace])
    return app


def widget(app, kind, label):
    return next(each for each in getattr(app, kind) if each.label == label)


def project_of(app):
    return app.session_state["workspace"].project
