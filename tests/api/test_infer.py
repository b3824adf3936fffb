import numpy as np
import pandas as pd
import polars as pl
import pytest
from systems import world

import recaudit


def without_labels(inputs):
    return {name: value for name, value in inputs.items() if name != "members"}


def test_worked_example_with_every_reason_for_not_scoring():
    scores = recaudit.infer(
        histories=pd.DataFrame({"user_id": list("aabcdf"), "item_id": [1, 2, 1, 9, 1, 1]}),
        recommendations=pd.DataFrame({"user_id": list("abcef"), "item_id": [3, 4, 3, 3, 9]}),
        cold_start=[4],
        item_vectors=pd.DataFrame({"item_id": [1, 2, 3, 4], "x": [0, 6, 3, 3], "y": [0, 0, 1, 4]}),
    )
    assert scores.rows() == [
        ("a", 3.0, 1.0, 2.0, True, None),
        ("b", 0.0, 5.0, -5.0, False, None),
        ("c", None, None, None, None, "no history item has a vector"),
        ("d", None, None, None, None, "no recommendations"),
        ("e", None, None, None, None, "no history"),
        ("f", None, None, None, None, "no recommended item has a vector"),
    ]
    assert scores.columns[:5] == ["user_id", "alpha1", "alpha2", "score", "is_member"]


def test_scores_match_a_plain_float64_working():
    inputs = without_labels(world().fallback()) | {"auxiliary": None}
    values = np.random.default_rng(0).normal(size=(550, 100))
    vectors = dict(enumerate(values, 1))
    table = pl.DataFrame({"item_id": list(vectors), "vector": values.tolist()})
    inputs["histories"] = pl.concat([inputs["histories"], inputs["histories"].head(500)])

    def centroid(items):
        return np.mean([vectors[item] for item in set(items) if item in vectors], axis=0)

    def by_user(frame):
        return {
            user: centroid(items) for user, items in frame.group_by("user_id").agg("item_id").rows()
        }

    x, y = by_user(inputs["histories"]), by_user(inputs["recommendations"])
    p = centroid(inputs["cold_start"])
    scores = recaudit.infer(**inputs, item_vectors=table)
    expected = [
        np.linalg.norm(p - y[user]) - np.linalg.norm(x[user] - y[user])
        for user in scores["user_id"]
    ]
    np.testing.assert_allclose(scores["score"], expected, atol=1e-4)


def test_row_order_and_frame_library_change_nothing():
    inputs = without_labels(world().fallback())
    shuffled = {
        name: value.sample(fraction=1, shuffle=True, seed=1) if name != "cold_start" else value
        for name, value in inputs.items()
    }
    shuffled["histories"] = shuffled["histories"].to_pandas()
    shuffled["auxiliary"] = shuffled["auxiliary"].to_arrow()
    assert recaudit.infer(**shuffled).equals(recaudit.infer(**inputs))


def test_the_cold_start_list_is_recovered_from_the_lists():
    inputs = without_labels(world().fallback())
    assert recaudit.infer(**inputs | {"cold_start": None}).equals(recaudit.infer(**inputs))


def test_top_n_cuts_the_lists_and_the_cold_start():
    inputs = without_labels(world().fallback())
    cut = inputs | {
        "recommendations": inputs["recommendations"].filter(pl.col("rank") <= 5),
        "cold_start": inputs["cold_start"][:5],
    }
    assert recaudit.infer(**inputs, top_n=5).equals(recaudit.infer(**cut))


@pytest.mark.parametrize(("name", "read"), [("a.csv", pl.read_csv), ("a.parquet", pl.read_parquet)])
def test_the_file_holds_the_returned_scores(tmp_path, name, read):
    scores = recaudit.infer(**without_labels(world().fallback()), out=tmp_path / name)
    assert read(tmp_path / name).drop("reason").equals(scores.drop("reason"))
