"""The lists that a recommender returned."""

from dataclasses import dataclass

import numpy as np

from recaudit.data import Flags, Interactions, ItemLists, Source, Vocabulary
from recaudit.tables.columns import FAILED, ITEM, RANK, SCORE, USER
from recaudit.tables.entries import Entries, Sink, read_entries, require_rows
from recaudit.tables.grouping import Grouping, drop_repeats, sort_rows
from recaudit.tables.layout import USUAL, Layout, Table, TableError, quoted
from recaudit.tables.opening import Opened, open_table
from recaudit.tables.shapes import find_shape
from recaudit.tables.values import NumberColumn, to_flags

_REPEATS = "repeats of an item in a list"


@dataclass(frozen=True, eq=False)
class Recommendations:
    lists: Interactions
    """Distinct items in rank order. A user who got nothing has an empty row."""
    failed: Vocabulary
    """Users whose request met an outage, so that their empty row is not evidence."""


def read_recommendations(table: Table, layout: Layout = USUAL) -> tuple[Recommendations, Source]:
    with open_table(table, layout) as opened:
        opened.name_columns([USER.usual, ITEM.usual])
        found = _read(opened, USER.require(opened.columns, layout.user_column), layout)
        require_rows(opened, len(found.lists.users))
        return found, opened.source()


def read_cold_start(table: Table, layout: Layout = USUAL) -> tuple[Interactions, Source]:
    """One row for each empty account that was answered. A plain list of items is one account."""
    with open_table(table, layout, bare_column=ITEM.usual) as opened:
        opened.name_columns(_cold_start_names(opened))
        found = _read(opened, USER.find(opened.columns, layout.user_column), layout)
        accounts = found.lists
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


def _read(table: Opened, user: str | None, layout: Layout) -> Recommendations:
    shape = find_shape(table, user, layout.item_column)
    others = [name for name in table.columns if name not in (user, shape.name)]
    rank = None if shape.is_listed else RANK.find(others)
    score = None if shape.is_listed else SCORE.find(others)
    ranks, scores = NumberColumn(exact=True), NumberColumn(exact=not (rank or shape.is_listed))
    failures: list[Flags] = []
    sinks: dict[str, Sink] = {
        name: sink for name, sink in ((rank, ranks.add), (score, scores.add)) if name
    }
    if failure := FAILED.find(others):
        sinks[failure] = lambda flags: failures.append(to_flags(flags).fill_null(False).to_numpy())
    entries = read_entries(
        table, user, shape, sinks, listed_scores=scores.add, keep_empty_users=True
    )
    _check_one_list_each(entries, table)
    failed = entries.row_users[np.concatenate(failures)] if failures else np.empty(0, np.int32)

    grouping = Grouping(entries.user_codes, len(entries.users))
    entries.item_codes = grouping.arrange(entries.item_codes)
    has_scores = score is not None or shape.scores is not None
    values = grouping.arrange(entries.select(scores.finish())) if has_scores else None
    keys = grouping.arrange(entries.select(ranks.finish())) if rank else None
    if keys is None and score and values is not None and not np.isnan(values).all():
        keys = -values
    if values is not None:
        with np.errstate(over="ignore"):
            values = values.astype(np.float32, copy=False)
    lists = ItemLists(grouping.offsets, entries.item_codes, len(entries.items), values)
    if keys is not None:
        if np.isnan(keys.min(initial=0)):
            if rank:
                raise TableError(f"some items have no value in column {quoted(rank)}; fill it in")
            keys[np.isnan(keys)] = np.inf
        sort_rows(lists, keys)
    users, items = entries.users, entries.items
    del entries, grouping, keys
    distinct = drop_repeats(lists)
    table.skipped[_REPEATS] += len(lists.items) - len(distinct.items)
    return Recommendations(Interactions(users, items, distinct), users.subset(failed[failed >= 0]))


def _check_one_list_each(entries: Entries, table: Opened) -> None:
    if entries.lengths is None and (table.has_header or len(table.columns) <= 3):
        return
    rows = np.bincount(entries.row_users + 1, minlength=2)[1:]
    if entries.lengths is None:
        if rows.max() == 1:
            raise TableError(
                "has no header and one long row a user; add a header such as user_id,item_1,item_2"
            )
    elif rows.max() > 1:
        example = entries.users.labels[int(rows.argmax())]
        raise TableError(f"user {quoted(example)} has {rows.max()} lists; keep one list a user")
