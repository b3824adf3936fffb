"""Who interacted with what, and when."""

from dataclasses import replace

import numpy as np

from recaudit import progress
from recaudit.data import Interactions, ItemLists, Source
from recaudit.tables import columns
from recaudit.tables.buckets import Bucket, Buckets
from recaudit.tables.columns import FRIEND, ITEM, POSITION, TIME, USER, Role
from recaudit.tables.entries import Sink, read_entries, require_rows
from recaudit.tables.layout import USUAL, Layout, Table, TableError, quoted
from recaudit.tables.opening import Opened, open_table
from recaudit.tables.shapes import find_shape
from recaudit.tables.sorting import sort_rows
from recaudit.tables.spool import SpooledLists, has_values
from recaudit.tables.times import TimeColumn, Times
from recaudit.tables.values import NumberColumn

_DATE = r"^\s*(\d{4}-\d\d-\d\d|\d\d?[/.]\d\d?[/.]\d{4})(\s|T|$)"
_LOOKS_LIKE_A_TIME = rf"^\s*([6-9]\d{{8}}|[12]\d{{9}})(\d{{3}})?(\.\d+)?\s*$|{_DATE}"


def spool_histories(
    table: Table, layout: Layout = USUAL, *, keep_repeats: bool = False, strict: bool = True
) -> tuple[SpooledLists, Source]:
    """Each user's distinct items in time order, with ties in the order of the items' labels.

    With ``strict``, a column that ``layout`` names must be there.
    """
    with open_table(table, layout) as opened:
        name_columns(opened, layout, strict=strict)
        histories = _read(opened, layout, ITEM, keep_repeats)
        if histories.time_problem and not histories.ordered:
            progress.say(f"Reading the histories without their order. {histories.time_problem}")
        return histories, opened.source()


def read_histories(
    table: Table, layout: Layout = USUAL, *, keep_repeats: bool = False, strict: bool = True
) -> tuple[Interactions, Source]:
    """``spool_histories``, all in memory."""
    spooled, source = spool_histories(table, layout, keep_repeats=keep_repeats, strict=strict)
    return spooled.loaded(), source


def read_friends(table: Table, layout: Layout = USUAL) -> tuple[Interactions, Source]:
    """Each user's friends, as "items" whose ids are user ids."""
    with open_table(table, layout) as opened:
        opened.name_columns([USER.usual, FRIEND.usual])
        friends = _read(opened, Layout(user_column=layout.user_column), FRIEND, False)
        return friends.loaded(), opened.source()


def name_columns(table: Opened, layout: Layout, *, strict: bool) -> None:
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


def _read(table: Opened, layout: Layout, role: Role, keep_repeats: bool) -> SpooledLists:
    user = USER.require(table.columns, layout.user_column)
    shape = find_shape(table, user, layout.item_column, role)
    others = [
        name for name in table.columns if layout.time_order and name not in (user, shape.name)
    ]
    time = TIME.find(others, layout.time_column) if role is ITEM else None
    is_named = time is not None and columns.plain(time) == columns.plain(layout.time_column or "")
    position = None if is_named or shape.is_listed else POSITION.find(others)
    clock, places = TimeColumn(time or "", table.spool), NumberColumn(table.spool, exact=True)
    sinks: dict[str, Sink] = {
        name: sink for name, sink in ((time, clock.add), (position, places.add)) if name
    }
    entries = read_entries(table, user, shape, sinks)
    times = clock.finish() if time else Times(None)
    keys = {"position": places.parts} if position else {}
    if times.order is not None:
        keys["time"] = times.order
        if shape.is_listed:
            rows = zip(times.order, entries.lengths, strict=True)
            keys["time"] = [table.spool.put(np.repeat(t.read(), n.read())) for t, n in rows]
    key = "position" if position else "time"
    has_key = has_values(keys.get(key, []))
    buckets = Buckets(table, entries, keys)
    in_list_order = shape.is_listed and buckets.one_row_each
    spans = np.full((len(entries.users.vocabulary), 2), np.nan)

    def arrange(bucket: Bucket) -> ItemLists:
        lists = bucket.lists
        if "time" in keys:
            for column, end in enumerate((np.fmin, np.fmax)):
                spans[bucket.users, column] = end.reduceat(
                    bucket.columns["time"], lists.offsets[:-1]
                )
        if not in_list_order:
            sort_rows(lists, np.fmin(bucket.columns[key], np.inf, dtype=float) if has_key else None)
        return lists if keep_repeats else lists.distinct()

    histories = buckets.lists(arrange, keep_empty=False)
    require_rows(table, len(histories.users))
    problem = times.problem
    if "time" in keys and problem is None:
        spans = spans[entries.users.vocabulary.codes(histories.users.labels)]
        if untimed := np.count_nonzero(np.isnan(spans[:, 0])):
            problem = f"{untimed:,} users have no time in column {quoted(time)}; fill those in"
    return replace(
        histories,
        ordered=in_list_order or has_key,
        times=spans if "time" in keys and problem is None else None,
        time_problem=problem and f"{table.name}: {problem}",
    )
