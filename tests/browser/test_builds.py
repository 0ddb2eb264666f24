"""Whatever is done to a build, the headline is the score of the model in use."""

from playwright.sync_api import expect

import featlib as fl
from featlib.charts.style import score
from tests.browser import driver
from tests.browser.driver import choose, click, settle, upload

DIAMONDS = fl.load_dataset("diamonds").sample(5000, random_state=0)


def shows(page, title, r2, recipe):
    card = page.get_by_test_id("stMetric").first
    expect(card).to_contain_text(f"{title}: honest R²", timeout=120_000)
    expect(card.get_by_test_id("stMetricValue")).to_have_text(score(r2), timeout=120_000)
    features = settle(page).get_by_test_id("stSidebar").get_by_test_id("stMultiSelect").first
    assert all(name in features.inner_text() for name in recipe.names)
    assert f"with {len(recipe.features + recipe.interactions)} term" in page.inner_text("body")
    assert not driver.faults(page)


def test_a_dates_effect_is_drawn_across_its_plot(visit):
    page = upload(visit(), driver.ROOT / "tests/building/cases/trend.csv")
    line = click(page, "Effects", "tab").locator("[role=tabpanel] .mark-line path").first
    line.wait_for(state="attached")
    assert line.bounding_box()["width"] > 100


def test_build_rebuild_step_stop_undo_and_restart(browser, tmp_path):
    file, saved = tmp_path / "stones.parquet", tmp_path / "projects"
    DIAMONDS[["carat", "color", "clarity", "cut", "price"]].to_parquet(file, index=False)
    lab = fl.Lab(fl.read_table(file))
    first = lab.build(lab.starter(), all_columns=True)
    second = lab.build(fl.Recipe("price", ruled_out=["clarity"]))
    first_r2, second_r2 = (each.honest().by_step["r2"] for each in (first, second))
    chosen = "Built model", first_r2[first.best], first.recipe

    with driver.serve(projects=saved) as (url, _):
        page = upload(driver.visit(browser, url), file)
        shows(click(page, "Build"), *chosen)

        page.get_by_role("button", name="Build").first.click()
        page.get_by_role("button", name="Stop", exact=False).last.click()
        shows(page, *chosen)

        page.get_by_text("Start from the constant model").click()
        shows(page, "Step 0", first_r2[0], first.recipe_at(0))
        shows(click(page, "Undo"), *chosen)

        choose(click(page, "Rule out"), "Columns to rule out", "clarity")
        page.keyboard.press("Escape")
        expect(page.get_by_test_id("stMetric").first).to_contain_text("optimistic")
        shows(click(page, "Build"), "Built model", second_r2[second.best], second.recipe)
        shows(click(click(page, "Undo"), "Undo"), *chosen)
        page.context.close()

    with driver.serve(projects=saved) as (url, _):
        page = choose(driver.visit(browser, url), "Data set", file.name)
        shows(page, *chosen)
        page.get_by_text(first.steps[2].edit).first.click()
        shows(page, "Step 2", first_r2[2], first.recipe_at(2))
        page.context.close()
