"""A text column's words, against CountVectorizer and least squares."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from numpy.testing import assert_allclose
from sklearn.feature_extraction.text import CountVectorizer

import featlib as fl
from featlib.errors import FeatlibError
from featlib.features import choices
from tests.app.harness import open_app, project_of, run, widget
from tests.generate import sklearn_out_of_fold

WORDS = fl.Feature("title", encoding="words")
RECIPE = fl.Recipe("price", ["age", WORDS])


def adverts(rows=400):
    """Generated: 'turbo' adds 5 and 'rust' takes 3."""
    random = np.random.default_rng(0)
    words = ["Turbo", "rust,", "red", "blue", "van", "not", "the", "4x4"]
    titles = [f"Car {' '.join(random.choice(words, 3))} ref{row}" for row in range(rows)]
    table = pd.DataFrame({"title": titles, "age": random.uniform(0, 9, rows)})
    has = table.title.str.contains
    table["price"] = 5 * has("Turbo") - 3 * has("rust") - table.age + random.normal(size=rows)
    table["dear"] = table.price + random.normal(size=rows) > -3
    table["noise"] = random.normal(size=rows)
    table.loc[0, "title"] = None
    return table


def test_coefficients_are_those_of_the_words_indicators():
    table = adverts()
    fit = fl.Lab(table).fit(RECIPE)
    words = ["4x4", "blue", "not", "red", "rust", "turbo", "van"]  # not 'car', 'the' or 'ref1'
    assert list(fit.coefficients.index[2:]) == [f"title[{word}]" for word in words]
    has = CountVectorizer(binary=True, vocabulary=words).transform(table.title.fillna("")).toarray()
    expected = sm.OLS(table.price, sm.add_constant(np.c_[table.age, has])).fit()
    assert_allclose(fit.coefficients.estimate, expected.params)
    assert_allclose(fit.coefficients.std_error, expected.bse)
    new = pd.DataFrame({"age": 0.0, "title": ["TURBO turbo!", "never seen", None]})
    intercept, turbo = fit.coefficients.estimate[["Intercept", "title[turbo]"]]
    assert_allclose(fit.predict(new), [intercept + turbo, intercept, intercept])
    assert fit.predict(new[:0]).empty


@pytest.mark.parametrize("most", [3, 8, 50])
def test_held_out_texts_never_choose_the_words(most):
    table, recipe = adverts(), RECIPE.with_feature(WORDS.update(setting=most))
    before = fl.Lab(table).fit(recipe)
    changed, kept = np.array_split(before.index[before.folds == 0].to_numpy(), [60])
    table.loc[changed, "title"] = "red red van"
    table.loc[changed[:30], "title"] += " brand new"
    after = fl.Lab(table).fit(recipe)
    assert_allclose(after.cv_predictions[kept], before.cv_predictions[kept])
    assert_allclose(after.cv_predictions, sklearn_out_of_fold(after, table))


def test_a_long_table_keeps_a_bit_for_each_word():
    fit = fl.Lab(adverts(5000)).fit(RECIPE)
    assert fit.design.trained["title"].nbytes <= 5000 * 6


@pytest.mark.parametrize(
    ("column", "message"), [("age", "need text"), ("sign", "No word"), ("id", "No word")]
)
def test_a_column_without_words_is_refused(column, message):
    table = adverts().assign(sign=["?", "a"] * 200, id=[f"id{row}" for row in range(400)])
    with pytest.raises(FeatlibError, match=message):
        fl.Lab(table).fit(fl.Recipe("price", [fl.Feature(column, encoding="words")]))


@pytest.mark.parametrize("target", ["price", "dear"])
def test_searches_and_filters_take_the_words_as_one_feature(target):
    lab, recipe = fl.Lab(adverts()), fl.Recipe(target, ["noise", WORDS])
    assert lab.select(recipe, criterion="bic").recipe.names == ("title",)
    for method in ("correlation", "information_gain", "tree"):
        assert lab.rank(recipe, method).index[0] == "title"
    assert lab.relevance(recipe).loc["title", "relevance"] == "strong"
    encoded = recipe.with_feature(fl.Feature("title", encoding="target"))
    assert "words" in lab.suggest(encoded).found[0].title


def test_picking_free_text_uses_its_words_on_every_page():
    app = open_app(data=adverts(), recipe=fl.Recipe("price", ["age"]))
    run(widget(app, "multiselect", "Features").select("title"))
    project = project_of(app)
    assert project.recipe == RECIPE
    assert choices.why_unusable(project.columns, RECIPE, "title")  # Add all still leaves it out
    run(widget(app, "number_input", "Most words").set_value(4))
    assert len(project.fit().coefficients) == 6
    for page in ["features", "select", "relevance", "scaling", "diagnostics", "export", "predict"]:
        run(app.switch_page(f"pages/{page}.py"))
        assert not app.error, page
    run(widget(app, "text_input", "title").set_value("a text never seen"))
    assert widget(app, "text_input", "title").value == "a text never seen"


@pytest.mark.parametrize("pair", [("age", "title"), ("title", "age")])
def test_a_words_effect_is_that_of_adding_it_to_every_text(pair):
    table = adverts().dropna()
    fit = fl.Lab(table).fit(fl.Recipe("dear", ["age", WORDS], [pair]))
    without = table.title.str.replace("van", "")
    lacks, has = (fit.predict_proba(table.assign(title=x)) for x in (without, without + " van"))
    assert fit.marginal_effects().estimate["title: has 'van'"] == pytest.approx(
        (has - lacks)[True].mean()
    )
    assert fit.readings["title[van]"].startswith("title having the word 'van' goes with")


def test_words_in_a_smooth_pair_have_effects_a_report_and_a_variance():
    words, curve = fl.Feature("name", encoding="words"), fl.Feature("weight", transform="smooth")
    lab = fl.Lab(fl.load_dataset("cars"))
    fit = lab.fit(fl.Recipe("mpg", [words, curve], [("name", "weight")]))
    assert "ford pinto" in set(fit.effects["name × weight"].curve.value)
    assert "name × weight" in fit.to_report()
    shares = fit.design.matrix().iloc[:, : len(fit.design.terms["name"].outputs)].mean()
    assert lab.rank(fit.recipe, "variance")["name"] == pytest.approx((shares * (1 - shares)).mean())


def test_texts_that_never_repeat_can_be_in_a_smooth_pair():
    cars = fl.load_dataset("cars")
    lab = fl.Lab(cars.assign(name=cars.name + " no" + cars.index.astype(str)))
    features = [fl.Feature("name", encoding="words"), "weight"]
    fit = lab.fit(fl.Recipe("mpg", features, [fl.Pair("name", "weight")]))
    curve = fit.effects["name × weight"].curve
    assert (set(curve.value), curve.rows.sum()) == ({"(other)"}, len(fit.index))
    assert "name × weight" in fit.to_report()
