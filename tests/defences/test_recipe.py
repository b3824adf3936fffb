import json
import runpy
from pathlib import Path

import numpy as np
import polars as pl
import pytest

from recaudit.data import ItemLists
from recaudit.defences import Design
from recaudit.defences.naming import defended
from recaudit.experiments.shop import synthetic_shop

RECIPE = Path(__file__).parents[2] / "examples" / "recipes" / "fixes" / "implicit_cosine.py"


@pytest.mark.filterwarnings("ignore")
def test_the_recipe_gives_implicit_the_built_in_fixes(tmp_path, monkeypatch):
    pytest.importorskip("implicit")
    monkeypatch.chdir(tmp_path)
    shop, is_last = synthetic_shop(users=2500, items=300), pl.col("user_id").is_last_distinct()
    shop.filter(~is_last).write_parquet("events.parquet")
    shop.filter(is_last).write_parquet("test.parquet")
    made = runpy.run_path(str(RECIPE))

    plays = made["plays"]
    model = defended(Design("icf"), "support:10+bounded+neighbours:10").build()
    model.fit(ItemLists.from_lengths(np.diff(plays.indptr), plays.indices, plays.shape[1]))
    assert np.sort(made["cosines"].data) == pytest.approx(np.sort(model.similar.scores), rel=1e-5)

    plain, fixed = json.loads(Path("out/defences.json").read_text())["defences"]
    assert (plain["verdict"], plain["ndcg_at_10_newcomers"]) == ("fail", 0)
    assert fixed["scope"] == "queries"
    assert fixed["verdict"] != "fail"
    assert fixed["ndcg_at_10_newcomers"] > 0.7 * plain["ndcg_at_10"]
