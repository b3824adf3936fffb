"""Guessing what an empty account with a user's attributes or friends would get."""

import numpy as np
import polars as pl

from recaudit.data import ItemLists


def twins_by_attributes(lists: ItemLists, attributes: pl.DataFrame) -> ItemLists:
    """The list of the other user who shares an attribute and the start of the list.

    Newcomers served by attribute get one another's lists, while a member's list is their own.
    """
    head = lists.head(20)
    start = head.sums(np.sqrt(head.items + 2.0) / (head.positions + np.pi))
    rows = pl.int_range(pl.len())
    twins = []
    for column in attributes:
        keys = pl.DataFrame({"value": column, "start": start}).with_columns(row=rows)
        nearby = pl.coalesce(pl.col("row").shift(1), pl.col("row").shift(-1))
        twins.append(keys.select(nearby.over("value", "start")).to_series())
    chosen = pl.select(pl.coalesce(twins)).to_series().fill_null(-1)
    return lists.take(chosen.to_numpy())


def twins_by_friends(friends: ItemLists, histories: ItemLists, n: int) -> ItemLists:
    """The items that most of each user's friends have. ``friends`` holds rows of ``histories``."""
    shared = friends.matrix() @ histories.matrix()
    items = ItemLists.from_lengths(np.diff(shared.indptr), shared.indices, histories.n_items)
    popularity = histories.item_counts() / (len(histories) + 1)
    tie_break = popularity[items.items] - items.items / (histories.n_items * (len(histories) + 1))
    return items.sorted_by(-(shared.data + tie_break)).head(n)
