"""Histories or recommendations, wherever their rows are kept: memory, disk or a cluster."""

from typing import Protocol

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
    def first_seen(self) -> Floats | None: ...

    def item_counts(self) -> Codes: ...

    def rows(self, users: Codes) -> ItemLists:
        """These users' lists, in this order; -1 gives an empty row."""
