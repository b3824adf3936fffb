import polars as pl
import pytest
from polars.testing import assert_frame_equal
from systems import codes, world

import recaudit
from recaudit.auditing import assessing
from recaudit.engine import knowledge
from recaudit.spark import SparkLists, reading
from recaudit.spark.lists import for_spark


@pytest.fixture(autouse=True)
def several_buckets(monkeypatch):
    monkeypatch.setattr(reading, "_ROWS_A_BUCKET", 10_000)
    monkeypatch.setattr(reading, "_LISTS_A_BUCKET", 300)


def on_cluster(spark, inputs):
    return {
        name: spark.createDataFrame(for_spark(value)) if isinstance(value, pl.DataFrame) else value
        for name, value in inputs.items()
    }


def leaves(value):
    if isinstance(value, dict):
        return leaves(list(value.items()))
    if isinstance(value, list | tuple):
        return [leaf for part in value for leaf in leaves(part)]
    return [value]


def test_the_report_is_one_machines_and_only_samples_reach_the_driver(spark, monkeypatch):
    monkeypatch.setattr(knowledge, "SAMPLE_USERS", 200)
    monkeypatch.setattr(knowledge, "MOST_BACKGROUND_USERS", 200)
    monkeypatch.setattr(assessing, "_MOST_EXAMINED_A_GROUP", 100)
    fetched, fetch = [], SparkLists.rows
    monkeypatch.setattr(
        SparkLists, "rows", lambda self, users: fetched.append(len(users)) or fetch(self, users)
    )
    w = world()
    inputs = w.fallback(strangers=w.drawn(60))
    lists = inputs["recommendations"].filter(pl.col("user_id") % 7 != 0)
    inputs["recommendations"] = lists.with_columns(
        pl.format(" {}", "user_id").alias("user_id"), score=1 / pl.col("rank")
    ).sample(fraction=1, shuffle=True, seed=0)
    inputs["histories"] = pl.concat([inputs["histories"], inputs["histories"].head(3).clear(3)])

    local, remote = (
        recaudit.audit(**tables, missing="fallback")
        for tables in (inputs, on_cluster(spark, inputs))
    )
    expected = leaves(local.model_dump(exclude={"inputs"}))
    assert leaves(remote.model_dump(exclude={"inputs"})) == pytest.approx(expected, abs=1e-6)
    assert remote.inputs["histories"].skipped == local.inputs["histories"].skipped != {}
    assert 0 < max(fetched) <= 200


def test_infer_keeps_row_order_as_the_rank_and_returns_a_spark_frame(spark):
    inputs = world().fallback()
    del inputs["members"]
    inputs["recommendations"] = inputs["recommendations"].drop("rank")
    remote = recaudit.infer(**on_cluster(spark, inputs), top_n=5)
    assert_frame_equal(pl.DataFrame(remote.toArrow()), recaudit.infer(**inputs, top_n=5))


def test_sparks_own_als_is_audited_from_its_output(spark, tmp_path):
    from pyspark.ml.recommendation import ALS
    from pyspark.sql.functions import lit

    inputs = world().fallback()
    frames = on_cluster(spark, inputs)
    train = frames["histories"].join(frames["members"].filter("is_member"), "user_id")
    train = train.withColumn("rating", lit(1.0))
    als = ALS(userCol="user_id", itemCol="item_id", implicitPrefs=True, maxIter=2).setNumBlocks(2)
    lists = als.fit(train).recommendForAllUsers(20)
    lists.write.parquet(str(tmp_path / "lists"))

    remote = recaudit.audit(**frames | {"recommendations": lists}, missing="refusal")
    local = recaudit.audit(**inputs | {"recommendations": tmp_path / "lists"}, missing="refusal")
    assert remote.verdict == "fail"
    assert "errors-for-strangers" in codes(remote)
    assert "score-pattern" in remote.attacks
    assert remote.worst == local.worst


def test_bad_frames_get_one_line(spark):
    inputs = world(200).fallback()
    frames = on_cluster(spark, inputs)
    with pytest.raises(recaudit.InputError, match=r"^a Spark frame: no item_id column[^\n]*$"):
        recaudit.audit(**frames | {"histories": frames["histories"].drop("item_id")})
    with pytest.raises(recaudit.InputError, match="Read both with Spark, or neither"):
        recaudit.audit(**inputs | {"recommendations": frames["recommendations"]})
