"""A table of interactions with all its columns, as a query that holds only its distinct ids."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

import polars as pl

from recaudit.data import Codes, Flags, Source, Vocabulary
from recaudit.tables.columns import SCORE, USER
from recaudit.tables.entries import NO_ITEM, NO_USER, require_rows
from recaudit.tables.histories import name_columns
from recaudit.tables.ids import IdColumn
from recaudit.tables.layout import USUAL, Layout, Table
from recaudit.tables.opening import Opened, open_table
from recaudit.tables.shapes import find_shape
from recaudit.tables.values import ABSENT

_PLAIN_DECIMAL = r"^-?(0|[1-9][0-9]{0,14})(\.[0-9]+)?(e-[0-9]+)?$"


@dataclass(frozen=True, eq=False)
class _Spellings:
    """A column's distinct values, and the id that each one stands for."""

    values: pl.Series
    vocabulary: Vocabulary
    codes: Codes

    def among(self, chosen: Flags) -> pl.Expr:
        """Whether a row has one of the chosen values."""
        if 2 * chosen.sum() > len(chosen):
            return ~self.among(~chosen)
        listed = self.values.filter(chosen).implode()
        return pl.col(self.values.name).is_in(listed, nulls_equal=True)

    def cleaned(self) -> pl.Expr:
        """Each row's id, in a text column."""
        written = self.values.filter(self.codes >= 0)
        labels = self.vocabulary.labels.gather(self.codes[self.codes >= 0])
        differ = written != labels
        ids = pl.col(self.values.name).replace(written.filter(differ), labels.filter(differ))
        return ids.cast(pl.Int64, strict=False) if self.vocabulary.numeric else ids


@dataclass(frozen=True, eq=False)
class Rows:
    """A table as it came, less the rows that lack a user or an item."""

    source: Source
    _usable: pl.LazyFrame
    _users: _Spellings
    _cleaning: list[pl.Expr]

    @property
    def users(self) -> Vocabulary:
        return self._users.vocabulary

    def of_users(self, chosen: Flags) -> pl.LazyFrame:
        wanted = self._users.among(chosen[self._users.codes])
        return self._usable.filter(wanted).with_columns(self._cleaning)


@contextmanager
def open_rows(table: Table, layout: Layout = USUAL) -> Iterator[Rows]:
    """Its queries run only inside the block. In a text file, plain numbers become numbers."""
    with open_table(table, layout) as opened:
        name_columns(opened, layout, strict=True)
        user = USER.require(opened.columns, layout.user_column)
        shape = find_shape(opened, user, layout.item_column)
        body = opened.body(user)
        ids = [user] if shape.is_listed else [user, shape.name]
        users, *items = _spellings(opened, body, ids)
        if shape.is_listed:
            has_item = (shape.items.list.drop_nulls().list.len() > 0).fill_null(False)
        else:
            has_item = items[0].among(items[0].codes >= 0)
        usable = _without_blanks(opened, body, users.among(users.codes >= 0), has_item)
        source = opened.source()
        if source.skipped:
            users, *items = _spellings(opened, usable, ids)
        cleaning = []
        if opened.is_text:
            others = [name for name in opened.columns if name not in (user, shape.name)]
            cleaning = [*(column.cleaned() for column in (users, *items)), *_typed(usable, others)]
        yield Rows(source, usable, users, cleaning)


def _spellings(table: Opened, rows: pl.LazyFrame, names: list[str]) -> list[_Spellings]:
    columns = {name: IdColumn(name, is_text=table.is_text) for name in names}
    for batch in table.batches(rows.select(names), of_lists=False):
        for name, column in columns.items():
            column.number(batch[name])
    require_rows(table, table.rows)
    return [_Spellings(column.distinct(), *column.finish()) for column in columns.values()]


def _without_blanks(
    table: Opened, body: pl.LazyFrame, has_user: pl.Expr, has_item: pl.Expr
) -> pl.LazyFrame:
    counts = body.select(users=has_user.sum(), usable=(has_user & has_item).sum())
    with_user, usable = counts.collect(engine="streaming").row(0)
    table.skipped.update({NO_USER: table.rows - with_user, NO_ITEM: with_user - usable})
    require_rows(table, usable)
    return body if usable == table.rows else body.filter(has_user & has_item)


def _typed(rows: pl.LazyFrame, names: list[str]) -> Iterator[pl.Expr]:
    """Numbers where that loses nothing, such as a leading zero or a sixteenth digit."""
    texts = {name: _as_number(name) for name in names}
    tests = [
        pl.struct(
            filled=text.count() > 0,
            whole=text.cast(pl.Int64, strict=False).cast(pl.String).eq_missing(text).all(),
            decimal=text.str.contains(_PLAIN_DECIMAL).all(),
        ).alias(name)
        for name, text in texts.items()
    ]
    for column in rows.select(tests).collect(engine="streaming"):
        found = column.item()
        if found["filled"] and (found["whole"] or found["decimal"]):
            yield texts[column.name].cast(pl.Int64 if found["whole"] else pl.Float64, strict=False)


def _as_number(name: str) -> pl.Expr:
    text = pl.col(name).str.strip_chars()
    if name in SCORE:
        # Elsewhere, or before three digits, a comma may part a list or thousands.
        text = text.str.replace(r"^(-?\d+),(\d\d?|\d{4,})$", "$1.$2")
    return pl.when(~text.str.to_lowercase().is_in(ABSENT)).then(text).alias(name)
