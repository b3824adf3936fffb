"""Whether a user's id changes the answer to one and the same history."""

from typing import ClassVar, NamedTuple

import numpy as np

from recaudit.attacks import ONE_PATH, Attack, Cause, Share
from recaudit.data import Evidence, Floats, ItemLists

_WEIGHT_OF_OWN_ITEMS = 1e-3


class IdSwap(Attack):
    """Submits one history under the user's id and under another, and compares lists and scores.

    It submits half of the history, so that a recommender which looks up the stored whole shows.
    Its requests are made before all others, so that no cache has an answer for the user yet.
    """

    needs = "queries", "swaps"
    share = Share(fixed=2)
    cause: ClassVar[Cause] = Cause(
        "id-bound-personalisation",
        "One history gets other items or scores under a member's id than under another.",
        f"{ONE_PATH} Do not look up a stored user vector.",
    )

    def score(self, evidence: Evidence) -> Floats:
        """0 for the same list, in the same order and with the same scores."""
        assert evidence.swap is not None
        gap = Gap.between(evidence.swap.own, evidence.swap.other, evidence.histories)
        # A server may remove everybody's purchases by id, which must not drown the rest.
        return gap.items + gap.scores + _WEIGHT_OF_OWN_ITEMS * np.abs(gap.own_items)


class Gap(NamedTuple):
    """How two replies about each user differ."""

    items: Floats
    """From 0 to 1, with the user's own items set aside."""
    scores: Floats
    """From 0 to 1: the mean relative difference, over the items that both have."""
    own_items: Floats
    """How many more of the user's own items the first has."""

    @classmethod
    def between(cls, first: ItemLists, second: ItemLists, histories: ItemLists) -> "Gap":
        one, other = comparable(first, second, histories)
        lost, held = np.add(_weight_lost(one, other), _weight_lost(other, one))
        own = [lists.sums(histories.find(lists) >= 0) for lists in (first, second)]
        return cls(lost / np.maximum(held, 1), _score_gap(one, other), own[0] - own[1])


def comparable(
    first: ItemLists, second: ItemLists, histories: ItemLists
) -> tuple[ItemLists, ItemLists]:
    """Without the user's own items, and without the ending that would have replaced them."""
    one, other = first.without(histories), second.without(histories)
    removed = np.maximum(first.lengths - one.lengths, second.lengths - other.lengths)
    reach = np.maximum(first.lengths, second.lengths) - removed
    return one.keep(one.positions < reach[one.owners]), other.keep(
        other.positions < reach[other.owners]
    )


def _weight_lost(lists: ItemLists, others: ItemLists) -> tuple[Floats, Floats]:
    """How much of each list's weight the other gives up by ranking items lower; and all of it."""
    here, found = 1 / np.log2(2 + lists.positions), others.find(lists).astype(np.int64)
    there = np.where(found >= 0, 1 / np.log2(2 + np.maximum(found, 0)), 0)
    return lists.sums(np.maximum(here - there, 0)), lists.sums(here)


def _score_gap(lists: ItemLists, others: ItemLists) -> Floats:
    if lists.scores is None or others.scores is None:
        return np.zeros(len(lists))
    found = others.find(lists)
    shared = lists.keep(found >= 0)
    here = np.asarray(shared.scores)
    there = others.scores[others.offsets[shared.owners] + found[found >= 0]]
    with np.errstate(invalid="ignore", over="ignore"):
        gaps = np.nan_to_num(np.abs(here - there) / (np.abs(here) + np.abs(there)))
    gaps[np.isnan(here) != np.isnan(there)] = 1
    return np.nan_to_num(shared.means(gaps)).round(9)
