"""A seeded random walk with the mouse: python -m tests.browser.walk SEED STEPS

It reaches what AppTest cannot: cells, ticked rows and chart points, and clicks made during a run.
"""

import random
import sys
import tempfile
from contextlib import suppress
from pathlib import Path

from playwright.sync_api import Error as PlaywrightError

from featlib.tables.datasets import DATASETS
from tests.app.walk import awkward_files
from tests.browser import driver

PLACES = [
    ("Data", "Columns"),
    ("Diagnostics", "Residuals|Classes"),
    ("Diagnostics", "Residuals|Classes"),
    ("Relevance", "Truth tables"),
]
CONTROLS = "button:enabled:visible:not([role=tab], [data-testid*=Toolbar], [aria-label*=Help])"


def act(page, chance, files, folder):
    """Gives what was done."""
    main, roll = page.get_by_test_id("stMain"), chance.random()
    if roll < 0.15:
        title, tab = chance.choice(PLACES)
        driver.go_to(page, title).locator(f"[role=tab] >> text=/{tab}/").click()
        return f"go to {title}"
    if roll < 0.19:
        driver.choose(page, "Data set", name := chance.choice(list(DATASETS)))
        return f"switch to {name}"
    if roll < 0.23:
        (folder / "own").write_bytes(files[number := chance.randrange(len(files))])
        driver.upload(page, folder / "own")
        return f"upload file {number}"
    if roll < 0.5:
        area = main if chance.random() < 0.7 else page.get_by_test_id("stSidebarUserContent")
        control = chance.choice(area.locator(CONTROLS).all())
        label = control.inner_text()
        control.click()
        return f"click {label!r}"
    shown = main.locator("[data-testid=stDataFrame], [data-testid=stVegaLiteChart]")
    part = chance.choice(shown.all())
    part.scroll_into_view_if_needed()
    box = part.bounding_box()

    def somewhere():
        x = chance.choice([15, chance.random() * box["width"]])  # 15 is where rows are ticked
        return box["x"] + x, box["y"] + chance.random() * box["height"]

    page.mouse.move(*somewhere())
    page.mouse.down()
    if dragged := chance.random() < 0.5:
        page.mouse.move(*somewhere(), steps=3)
    page.mouse.up()
    return f"{'drag' if dragged else 'click'} in {part.get_attribute('data-testid')}"


def walk(page, seed, steps):
    """Gives the steps that were taken; one whose target was gone or covered is passed over."""
    chance, files, done = random.Random(seed), awkward_files(), []
    with tempfile.TemporaryDirectory() as folder:
        for _ in range(steps):
            page.set_default_timeout(3000)
            with suppress(PlaywrightError, IndexError):
                done.append(act(page, chance, files, Path(folder)))
            page.set_default_timeout(90_000)
            if chance.random() < 0.7:  # otherwise the next step may interrupt this one's run
                driver.settle(page)
                page.keyboard.press("Escape")
            assert not driver.faults(page), f"Seed {seed}: {done[-4:]}"
    assert not driver.faults(driver.settle(page)), f"Seed {seed}: {done[-4:]}"
    return done


if __name__ == "__main__":
    first, total = map(int, sys.argv[1:3])
    taken = []
    with driver.serve(env={"FEATLIB_HOSTED": "1"}) as (url, _), driver.chromium() as browser:
        for each in range(first, first + total // 50):
            visitor = driver.visit(browser, f"{url}/data")
            try:
                taken += walk(visitor, each, 50)
            except AssertionError as error:
                print(error, flush=True)
            visitor.context.close()
    print(f"Took {len(taken):,} steps, {sum(' in st' in x for x in taken):,} in tables and charts.")
