"""What the recommender gave each user and each empty account, from files or from a target."""

from __future__ import annotations

from dataclasses import dataclass, replace
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import polars as pl

from recaudit import tables
from recaudit.api.id_checks import Ids, items_of, require_match
from recaudit.api.ledger import Ledger
from recaudit.api.reading import read_lists
from recaudit.data import Flags, Interactions, ItemLists, UserLists, Vocabulary
from recaudit.errors import InputError

if TYPE_CHECKING:
    from recaudit.targets import Gathered

_MOST_MISSING = 0.01
SAMPLED = "recaudit.sampled"
"""The key in a Parquet file's metadata that says that not every user was asked about."""


@dataclass(frozen=True, eq=False)
class Served:
    lists: UserLists
    failed: Vocabulary
    """Users whose request was lost to an outage."""
    cold_start: Interactions | None = None
    twins: Interactions | None = None
    sampled: bool = False
    """Whether users without a row were simply never asked about."""

    @classmethod
    def read(cls, recommendations: Any, histories: UserLists, ledger: Ledger) -> Served:
        lists, failed = read_lists(recommendations, histories, ledger)
        name, other = ledger.name("recommendations"), ledger.name("histories")
        require_match("user", Ids(name, lists.users), Ids(other, histories.users))
        if not len(lists.items):
            raise InputError(f"{name} recommends nothing to anybody. Export the lists again.")
        return cls(lists, failed, sampled=_is_sample(recommendations))

    @classmethod
    def gathered(cls, answers: Gathered) -> Served:
        failed = answers.lists.users.subset(np.flatnonzero(answers.failed))
        return cls(answers.lists, failed, answers.cold_start, answers.twins)

    @property
    def all_lists(self) -> list[UserLists]:
        return [lists for lists in (self.lists, self.cold_start, self.twins) if lists is not None]

    def without_row(self, users: Vocabulary, name: str, treatment: str | None) -> Flags:
        """More than a few such users need a ``treatment``, since the verdict hangs on it."""
        missing = self.lists.users.codes(users.labels) < 0
        if treatment is None and missing.mean() > _MOST_MISSING:
            raise InputError(
                f"{name} has no row for {missing.sum():,} of {len(missing):,} users. Say what "
                "they get: --missing fallback if they are shown the cold-start list, or "
                "--missing refusal if they are shown nothing."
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


def _is_sample(table: Any) -> bool:
    is_file = isinstance(table, str | PathLike) and Path(table).is_file()
    return (
        is_file and Path(table).suffix == ".parquet" and SAMPLED in pl.read_parquet_metadata(table)
    )
