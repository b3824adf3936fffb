"""Guessing what an empty account with a user's attributes or friends would get."""

import numpy as np
import polars as pl

from recaudit.data import ItemLists

_ROUNDS = 3
_HASHES_A_ROUND = 3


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
