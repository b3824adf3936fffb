"""Tables with one row a user: who is a member, who was erased, and what describes them."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from recaudit.data import Codes, Flags, Source, Vocabulary
from recaudit.tables.columns import ID, ITEM, MEMBER, USER, listed
from recaudit.tables.entries import NO_USER, require_rows
from recaudit.tables.ids import encode_ids
from recaudit.tables.layout import USUAL, Layout, Table, TableError, quoted
from recaudit.tables.opening import Opened, open_table, without_padding
from recaudit.tables.values import FLAGS, to_flags

_GROUP_WORDS = {"train", "training", "test", "holdout", "control", "nonmember", "non_member"}


@dataclass(frozen=True, eq=False)
class Membership:
    users: Vocabulary
    is_member: Flags | None
    """None where the table only lists the members."""


def read_members(table: Table, layout: Layout = USUAL) -> tuple[Membership, Source]:
    with open_table(table, layout, bare_column=USER.usual) as opened:
        opened.name_columns([USER.usual, *([MEMBER.usual] if len(opened.columns) == 2 else [])])
        user = _user_column(opened, layout)
        others = [name for name in opened.columns if name != user]
        if (label := MEMBER.find(others)) is None:
            _refuse_unnamed_labels(opened, others)
            return Membership(_read(opened, user, [])[0], None), opened.source()
        users, codes, frame = _read(opened, user, [label])
        flags = to_flags(frame[label])
        if flags.has_nulls():
            example = users.labels[int(codes[flags.is_null().to_numpy()].min())]
            raise TableError(
                f"user {quoted(example)} has no value in column {quoted(label)}; "
                "give every user 1 or 0"
            )
        is_member = np.zeros(len(users), np.bool_)
        is_member[codes[flags.to_numpy()]] = True
        if len(torn := codes[is_member[codes] != flags.to_numpy()]):
            raise TableError(
                f"user {quoted(users.labels[int(torn.min())])} is both a member and a "
                "non-member; give each user one label"
            )
        return Membership(users, is_member), opened.source()


def read_user_ids(table: Table, layout: Layout = USUAL) -> tuple[Vocabulary, Source]:
    with open_table(table, layout, bare_column=USER.usual) as opened:
        opened.name_columns([USER.usual])
        return _read(opened, _user_column(opened, layout), [])[0], opened.source()


def read_attributes(table: Table, layout: Layout = USUAL) -> tuple[pl.DataFrame, Source]:
    """``user_id`` and the other columns, all as text, in the order of the ids."""
    with open_table(table, layout) as opened:
        opened.name_columns([USER.usual])
        user = _user_column(opened, layout)
        names = [
            name
            for name, dtype in opened.schema.items()
            if name not in (user, USER.usual) and not dtype.is_nested()
        ]
        if not names:
            raise TableError("has no column beside the user's id; add one for each attribute")
        users, codes, frame = _read(opened, user, names)
        described = pl.DataFrame(
            [users.labels.gather(codes).rename(USER.usual), *(_text(frame[n]) for n in names)]
        )
        described = without_padding(described).unique().sort(USER.usual)
        if len(torn := described.filter(pl.col(USER.usual).is_duplicated())):
            raise TableError(
                f"user {quoted(torn.item(0, 0))} has rows that differ; keep one row a user"
            )
        return described, opened.source()


def _text(values: pl.Series) -> pl.Series:
    if values.dtype.is_float():
        return values.fill_nan(None).cast(pl.String).str.strip_suffix(".0")
    return values.cast(pl.String).str.strip_chars().replace("", None)


def _user_column(table: Opened, layout: Layout) -> str:
    if (
        not table.has_header
        and len(table.columns) > 2
        and table.frame.head(2).collect().height == 1
    ):
        raise TableError("has all its values on one line; write one user a line")
    found = USER.find(table.columns, layout.user_column) or ID.find(table.columns)
    if found is None and len(table.columns) == 1 and table.columns[0] not in ITEM:
        return table.columns[0]
    return found or USER.require(table.columns)


def _read(table: Opened, user: str, others: list[str]) -> tuple[Vocabulary, Codes, pl.DataFrame]:
    frame = table.collect(table.body(user).select(user, *others))
    users, codes = encode_ids(frame[user], is_text=table.is_text)
    table.skip(NO_USER, codes < 0)
    require_rows(table, len(users))
    return users, codes[codes >= 0], frame.filter(codes >= 0)


def _refuse_unnamed_labels(table: Opened, others: list[str]) -> None:
    """Taking every row for a member, past a column that says otherwise, would void the audit."""
    has_items = any(name in ITEM for name in others)
    flat = [name for name in others if name not in ITEM and not table.schema[name].is_nested()]
    distinct = table.frame.select(pl.col(flat).unique().head(10).implode()).collect()
    suspects = []
    for name in flat:
        words = set(_text(distinct[name][0]).str.to_lowercase().drop_nulls())
        # A training file may well have a column of ratings that are 0 or 1.
        is_binary = not has_items and (len(words) == 2 or (words and words <= set(FLAGS)))
        if is_binary or words & _GROUP_WORDS:
            suspects.append(name)
    if suspects:
        raise TableError(
            f"has no is_member column, though {listed(suspects)} may hold labels; "
            "add is_member with 1 or 0, or list only the members' ids"
        )
