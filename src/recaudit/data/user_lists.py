"""Histories or recommendations, wherever their rows are kept: memory, disk or a cluster."""

from dataclasses import dataclass
from functools import cached_property
from typing import Protocol

import numpy as np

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
