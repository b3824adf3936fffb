"""Spark DataFrames go through the ordinary readers, a bucket of users at a time."""

from __future__ import annotations

import hashlib
import json
import math
import weakref
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
import polars as pl

from recaudit import tables
from recaudit.data import Interactions, Source, Vocabulary
from recaudit.errors import InputError
from recaudit.spark.lists import SparkLists, collected, for_spark
from recaudit.tables.columns import USER
from recaudit.tables.layout import TableError

if TYPE_CHECKING:
    from pyspark.sql import DataFrame

_NAME = "a Spark frame"
_BUCKET, _PLACE = "__bucket", "__place"
_ROWS_A_BUCKET = 1_000_000
_LISTS_A_BUCKET = 10_000
_SCHEMA = (
    "user string, items array<string>, scores array<float>, first_seen double, "
    "last_seen double, failed boolean, notes string"
)


@dataclass(frozen=True)
class _Parsed:
    lists: Interactions
    source: Source
    failed: Vocabulary | None = None


def is_frame(table: object) -> bool:
    return type(table).__module__.startswith("pyspark.sql")


def read_histories(
    frame: DataFrame, layout: tables.Layout, *, strict: bool = True
) -> tuple[SparkLists, Source]:
    def parse(rows: pl.DataFrame) -> _Parsed:
        histories, source = tables.read_histories(rows, layout, strict=strict)
        return _Parsed(histories, source)

    return _read(frame, layout, parse)


def read_recommendations(frame: DataFrame, layout: tables.Layout) -> tuple[SparkLists, Source]:
    def parse(rows: pl.DataFrame) -> _Parsed:
        found, source = tables.spool_recommendations(rows, layout)
        return _Parsed(found.loaded(), source, found.failed)

    return _read(frame, layout, parse)


def _read(
    frame: DataFrame, layout: tables.Layout, parse: Callable[[pl.DataFrame], _Parsed]
) -> tuple[SparkLists, Source]:
    from pyspark.sql import functions as sql

    try:
        user = USER.require(frame.columns, layout.user_column)
    except TableError as error:
        raise InputError(f"{_NAME}: {error}") from None
    row_hash = sql.xxhash64(*(frame[f"`{name}`"] for name in frame.columns))
    rows, checksum = frame.agg(sql.count("*"), sql.sum(row_hash.cast("decimal(38,0)"))).collect()[0]
    if not rows:
        raise InputError(f"{_NAME}: has no rows; check the query that made it")
    has_lists = any(kind.startswith("array") for _, kind in frame.dtypes)
    buckets = math.ceil(rows / (_LISTS_A_BUCKET if has_lists else _ROWS_A_BUCKET))
    # Spellings of one id, such as 42, "42 " and "42.0", must meet in one bucket.
    label = sql.regexp_replace(frame[f"`{user}`"].cast("string"), r"(?U)^\s+|(\.0+)?\s*$", "")
    tagged = frame.withColumns(
        {
            _BUCKET: sql.pmod(sql.xxhash64(label), sql.lit(buckets)),
            _PLACE: sql.monotonically_increasing_id(),
        }
    )
    grouped = tagged.repartition(buckets, _BUCKET).groupBy(_BUCKET)
    parsed = grouped.applyInArrow(lambda table: _one_row_a_user(parse, table), _SCHEMA).persist()
    try:
        lists, skipped = _summarised(parsed)
    except BaseException:
        parsed.unpersist()
        raise
    weakref.finalize(lists, _release, parsed).atexit = False
    digest = hashlib.sha256(repr((frame.columns, rows, checksum)).encode()).hexdigest()
    return lists, Source(_NAME, digest, rows, skipped)


def _one_row_a_user(parse: Callable[[pl.DataFrame], _Parsed], table: Any) -> Any:
    """Runs on an executor. What concerns the whole bucket goes in its first row's ``notes``."""
    import pyarrow as pa

    try:
        bucket = parse(pl.DataFrame(table).sort(_PLACE).drop(_BUCKET, _PLACE))
    except InputError as error:
        nobody = Vocabulary.of(pl.Series([""]))
        failure = {"error": _NAME + ":" + str(error).partition(":")[2]}
        columns = pa.nulls(1, pa.list_(pa.string())), pa.nulls(1, pa.list_(pa.float32()))
        return _table(nobody, *columns, None, nobody, failure)
    found, lists = bucket.lists, bucket.lists.lists
    notes = {
        "ordered": found.ordered,
        "numeric": [found.users.numeric, found.items.numeric or not len(found.items)],
        "has_scores": lists.scores is not None,
        "time_problem": found.time_problem,
        "skipped": bucket.source.skipped,
    }
    offsets = lists.offsets.astype(np.int32)
    labels = for_spark(found.items.labels.gather(lists.items).to_frame())[0].combine_chunks()
    scores = np.full(len(labels), np.nan) if lists.scores is None else lists.scores
    items, values = (
        pa.ListArray.from_arrays(offsets, column) for column in (labels, scores.astype(np.float32))
    )
    if lists.scores is None:
        values = pa.nulls(len(lists), values.type)
    return _table(found.users, items, values, found.times, bucket.failed, notes)


def _table(
    users: Vocabulary,
    items: Any,
    scores: Any,
    times: Any,
    failed: Vocabulary | None,
    notes: dict[str, Any],
) -> Any:
    frame = pl.DataFrame({"user": users.labels}).with_columns(
        first_seen=pl.lit(None if times is None else times[:, 0], pl.Float64),
        last_seen=pl.lit(None if times is None else times[:, 1], pl.Float64),
        failed=pl.lit(False if failed is None else failed.codes(users.labels) >= 0),
        notes=pl.when(pl.int_range(pl.len()) == 0).then(pl.lit(json.dumps(notes))),
    )
    return for_spark(frame).add_column(1, "items", items).add_column(2, "scores", scores)


def _summarised(parsed: DataFrame) -> tuple[SparkLists, dict[str, int]]:
    from pyspark.sql.functions import explode

    users = collected(parsed.drop("items", "scores")).sort("user")
    notes = [json.loads(text) for text in users["notes"].drop_nulls()]
    for note in notes:
        if "error" in note:
            raise InputError(note["error"])
    items = collected(parsed.select(explode("items").alias("id")).groupBy("id").count()).sort("id")
    numeric_users, numeric_items = np.all([note["numeric"] for note in notes], axis=0).tolist()
    vocabulary = Vocabulary(users["user"].rename("id"), numeric_users)
    lists = SparkLists(
        parsed,
        vocabulary,
        Vocabulary(items["id"], numeric_items),
        items["count"].to_numpy(),
        failed=vocabulary.subset(np.flatnonzero(users["failed"])),
        ordered=all(note["ordered"] for note in notes),
        times=None
        if users["first_seen"].null_count()
        else users["first_seen", "last_seen"].to_numpy(),
        time_problem=next(filter(None, (note["time_problem"] for note in notes)), None),
        has_scores=any(note["has_scores"] for note in notes),
    )
    return lists, dict(sum((Counter(note["skipped"]) for note in notes), Counter[str]()))


def _release(frame: DataFrame) -> None:
    if frame.sparkSession.getActiveSession() is not None:
        frame.unpersist()
