import pytest

from tests.app.walk import walk


@pytest.mark.parametrize("seed", range(6))
def test_no_sequence_of_clicks_reaches_a_traceback(seed, monkeypatch):
    monkeypatch.setenv("FEATLIB_HOSTED", "1")  # its time budgets keep searches short
    assert not walk(seed, 25).exception
