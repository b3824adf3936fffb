"""Users' attributes: a ``user_id`` column and other columns, all text."""

import polars as pl

from recaudit.data.vocabulary import Vocabulary


def rows_for(users: Vocabulary, attributes: pl.DataFrame) -> pl.DataFrame:
    """The other columns, one row for each of ``users``; nulls where a user is not described."""
    described = attributes.unique("user_id", keep="first")
    rows = users.labels.rename("user_id").to_frame()
    return rows.join(described, on="user_id", how="left", maintain_order="left").drop("user_id")
