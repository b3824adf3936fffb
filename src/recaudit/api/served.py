"""What the recommender gave each user and each empty account, from files or from a target."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

import numpy as np
import polars as pl

from recaudit import tables
from recaudit.api.collected import REPLIES, SAMPLED, collection_of, metadata_of, replies_beside
from recaudit.api.id_checks import Ids, items_of, require_match
from recaudit.api.ledger import Caveat, Ledger
from recaudit.api.reading import read_lists
from recaudit.data import Codes, Flags, Interactions, ItemLists, Swap, UserLists, Vocabulary
from recaudit.errors import InputError

if TYPE_CHECKING:
    from recaudit.targets import Gathered

_MOST_MISSING = 0.01


@dataclass(frozen=True, eq=False)
class Served:
    lists: UserLists
    failed: Vocabulary
    """Users whose request was lost to an outage."""
    cold_start: Interactions | None = None
    twins: Interactions | None = None
    sampled: bool = False
    """Whether users without a row were simply never asked about."""
    seed: int | None = None
    """Gives the order in which the users of ``lists`` were asked, if that is known."""
    by_id_alone: bool = False
    """Whether the lists are known not to follow a submitted history."""
    fields: pl.DataFrame | None = None
    """``user_id``, and what a server sent beside each list."""
    swap: tuple[Swap, Vocabulary] | None = None
    """With a row for each audited user, and the items that it is coded by."""

    @classmethod
    def read(cls, recommendations: Any, histories: UserLists, ledger: Ledger) -> Served:
        lists, failed = read_lists(recommendations, histories, ledger)
        name, other = ledger.name("recommendations"), ledger.name("histories")
        require_match("user", Ids(name, lists.users), Ids(other, histories.users))
        if not len(lists.items):
            raise InputError(f"{name} recommends nothing to anybody. Export the lists again.")
        served = cls(lists, failed, sampled=SAMPLED in metadata_of(recommendations))
        if (collection := collection_of(recommendations)) is None:
            return served
        ledger.note_resumed(collection.reused_replies)
        fields = replies_beside(recommendations, collection) if collection.replies else None
        if collection.replies and fields is None:
            ledger.caveats.append(_REPLIES_MISSING)
        return replace(
            served, seed=collection.seed, by_id_alone=collection.by_id_alone, fields=fields
        )

    @classmethod
    def gathered(cls, answers: Gathered, seed: int) -> Served:
        users = answers.lists.users
        failed = users.subset(np.flatnonzero(answers.failed))
        served = cls(answers.lists, failed, answers.cold_start, answers.twins, seed=seed)
        return served.with_fields(users, answers.fields)

    def with_fields(self, users: Vocabulary, fields: pl.DataFrame | None) -> Served:
        return (
            self
            if fields is None
            else replace(self, fields=fields.with_columns(user_id=users.labels))
        )

    def with_failed(self, users: Vocabulary, lost: Flags) -> Served:
        return replace(self, failed=self.failed.union(users.subset(np.flatnonzero(lost))))

    def with_swap(self, users: Vocabulary, swap: Swap, items: Vocabulary, lost: Flags) -> Served:
        return replace(self, swap=(swap, items)).with_failed(users, lost)

    def rows_of(self, users: Vocabulary, rows: Codes) -> ItemLists:
        return self.lists.rows(self.lists.users.codes(users.labels.gather(rows)))

    @property
    def all_lists(self) -> list[UserLists]:
        return [lists for lists in (self.lists, self.cold_start, self.twins) if lists is not None]

    def without_row(
        self, users: Vocabulary, groups: dict[str, Flags], name: str, treatment: str | None
    ) -> Flags:
        """More than a few such users in any group need a ``treatment``: the verdict hangs on it."""
        missing = self.lists.users.codes(users.labels) < 0
        for group, inside in groups.items():
            if treatment is None and missing[inside].sum() > _MOST_MISSING * inside.sum():
                raise InputError(
                    f"{name} has no row for {missing[inside].sum():,} of {inside.sum():,} {group}. "
                    "Export their lists too, or say what they get: --missing fallback if they are "
                    "shown the cold-start list, or --missing refusal if they are shown nothing."
                )
        return missing

    def answered_accounts(self, items: Vocabulary) -> ItemLists | None:
        """The lists of the empty accounts that got one, if any were asked."""
        if self.cold_start is None:
            return None
        lists = self.cold_start.lists.translated(self.cold_start.items, items)
        return lists.take(np.flatnonzero(lists.lengths))

    def with_cold_start(self, cold_start: Any, histories: UserLists, ledger: Ledger) -> Served:
        if cold_start is None:
            return self
        accounts = ledger.read("cold-start", tables.read_cold_start, cold_start)
        if (histories.items.codes(accounts.items.labels) < 0).any():
            known = Ids(ledger.name("histories"), histories.items.union(self.lists.items))
            require_match("item", items_of(ledger.name("cold-start"), accounts), known)
        return replace(self, cold_start=accounts)


def require_one_source(recommendations: Any, target: Any) -> None:
    if recommendations is None and target is None:
        raise InputError("There are no lists to attack. Give --recommendations or --target.")


_REPLIES_MISSING = Caveat(
    "replies-missing",
    "The lists were collected from a server, but its statuses, headers and other fields were not "
    "found beside them.",
    f"Keep the {REPLIES} of the same run in their folder, or collect again.",
    "access",
)
