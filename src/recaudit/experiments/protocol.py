"""The protocol of Chi et al.: filter, hold out, and split users into thirds and then halves."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from recaudit.data import Codes, Flags, Interactions, ItemLists
from recaudit.errors import InputError

_FEWEST_USERS = 12


@dataclass(frozen=True)
class HoldOut:
    """How many of a user's items to hide: a share, rounded down, within limits, and never all."""

    share: float = 0.1
    at_least: int = 1
    at_most: int | None = 5

    def counts(self, lengths: Codes) -> Codes:
        # The small term keeps 0.3 of 10 from rounding down to 2.
        wanted = np.clip(
            (lengths * self.share + 1e-9).astype(np.int64), self.at_least, self.at_most
        )
        return np.asarray(np.minimum(wanted, np.maximum(lengths - 1, 0)))


@dataclass(frozen=True, eq=False)
class Group:
    """The users of one recommender. Its members' histories are all that it is trained on."""

    histories: Interactions
    held_out: ItemLists
    """What each user went on to interact with. No model and no attack sees it."""
    is_member: Flags

    @property
    def members(self) -> Interactions:
        return self.histories.take(np.flatnonzero(self.is_member))


@dataclass(frozen=True, eq=False)
class Split:
    """Three disjoint sets of users over one catalogue."""

    auxiliary: Interactions
    shadow: Group
    target: Group


def filter_rare(
    data: Interactions, min_interactions: int = 5, *, min_per_user: int | None = None
) -> tuple[Interactions, dict[str, int]]:
    """Drop rare users, then rare items, then rare users again; and count what went.

    Rows count with their repeats, so read ``data`` with ``keep_repeats``. The result has none.
    ``min_per_user`` sets the users' limit apart from the items'.
    """
    per_user = max(1, min_interactions if min_per_user is None else min_per_user)
    active = data.take(np.flatnonzero(data.lists.lengths >= per_user))
    is_common = active.lists.item_counts() >= min_interactions
    active = replace(active, lists=active.lists.keep(is_common[active.lists.items]))
    kept = active.take(np.flatnonzero(active.lists.lengths >= per_user))
    used = np.flatnonzero(kept.lists.item_counts())
    lists = kept.lists.within(used).distinct()
    counts = {
        "users dropped by the filter": len(data.users) - len(kept.users),
        "items dropped by the filter": len(data.items) - lists.n_items,
        "rows dropped by the filter": len(data.lists.items) - len(kept.lists.items),
        "repeated rows counted once": len(kept.lists.items) - len(lists.items),
    }
    return replace(kept, items=data.items.subset(used), lists=lists), counts


def hold_out(
    data: Interactions, *, seed: int, amount: HoldOut | None = None
) -> tuple[Interactions, ItemLists]:
    """Hide every user's last items or, without an order, random ones."""
    lists = data.lists
    places = lists.positions
    if not data.ordered:
        shuffled = np.lexsort((np.random.default_rng([seed, 1]).random(len(places)), lists.owners))
        places = places[np.argsort(shuffled)]
    shown = lists.lengths - (amount or HoldOut()).counts(lists.lengths)
    is_shown = places < shown[lists.owners]
    return replace(data, lists=lists.keep(is_shown)), lists.keep(~is_shown)


def split_users(
    data: Interactions, *, seed: int, amount: HoldOut | None = None, trained_on: Codes | None = None
) -> Split:
    """Hold items out from everyone, and only then draw the groups.

    The users ``trained_on`` take no part in the draw, and join the target's members.
    """
    forced = np.empty(0, np.int64) if trained_on is None else trained_on
    drawn = np.setdiff1d(np.arange(len(data.users)), forced)
    if len(drawn) < _FEWEST_USERS:
        raise InputError(
            f"Only {len(drawn)} users are left to split, and it takes {_FEWEST_USERS}. "
            "Give more data, or lower --min-interactions."
        )
    shown, hidden = hold_out(data, seed=seed, amount=amount)
    auxiliary, shadow, target = np.array_split(
        np.random.default_rng([seed, 2]).permutation(drawn), 3
    )

    def halved(users: Codes, extra_members: Codes) -> Group:
        rows = np.union1d(users, extra_members)
        non_members = users[: len(users) // 2]
        return Group(shown.take(rows), hidden.take(rows), ~np.isin(rows, non_members))

    return Split(shown.take(auxiliary), halved(shadow, forced[:0]), halved(target, forced))
