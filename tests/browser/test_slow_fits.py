"""Clicks made during a slow fit."""

import sys
from contextlib import suppress
from pathlib import Path

import pytest

import featlib as fl
from featlib.export import link
from tests.browser import driver

FEATURES = [fl.Feature(name, transform="yeo_johnson") for name in ("carat", "x", "y", "z")]
SLOW = fl.Recipe("price", FEATURES, folds=400)  # minutes of work


def busy_threads(page, server):
    def ticks():
        found = {}
        for path in Path(f"/proc/{server.pid}/task").glob("*/stat"):
            with suppress(OSError):  # it has just ended
                found[path] = int(path.read_text().rpartition(")")[2].split()[11])
        return found

    before = ticks()
    page.wait_for_timeout(2000)
    return sum(count > before.get(path, 0) + 1 for path, count in ticks().items())


@pytest.mark.skipif(sys.platform != "linux", reason="reads the server's threads from /proc")
def test_fifteen_quick_clicks_leave_one_fit_running(browser):
    with driver.serve() as (url, server):
        page = browser.new_page()
        page.set_default_timeout(90_000)
        page.goto(f"{url}/?data=diamonds&recipe={link.encode(SLOW)}")
        page.get_by_text("Fitting…").wait_for()
        page.get_by_text("Folds and missing values").click()
        seed = page.get_by_test_id("stNumberInput").filter(has_text="Seed")
        for _ in range(15):
            seed.get_by_test_id("stNumberInputStepUp").click()
            page.wait_for_timeout(300)
        assert any(busy_threads(page, server) == 1 for _ in range(8))
        assert seed.locator("input").input_value() == "15"
        page.close()
        page = browser.new_page()
        assert any(busy_threads(page, server) == 0 for _ in range(8))
        page.close()
