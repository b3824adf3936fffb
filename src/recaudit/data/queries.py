"""What is put to a target, and what comes back."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from enum import IntEnum
from typing import Protocol, Self
from zlib import crc32

import numpy as np
import polars as pl

from recaudit.data.arrays import Codes
from recaudit.data.lists import ItemLists
from recaudit.data.vocabulary import Vocabulary

FIELD = pl.Struct({"digest": pl.UInt32, "number": pl.Float64, "words": pl.List(pl.UInt32)})
"""One field of one reply, without its text: a digest of it, and one of each of its words."""
ECHO_TEXT = "theid"
"""Stands for the user's id wherever a field repeats it."""
ECHO = crc32(ECHO_TEXT.encode())


def stacked(fields: Sequence[pl.DataFrame | None]) -> pl.DataFrame | None:
    given = [part for part in fields if part is not None]
    return pl.concat(given, how="diagonal") if len(given) == len(fields) else None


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
    with_fields: bool = False
    """Whether all that comes back beside the lists is wanted too."""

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
    fields: pl.DataFrame | None = None
    """A column of ``FIELD`` for each status, header or field that came with the lists."""

    @classmethod
    def joined(cls, parts: Sequence[Self]) -> Self:
        items = parts[0].items.union(*(part.items for part in parts[1:]))
        lists = ItemLists.concat([part.coded_by(items) for part in parts])
        outcomes = np.concatenate([part.outcomes for part in parts])
        return cls(lists, items, outcomes, stacked([part.fields for part in parts]))

    def take(self, rows: Codes) -> Self:
        fields = None if self.fields is None else self.fields[rows]
        return type(self)(self.lists.take(rows), self.items, self.outcomes[rows], fields)

    def coded_by(self, catalogue: Vocabulary) -> ItemLists:
        return self.lists.translated(self.items, catalogue)


class Prober(Protocol):
    """A target that answers submitted histories, behind a budget of queries for each user."""

    budget: int
    """The most histories that this attack may submit for one user."""

    def ask(self, users: Codes, histories: ItemLists) -> ItemLists:
        """Submit each history under an id that is not its user's.

        ``users`` (values of ``Evidence.users``) says whose budget each row spends.
        """
