"""A page that waits its turn, and a callback that a newer click overtakes."""

from contextlib import suppress

import pytest
from streamlit.delta_generator import DeltaGenerator

from featlib.runtime import limits, running
from featlib.ui import binding, navigation
from featlib.ui.jobs import WAITING
from tests.app.harness import open_app
from tests.extremes.test_running import Unwanted, Worker, claim


def test_a_page_says_that_it_waits_until_it_has_its_turn(monkeypatch):
    other, said = Worker(claim(limits.current().running_bytes)), []
    assert other.step()
    show = DeltaGenerator.info

    def info(place, body, **options):
        said.append(body)
        show(place, body, **options)
        other.finish()

    monkeypatch.setattr(DeltaGenerator, "info", info)
    monkeypatch.setattr(navigation, "_UNNOTICED_SECONDS", 0)
    app = open_app()
    assert said == [WAITING]
    assert app.metric
    assert WAITING not in [each.value for each in app.info]


@pytest.mark.parametrize(("slow_after", "is_done"), [(1000, True), (-1, False)])
def test_a_newer_click_ends_only_a_slow_callback(slow_after, is_done, monkeypatch):
    def superseded():
        raise Unwanted

    def action():
        running.checkpoint()
        running.checkpoint()
        done.append(1)

    done = []
    monkeypatch.setattr(binding, "end_if_superseded", superseded)
    monkeypatch.setattr(running, "_LISTEN_SECONDS", 0.0)
    monkeypatch.setattr(running, "_SLOW_SECONDS", slow_after)
    with suppress(Unwanted):
        binding.guarded(action)()
    assert bool(done) == is_done
