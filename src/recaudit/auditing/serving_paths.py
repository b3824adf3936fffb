"""How to tell from a reply, labels unseen, by which path a user was served."""

from dataclasses import replace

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
_MOST_COMPARED = 3_000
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


def count_distinct(lists: ItemLists) -> int:
    """How many lists differ in their items, order or scores."""
    keys = np.sqrt(lists.items + 2.0) + (0 if lists.scores is None else np.nan_to_num(lists.scores))
    return len(np.unique(lists.sums(keys * (lists.positions + 1))))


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


def suit_others(users: Evidence, vectors: ItemVectors) -> bool:
    """Whether lists differ by user and each has a taste, though never that of its own user."""
    users = users.take(np.flatnonzero(users.lists.lengths)[:_MOST_COMPARED])
    lists = users.lists
    if count_distinct(lists) < max(0.8 * len(lists), _RIVALS):
        return False
    related = relatedness(users.histories, lists, vectors)
    if np.mean(related > 0.8) > 0.25 or np.isnan(related).mean() > 0.5:
        return False
    mixed = replace(lists, items=np.random.default_rng(0).permutation(lists.items))
    spread, by_chance = (
        np.nanvar(centroids(each, vectors.evened), 0).sum() for each in (lists, mixed)
    )
    return bool(spread > 2 * by_chance)


def beyond_gap(values: Floats, narrowest: float) -> Flags:
    """Who is in the upper of two clusters, if a gap wider than their spreads parts them."""
    ordered = np.sort(values[~np.isnan(values)])
    margin = max(len(ordered) // 100, 1)
    if len(gaps := np.diff(ordered[margin:-margin])):
        lower, upper = np.split(ordered, [margin + gaps.argmax() + 1])
        if gaps.max() > max(narrowest, lower.std() + upper.std()):
            return np.asarray(values >= upper[0])
    return np.zeros(len(values), np.bool_)


def with_pinned_item(users: Evidence) -> Flags:
    """Who has or knows an item that stands at one rank of many lists, and hardly at any other.

    Everybody, if there is no such item, or if several share that rank as promotions do.
    """
    lists = users.lists
    tokens, counts = np.unique(lists.positions * lists.n_items + lists.items, return_counts=True)
    ranks, items = np.divmod(tokens, lists.n_items)
    is_pinned = (counts > 0.2 * len(lists)) & (counts > 0.75 * lists.item_counts()[items])
    for token in np.flatnonzero(is_pinned & (counts < 0.99 * len(lists))):
        if np.sum(counts[ranks == ranks[token]] > counts[token] / 10) == 1:
            has, knows = (
                each.sums(each.items == items[token]) for each in (lists, users.histories)
            )
            return np.asarray((has + knows > 0) | (lists.lengths <= ranks[token]))
    return np.ones(len(lists), np.bool_)


def unusual(field: pl.Series, among: Flags | slice = _EVERYONE) -> Flags:
    """Whose value of a server's field is not the commonest one ``among`` some users."""
    digests = field.struct["digest"].fill_null(0).to_numpy()
    values, counts = np.unique(digests[among], return_counts=True)
    echoes = field.struct["words"].list.contains(ECHO).fill_null(False).to_numpy()
    # A short id may equal the usual value by chance, and was then masked as an echo.
    by_chance = echoes & (echoes[among].mean() < 0.5)
    return np.asarray((digests != values[counts.argmax()]) & ~by_chance)
