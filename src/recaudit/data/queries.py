"""What is put to a target, and what comes back."""

from dataclasses import dataclass, replace
from enum import IntEnum
from typing import Protocol, Self

import polars as pl

from recaudit.data.arrays import Codes
from recaudit.data.lists import ItemLists
from recaudit.data.vocabulary import Vocabulary


class Outcome(IntEnum):
    ANSWERED = 0
    REFUSED = 1
    """The target steadily declined. That is evidence."""
    FAILED = 2
    """An outage outlasted the retries. That is not."""


@dataclass(frozen=True, eq=False)
class Queries:
    """A batch of requests, one a row."""

    user_ids: pl.Series
    """Integers or text, as the histories had them. An id may be fresh, and may repeat."""
    histories: ItemLists
    items: Vocabulary
    attributes: pl.DataFrame | None = None
    """Text columns that describe each row's account."""
    friends: pl.Series | None = None
    """A list of user ids for each row."""

    def __len__(self) -> int:
        return len(self.user_ids)

    def coded_by(self, catalogue: Vocabulary) -> Self:
        """The same queries in another vocabulary, without the items that it lacks."""
        histories = self.histories.translated(self.items, catalogue)
        return replace(self, histories=histories, items=catalogue)

    def take(self, rows: Codes) -> Self:
        return replace(
            self,
            user_ids=self.user_ids.gather(rows),
            histories=self.histories.take(rows),
            attributes=None if self.attributes is None else self.attributes[rows],
            friends=None if self.friends is None else self.friends.gather(rows),
        )


@dataclass(frozen=True, eq=False)
class Answers:
    """One list for each query, empty unless its outcome is ``ANSWERED``."""

    lists: ItemLists
    items: Vocabulary
    outcomes: Codes

    def coded_by(self, catalogue: Vocabulary) -> ItemLists:
        return self.lists.translated(self.items, catalogue)


class Prober(Protocol):
    """A target that answers submitted histories, behind a budget of queries for each user."""

    budget: int
    asked: int

    def ask(self, users: Codes, histories: ItemLists, *, as_user: bool = False) -> ItemLists:
        """Submit each history under a fresh id, or with ``as_user`` under the user's own.

        ``users`` (values of ``Evidence.users``) says whose budget each row spends.
        """
