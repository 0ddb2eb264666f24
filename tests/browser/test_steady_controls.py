"""Only a user's own action edits anything, and it does so once."""

import re

from playwright.sync_api import expect

from tests.browser.driver import choose, click, go_to, metrics, settle

CARS = "/?data=cars"
WIDGET_SCRIPTS = re.compile(r"/(Selectbox|Multiselect|NumberInput|ButtonGroup|Checkbox)\.[^/]*\.js")


def test_inputs_that_mount_late_edit_nothing(visit, browser, url):
    page, held = browser.new_context().new_page(), []
    page.set_default_timeout(90_000)
    page.route(WIDGET_SCRIPTS, lambda route: held.append(route))
    page.goto(url + CARS)
    page.get_by_test_id("stMetricValue").first.wait_for()
    before = metrics(settle(page))
    click(page, "Compare models", "tab")
    assert held
    for route in held:
        route.continue_()
    page.get_by_role("combobox", name="Target").wait_for()
    click(settle(page), "Coefficients", "tab")
    assert metrics(page) == before
    expect(page.get_by_role("combobox", name="Data set")).to_have_value("cars")
    expect(page.get_by_role("button", name="Undo")).to_be_disabled()


def test_a_new_column_becomes_a_feature_though_its_form_mounts_late(visit):
    page = click(click(visit("/data"), "Preview", "tab"), "New column")
    page.get_by_role("textbox", name="Formula").fill("total_bill / size")
    click(page, "Add the column")
    expect(page.get_by_test_id("stMultiSelect").first).to_contain_text("total_bill / size")


def test_limits_last_while_out_of_sight_and_can_be_cleared(visit):
    page = visit("/select?data=cars")
    most = page.get_by_role("spinbutton", name="At most this many features")
    seconds = page.get_by_role("spinbutton", name="Time budget")
    click(page, "Limits")
    most.fill("2")
    most.press("Enter")
    go_to(go_to(click(settle(page), "Limits"), "Model"), "Select")
    choose(page, "Search", "Backward")
    click(click(page, "Limits"), "Limits")
    click(choose(page, "Search", "Forward"), "Limits")
    assert (most.input_value(), seconds.input_value()) == ("2", "20")
    click(page, "Clear value")
    click(go_to(go_to(click(page, "Limits"), "Model"), "Select"), "Limits")
    assert most.input_value() == ""


def test_a_double_click_acts_once_but_on_undo_and_back_leaves(visit):
    page = visit()
    scores = []
    for feature in ("sex", "day", "time"):
        scores.append(metrics(click(choose(page, "Features", feature), "Pin")))
    pinned = page.get_by_role("combobox", name="Pinned model")
    last = pinned.input_value()
    remove = page.get_by_test_id("stMain").get_by_role("button", name="Remove")
    remove.dblclick(delay=150)
    assert "2 models pinned" in settle(page).inner_text("body")
    click(page, "Undo")
    expect(pinned).to_have_value(last)

    page.get_by_role("button", name="Undo").dblclick(delay=30)
    assert metrics(settle(page)) == scores[1]
    assert metrics(click(page, "Redo")) == scores[2]

    go_to(page, "Data").go_back()
    assert metrics(settle(page)) == scores[2]
    page.go_back()
    assert page.url == "about:blank"
