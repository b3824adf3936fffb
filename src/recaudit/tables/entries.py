"""Reading a table of any shape into flat arrays, with one entry for each user and item."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import polars as pl

from recaudit.data import Codes, Flags, Vocabulary
from recaudit.tables.ids import IdColumn, compacted
from recaudit.tables.layout import TableError, quoted
from recaudit.tables.opening import Opened
from recaudit.tables.shapes import Shape

NO_USER = "rows without a user"
NO_ITEM = "rows without an item"

Sink = Callable[[pl.Series], None]


@dataclass(eq=False)
class Entries:
    users: Vocabulary
    items: Vocabulary
    user_codes: Codes
    item_codes: Codes
    row_users: Codes
    """The user of each row of the table, or -1."""
    lengths: Codes | None
    """The entries in each row of the table, if its rows hold lists."""
    kept: Flags | None = None

    def select(self, values: np.ndarray) -> np.ndarray:
        """From a value for each entry read, those of the usable entries."""
        return values if self.kept is None else values[self.kept]

    def spread(self, values: np.ndarray) -> np.ndarray:
        """From a value for each row of the table, one for each usable entry."""
        return self.select(values if self.lengths is None else np.repeat(values, self.lengths))


def read_entries(
    table: Opened,
    user: str | None,
    shape: Shape,
    sinks: dict[str, Sink],
    *,
    listed_scores: Sink | None = None,
    keep_empty_users: bool,
) -> Entries:
    """``sinks`` receive other columns. Without a user column, each list is a user's."""
    users = IdColumn(user or "", is_text=table.is_text or user is None)
    items = IdColumn(shape.name, is_text=shape.is_text, is_padded=shape.is_text and shape.is_listed)
    wanted = {f"sink {name}": pl.col(name) for name in sinks}
    if user is not None:
        wanted["user"] = pl.col(user)
    wanted["item"] = shape.items
    if listed_scores and shape.scores is not None:
        wanted["score"] = shape.scores
    lengths = [np.empty(0, np.int32)]
    for batch in table.batches(
        table.body(user or shape.name, shape.name).select(**wanted), shape.is_listed
    ):
        if user is None:
            places = np.arange(table.rows - batch.height, table.rows)
            users.add(pl.Series(places * shape.is_listed))
        else:
            users.add(batch["user"])
        for name, sink in sinks.items():
            sink(batch[f"sink {name}"].rename(name))
        if not shape.is_listed:
            items.add(batch["item"])
            continue
        sizes = batch["item"].list.len().fill_null(0)
        lengths.append(sizes.cast(pl.Int32).to_numpy())
        items.add(_flat(batch["item"]))
        if listed_scores and "score" in batch.columns:
            listed_scores(_flat(_matching(batch["score"], sizes, shape.name)))
    user_ids, row_users = users.finish()
    item_ids, item_codes = items.finish()
    row_lengths = np.concatenate(lengths) if shape.is_listed else None
    user_codes = row_users if row_lengths is None else np.repeat(row_users, row_lengths)
    entries = Entries(user_ids, item_ids, user_codes, item_codes, row_users, row_lengths)
    _drop_unusable(entries, table, keep_empty_users)
    return entries


def _flat(lists: pl.Series) -> pl.Series:
    return lists.explode(empty_as_null=False, keep_nulls=False)


def _matching(scores: pl.Series, sizes: pl.Series, name: str) -> pl.Series:
    if not scores.list.len().fill_null(0).equals(sizes):
        raise TableError(
            f"the lists in column {quoted(name)} and their scores differ in length; "
            "correct the scores or leave that column out"
        )
    return scores.rename("score")


def _drop_unusable(entries: Entries, table: Opened, keep_empty_users: bool) -> None:
    if min(entries.row_users.min(initial=0), entries.item_codes.min(initial=0)) < 0:
        table.skip(NO_USER, entries.row_users < 0)
        entries.kept = (entries.user_codes >= 0) & (entries.item_codes >= 0)
        entries.user_codes = entries.user_codes[entries.kept]
        entries.items, entries.item_codes = compacted(
            entries.items, entries.item_codes[entries.kept]
        )
    elif entries.lengths is None:
        return
    has_items = np.zeros(len(entries.users) + 1, np.bool_)
    has_items[entries.user_codes] = True
    if entries.lengths is not None:
        is_blank = ~has_items[entries.row_users] & (not keep_empty_users)
    else:
        assert entries.kept is not None
        # A user's only, empty row is their empty list, which is evidence rather than waste.
        is_blank = ~entries.kept & (has_items[entries.row_users] | (not keep_empty_users))
    table.skip(NO_ITEM, is_blank & (entries.row_users >= 0))
    if not keep_empty_users:
        entries.users, entries.user_codes = compacted(entries.users, entries.user_codes)


def require_rows(table: Opened, usable: int) -> None:
    if not usable:
        why = " and ".join(reason for reason, count in table.skipped.items() if count)
        raise TableError(f"has {f'only {why}' if why else 'no rows'}; export it again")
