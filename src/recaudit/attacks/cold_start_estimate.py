"""Guessing what empty accounts get from the users' own lists, labels unseen."""

import numpy as np

from recaudit.data import Codes, ItemLists

_MOST_LISTS_COMPARED = 1_500
_OVERLAPS = (0.9, 0.7, 0.4, 0.2, 0.05)
"""Tried in turn: copies of one list first, then ever looser draws from one pool."""
_SMALLEST_CLUSTER_SHARE = 0.02


def estimate_cold_start(lists: ItemLists, seed: int = 0) -> ItemLists:
    """The largest cluster of near-identical lists: as one list if they agree, else as a pool."""
    filled = np.flatnonzero(lists.lengths > 0)
    compared = lists.take(np.random.default_rng(seed).permutation(filled)[:_MOST_LISTS_COMPARED])
    if not len(compared):
        return compared
    matrix = compared.matrix()
    overlap = (matrix @ matrix.T).toarray() / np.maximum.outer(compared.lengths, compared.lengths)
    smallest = max(2, _SMALLEST_CLUSTER_SHARE * len(compared))
    for least in _OVERLAPS:
        near = overlap >= least
        cluster = np.flatnonzero(near[near.sum(axis=1).argmax()])
        if len(cluster) >= smallest:
            break
    if least < _OVERLAPS[0]:
        return compared.take(cluster)
    return compared.take(_most_typical(compared, cluster, overlap[np.ix_(cluster, cluster)].sum(1)))


def _most_typical(lists: ItemLists, cluster: Codes, closeness: Codes) -> Codes:
    """The list nearest to the others; among equals, the one whose order most of them share."""
    members = lists.take(cluster)
    usual = np.bincount(members.items, members.positions) / np.maximum(
        np.bincount(members.items), 1
    )
    disorder = members.sums(np.abs(members.positions - usual[members.items]))
    return cluster[np.lexsort((disorder, -closeness))[:1]]
