"""What an audit costs on Spark, beside one machine, and whether the reports agree.

python benchmarks/spark_cost.py [USERS ...]
"""

import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import polars as pl
from pyspark.sql import SparkSession

import recaudit

ITEMS, HISTORY, LIST = 50_000, 50, 100


def write_inputs(folder, users):
    """Members get long-tailed random items, and the others one list."""
    rng = np.random.default_rng(0)

    def table(items, order):
        owners, places = np.divmod(np.arange(items.size), items.shape[1])
        return pl.DataFrame({"user_id": owners, "item_id": items.ravel(), order: places + 1})

    def drawn(length):
        return (ITEMS * rng.random((users, length)) ** 3).astype(np.int32)

    is_member = rng.random(users) < 0.5
    lists = np.where(is_member[:, None], drawn(LIST), np.arange(LIST, dtype=np.int32))
    table(drawn(HISTORY), "position").write_parquet(folder / "histories")
    table(lists, "rank").write_parquet(folder / "recommendations")
    return {"members": np.flatnonzero(is_member), "cold_start": np.arange(LIST)}


def timed(**inputs):
    started = time.perf_counter()
    return recaudit.audit(**inputs), time.perf_counter() - started


if __name__ == "__main__":
    spark = SparkSession.builder.master("local[2]").config("spark.driver.memory", "6g")
    spark = spark.config("spark.sql.shuffle.partitions", "8").getOrCreate()
    print("| users | Spark | one machine | same verdict and bounds |\n| --- | --- | --- | --- |")
    for users in map(int, sys.argv[1:] or [10_000, 100_000, 400_000]):
        with tempfile.TemporaryDirectory() as name:
            small = write_inputs(Path(name), users)
            paths = {table: f"{name}/{table}" for table in ("histories", "recommendations")}
            remote, there = timed(**small, **{k: spark.read.parquet(v) for k, v in paths.items()})
            local, here = timed(**small, **paths)
        same = (remote.verdict, remote.worst) == (local.verdict, local.worst)
        print(f"| {users:,} | {there:.0f} s | {here:.0f} s | {'yes' if same else 'NO'} |")
