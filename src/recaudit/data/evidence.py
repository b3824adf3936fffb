"""All that an attack may see. Nothing here says who among the audited users is a member."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass

import polars as pl

from recaudit.data.arrays import Codes, Flags, Floats
from recaudit.data.item_vectors import ItemVectors
from recaudit.data.lists import ItemLists
from recaudit.data.queries import Prober
from recaudit.data.vocabulary import Vocabulary


@dataclass(frozen=True, eq=False)
class Swap:
    """A part of each user's history, submitted under their own id and under other ids."""

    submitted: ItemLists
    own: ItemLists
    other: ItemLists
    again: ItemLists
    """Under a second other id, which shows how much two replies differ anyway."""
    bare: ItemLists
    """Under their own id, with no history at all."""
    repeated: Flags
    """The rows that ``again`` was asked for."""
    own_fields: pl.DataFrame | None = None
    other_fields: pl.DataFrame | None = None

    def take(self, rows: Codes) -> Swap:
        fields = (None if f is None else f[rows] for f in (self.own_fields, self.other_fields))
        return Swap(*self._each(lambda lists: lists.take(rows)), self.repeated[rows], *fields)

    def translated(self, source: Vocabulary, catalogue: Vocabulary) -> Swap:
        lists = self._each(lambda lists: lists.translated(source, catalogue))
        return Swap(*lists, self.repeated, self.own_fields, self.other_fields)

    def _each(
        self, change: Callable[[ItemLists], ItemLists]
    ) -> tuple[ItemLists, ItemLists, ItemLists, ItemLists, ItemLists]:
        submitted, own, other = change(self.submitted), change(self.own), change(self.other)
        return submitted, own, other, change(self.again), change(self.bare)


@dataclass(frozen=True, eq=False)
class Evidence:
    """A batch of users, one a row. No row of ``histories`` or ``lists`` repeats an item."""

    users: Codes
    """Each row's place among the audited users."""
    histories: ItemLists
    lists: ItemLists
    """What each user was recommended; empty after a refusal."""
    twins: ItemLists | None = None
    """What an empty account with the same attributes or friends gets, asked or estimated."""
    fields: pl.DataFrame | None = None
    """What a server sent beside each list, as in ``Answers``."""
    swap: Swap | None = None

    def __len__(self) -> int:
        return len(self.users)

    def take(self, rows: Codes) -> Evidence:
        return Evidence(
            self.users[rows],
            self.histories.take(rows),
            self.lists.take(rows),
            None if self.twins is None else self.twins.take(rows),
            None if self.fields is None else self.fields[rows],
            None if self.swap is None else self.swap.take(rows),
        )


@dataclass(frozen=True, eq=False)
class ShadowExamples:
    """The users of a recommender that the attacker trained, and so can label."""

    features: Floats
    is_member: Flags


@dataclass(frozen=True, eq=False)
class Knowledge:
    """What an attack prepares from."""

    vectors: ItemVectors
    cold_start: ItemLists
    """One row for each empty account; no rows if empty accounts get nothing."""
    background: ItemLists
    """Histories to learn from: the auxiliary users' or, without any, the audited users'."""
    has_auxiliary: bool
    sample: Evidence
    """A bounded random sample of the audited users, for null distributions."""
    top_n: int = 100
    seed: int = 0
    ordered: bool = True
    """Whether histories are in time order."""
    prober: Prober | None = None
    shadow: ShadowExamples | None = None
    """For ST-MIA and DL-MIA. Without it they train ``shadow_model`` on the auxiliary users."""
    shadow_model: str = "icf"
    device: str = "auto"
