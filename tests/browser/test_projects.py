"""No reload, restart or upload costs a table, a model or a pin."""

import socket
import sys

import pytest
from playwright.sync_api import expect

import featlib as fl
from tests.browser import driver
from tests.browser.driver import choose, click, go_to, metrics, settle, upload
from tests.projects.test_revisions import TIPS, csv, workbook

STALLING = (sys.executable, "-m", "tests.browser.stalling")


def reloaded(page):
    page.reload()
    page.locator("h1").first.wait_for()
    return settle(page)


def data_sets(page):
    page.get_by_role("combobox", name="Data set").click()
    page.get_by_role("option").first.wait_for()
    names = page.get_by_role("option").all_inner_texts()
    page.keyboard.press("Escape")
    return names


def port_of(url):
    return int(url.rpartition(":")[2])


def test_a_workbook_is_corrected_reloaded_and_there_after_a_restart(browser, tmp_path):
    file, saved = tmp_path / "bills.xlsx", tmp_path / "projects"
    cars = fl.load_dataset("cars")
    file.write_bytes(workbook(cars=cars, bills=TIPS))
    with driver.serve(projects=saved) as (url, _):
        page = upload(driver.visit(browser, f"{url}/data"), file)
        choose(click(page, "How it was read", "tab"), "Sheet", "bills")
        scores = metrics(click(choose(go_to(page, "Model"), "Target", "total_bill"), "Pin"))

        file.write_bytes(workbook(cars=cars, bills=TIPS.assign(waiter="Ann")))
        message = upload(page, file).get_by_text("Kept the reading options")
        assert (
            message.bounding_box()["y"] > page.get_by_test_id("stHeader").bounding_box()["height"]
        )
        assert metrics(page) == scores
        expect(reloaded(page).get_by_test_id("stMetricValue")).to_have_text(scores, timeout=60_000)
        assert "?" not in page.url
        page.context.close()

    with driver.serve(projects=saved) as (url, _):
        page = driver.visit(browser, url)
        assert data_sets(page)[:3] == ["bills.xlsx (2)", "bills.xlsx", "tips"]
        assert metrics(choose(page, "Data set", "bills.xlsx (2)")) == scores
        expect(page.get_by_role("button", name="Pinned")).to_be_visible()
        click(click(click(page, "Projects"), "Delete"), "Delete it for good", "menuitem")
        assert page.locator("h1").inner_text() == "Predicting tip"
        assert len(list(saved.iterdir())) == 1
        page.context.close()


def test_a_server_killed_during_a_save_comes_back_with_the_last_good_project(browser, tmp_path):
    file, saved, signal = tmp_path / "mine.csv", tmp_path / "projects", tmp_path / "signal"
    file.write_bytes(csv(TIPS[["total_bill", "tip"]]))
    with driver.serve(signal, command=STALLING, projects=saved) as (url, server):
        page = upload(driver.visit(browser, f"{url}/export"), file)
        page = go_to(page, "Model")
        scores = metrics(click(page, "Pin"))
        signal.touch()
        page.get_by_role("button", name="Clear all").first.click()
        for _ in range(600):
            if signal.read_text():
                break
            page.wait_for_timeout(100)
        assert signal.read_text() == "stalled"
        server.kill()

    with driver.serve(projects=saved, port=port_of(url)):
        expect(reloaded(page).get_by_role("combobox", name="Data set")).to_have_value("mine.csv")
        assert metrics(page) == scores
        assert "1 model pinned" in page.inner_text("body")
        page.context.close()


def test_a_host_keeps_visitors_apart_saves_nothing_and_says_what_has_gone(browser, tmp_path):
    (tmp_path / "mine.csv").write_bytes(csv(TIPS.head(100)))
    hosted = {"env": {"FEATLIB_HOSTED": "1"}, "projects": tmp_path / "projects"}
    with driver.serve(**hosted) as (url, _):
        first = click(driver.visit(browser, f"{url}/?data=cars"), "Pin")
        link = first.url
        click(go_to(upload(first, tmp_path / "mine.csv"), "Export"), "Report", "tab")
        assert reloaded(first).url == f"{url}/export"
        expect(first.get_by_role("tab", selected=True)).to_have_text("Report")
        expect(first.get_by_role("combobox", name="Data set")).to_have_value("mine.csv")

        second = driver.visit(browser, link)
        assert "1 model pinned" in second.inner_text("body")
        assert data_sets(second)[0] == "tips"
        second.context.close()
    assert not (tmp_path / "projects").exists()

    with driver.serve(**hosted, port=port_of(url)):
        assert "No longer on this server: 'mine.csv'" in reloaded(first).inner_text("body")
        first.context.close()


@pytest.mark.parametrize(("host", "status"), [("localhost", b"101"), ("other.invalid", b"403")])
def test_the_launcher_answers_only_to_loopback_names(url, host, status):
    """The page is public code. The tables go by the WebSocket."""
    name = f"{host}:{port_of(url)}"
    request = [
        "GET /_stcore/stream HTTP/1.1",
        f"Host: {name}",
        f"Origin: http://{name}",
        "Connection: Upgrade",
        "Upgrade: websocket",
        "Sec-WebSocket-Version: 13",
        "Sec-WebSocket-Key: AAAAAAAAAAAAAAAAAAAAAA==",
    ]
    with socket.create_connection(("127.0.0.1", port_of(url)), timeout=30) as connection:
        connection.sendall("\r\n".join([*request, "", ""]).encode())
        assert connection.recv(100).split()[1] == status
