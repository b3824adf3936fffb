"""All that an attack may see. Nothing here says who among the audited users is a member."""

from __future__ import annotations

from dataclasses import dataclass

from recaudit.data.arrays import Codes, Flags, Floats
from recaudit.data.item_vectors import ItemVectors
from recaudit.data.lists import ItemLists
from recaudit.data.queries import Prober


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

    def __len__(self) -> int:
        return len(self.users)

    def take(self, rows: Codes) -> Evidence:
        twins = None if self.twins is None else self.twins.take(rows)
        return Evidence(self.users[rows], self.histories.take(rows), self.lists.take(rows), twins)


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
