"""One row a user on the executors; on the driver, only ids and counts."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
import polars as pl

from recaudit.data import Codes, Flags, Floats, ItemLists, Vocabulary

if TYPE_CHECKING:
    from pyspark.sql import DataFrame


@dataclass(frozen=True, eq=False)
class SparkLists:
    frame: DataFrame
    """Persisted, with the columns ``user``, ``items`` and ``scores``."""
    users: Vocabulary
    items: Vocabulary
    counts: Codes
    failed: Vocabulary
    ordered: bool
    times: Floats | None
    time_problem: str | None
    has_scores: bool

    def item_counts(self) -> Codes:
        return self.counts

    def rows(self, users: Codes) -> ItemLists:
        """Brings rows to the driver, so callers ask for bounded samples only."""
        wanted = self.users.subset(users[users >= 0])
        chosen = self._only(wanted).select("user", "items", "scores")
        fetched = collected(chosen).sort("user")
        lists = _coded(fetched["items"], fetched["scores"] if self.has_scores else None, self.items)
        places = np.searchsorted(np.unique(users[users >= 0]), users)
        return lists.take(np.where(users >= 0, places, -1))

    def map(
        self,
        scorer: Callable[[ItemLists, ItemLists, Flags], Floats],
        lists: SparkLists | None,
        users: Vocabulary,
        items: Vocabulary,
    ) -> Floats:
        """Call ``scorer(histories, lists, has_row)`` on the executors; a row for each user."""
        from pyspark.sql.functions import lit

        joined = self.frame.select("user", self.frame["items"].alias("history"))
        if lists is None:
            joined = joined.withColumn("items", lit(None).cast("array<string>"))
        else:
            joined = joined.join(lists.frame.select("user", "items", "scores"), "user", "left")
        has_scores = lists is not None and lists.has_scores

        def score(batches: Iterator[Any]) -> Iterator[Any]:
            for batch in map(pl.DataFrame, batches):
                histories = _coded(batch["history"], None, items)
                listed = _coded(batch["items"], batch["scores"] if has_scores else None, items)
                values = scorer(histories, listed, batch["items"].is_not_null().to_numpy())
                numbers = pl.Series(values.astype(np.float64)).arr.to_list()
                yield from for_spark(batch.select("user", numbers=numbers)).to_batches()

        scored = collected(joined.mapInArrow(score, "user string, numbers array<double>"))
        scored = scored.filter(users.codes(scored["user"]) >= 0).sort("user")
        return scored["numbers"].explode().to_numpy().reshape(len(users), -1)

    def as_frame(self, frame: pl.DataFrame) -> DataFrame:
        return self.frame.sparkSession.createDataFrame(for_spark(frame))

    def _only(self, wanted: Vocabulary) -> DataFrame:
        from pyspark.sql.functions import broadcast

        ids = self.as_frame(wanted.labels.rename("user").to_frame())
        return self.frame.join(broadcast(ids), "user")


def collected(frame: DataFrame) -> pl.DataFrame:
    return pl.DataFrame(frame.toArrow())


def for_spark(frame: pl.DataFrame) -> Any:
    """An Arrow table with the 32-bit offsets that Spark expects."""
    import pyarrow as pa

    def narrow(kind: Any) -> Any:
        if pa.types.is_large_list(kind):
            return pa.list_(narrow(kind.value_type))
        return pa.string() if pa.types.is_large_string(kind) else kind

    table = frame.to_arrow(compat_level=pl.CompatLevel.oldest())
    return table.cast(pa.schema([(field.name, narrow(field.type)) for field in table.schema]))


def _coded(labels: pl.Series, scores: pl.Series | None, items: Vocabulary) -> ItemLists:
    def flat(column: pl.Series) -> pl.Series:
        return column.explode(empty_as_null=False, keep_nulls=False)

    lengths = labels.list.len().fill_null(0).to_numpy()
    values = None if scores is None else flat(scores).to_numpy()
    return ItemLists.from_lengths(lengths, items.codes(flat(labels)), len(items), values)
