"""The report, read as a browser reads it."""

import json
from html.parser import HTMLParser

import pytest

import featlib as fl
from featlib.export.report import write_report
from featlib.studies.comparison import Pin
from tests.export.hostile import TEXTS, hostile_recipe, hostile_table

TIPS = fl.Lab(fl.load_dataset("tips"))
SECTIONS = [
    "Data",
    "Effects",
    "Equation",
    "Metrics",
    "Comparison",
    "Surface",
    "Diagnostics",
    "Recipe",
]


class Page(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.tags, self.texts = [], []
        self.feed(html)
        self.text = " ".join(" ".join(x for _, x in self.texts).split())

    def handle_starttag(self, tag, attributes):
        self.tags.append((tag, dict(attributes)))

    def handle_data(self, data):
        if self.lasttag not in ("script", "style") and data.strip():
            self.texts.append((self.lasttag, data))

    def charts(self):
        key = "data-specification"
        return [json.loads(found[key]) for _, found in self.tags if key in found]


def hostile_report(target=TEXTS[0]):
    lab = fl.Lab(hostile_table())
    other = fl.Recipe(target, [TEXTS[1]])
    fit = lab.fit(hostile_recipe(target).subset([TEXTS[3], TEXTS[4], TEXTS[2], TEXTS[6]]))
    return write_report(fit, TEXTS[3], [Pin(TEXTS[4], other, lab.fit(other).scorecard)])


def test_the_report_holds_the_models_numbers():
    page = Page(write_report(TIPS.fit(fl.Recipe("tip", ["total_bill", "size", "smoker"])), "tips"))
    assert [text for tag, text in page.texts if tag == "h2"] == SECTIONS
    assert "tip ≈ 0.7090 + 0.09389 total_bill + 0.1803 size − 0.08343 smoker[Yes]" in page.text
    assert "Train 1.006" in page.text
    assert "Constant model" in page.text
    assert "sex" not in page.text
    assert len(page.charts()) >= 4
    addresses = [found[key] for _, found in page.tags for key in ("src", "href") if key in found]
    assert all(address.startswith("data:") for address in addresses)


@pytest.mark.parametrize(
    ("recipe", "equation"),
    [
        (fl.Recipe("tip", intercept=False), "tip ≈ 0"),
        (fl.Recipe("tip", ["size"], model="lasso", target_transform="log"), "log(tip) ≈"),
        (fl.Recipe("day", ["time"]), "ln(P("),
    ],
)
def test_a_flat_surface_is_a_chart_and_needs_no_plotly(recipe, equation):
    html = write_report(TIPS.fit(recipe))
    page = Page(html)
    assert equation in page.text
    assert len(html) < 1_500_000
    assert len(page.charts()) >= 3


@pytest.mark.parametrize("target", [TEXTS[0], TEXTS[5]])
def test_users_text_stays_text(target):
    html = hostile_report(target)
    page = Page(html)
    assert all(" ".join(text.split()) in page.text for text in (target, *TEXTS[1:7]))
    assert TEXTS[3] not in html
    assert not any("onerror" in found for _, found in page.tags)
    assert TEXTS[3] in str([chart.get("datasets") for chart in page.charts()])


def test_the_report_opens_offline_in_chromium(tmp_path):
    driver = pytest.importorskip("tests.browser.driver")
    if not driver.CHROMIUM:
        pytest.skip("Chromium is not installed")
    file = tmp_path / "report.html"
    file.write_text(hostile_report(), encoding="utf-8")
    requests, errors = [], []
    with driver.chromium() as browser:
        page = browser.new_context(offline=True).new_page()
        page.on("request", lambda request: requests.append(request.url))
        page.on("pageerror", lambda error: errors.append(error))
        page.on("console", lambda said: said.type == "error" and errors.append(said.text))
        page.goto(file.as_uri())
        page.locator("#surface canvas").first.wait_for()
        for chart in page.locator(".chart").all():
            chart.locator("svg .role-mark").first.wait_for(state="attached")
        tips = []
        for dot in (
            page.get_by_role("figure", name="Coefficients").locator(".mark-symbol path").all()
        ):
            dot.hover()
            tips.append(page.locator("#vg-tooltip-element").inner_text())
        assert all(text in "".join(tips) for text in TEXTS[3:5])
        assert page.evaluate("window.ran") is None
    assert [url for url in requests if not url.startswith("data:")] == [file.as_uri()]
    assert errors == []
