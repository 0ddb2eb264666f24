"""Starting the app, and working it in Chromium as a user would."""

import os
import shutil
import socket
import subprocess
import sys
import time
import urllib.request
from contextlib import contextmanager
from pathlib import Path

from playwright.sync_api import sync_playwright

ROOT = Path(__file__).resolve().parents[2]
CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")
LAUNCHER = (sys.executable, "-m", "featlib.ui.launcher")


@contextmanager
def serve(*arguments, command=LAUNCHER, cwd=ROOT, env=None, projects="off", port=0):
    """Run the app on a loopback port. Gives its URL and its process.

    It never uses the user's data folder. It saves in `projects` if that is given, and otherwise
    saves nothing, so that each visitor starts afresh.
    """
    with socket.create_server(("127.0.0.1", port)) as probe:
        port = probe.getsockname()[1]
    flags = [f"--server.port={port}", "--server.headless=true"]
    server = subprocess.Popen(
        [*command, *map(str, arguments), *flags],
        cwd=cwd,
        env=os.environ | {"FEATLIB_PROJECTS": str(projects)} | (env or {}),
        stdout=subprocess.DEVNULL,
    )
    url = f"http://127.0.0.1:{port}"
    direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    try:
        for _ in range(600):
            assert server.poll() is None, "the app did not start"
            try:
                direct.open(f"{url}/_stcore/health", timeout=5).close()
                break
            except OSError:
                time.sleep(0.1)
        yield url, server
    finally:
        server.kill()
        server.wait()


@contextmanager
def chromium(emulate_gpu=False):
    """As on a computer with no GPU, where only WebGL is emulated; or with the whole page painted
    through an emulated one."""
    painting = "--use-angle=swiftshader" if emulate_gpu else "--disable-gpu"
    flags = [painting, "--enable-unsafe-swiftshader", "--disable-quic"]
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=CHROMIUM, args=flags)
        yield browser
        browser.close()


def visit(browser, url, width=1440, height=900, theme="light"):
    """A new visitor's page, once it has loaded."""
    context = browser.new_context(viewport={"width": width, "height": height}, color_scheme=theme)
    page = context.new_page()
    page.set_default_timeout(90_000)
    page.goto(url)
    page.locator("h1").first.wait_for()
    return settle(page)


def settle(page):
    """Wait until the script has been idle for a moment."""
    idle = "[data-testid=stApp][data-test-script-state=notRunning]"
    quiet = 0
    while quiet < 4:
        page.wait_for_timeout(100)
        quiet = quiet + 1 if page.locator(idle).count() else 0
        page.locator(idle).wait_for()
    return page


def choose(page, label, option):
    """Pick an option of a select box or a multiselect."""
    box = page.get_by_role("combobox", name=label).first
    box.click()
    box.fill(option)
    page.get_by_role("option", name=option, exact=True).first.click()
    page.keyboard.press("Escape")
    return settle(page)


def click(page, name, role="button"):
    page.get_by_role(role, name=name).first.click()
    return settle(page)


def page_link(page, title):
    """A page's link, with its menu opened if it is in one."""
    links = "[data-testid=stTopNavLink], [data-testid=stTopNavDropdownLink]"
    link = page.locator(links).filter(has_text=title, visible=True).last
    if not link.count():
        page.get_by_test_id("stTopNavSection").filter(visible=True).last.click()
    return link


def go_to(page, title):
    page_link(page, title).click()
    return settle(page)


def upload(page, path):
    page.get_by_test_id("stSidebar").get_by_role("button", name="Upload").first.click()
    page.get_by_test_id("stPopoverBody").locator("input[type=file]").set_input_files(path)
    page.get_by_test_id("stPopoverBody").wait_for(state="detached")
    return settle(page)


def metrics(page):
    return page.get_by_test_id("stMetricValue").all_inner_texts()


def faults(page):
    """Whatever shows that the page broke."""
    return page.locator("[data-testid=stException], .katex-error").all_inner_texts()
