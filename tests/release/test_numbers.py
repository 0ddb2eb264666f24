"""Seeded recipes, as release 0.3.0 stored them, still give its numbers."""

import json
from pathlib import Path

import pytest

import featlib as fl
from tests.release.numbers import figures

RECORDS = list(map(json.loads, Path(__file__).with_name("0.3.0.jsonl").read_text().splitlines()))


@pytest.mark.parametrize("record", RECORDS, ids=lambda record: record["seed"])
def test_a_recipe_gives_the_numbers_of_the_release(record):
    recipe = fl.Recipe.from_json(json.dumps(record["recipe"]))
    assert figures(record["seed"], recipe) == pytest.approx(record["figures"], rel=1e-6)
