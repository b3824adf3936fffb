"""What is judged: some users, and the group of each. No attack sees this."""

from __future__ import annotations

from dataclasses import dataclass, replace
from enum import IntEnum
from functools import cached_property

import numpy as np

from recaudit.data import Codes, Flags, Interactions, UserLists, Vocabulary
from recaudit.stats.sampling import sample_groups


class Group(IntEnum):
    MEMBERS = 1
    NON_MEMBERS = 0
    ERASED_USERS = 2

    @property
    def label(self) -> str:
        return ("non-members", "members", "erased users")[self]


@dataclass(frozen=True, eq=False)
class Challenge:
    histories: UserLists
    """Of these users, and perhaps of others."""
    rows: Codes
    """The users who are judged, as sorted codes of ``histories.users``."""
    groups: Codes
    confirmed: bool
    """Whether the labels are known to be those of the rows that were trained on."""
    held_out_share: float
    """Of all the users with a label, sampled or not."""
    erased_without_history: Vocabulary | None = None

    @classmethod
    def of(
        cls,
        histories: UserLists,
        is_member: Flags,
        erased: Flags | None = None,
        labelled: Flags | None = None,
        *,
        confirmed: bool = False,
    ) -> Challenge:
        """From flags for each user of ``histories``. Only ``labelled`` users are judged."""
        groups = np.where(False if erased is None else erased, Group.ERASED_USERS, is_member)
        rows = np.arange(len(groups)) if labelled is None else np.flatnonzero(labelled)
        held_out = np.sum(groups[rows] == Group.NON_MEMBERS) / max(len(rows), 1)
        return cls(histories, rows, groups[rows].astype(np.int8), confirmed, float(held_out))

    @cached_property
    def users(self) -> Vocabulary:
        return self.histories.users.subset(self.rows)

    @cached_property
    def interactions(self) -> Interactions:
        """The judged users' histories, in memory."""
        return Interactions.fetched(self.histories, self.rows)

    def flags(self, group: Group) -> Flags:
        return np.asarray(self.groups == group)

    def keep(self, kept: Flags) -> Challenge:
        return replace(self, rows=self.rows[kept], groups=self.groups[kept])

    def sampled(self, size: int, seed: int) -> Challenge:
        """At most ``size`` members and as many non-members, and every erased user."""
        kept = self.flags(Group.ERASED_USERS)
        others = np.flatnonzero(~kept)
        kept[others[sample_groups(self.flags(Group.MEMBERS)[others], size, seed)]] = True
        return self.keep(kept)
