"""Histories or recommendations with their ids, wherever their rows are kept."""

from __future__ import annotations

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Protocol

import numpy as np
import polars as pl

from recaudit.data.arrays import Codes, Floats
from recaudit.data.lists import ItemLists
from recaudit.data.vocabulary import Vocabulary


class UserLists(Protocol):
    """Only what is known for each user or each item is at hand; rows are fetched in batches."""

    @property
    def users(self) -> Vocabulary: ...

    @property
    def items(self) -> Vocabulary: ...

    @property
    def ordered(self) -> bool: ...

    @property
    def times(self) -> Floats | None: ...

    @property
    def time_problem(self) -> str | None: ...

    def item_counts(self) -> Codes: ...

    def rows(self, users: Codes) -> ItemLists:
        """These users' lists, in this order; -1 gives an empty row."""


@dataclass(frozen=True, eq=False)
class Aligned:
    """One table's rows, by the codes of other vocabularies."""

    table: UserLists
    users: Vocabulary
    items: Vocabulary

    @cached_property
    def user_codes(self) -> Codes:
        """-1 for a user without a row."""
        return self.table.users.codes(self.users.labels)

    @cached_property
    def _item_codes(self) -> Codes | None:
        same = self.items.labels.equals(self.table.items.labels)
        return None if same else self.items.codes(self.table.items.labels)

    def rows(self, users: Codes) -> ItemLists:
        lists = self.table.rows(self.user_codes[users])
        if self._item_codes is None:
            return lists
        return lists.recode(self._item_codes, len(self.items))

    def everyone(self) -> ItemLists:
        return self.rows(np.arange(len(self.users)))


@dataclass(frozen=True, eq=False)
class Interactions:
    """Histories or recommendations: row ``r`` of ``lists`` belongs to the user with code ``r``."""

    users: Vocabulary
    items: Vocabulary
    lists: ItemLists
    ordered: bool = True
    """False for histories without a time or position, whose rows are in item order."""
    times: Floats | None = None
    """Each user's earliest and latest time in Unix seconds, where the data has timestamps."""
    time_problem: str | None = None
    """Why ``times`` is absent although the table has times: the file, cause and mend."""

    @classmethod
    def fetched(cls, table: UserLists, users: Codes) -> Interactions:
        """These users' rows, in memory. ``users`` are sorted."""
        return Interactions(
            table.users.subset(users), table.items, table.rows(users), table.ordered
        )

    def item_counts(self) -> Codes:
        return self.lists.item_counts()

    def rows(self, users: Codes) -> ItemLists:
        return self.lists.take(users)

    def take(self, users: Codes) -> Interactions:
        """Only these users, in vocabulary order, with the same item vocabulary."""
        rows = np.unique(users)
        return replace(
            self,
            users=self.users.subset(rows),
            lists=self.lists.take(rows),
            times=None if self.times is None else self.times[rows],
        )

    def aligned(self, users: Vocabulary, items: Vocabulary) -> ItemLists:
        """One row for each of ``users``, empty where absent here, coded by ``items``."""
        return Aligned(self, users, items).everyone()

    def history_frame(self) -> pl.DataFrame:
        """``user_id``, ``item_id`` and, if there is an order, ``position`` from 0."""
        pairs = self._pairs()
        return pairs.with_columns(position=self.lists.positions) if self.ordered else pairs

    def list_frame(self) -> pl.DataFrame:
        """``user_id``, ``item_id``, ``rank`` from 1 and any ``score``.

        A user with an empty list keeps one row with no item: a refusal is evidence.
        """
        frame = self._pairs().with_columns(rank=self.lists.positions + 1)
        if self.lists.scores is not None:
            frame = frame.with_columns(score=pl.Series(self.lists.scores, nan_to_null=True))
        refused = pl.DataFrame({"user_id": self.users.ids(np.flatnonzero(self.lists.lengths == 0))})
        return pl.concat([frame, refused], how="diagonal")

    def _pairs(self) -> pl.DataFrame:
        users, items = self.users.ids(self.lists.owners), self.items.ids(self.lists.items)
        return pl.DataFrame({"user_id": users, "item_id": items})


@dataclass(frozen=True)
class Source:
    name: str
    """The file's name without its folder, or a description such as "a pandas frame"."""
    sha256: str
    rows: int
    skipped: dict[str, int] = field(default_factory=dict)
    """Rows that could not be used, by reason, as in ``{"rows without a user": 3}``."""
