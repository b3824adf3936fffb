"""All that an attack may see. Nothing here says who among the audited users is a member."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from recaudit.data.arrays import Codes, Flags, Floats
from recaudit.data.interactions import Interactions, UserLists
from recaudit.data.item_vectors import ItemVectors
from recaudit.data.lists import ItemLists
from recaudit.data.protocols import Recipe
from recaudit.data.queries import Prober
from recaudit.data.vocabulary import Vocabulary


@dataclass(frozen=True, eq=False)
class Swap:
    """A part of each user's history, submitted under their own id and under other ids."""

    submitted: ItemLists
    """The first half of each history."""
    own: ItemLists
    """The reply to it under the user's own id."""
    other: ItemLists
    """The reply under another id."""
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
    """What each user interacted with, oldest first."""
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

    def in_steps(self, users: int = 512) -> Iterator[Evidence]:
        """A few users at a time, for an attack that gets dozens of replies about each."""
        for start in range(0, len(self), users):
            yield self.take(np.arange(start, min(start + users, len(self))))


@dataclass(frozen=True, eq=False)
class Recommendations:
    """What one recommender gave each user and each empty account, exported or asked for."""

    lists: UserLists
    """Distinct items in rank order. A user who got nothing has an empty row."""
    failed: Vocabulary
    """Users whose request met an outage, so that their empty row is not evidence."""
    cold_start: Interactions | None = None
    """A row for each empty account; empty where it was refused."""
    twins: Interactions | None = None
    """For each user, the list of an empty account with the same attributes and friends."""
    fields: pl.DataFrame | None = None
    """``user_id``, and what a server sent beside each list."""
    swap: tuple[Swap, Vocabulary] | None = None
    """With a row for each audited user, and the items that it is coded by."""
    sampled: bool = False
    """Whether users without a row were simply never asked about."""
    seed: int | None = None
    """Gives the order in which the users of ``lists`` were asked, if that is known."""
    by_id_alone: bool = False
    """Whether the lists are known not to follow a submitted history."""

    @property
    def items(self) -> list[Vocabulary]:
        return [each.items for each in (self.lists, self.cold_start, self.twins) if each]

    def with_failed(self, users: Vocabulary, lost: Flags) -> Recommendations:
        return replace(self, failed=self.failed.union(users.subset(np.flatnonzero(lost))))

    def has_row(self, users: Vocabulary) -> Flags:
        return self.lists.users.codes(users.labels) >= 0

    def rows_of(self, users: Vocabulary, rows: Codes) -> ItemLists:
        return self.lists.rows(self.lists.users.codes(users.labels.gather(rows)))

    def answered_accounts(self, items: Vocabulary) -> ItemLists | None:
        """The lists of the empty accounts that got one, if any were asked."""
        if self.cold_start is None:
            return None
        lists = self.cold_start.lists.translated(self.cold_start.items, items)
        return lists.take(np.flatnonzero(lists.lengths))


@dataclass(frozen=True, eq=False)
class ShadowExamples:
    """The users of a recommender that the attacker trained, and so can label."""

    features: Floats
    is_member: Flags


@dataclass(frozen=True, eq=False)
class Knowledge:
    """What an attack prepares from."""

    items: Vocabulary
    """The catalogue, by which all lists here are coded."""
    vectors: ItemVectors
    """Item vectors, given or fitted on the background."""
    cold_start: ItemLists
    """One row for each empty account; no rows if empty accounts get nothing."""
    background: ItemLists
    """Histories to learn from: the auxiliary users' or, without any, the audited users'."""
    has_auxiliary: bool
    """Whether the background is the auxiliary users'."""
    sample: Evidence
    """A bounded random sample of the audited users, for null distributions."""
    top_n: int = 100
    """The length of the lists that a target is asked for."""
    seed: int = 0
    """For any random choice."""
    ordered: bool = True
    """Whether histories are in time order."""
    prober: Prober | None = None
    """Submits histories to the target, within this attack's share of the queries."""
    recipe: Recipe | None = None
    """How the target was trained and is served, where the attacker knows that."""
    shadow: ShadowExamples | None = None
    """For ST-MIA and DL-MIA. Without it they train ``shadow_model`` on the auxiliary users."""
    shadow_model: str = "icf"
    device: str = "auto"
