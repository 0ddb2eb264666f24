"""Streamlit keeps old widgets' callbacks for ever, and with them all that they close over."""

import gc
from types import FunctionType, ModuleType

import pytest
import streamlit as st

import featlib as fl
from featlib.engine.design import Design
from featlib.features.columns import Columns, Levels
from featlib.features.rows import Rows
from featlib.fit import Fit
from featlib.models.model import Scored
from featlib.projects.project import Project
from featlib.ui.navigation import PAGES
from featlib.ui.workspace import Workspace
from tests.app.harness import open_app, run

RECIPE = fl.Recipe("mpg", ["origin", "horsepower", "weight"])
HEAVY = Fit | Design | Rows | Levels | Scored


def held_by(callback):
    """All that it keeps alive, but for the visitor's state, which is released in its own time."""
    seen, waiting = {}, [callback]
    while waiting:
        each = waiting.pop()
        if id(each) in seen or isinstance(each, Project | Workspace | Columns | type | ModuleType):
            continue
        seen[id(each)] = each
        if isinstance(each, FunctionType):
            waiting += [each.__closure__, each.__defaults__]
        else:
            waiting += gc.get_referents(each)
    return seen.values()


@pytest.mark.parametrize("page", PAGES)
def test_no_callback_or_download_holds_a_fit_or_its_rows(page, monkeypatch):
    downloads = []
    monkeypatch.setattr(st, "download_button", lambda _, make, *a, **k: downloads.append(make))
    app = open_app(page, "cars", RECIPE)
    for label in [
        tab.label for tab in app.tabs if page in ("features", "diagnostics", "predict", "export")
    ]:
        app.session_state[f"{page} tab"] = label
        run(app)
    widgets = app.session_state._state._state._new_widget_state.widget_metadata
    assert any(widget.callback for widget in widgets.values())
    for key, widget in widgets.items():
        held = held_by((widget.callback, widget.callback_args, widget.serializer))
        assert not [type(x) for x in held if isinstance(x, HEAVY)], key
    for make in downloads:
        assert not [type(x) for x in held_by(make) if isinstance(x, HEAVY)]
        assert make()
