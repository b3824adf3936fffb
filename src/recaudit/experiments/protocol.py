"""How experiments prepare data: filter, hold items out, and only then draw the members."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from recaudit.auditing.challenge import Challenge
from recaudit.data import Codes, Flags, Interactions, ItemLists
from recaudit.errors import InputError
from recaudit.recommenders.building import is_sequential
from recaudit.serving.design import Design
from recaudit.stats.sampling import sample_groups

_FEWEST_FOR_THIRDS, _FEWEST_FOR_HALVES = 12, 80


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
class Cohort:
    """The users of one recommender. Its members' histories are all that it is trained on."""

    histories: Interactions
    held_out: ItemLists
    """What each user went on to interact with. No model and no attack sees it."""
    is_member: Flags

    @property
    def members(self) -> Interactions:
        return self.histories.take(np.flatnonzero(self.is_member))

    def challenge(self, erased: Flags | None = None, *, confirmed: bool = True) -> Challenge:
        return Challenge.of(self.histories, self.is_member, erased, confirmed=confirmed)

    def take(self, rows: Codes) -> Cohort:
        """``rows`` are sorted."""
        return Cohort(self.histories.take(rows), self.held_out.take(rows), self.is_member[rows])

    def sampled(self, size: int, seed: int) -> Cohort:
        return self.take(sample_groups(self.is_member, size, seed))

    def halves(self, seed: int) -> tuple[Cohort, Cohort]:
        """Each has a random half of the members and of the non-members."""
        shuffled = np.random.default_rng([seed, 4]).permutation(len(self.is_member))
        by_group = shuffled[np.argsort(self.is_member[shuffled], kind="stable")]
        return self.take(np.sort(by_group[::2])), self.take(np.sort(by_group[1::2]))


@dataclass(frozen=True, eq=False)
class Thirds:
    """Three disjoint sets of users over one catalogue."""

    auxiliary: Interactions
    shadow: Cohort
    target: Cohort


def paper_design(model: str, device: str = "auto") -> Design:
    """The paper's sequential models leave seen items in members' lists, and only in theirs."""
    sequential, settings = is_sequential(model), {"neighbours": 20} if model == "icf" else {}
    return Design(
        model, settings, device, members_keep_seen=sequential, newcomers_keep_seen=not sequential
    )


def paper_hold_out(model: str) -> HoldOut:
    return {
        "bert4rec": HoldOut(at_least=2, at_most=2),
        "caser": HoldOut(share=0.3, at_most=None),
        "gru4rec": HoldOut(share=0.2, at_most=None),
    }.get(model, HoldOut())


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
) -> Thirds:
    """The paper's draw: thirds of the users, two of which are halved into members and others.

    The users ``trained_on`` take no part in the draw, and join the target's members.
    """
    forced = np.empty(0, np.int64) if trained_on is None else trained_on
    drawn = np.setdiff1d(np.arange(len(data.users)), forced)
    _require_users(len(drawn), _FEWEST_FOR_THIRDS)
    shown, hidden = hold_out(data, seed=seed, amount=amount)
    auxiliary, shadow, target = np.array_split(
        np.random.default_rng([seed, 2]).permutation(drawn), 3
    )

    def halved(users: Codes, extra_members: Codes) -> Cohort:
        rows = np.union1d(users, extra_members)
        non_members = users[: len(users) // 2]
        return Cohort(shown.take(rows), hidden.take(rows), ~np.isin(rows, non_members))

    return Thirds(shown.take(auxiliary), halved(shadow, forced[:0]), halved(target, forced))


def draw_members(data: Interactions, *, held_back: int, seed: int) -> Cohort:
    """Everyone is a member, but for those ``held_back``: at most half of the users."""
    users = len(data.users)
    _require_users(users, _FEWEST_FOR_HALVES)
    places = np.random.default_rng([seed, 3]).permutation(users)
    return Cohort(*hold_out(data, seed=seed), places >= min(users // 2, held_back))


def _require_users(users: int, fewest: int) -> None:
    if users < fewest:
        raise InputError(
            f"Only {users} users are left to split, and it takes {fewest}. "
            "Give more data, or lower --min-interactions."
        )
