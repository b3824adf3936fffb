"""Reading a table of any shape into columns of numbers, with one entry for each user and item.

Neighbouring entries of one user form a *run*, and users are noted run by run. In a table of
lists, each row is a run.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import polars as pl

from recaudit.data import Codes, Vocabulary
from recaudit.native import in_threads
from recaudit.tables.ids import IdColumn, compacted
from recaudit.tables.layout import TableError, quoted
from recaudit.tables.opening import Opened
from recaudit.tables.shapes import Shape
from recaudit.tables.sorting import runs_of
from recaudit.tables.spool import Column
from recaudit.tables.values import to_flags

NO_USER = "rows without a user"
NO_ITEM = "rows without an item"

Sink = Callable[[pl.Series], None]


@dataclass(eq=False)
class Ids:
    vocabulary: Vocabulary
    codes: Codes
    """The code that each number stands for, or -1 where it stands for no id."""
    numbers: Column


@dataclass(eq=False)
class Entries:
    users: Ids
    lengths: Column
    """The entries in each run."""
    items: Ids
    is_listed: bool
    failed: Vocabulary
    """The users of the rows that the ``failure`` column flags."""


def read_entries(
    table: Opened,
    user: str | None,
    shape: Shape,
    sinks: dict[str, Sink],
    *,
    listed_scores: Sink | None = None,
    failure: str | None = None,
) -> Entries:
    """``sinks`` receive other columns. Without a user column, each list is a user's."""
    users = IdColumn(user or "", is_text=table.is_text or user is None)
    items = IdColumn(shape.name, is_text=shape.is_text, is_padded=shape.is_text and shape.is_listed)
    wanted = {f"sink {name}": pl.col(name) for name in sinks}
    wanted |= {key: pl.col(name) for key, name in (("user", user), ("failure", failure)) if name}
    wanted["item"] = shape.items
    if listed_scores and shape.scores is not None:
        wanted["score"] = shape.scores
    query = table.body(user or shape.name, shape.name).select(**wanted)
    run_users, run_lengths, item_numbers, failed = [], [], [], [np.empty(0, np.int32)]
    for batch in table.batches(query, shape.is_listed):
        if user is None:
            places = np.arange(table.rows - batch.height, table.rows)
            numbers = users.number(pl.Series(places * shape.is_listed))
        else:
            numbers = users.number(batch["user"])
        if failure:
            flags = to_flags(batch["failure"].rename(failure)).fill_null(False)
            failed.append(numbers[flags.to_numpy()])
        for name, sink in sinks.items():
            sink(batch[f"sink {name}"].rename(name))
        if shape.is_listed:
            sizes = _sizes(batch["item"])
            lengths, listed = sizes.to_numpy(), _flat(batch["item"])
            if listed_scores and "score" in batch.columns:
                listed_scores(_flat(_matching(batch["score"], sizes, shape.name)))
        else:
            (numbers, lengths), listed = runs_of(numbers), batch["item"]
        run_users.append(table.spool.put(numbers))
        run_lengths.append(table.spool.put(lengths))
        item_numbers.append(table.spool.put(items.number(listed)))
    coded_users, coded_items = in_threads(IdColumn.finish, [users, items])
    user_ids, item_ids = Ids(*coded_users, run_users), Ids(*coded_items, item_numbers)
    if user_ids.codes.min(initial=0) < 0:
        _drop_items_of_nobody(user_ids, run_lengths, item_ids)
    flagged = user_ids.codes[np.concatenate(failed)]
    failed_users = user_ids.vocabulary.subset(flagged[flagged >= 0])
    return Entries(user_ids, run_lengths, item_ids, shape.is_listed, failed_users)


def _sizes(lists: pl.Series) -> pl.Series:
    return lists.list.len().fill_null(0)


def _flat(lists: pl.Series) -> pl.Series:
    return lists.explode(empty_as_null=False, keep_nulls=False)


def _matching(scores: pl.Series, sizes: pl.Series, name: str) -> pl.Series:
    if not _sizes(scores).equals(sizes):
        raise TableError(
            f"the lists in column {quoted(name)} and their scores differ in length; "
            "correct the scores or leave that column out"
        )
    return scores.rename("score")


def _drop_items_of_nobody(users: Ids, lengths: Column, items: Ids) -> None:
    used = np.zeros(len(items.codes), np.bool_)
    for owners, sizes, numbers in zip(users.numbers, lengths, items.numbers, strict=True):
        used[numbers.read()[np.repeat(users.codes[owners.read()] >= 0, sizes.read())]] = True
    used &= items.codes >= 0
    items.vocabulary, items.codes[used] = compacted(items.vocabulary, items.codes[used])


def require_rows(table: Opened, usable: int) -> None:
    if not usable:
        why = " and ".join(reason for reason, count in table.skipped.items() if count)
        raise TableError(f"has {f'only {why}' if why else 'no rows'}; export it again")
