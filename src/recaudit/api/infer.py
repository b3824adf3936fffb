"""The shadow-free attack without labels."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from recaudit import progress, tables
from recaudit.api.reading import Reader, require_one_source
from recaudit.attacks.shadow_free import ShadowFree
from recaudit.data import Evidence, Floats, Interactions, Knowledge, Recommendations
from recaudit.engine.access import Record
from recaudit.engine.batches import Batches
from recaudit.engine.knowledge import learn
from recaudit.engine.options import (
    Options,
    PathName,
    Plugins,
)
from recaudit.errors import InputError, NotApplicableError
from recaudit.spark import SparkLists
from recaudit.targets import TargetLike, as_target


def infer(
    *,
    histories: tables.Table,
    recommendations: tables.Table | None = None,
    cold_start: Any = None,
    target: TargetLike | None = None,
    auxiliary: tables.Table | None = None,
    item_vectors: tables.Table | None = None,
    out: PathName | None = None,
    seed: int = Options.seed,
    top_n: int | None = None,
    dimensions: int = Options.dimensions,
    plugin: Plugins = (),
    user_column: str | None = None,
    item_column: str | None = None,
    time_column: str | None = None,
    encoding: str | None = None,
) -> Any:
    """Guess who the recommender was trained on, by the shadow-free attack and without labels.

    Args:
        histories: What each user interacted with.
        recommendations: The list that each user got.
        cold_start: What empty accounts get, as a table or a list of items.
        target: A function, an adapter, or the path of a target file.
        auxiliary: Other users' interactions, which the attacker learns from.
        item_vectors: Item vectors of your own, in place of fitted ones.
        out: A CSV or Parquet file for the result.
        seed: One seed gives one result.
        top_n: The length to cut lists to. Without it, a target is asked for 100.
        dimensions: The size of fitted item vectors.
        plugin: Python files that register attacks, models or defences.
        user_column: The column of user ids, if its name is unusual.
        item_column: The column of item ids.
        time_column: The column of times.
        encoding: The encoding of text files that are not UTF-8.

    Returns:
        A row for each user, in a Polars frame, or in a Spark one if the histories are.
    """
    options = Options.of(locals())
    require_one_source(recommendations, target)
    tables.check_table_path(out)
    inputs = histories, recommendations, cold_start, target, auxiliary, item_vectors
    tables.check_outputs([out], [*inputs, *options.plugins])
    # There is no report to hold fingerprints, and only a target cares for a history's order.
    asked = recommendations is None
    reader = Reader(replace(options.layout, fingerprint=False, time_order=asked), item_vectors)
    users = reader.histories(histories)
    access = reader.access(
        users,
        recommendations=recommendations,
        target=as_target(target) if asked and target is not None else None,
        cold_start=cold_start,
        auxiliary=auxiliary,
    )
    everyone = Interactions.fetched(users, np.arange(len(users.users))) if asked else None
    found = access.recommendations(everyone, options)
    knowledge, batches, record = learn(
        users, users.users, found, access, options, centroids_only=True
    )
    frame = _score(knowledge, batches, found, access.record.name("cold-start"))
    if out is not None:
        tables.write_files({Path(out): frame})
    reasons = frame["reason"].drop_nulls().value_counts().sort("reason").rows()
    unscored = Record({f"users not scored ({why})": number for why, number in reasons})
    for line in (access.record + record + unscored).lines():
        progress.say(line)
    return users.as_frame(frame) if isinstance(users, SparkLists) else frame


def _score(
    knowledge: Knowledge, batches: Batches, found: Recommendations, cold_start: str
) -> pl.DataFrame:
    try:
        attack = ShadowFree(knowledge)
    except NotApplicableError as cause:
        raise InputError(
            f"{cold_start}: {cause} Give vectors or auxiliary data that cover the "
            "cold-start list, or use `audit`, whose other attacks need none."
        ) from None

    def measure(batch: Evidence) -> Floats:
        return np.column_stack([*attack.distances(batch), batch.lists.lengths])

    users, (first, second, lengths) = batches.histories.users, batches.map(measure, "Scoring").T
    alpha1, alpha2 = pl.col("alpha1"), pl.col("alpha2")
    reason = (
        pl.when(pl.Series(found.failed.codes(users.labels) >= 0))
        .then(pl.lit("the request failed"))
        .when(pl.Series(lengths == 0))
        .then(pl.lit("no recommendations"))
        .when(alpha1.is_nan())
        .then(pl.lit("no recommended item has a vector"))
        .when(alpha2.is_nan())
        .then(pl.lit("no history item has a vector"))
    )
    everyone = users.union(found.lists.users)
    scored = (
        pl.DataFrame({"alpha1": first, "alpha2": second})
        .with_columns(score=alpha1 - alpha2)
        .with_columns(is_member=pl.col("score") > attack.threshold, reason=reason)
        .with_columns(pl.when(pl.col("reason").is_null()).then(pl.exclude("reason")))
    )
    no_history = pl.DataFrame({"reason": ["no history"]})
    rows_of_everyone = users.codes(everyone.labels)
    frame = pl.concat([scored, no_history], how="diagonal")[rows_of_everyone]
    return frame.insert_column(0, everyone.ids().rename("user_id"))
