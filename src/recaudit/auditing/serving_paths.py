"""How to tell from a reply, labels unseen, by which path a user was served."""

import numpy as np
import polars as pl

from recaudit.attacks.cold_start_likelihood import before_refill, offer_rates
from recaudit.data import Evidence, Flags, Floats, ItemLists, ItemVectors
from recaudit.data.queries import ECHO
from recaudit.vectors import centroids

_MOSTLY = 0.95
_RIVALS = 128
_EVERYONE = slice(None)
_NEIGHBOURS = 4
_NEARLY_THE_SAME = 0.8


def cold_start_share(evidence: Evidence, cold_start: ItemLists) -> Floats:
    """How much of each list empty accounts get too; NaN for an empty one."""
    offered = offer_rates(cold_start)
    head = before_refill(evidence, offered)
    return head.means(offered[head.items] > 0)


def from_cold_start(evidence: Evidence, cold_start: ItemLists) -> Flags:
    return cold_start_share(evidence, cold_start) >= _MOSTLY


def is_one_list(accounts: ItemLists) -> bool:
    return bool(np.count_nonzero(accounts.item_counts()) == accounts.lengths.max(initial=0))


def is_shared(lists: ItemLists) -> Flags:
    """Whose list is much the same as one of the few before it."""
    overlaps = [
        lists.means(lists.take(np.roll(np.arange(len(lists)), step)).find(lists) >= 0)
        for step in range(1, _NEIGHBOURS + 1)
    ]
    return np.asarray(np.max(overlaps, axis=0) >= _NEARLY_THE_SAME)


def directions(lists: ItemLists, vectors: ItemVectors) -> Floats:
    """Each row's centroid less the usual one, at length 1; NaN where it has none."""
    points = centroids(lists, vectors.evened).astype(np.float64)
    if (placed := ~np.isnan(points[:, 0])).any():
        points -= points[placed].mean(axis=0)
    return np.asarray(points / (np.linalg.norm(points, axis=1, keepdims=True) + 1e-9))


def relatedness(histories: ItemLists, lists: ItemLists, vectors: ItemVectors) -> Floats:
    """The share of other users whose histories each list suits less than its own user's.

    It is near 1 for a personal list, and anywhere from 0 to 1 for one that ignores its user.
    """
    tastes, leans = directions(histories, vectors), directions(lists, vectors)
    placed = np.flatnonzero(~np.isnan(tastes[:, 0]))
    rivals = tastes[np.random.default_rng(0).permutation(placed)[:_RIVALS]]
    own = np.einsum("ij,ij->i", tastes, leans)
    beaten = np.sum(leans @ rivals.T < own[:, None] - 1e-9, axis=1)
    return np.where(np.isnan(own), np.nan, beaten / max(len(rivals), 1))


def unusual(field: pl.Series, among: Flags | slice = _EVERYONE) -> Flags:
    """Whose value of a server's field is not the commonest one ``among`` some users."""
    digests = field.struct["digest"].fill_null(0).to_numpy()
    values, counts = np.unique(digests[among], return_counts=True)
    echoes = field.struct["words"].list.contains(ECHO).fill_null(False).to_numpy()
    # A short id may equal the usual value by chance, and was then masked as an echo.
    by_chance = echoes & (echoes[among].mean() < 0.5)
    return np.asarray((digests != values[counts.argmax()]) & ~by_chance)
