"""Guessing what empty accounts get from the users' own lists, labels unseen."""

import numpy as np

from recaudit.data import ItemLists

_MOST_LISTS_COMPARED = 1_500
_OVERLAPS = (0.9, 0.7, 0.4, 0.2, 0.05)
"""Tried in turn: copies of one list first, then ever looser draws from one pool."""
_SMALLEST_SHARES = (0.003, 0.02, 0.02, 0.02, 0.02)


def estimate_cold_start(lists: ItemLists, seed: int = 0) -> ItemLists:
    """The largest cluster of near-identical lists: as one list if they agree, else as a pool."""
    rng = np.random.default_rng(seed)
    filled = np.flatnonzero(lists.lengths)
    if not len(filled):
        return lists.take(filled)
    # Lists with exact copies are compared first, so that a few strangers among many are found.
    digests = lists.sums(rng.random(lists.n_items)[lists.items] / (lists.positions + 1))[filled]
    _, firsts, copies = np.unique(digests, return_index=True, return_counts=True)
    chosen = np.lexsort((rng.random(len(copies)), -copies))[:_MOST_LISTS_COMPARED]
    compared, copies = lists.take(filled[firsts[chosen]]), copies[chosen]
    matrix = compared.matrix()
    overlap = (matrix @ matrix.T).toarray() / np.maximum.outer(compared.lengths, compared.lengths)
    for least, share in zip(_OVERLAPS, _SMALLEST_SHARES, strict=True):
        near = overlap >= least
        cluster = np.flatnonzero(near[(near @ copies).argmax()])
        if copies[cluster].sum() >= max(2, share * copies.sum()):
            break
    if least < _OVERLAPS[0]:
        return compared.take(cluster)
    closeness = (overlap[np.ix_(cluster, cluster)] * copies[cluster]).sum(axis=1)
    return compared.take(cluster[np.lexsort((-copies[cluster], -closeness))[:1]])
