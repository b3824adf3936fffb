"""Random draws that depend on the seed and the account alone, never on the batch."""

import numpy as np
import polars as pl

from recaudit.data import ItemLists
from recaudit.stats.hashing import Words, scrambled


def account_keys(user_ids: pl.Series, seed: int) -> Words:
    """A hash of each id's text. Polars' own hash may change from one version to the next."""
    text = np.array(user_ids.cast(pl.String).cast(pl.Binary).to_list(), np.bytes_)
    letters = text.view(np.uint8).reshape(len(text), text.itemsize)
    # A sum, so that the zeros which pad shorter ids add nothing.
    factors = np.random.SeedSequence(seed).generate_state(text.itemsize, np.uint64)
    return scrambled((letters * factors).sum(axis=1, dtype=np.uint64))


def distinct_draws(keys: Words, pool: int, count: int, stream: int = 0) -> ItemLists:
    """For each key, ``count`` different numbers below ``pool``, uniformly and in random order."""
    count = min(count, pool)
    attempts = 2 * count
    while True:
        steps = scrambled(np.arange(attempts, dtype=np.uint64) + np.uint64(stream << 32))
        drawn = scrambled(keys[:, None] + steps) % np.uint64(max(pool, 1))
        lists = ItemLists.from_lengths(np.full(len(keys), attempts), drawn.ravel(), pool).distinct()
        if lists.lengths.min(initial=count) >= count:
            return lists.head(count)
        attempts *= 2
