"""Reading the large tables where they lie: in files and frames, or on a cluster."""

from concurrent.futures import Future
from typing import Any, TypeAlias

from recaudit import spark, tables
from recaudit.api.ledger import Ledger
from recaudit.data import Source, UserLists, Vocabulary
from recaudit.errors import InputError
from recaudit.native import in_background

PendingVectors: TypeAlias = Future[tuple[tables.LabelledVectors, Source]] | None


def start_reading_vectors(table: Any, ledger: Ledger) -> PendingVectors:
    """A large catalogue's vectors take as long as the other tables, and are needed last."""
    return None if table is None else in_background(tables.read_item_vectors, table, ledger.layout)


def read_histories(role: str, table: Any, ledger: Ledger) -> UserLists:
    """The auxiliary table may lack a column that was named for the histories."""
    reader = spark.read_histories if spark.is_frame(table) else tables.spool_histories
    histories, ledger.sources[role] = reader(table, ledger.layout, strict=role == "histories")
    return histories


def read_lists(table: Any, histories: UserLists, ledger: Ledger) -> tuple[UserLists, Vocabulary]:
    """The lists, and the users whose requests failed."""
    if spark.is_frame(table) != isinstance(histories, spark.SparkLists):
        raise InputError(
            "Only one of the histories and the recommendations is a Spark DataFrame. Read both "
            "with Spark, or neither."
        )
    reader = spark.read_recommendations if spark.is_frame(table) else tables.spool_recommendations
    lists, ledger.sources["recommendations"] = reader(table, ledger.layout)
    return lists, lists.failed
