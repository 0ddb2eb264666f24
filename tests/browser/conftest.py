import os

import pytest

from tests.browser import driver


@pytest.fixture(scope="module")  # while Playwright is open, no other test can start its own
def browser():
    if not driver.CHROMIUM:
        refuse = pytest.fail if os.environ.get("FEATLIB_REQUIRE_BROWSER") else pytest.skip
        refuse("the browser tests need chromium on PATH")
    with driver.chromium() as running:
        yield running


@pytest.fixture(scope="module")
def url(browser):
    with driver.serve() as (address, _):
        yield address


@pytest.fixture
def visit(browser, url):
    yield lambda path="", **options: driver.visit(browser, url + path, **options)
    for context in browser.contexts:
        context.close()
