"""The lists that a recommender returned."""

from dataclasses import replace

import numpy as np

from recaudit.data import Interactions, ItemLists, Source, Vocabulary
from recaudit.tables.buckets import Bucket, Buckets
from recaudit.tables.columns import FAILED, ITEM, RANK, SCORE, USER
from recaudit.tables.entries import Sink, read_entries, require_rows
from recaudit.tables.layout import USUAL, Layout, Table, TableError, quoted
from recaudit.tables.opening import Opened, open_table
from recaudit.tables.shapes import find_shape
from recaudit.tables.sorting import sort_rows
from recaudit.tables.spool import SpooledLists, has_values
from recaudit.tables.values import NumberColumn

_REPEATS = "repeats of an item in a list"


def spool_recommendations(table: Table, layout: Layout = USUAL) -> tuple[SpooledLists, Source]:
    with open_table(table, layout) as opened:
        opened.name_columns([USER.usual, ITEM.usual])
        found = _read(opened, USER.require(opened.columns, layout.user_column), layout)
        require_rows(opened, len(found.users))
        return found, opened.source()


def read_cold_start(table: Table, layout: Layout = USUAL) -> tuple[Interactions, Source]:
    """One row for each empty account that was answered. A plain list of items is one account."""
    with open_table(table, layout, bare_column=ITEM.usual) as opened:
        opened.name_columns(_cold_start_names(opened))
        found = _read(opened, USER.find(opened.columns, layout.user_column), layout)
        accounts = found.loaded()
        if opened.is_text:
            require_rows(opened, len(accounts.users))
        if len(found.failed):
            accounts = accounts.take(np.flatnonzero(found.failed.codes(accounts.users.labels) < 0))
            opened.skipped["accounts whose request failed"] += len(found.failed)
        return accounts, opened.source()


def _cold_start_names(table: Opened) -> list[str]:
    if table.has_header or len(table.columns) == 1:
        return [ITEM.usual]
    accounts = table.frame.head(1000).collect().to_series().drop_nulls()
    if accounts.is_unique().all():
        raise TableError(
            "has no header, and its first column does not repeat as an account's id would; "
            "write one item a line, or add a header such as item_id,rank"
        )
    return [USER.usual, ITEM.usual]


def _read(table: Opened, user: str | None, layout: Layout) -> SpooledLists:
    shape = find_shape(table, user, layout.item_column)
    others = [name for name in table.columns if name not in (user, shape.name)]
    rank = None if shape.is_listed else RANK.find(others)
    score = None if shape.is_listed else SCORE.find(others)
    ranks = NumberColumn(table.spool, exact=True)
    scores = NumberColumn(table.spool, exact=not (rank or shape.is_listed))
    sinks: dict[str, Sink] = {
        name: sink for name, sink in ((rank, ranks.add), (score, scores.add)) if name
    }
    entries = read_entries(
        table, user, shape, sinks, listed_scores=scores.add, failure=FAILED.find(others)
    )
    by_score = score is not None and not rank and has_values(scores.parts)
    columns = {name: c.parts for name, c in (("rank", ranks), ("score", scores)) if c.parts}
    buckets = Buckets(table, entries, columns)
    if buckets.one_row_each and not (
        shape.is_listed or table.has_header or len(table.columns) <= 3
    ):
        raise TableError(
            "has no header and one long row a user; add a header such as user_id,item_1,item_2"
        )
    usable: list[int] = []

    def arrange(bucket: Bucket) -> ItemLists:
        if shape.is_listed:
            _check_one_list_each(bucket, entries.users.vocabulary)
        usable.append(len(bucket.lists.items))
        return _in_rank_order(bucket, rank, by_score).distinct()

    found = buckets.lists(arrange, keep_empty=True)
    table.skipped[_REPEATS] += sum(usable) - int(found.counts.sum())
    return found


def _in_rank_order(bucket: Bucket, rank: str | None, by_score: bool) -> ItemLists:
    lists, scores = bucket.lists, bucket.columns.get("score")
    if scores is not None:
        with np.errstate(over="ignore"):
            lists = replace(lists, scores=scores.astype(np.float32))
    if rank:
        if np.isnan(bucket.columns["rank"].min(initial=0)):
            raise TableError(f"some items have no value in column {quoted(rank)}; fill it in")
        sort_rows(lists, bucket.columns["rank"].astype(float))
    elif by_score:
        sort_rows(lists, np.fmin(-bucket.columns["score"].astype(float), np.inf))
    return lists


def _check_one_list_each(bucket: Bucket, users: Vocabulary) -> None:
    if len(several := np.flatnonzero(bucket.runs > 1)):
        example, lists = users.labels[int(bucket.users[several[0]])], bucket.runs[several[0]]
        raise TableError(f"user {quoted(example)} has {lists} lists; keep one list a user")
