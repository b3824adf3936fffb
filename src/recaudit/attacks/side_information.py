"""Newcomers who are served from their attributes or friends, which the paper leaves open."""

from typing import ClassVar

import numpy as np
import polars as pl

from recaudit.attacks import ONE_PATH, Attack, Cause
from recaudit.data import Evidence, Floats, ItemLists

_ROUNDS = 3
_HASHES_A_ROUND = 3


class SideInformation(Attack):
    """Does the list differ from that of an empty account with the same attributes or friends?"""

    needs = ("twins",)
    cause: ClassVar[Cause] = Cause(
        "side-information-fallback",
        "Users whom the model does not know are served from their attributes or friends, as an "
        "empty account like theirs is.",
        ONE_PATH,
    )

    def score(self, evidence: Evidence) -> Floats:
        """One minus the share of the twin's unseen items that are listed near the same rank."""
        assert evidence.twins is not None
        expected = evidence.twins.keep(evidence.histories.find(evidence.twins) < 0)
        listed = evidence.lists.keep(evidence.histories.find(evidence.lists) < 0)
        place = listed.find(expected)
        agreement = np.where(place < 0, 0, 1 / (1 + np.abs(place - expected.positions) / 10))
        # Having no twin at all is as unlike one as a list can be.
        unlike: Floats = 1 - np.nan_to_num(expected.means(agreement))
        return np.where(evidence.lists.lengths > 0, unlike, np.nan)


def twins_by_attributes(lists: ItemLists, attributes: pl.DataFrame, seed: int) -> ItemLists:
    """The most similar list among other users who share an attribute.

    Newcomers served by attribute get one another's lists, while a member's list is their own.
    Sorting by MinHash puts similar lists side by side, so only neighbours are compared.
    """
    rng, filled = np.random.default_rng(seed), np.flatnonzero(lists.lengths)
    twins, closest = np.full(len(lists), -1), np.zeros(len(lists))
    for column in attributes:
        values = column.fill_null("").rank("dense").to_numpy()
        for _ in range(_ROUNDS):
            hashes = [
                np.minimum.reduceat(rng.random(lists.n_items)[lists.items], lists.offsets[filled])
                for _ in range(_HASHES_A_ROUND)
            ]
            order = filled[np.lexsort((*hashes, values[filled]))]
            for step in 1, -1:
                others = np.full(len(lists), -1)
                others[order] = np.roll(order, step)
                others[(values[others] != values) | (others == np.arange(len(lists)))] = -1
                shared = lists.sums(lists.take(others).find(lists) >= 0)
                twins, closest = np.where(shared > closest, others, twins), np.fmax(shared, closest)
    return lists.take(twins)


def twins_by_friends(friends: ItemLists, histories: ItemLists, n: int) -> ItemLists:
    """The items that most of each user's friends have. ``friends`` holds rows of ``histories``."""
    shared = friends.matrix() @ histories.matrix()
    items = ItemLists.from_lengths(np.diff(shared.indptr), shared.indices, histories.n_items)
    popularity = histories.item_counts() / (len(histories) + 1)
    tie_break = popularity[items.items] - items.items / (histories.n_items * (len(histories) + 1))
    return items.sorted_by(-(shared.data + tie_break)).head(n)
