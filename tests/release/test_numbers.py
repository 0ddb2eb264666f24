"""Seeded recipes, as release 0.3.0 stored them, still give its numbers."""

import json
from pathlib import Path

import pytest

import featlib as fl
from tests.release.numbers import figures

RECORDS = list(map(json.loads, Path(__file__).with_name("0.3.0.jsonl").read_text().splitlines()))
# The release cross-fitted their target encodings by row, which leaks within a group.
CROSS_FITTED_BY_GROUP = {10, 11, 21, 45, 74, 75, 83, 87, 88, 91}
CROSS_FITTED_BY_GROUP |= {131, 132, 133, 138, 169, 178, 217, 252}


@pytest.mark.parametrize("record", RECORDS, ids=lambda record: record["seed"])
def test_a_recipe_gives_the_numbers_of_the_release(record):
    recipe = fl.Recipe.from_json(json.dumps(record["recipe"]))
    is_same = figures(record["seed"], recipe) == pytest.approx(record["figures"], rel=1e-6)
    assert is_same != (record["seed"] in CROSS_FITTED_BY_GROUP)
