"""Who interacted with what, and when."""

from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from recaudit import progress
from recaudit.data import Codes, Floats, Interactions, ItemLists, Source, Vocabulary
from recaudit.tables import columns
from recaudit.tables.columns import FRIEND, ITEM, POSITION, TIME, USER, Role
from recaudit.tables.entries import (
    NO_ITEM,
    NO_USER,
    Entries,
    Sink,
    read_entries,
    require_rows,
)
from recaudit.tables.grouping import Grouping, drop_repeats, sort_rows
from recaudit.tables.ids import compacted, encode_ids
from recaudit.tables.layout import USUAL, Layout, Table, TableError, quoted
from recaudit.tables.opening import Opened, open_table
from recaudit.tables.shapes import find_shape
from recaudit.tables.times import TimeColumn, Times
from recaudit.tables.values import NumberColumn, typed

_DATE = r"^\s*(\d{4}-\d\d-\d\d|\d\d?[/.]\d\d?[/.]\d{4})(\s|T|$)"
_LOOKS_LIKE_A_TIME = rf"^\s*([6-9]\d{{8}}|[12]\d{{9}})(\d{{3}})?(\.\d+)?\s*$|{_DATE}"


@dataclass(frozen=True, eq=False)
class Histories(Interactions):
    time_problem: str | None = None
    """Why ``first_seen`` is absent although the table has times: the file, cause and mend."""


@dataclass(frozen=True, eq=False)
class Rows:
    """A table as it came, less the rows that lack a user or an item."""

    frame: pl.DataFrame
    users: Vocabulary
    user_codes: Codes


def read_histories(
    table: Table, layout: Layout = USUAL, *, keep_repeats: bool = False, strict: bool = True
) -> tuple[Histories, Source]:
    """Each user's distinct items in time order, with ties in the order of the items' labels.

    With ``strict``, a column that ``layout`` names must be there.
    """
    with open_table(table, layout) as opened:
        _name_columns(opened, layout, strict=strict)
        histories = _read(opened, layout, ITEM)
        if histories.time_problem and not histories.ordered:
            progress.say(f"Reading the histories without their order. {histories.time_problem}")
        if not keep_repeats:
            histories = replace(histories, lists=drop_repeats(histories.lists))
        return histories, opened.source()


def read_friends(table: Table, layout: Layout = USUAL) -> tuple[Interactions, Source]:
    """Each user's friends, as "items" whose ids are user ids."""
    with open_table(table, layout) as opened:
        opened.name_columns([USER.usual, FRIEND.usual])
        friends = _read(opened, Layout(user_column=layout.user_column), FRIEND)
        return replace(friends, lists=friends.lists.distinct()), opened.source()


def read_rows(table: Table, layout: Layout = USUAL) -> tuple[Rows, Source]:
    """Every column of the usable rows. In a text file, plain numbers become numbers."""
    with open_table(table, layout) as opened:
        _name_columns(opened, layout, strict=True)
        user = USER.require(opened.columns, layout.user_column)
        shape = find_shape(opened, user, layout.item_column)
        frame = opened.collect(opened.body(user))
        users, codes = encode_ids(frame[user], is_text=opened.is_text)
        items = frame.select(shape.items).to_series()
        if shape.is_listed:
            has_item = (items.list.drop_nulls().list.len() > 0).fill_null(False).to_numpy()
        else:
            has_item = encode_ids(items, is_text=opened.is_text)[1] >= 0
        opened.skip(NO_USER, codes < 0)
        opened.skip(NO_ITEM, (codes >= 0) & ~has_item)
        usable = (codes >= 0) & has_item
        require_rows(opened, int(usable.sum()))
        frame = frame.filter(usable)
        users, codes = compacted(users, codes[usable])
        if opened.is_text:
            others = frame.drop(user, shape.name)
            frame = frame.with_columns(*map(typed, others), users.ids(codes).alias(user))
            if not shape.is_listed:
                item_ids, item_codes = encode_ids(frame[shape.name], is_text=True)
                frame = frame.with_columns(item_ids.ids(item_codes).alias(shape.name))
        return Rows(frame, users, codes), opened.source()


def _name_columns(table: Opened, layout: Layout, *, strict: bool) -> None:
    if not table.has_header:
        names = table.columns
        if not {layout.user_column, layout.item_column} & set(names):
            names[:2] = [USER.usual, ITEM.usual][: len(names)]
        sample = table.frame.head(200).collect()
        if names[0] == USER.usual and sample.to_series().str.contains(_DATE).any():
            raise TableError(
                "has no header and begins with a date, not a user; add a header, or name columns "
                "by place, as in --user-column column_2"
            )
        timed = [
            place
            for place, values in enumerate(sample.iter_columns())
            if place >= 2 and values.count() and values.str.contains(_LOOKS_LIKE_A_TIME).all()
        ]
        if len(timed) == 1 and layout.time_column not in names:
            names[timed[0]] = TIME.usual
        table.name_columns(names)
    if strict:
        columns.require_named(table.columns, layout)


def _read(table: Opened, layout: Layout, role: Role) -> Histories:
    user = USER.require(table.columns, layout.user_column)
    shape = find_shape(table, user, layout.item_column, role)
    others = [name for name in table.columns if name not in (user, shape.name)]
    time = TIME.find(others, layout.time_column) if role is ITEM else None
    is_named = time is not None and columns.plain(time) == columns.plain(layout.time_column or "")
    position = None if is_named or shape.is_listed else POSITION.find(others)
    clock, places = TimeColumn(time or ""), NumberColumn(exact=True)
    sinks: dict[str, Sink] = {
        name: sink for name, sink in ((time, clock.add), (position, places.add)) if name
    }
    entries = read_entries(table, user, shape, sinks, keep_empty_users=False)
    require_rows(table, len(entries.item_codes))
    times = clock.finish() if time else Times(None)
    grouping = Grouping(entries.user_codes, len(entries.users))
    lists = ItemLists(grouping.offsets, grouping.arrange(entries.item_codes), len(entries.items))
    keys = None if times.order is None else grouping.arrange(entries.spread(times.order))
    first_seen, problem = None, times.problem
    if keys is not None and problem is None:
        first_seen = np.fmin.reduceat(keys, lists.offsets[:-1])
        if untimed := np.count_nonzero(np.isnan(first_seen)):
            first_seen = None
            problem = f"{untimed:,} users have no time in column {quoted(time)}; fill those in"
    if position:
        keys = grouping.arrange(entries.spread(places.finish()))
    if keys is not None and np.isnan(keys).all():
        keys = None
    in_list_order = _has_one_list_each(entries)
    if not in_list_order:
        sort_rows(lists, None if keys is None else _last_if_absent(keys))
    return Histories(
        entries.users,
        entries.items,
        lists,
        ordered=in_list_order or keys is not None,
        first_seen=first_seen,
        time_problem=problem and f"{table.name}: {problem}",
    )


def _has_one_list_each(entries: Entries) -> bool:
    if entries.lengths is None:
        return False
    return bool(np.bincount(entries.row_users + 1, minlength=2)[1:].max() <= 1)


def _last_if_absent(keys: Floats) -> Floats:
    keys[np.isnan(keys)] = np.inf
    return keys
