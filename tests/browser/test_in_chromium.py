"""What only a real browser can show."""

import subprocess
import sys
import venv

import numpy as np
import pandas as pd
import psutil
import pytest
from playwright.sync_api import expect

import featlib as fl
from featlib.export import link
from featlib.ui.navigation import PAGES
from tests.browser import driver
from tests.browser.driver import choose, click, faults, go_to, metrics, settle, upload
from tests.browser.walk import walk

CAMERA = "document.querySelector('.js-plotly-plot')._fullLayout.scene._scene.getCamera().eye"
PATIENT = {"timeout": 60_000}


def test_the_controls_the_metrics_and_the_surface_are_all_in_view(visit):
    page = visit()
    surface = page.locator(".js-plotly-plot canvas").first
    penalty = page.get_by_role("combobox", name="Penalty")
    for part in (surface, page.get_by_test_id("stMetric").last, penalty):
        expect(part).to_be_in_viewport(ratio=1, **PATIENT)
    assert metrics(page) == ["1.045", "0.7585", "0.4270"]
    assert page.locator(".modebar-btn[data-title*=Share i]").count() == 0


def test_the_camera_stays_put_across_refits_and_a_reload_keeps_the_model(visit):
    page = visit()
    box = page.locator(".js-plotly-plot canvas").first.bounding_box()
    start, x, y = page.evaluate(CAMERA), box["x"] + 60, box["y"] + 60
    page.mouse.move(x, y)
    page.mouse.down()
    page.mouse.move(x + 150, y + 30, steps=4)
    page.mouse.up()
    turned = settle(page).evaluate(CAMERA)
    assert turned != pytest.approx(start, abs=0.1)
    canvas = page.locator(".js-plotly-plot .gl-container canvas").element_handle()
    choose(page, "Interactions", "total_bill × smoker")
    choose(page, "Transform", "Log")
    click(page, "Add all")
    assert page.evaluate(CAMERA) == pytest.approx(turned, abs=0.02)
    assert canvas.evaluate("canvas => canvas.isConnected")
    go_to(go_to(page, "Data"), "Model").set_viewport_size({"width": 1300, "height": 900})
    assert settle(page).evaluate(CAMERA) == pytest.approx(turned, abs=0.02)
    before = metrics(page)
    page.reload()
    expect(page.get_by_test_id("stMetricValue")).to_have_text(before, **PATIENT)


def test_a_drag_that_ends_outside_the_chart_is_kept(visit):
    page = visit()
    box = page.locator(".js-plotly-plot canvas").first.bounding_box()
    start = page.evaluate(CAMERA)
    page.mouse.move(box["x"] + 150, box["y"] + 200)
    page.mouse.down()
    page.mouse.move(box["x"] - 40, box["y"] + 200, steps=4)
    page.mouse.up()
    turned = settle(page).evaluate(CAMERA)
    assert turned != pytest.approx(start, abs=0.1)
    assert click(page, "Add all").evaluate(CAMERA) == pytest.approx(turned, abs=0.02)


def test_plotly_is_sent_again_to_a_browser_that_lacks_it(visit):
    page = visit()
    page.locator(".js-plotly-plot canvas").first.wait_for()
    page.evaluate("featlibChart.chart.remove(), delete window.featlibChart, delete window.Plotly")
    click(page, "Add all").locator(".js-plotly-plot canvas").first.wait_for()


def test_a_small_window_cuts_off_neither_the_equation_nor_the_metrics(visit):
    page = visit(width=1024, height=700)
    for selector in (".katex-display", ".dvn-scroller"):
        part = page.locator(f".st-key-overview {selector}").first
        hidden = part.evaluate("part => part.scrollWidth - part.clientWidth")
        assert hidden <= 2  # KaTeX ends an aligned block with an empty strut of 2 pixels
        assert part.evaluate("part => part.getBoundingClientRect().right") <= 1024


def test_a_small_window_stacks_a_table_that_would_be_cut_off_beside_its_chart(visit):
    page = click(visit("/features", width=1024, height=700), "Error by degree", "tab")
    table = page.locator(".dvn-scroller").first
    assert table.evaluate("part => part.scrollWidth - part.clientWidth") <= 2


def test_a_heat_map_under_the_mouse_leaves_its_3d_button_free(visit):
    recipe = fl.Recipe("tip", ["total_bill", "smoker"], [("total_bill", "smoker")], selected=True)
    page = visit(f"/?recipe={link.encode(recipe)}")
    page.locator(".st-key-effects .vega-embed").last.hover()
    expect(page.locator(".st-key-effects .stElementToolbar").first).to_be_attached()
    expect(page.locator(".st-key-effects .stElementToolbar:visible")).to_have_count(0)
    expect(click(page, "3D").get_by_role("dialog")).to_be_visible(**PATIENT)


def test_another_target_gets_a_camera_of_its_own(visit):
    page = visit()
    page.locator(".js-plotly-plot canvas").first.wait_for()
    assert page.evaluate(CAMERA)["y"] < 0
    choose(page, "Data set", "cars").locator(".js-plotly-plot canvas").first.wait_for()
    assert page.evaluate(CAMERA)["y"] > 0


def test_an_upload_stays_across_pages_and_is_its_visitors_alone(visit, reference_data):
    page = upload(visit(), reference_data / "tables/housing.csv")
    scores = metrics(click(page, "Add all"))
    assert scores[2].startswith("0.64")
    assert metrics(go_to(go_to(page, "Data"), "Model")) == scores
    assert "?" not in page.url
    assert "housing" not in visit().inner_text("body")


def test_a_choice_survives_a_change_of_its_label(visit, tmp_path):
    """The browser knows a choice by its label: here, a file's name and then a pin's."""
    page = visit()
    for name in ("first", "second"):
        (tmp_path / f"{name}.csv").write_text(f"x,{name}\n1,2.5\n2,4.5\n4,6\n7,9.5\n")
        click(upload(page, tmp_path / f"{name}.csv"), "Pin")
        assert page.locator("h1").inner_text() == f"Predicting {name}"
        expect(page.get_by_role("combobox", name="Data set")).to_have_value(f"{name}.csv")
    page.get_by_role("textbox", name="Name").fill("Mine")
    page.keyboard.press("Enter")
    click(settle(page), "Restore")
    expect(page.get_by_role("combobox", name="Pinned model")).to_have_value("1. Mine")


def test_the_constant_model_is_a_level_line_across_the_points(visit):
    page = visit()
    click(page, "Clear all")
    line = page.locator(".mark-line path").first
    line.wait_for(state="attached")
    box = line.bounding_box()
    assert box["width"] > 10 * box["height"]


def test_users_text_stays_text_on_every_page(visit, tmp_path):
    names = [
        "**x**",
        "$_{",
        "<img src=x>",
        "[a](http://a.invalid)",
        ":red[r] :smile:",
        "a.b \\frac",
    ]
    random = np.random.default_rng(0)
    table = pd.DataFrame(random.normal(size=(80, len(names))), columns=names)
    table[names[1]] = random.choice(names[:4], 80)
    table.to_csv(tmp_path / "names.csv", index=False)
    page = click(upload(visit(), tmp_path / "names.csv"), "Add all")
    pills = page.get_by_test_id("stButtonGroup").first.inner_text().replace("\u2060", "")
    assert all(name in pills for name in names[:-1])
    for title, *_ in PAGES.values():
        assert faults(go_to(page, title)) == []
        assert page.locator("img[src=x], a[href*='a.invalid'], strong:text-is('x')").count() == 0


def test_a_deep_link_works_on_a_fresh_server(browser):
    with driver.serve() as (url, _):
        page = driver.visit(browser, f"{url}/predict?data=cars")
        assert page.locator("h1").first.inner_text() == "Predict"
        assert page.get_by_test_id("stSidebar").bounding_box()["width"] == 340
        assert go_to(page, "Model").locator("h1").inner_text() == "Predicting mpg"
        page.context.close()


def test_the_installed_command_opens_a_file_on_loopback_only(browser, tmp_path):
    """The wheel goes into an environment that borrows the dependencies from this one."""
    build = [sys.executable, "-m", "build", "--no-isolation", "--outdir", tmp_path, driver.ROOT]
    subprocess.run(build, check=True, capture_output=True)
    venv.create(tmp_path / "env")
    python = next((tmp_path / "env").glob("*/python")).absolute()
    install = [
        sys.executable,
        "-m",
        "pip",
        "--python",
        python,
        "install",
        "--no-deps",
        "--no-index",
    ]
    subprocess.run([*install, *tmp_path.glob("*.whl")], check=True, capture_output=True)
    borrowed = [path for path in sys.path if path.endswith("site-packages")]
    (next(python.parents[1].rglob("site-packages")) / "borrowed.pth").write_text(
        "\n".join(borrowed)
    )

    (tmp_path / "mine.csv").write_text("x;price\n1;2,5\n2;4,5\n3;6,0\n4;9,5\n")
    with driver.serve("mine.csv", command=[python.with_name("featlib")], cwd=tmp_path) as (
        url,
        server,
    ):
        page = driver.visit(browser, url)
        assert page.locator("h1").inner_text() == "Predicting price"
        assert page.evaluate("getComputedStyle(document.documentElement).fontSize") == "15px"
        sockets = psutil.Process(server.pid).net_connections()
        assert {s.laddr.ip for s in sockets if s.status == psutil.CONN_LISTEN} == {"127.0.0.1"}
        requested = page.evaluate("performance.getEntriesByType('resource').map(r => r.name)")
        assert [name for name in requested if not name.startswith(url)] == []
        page.context.close()


def test_no_clicks_in_tables_and_charts_reach_a_traceback(visit):
    steps = walk(visit("/data"), seed=0, steps=15)
    assert any(" in st" in step for step in steps)
