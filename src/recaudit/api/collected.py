"""What ``collect`` keeps beside the lists, so that a later audit knows how they were asked for."""

from __future__ import annotations

from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from secrets import token_hex
from typing import Any

import polars as pl
from pydantic import TypeAdapter, ValidationError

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
    def of(cls, seed: int, by_id_alone: bool, reused_replies: int, has_fields: bool) -> Collection:
        return cls(seed, by_id_alone, reused_replies, token_hex(8) if has_fields else None)

    def metadata(self) -> dict[str, str]:
        return {_COLLECTED: TypeAdapter(Collection).dump_json(self).decode()}


def metadata_of(table: Any) -> dict[str, str]:
    path = expanded(table) if isinstance(table, str | PathLike) else None
    if path is None or not path.is_file():
        return {}
    try:
        return pl.read_parquet_metadata(path)
    except pl.exceptions.PolarsError:
        return {}


def collection_of(table: Any) -> Collection | None:
    if (text := metadata_of(table).get(_COLLECTED)) is None:
        return None
    try:
        return TypeAdapter(Collection).validate_json(text)
    except ValidationError:
        raise InputError(
            f"{table}: its record of the collection is damaged; collect again"
        ) from None


def replies_beside(table: Any, collection: Collection) -> pl.DataFrame | None:
    path = Path(expanded(table)).with_name(REPLIES)
    return pl.read_parquet(path, glob=False) if collection_of(path) == collection else None
