"""What ``collect`` keeps beside the lists, so that a later audit knows how they were asked for."""

from __future__ import annotations

from dataclasses import dataclass, replace
from os import PathLike
from secrets import token_hex
from typing import Any

import polars as pl
from pydantic import TypeAdapter, ValidationError

from recaudit.auditing.findings import caveat, resumed
from recaudit.data import Recommendations, Target
from recaudit.engine.access import Record
from recaudit.errors import InputError
from recaudit.tables.files import expanded

LISTS, COLD_START, REPLIES = "recommendations.parquet", "cold-start.parquet", "replies.parquet"
SAMPLED = "recaudit.sampled"
"""The key in a Parquet file's metadata that says that not every user was asked about."""
_COLLECTED = "recaudit.collected"


@dataclass(frozen=True)
class Collection:
    seed: int
    """Gives the order of asking."""
    by_id_alone: bool
    reused_replies: int
    replies: str | None = None
    """A mark that the file of the same run's replies has too, if there is one."""

    @classmethod
    def of(cls, target: Target, seed: int, has_fields: bool) -> Collection:
        mark = token_hex(8) if has_fields else None
        return cls(seed, not target.takes_history, target.reused_replies, mark)

    def metadata(self) -> dict[str, str]:
        return {_COLLECTED: TypeAdapter(Collection).dump_json(self).decode()}


def _metadata_of(table: Any) -> dict[str, str]:
    path = expanded(table) if isinstance(table, str | PathLike) else None
    if path is None or not path.is_file():
        return {}
    try:
        return pl.read_parquet_metadata(path)
    except pl.exceptions.PolarsError:
        return {}


def _collection_of(table: Any) -> Collection | None:
    if (text := _metadata_of(table).get(_COLLECTED)) is None:
        return None
    try:
        return TypeAdapter(Collection).validate_json(text)
    except ValidationError:
        raise InputError(
            f"{table}: its record of the collection is damaged; collect again"
        ) from None


def with_collection(export: Recommendations, table: Any) -> tuple[Recommendations, Record]:
    """With all that ``collect`` knew of the lists, if it wrote the table."""
    export = replace(export, sampled=SAMPLED in _metadata_of(table))
    if (collection := _collection_of(table)) is None:
        return export, Record()
    record, fields = Record(findings=resumed(collection.reused_replies)), None
    path = expanded(table).with_name(REPLIES)
    if collection.replies and _collection_of(path) == collection:
        fields = pl.read_parquet(path, glob=False)
    elif collection.replies:
        message = (
            "The lists were collected from a server, but its statuses, headers and other fields "
            "were not found beside them."
        )
        fix = f"Keep the {REPLIES} of the same run in their folder, or collect again."
        record += Record(findings=(caveat("replies-missing", message, fix, "access"),))
    export = replace(
        export, seed=collection.seed, by_id_alone=collection.by_id_alone, fields=fields
    )
    return export, record
