"""How unlike the cold-start lists a list is, and a guess at those where none are given."""

from typing import ClassVar

import numpy as np

from recaudit.attacks import ONE_PATH, Attack, Cause
from recaudit.data import Evidence, Floats, ItemLists, Knowledge
from recaudit.errors import NotApplicableError

_MOST_LISTS_COMPARED = 1_500
_OVERLAPS = (0.9, 0.7, 0.4, 0.2, 0.05)
"""Tried in turn: copies of one list first, then ever looser draws from one pool."""
_SMALLEST_SHARES = (0.003, 0.02, 0.02, 0.02, 0.02)


class ColdStartLikelihood(Attack):
    """Does the list hold items that empty accounts get less often than other users do?"""

    cause: ClassVar[Cause] = Cause(
        "popular-fallback",
        "Users whom the model does not know get a default list.",
        f"{ONE_PATH} Shuffling the default list or mixing in random items is not enough.",
    )

    def __init__(self, knowledge: Knowledge) -> None:
        accounts, observed = knowledge.cold_start, knowledge.sample.lists
        if not len(accounts.items):
            raise NotApplicableError("Empty accounts get no list.")
        self._offered = offer_rates(accounts)
        anywhere = (observed.item_counts() + 1) / (len(observed) + 1)
        # An item that no empty account got is as unlikely as one that half an account got...
        floor = 0.5 / max(len(accounts), len(observed))
        ratio = np.log(anywhere / np.maximum(self._offered, floor))
        # ...and one that they get at least as often as anybody says nothing, so that every
        # list drawn from a fixed cold-start list ties at zero.
        self._surprise = np.maximum(ratio, 0)

    def score(self, evidence: Evidence) -> Floats:
        head = before_refill(evidence, self._offered)
        return head.means(self._surprise[head.items])


def offer_rates(accounts: ItemLists) -> Floats:
    """The share of empty accounts that get each item."""
    return accounts.item_counts() / max(len(accounts), 1)


def before_refill(evidence: Evidence, offered: Floats) -> ItemLists:
    """Each list without the tail that would have replaced its user's seen items.

    A server that removes seen items refills the list from further down its ranking, where no
    empty account reaches.
    """
    histories, lists = evidence.histories, evidence.lists
    removed = histories.sums(offered[histories.items] * (lists.find(histories) < 0))
    reach = np.maximum(np.round(offered.sum() - removed), 1)
    return lists.keep(lists.positions < reach[lists.owners])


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
