"""Two disjoint panels of users: one to choose a defence on, and one to confirm it."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from recaudit.data import Codes, Interactions
from recaudit.errors import InputError
from recaudit.experiments.protocol import Group, hold_out
from recaudit.stats.sampling import sample_groups

_FEWEST_USERS = 80
_HELD_BACK = 10_000
_MOST_RATED = 10_000


@dataclass(frozen=True, eq=False)
class Panel:
    rated: Group
    """Whose lists are rated for quality."""
    audited: Group
    """A sample of them, who are attacked."""


@dataclass(frozen=True, eq=False)
class Panels:
    choosing: Panel
    confirming: Panel

    @classmethod
    def of(cls, everyone: Group, *, sample: int, seed: int) -> Panels:
        """Each panel gets a random half of the members and of the non-members."""
        shuffled = np.random.default_rng([seed, 4]).permutation(len(everyone.is_member))
        by_group = shuffled[np.argsort(everyone.is_member[shuffled], kind="stable")]

        def sampled(group: Group, size: int) -> Group:
            return _take(group, sample_groups(group.is_member, size, seed))

        def panel(rows: Codes) -> Panel:
            rated = sampled(_take(everyone, np.sort(rows)), max(sample, _MOST_RATED))
            return Panel(rated, sampled(rated, sample))

        return cls(panel(by_group[::2]), panel(by_group[1::2]))


def draw_members(data: Interactions, *, sample: int, seed: int) -> Group:
    """Hold items out from everyone, and only then hold back up to half of the users."""
    users = len(data.users)
    if users < _FEWEST_USERS:
        raise InputError(
            f"Only {users} users are left to split, and comparing defences takes {_FEWEST_USERS}. "
            "Give more data, or lower --min-interactions."
        )
    shown, hidden = hold_out(data, seed=seed)
    held_back = min(users // 2, max(_HELD_BACK, 2 * sample))
    return Group(shown, hidden, np.random.default_rng([seed, 3]).permutation(users) >= held_back)


def auxiliary_for(panel: Panel, everyone: Group) -> Interactions:
    """What the attacker has: everyone who was neither trained on nor is being audited."""
    is_audited = panel.audited.histories.users.codes(everyone.histories.users.labels) >= 0
    return everyone.histories.take(np.flatnonzero(~everyone.is_member & ~is_audited))


def _take(group: Group, rows: Codes) -> Group:
    return Group(group.histories.take(rows), group.held_out.take(rows), group.is_member[rows])
