"""A filter keeps the same rows when its column is read as another kind."""

import runpy

import pandas as pd
import pytest

import featlib as fl
from featlib.features import edits

TIPS = fl.load_dataset("tips")
TABLE = TIPS.assign(
    when=pd.date_range("2024-01-01", periods=len(TIPS)),
    party=TIPS["size"].astype(str).replace("6", "many"),
)


@pytest.mark.parametrize(
    ("condition", "kinds", "kept"),
    [
        (("size", "<", 4), ["nominal", "ordinal", "identifier", None], TIPS["size"] < 4),
        (("size", "in", [2, 3]), ["nominal", None], TIPS["size"].isin([2, 3])),
        (("when", ">=", "2024-03-01"), ["nominal"], TABLE["when"] >= "2024-03-01"),
        (("party", ">", 2), ["number", None], TIPS["size"].between(3, 5)),
        (("party", "in", ["2", "many"]), ["number"], TIPS["size"].isin([2, 6])),
    ],
)
def test_a_change_of_kind_keeps_the_filter_and_its_rows(
    condition, kinds, kept, tmp_path, monkeypatch
):
    recipe = fl.Recipe("tip", ["total_bill"], filters=[condition])
    TABLE.to_parquet(tmp_path / "data.parquet")
    monkeypatch.setattr("sys.argv", ["model.py", str(tmp_path / "data.parquet")])
    for kind in kinds:
        recipe = edits.with_kind(recipe, condition[0], kind)
        fit = fl.Lab(TABLE).fit(recipe)
        assert sorted(fit.rows.positions) == TABLE.index[kept].tolist()
        (tmp_path / "model.py").write_text(fit.to_script(), encoding="utf-8")
        script = runpy.run_path(str(tmp_path / "model.py"), run_name="__main__")
        assert len(script["y"]) == kept.sum()
