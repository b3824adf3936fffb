"""Whether the model has learned from the non-members, with no untrained group to compare them to.

Two of the tests need no such group. If a model has never seen the non-members, then for any item
that it recommends they are independent draws, however well it knows their tastes. That limits how
many of its recommendations exactly one of them can account for.
"""

from typing import NamedTuple

import numpy as np

from recaudit.attacks.co_counts import CoCounts
from recaudit.auditing.observations import Observations, Sample
from recaudit.data import Codes, Evidence, Floats, ItemLists
from recaudit.recommenders.icf import ItemCF
from recaudit.recommenders.ranking import recommend
from recaudit.stats.proportions import at_least

_MOST_OTHERS = 30_000
_LISTS_TRACED = 500
_HALVES_COMPLETED = 1_000
_DEPTH = 100
_BANDS_OF_RANKS = 3
_SUSPECT, _PLAIN = 0.06, 0.15
"""By how much the share of completed halves must exceed three times a reference model's."""


class Memory(NamedTuple):
    evidence: str
    is_plain: bool = True


def memory_of_non_members(observed: Observations, sample: Sample, seed: int) -> Memory | None:
    rng, knowledge = np.random.default_rng(seed), observed.knowledge
    members, outsiders = (
        sample.evidence.take(rng.permutation(np.flatnonzero(group)))
        for group in (sample.trial.is_member, ~sample.trial.is_member)
    )
    others = members.histories
    if knowledge.has_auxiliary:
        others = ItemLists.concat([others, knowledge.background])
    others = others.take(np.arange(min(len(others), _MOST_OTHERS)))
    probes = observed.run.rare_items
    if probes is not None and _explain_each_other_away(probes, outsiders.histories, others):
        return Memory("replies to rare items hold just what single non-members had with them")
    # Short histories are shared with few users, and so leave most to be accounted for.
    shortest = np.argsort(members.histories.lengths, kind="stable")[:_LISTS_TRACED]
    if _leave_nothing_unexplained(members.take(shortest), outsiders.histories, others):
        return Memory("members' lists hold items that only a non-member's history leads to")
    if outsiders.swap is None:
        return None
    found, excess = _completed(outsiders, others)
    evidence = f"for {found:.0%} of them, half of the history brings back an item of the rest"
    evidence += " that nobody else's data points to"
    return Memory(evidence, excess > _PLAIN) if excess > _SUSPECT else None


def _explain_each_other_away(probes: Evidence, outsiders: ItemLists, others: ItemLists) -> bool:
    """Take two non-members who have a probe, and the replied items that no other holder has.

    Untrained, the two agree on those items at least as often as chance has it: in expectation,
    both * neither >= only the first * only the second. Trained, one of them is the item's reason.
    """
    items, replies = probes.histories.items, probes.lists
    # Alike items are compared with each other, since their variety only adds agreement.
    bands = replies.positions * _BANDS_OF_RANKS // max(replies.lengths.max(initial=0), 1)
    kinds = np.log2(1 + others.item_counts()).astype(np.int64)[replies.items]
    strata = (replies.owners.astype(np.int64) * 64 + kinds) * _BANDS_OF_RANKS + bands
    is_open = (CoCounts(others).of_pairs(items, replies) == 0) & (
        replies.items != items[replies.owners]
    )
    replies = replies.keep(is_open)
    _, strata = np.unique(strata[is_open], return_inverse=True)
    holders = outsiders.transposed().take(items)
    each = replies.take(holders.owners)
    has = outsiders.take(holders.items).find(each) >= 0
    holder, entry = (
        each.owners[has],
        (replies.offsets[holders.owners][each.owners] + each.positions)[has],
    )
    sharers = np.bincount(entry, minlength=len(strata))

    def by_stratum(of: Codes, weights: Floats | Codes | None = None) -> Floats:
        return np.bincount(of, weights, strata.max(initial=-1) + 1).astype(np.float64)

    alone = sharers[entry] == 1
    pairs, counts = np.unique([strata[entry[alone]], holder[alone]], axis=1, return_counts=True)
    apart = (by_stratum(pairs[0], counts) ** 2 - by_stratum(pairs[0], counts**2.0)) / 2
    together = by_stratum(strata[sharers == 0]) * by_stratum(strata[sharers == 2])
    disagreement, agreement = (np.sum(each / by_stratum(strata)) for each in (apart, together))
    return bool(disagreement > 1.15 * agreement + 4 * np.sqrt(agreement) + 10)


def _leave_nothing_unexplained(members: Evidence, outsiders: ItemLists, others: ItemLists) -> bool:
    """Take the listed items that no member or auxiliary user links to the list's history.

    If f(k) of them are linked by k untrained non-members, then f(1)² ≤ 2 f(0) f(2) in expectation
    (Chao, 1984). A model that was trained on them leaves hardly any unlinked.
    """
    lists = members.lists

    def links(users: ItemLists, among: ItemLists) -> Floats:
        """For each entry, how many ``users`` have it and something of its owner's history."""
        touches = (members.histories.matrix() @ users.matrix().T).astype(np.bool_)
        shared = touches.astype(np.float32) @ users.matrix()
        return np.asarray(shared[among.owners, among.items]) if len(among.items) else np.empty(0)

    # An item that many users have is linked by some of them, and tells nothing.
    lists = lists.keep(others.item_counts()[lists.items] <= 20)
    unlinked = lists.keep(links(others, lists) == 0)
    _, firsts = np.unique(unlinked.items, return_index=True)
    counts = links(outsiders, unlinked)[firsts]
    none, one, two = (np.sum(counts == k) for k in range(3))
    at_most = [count + 3 * np.sqrt(count) + 3 for count in (none, two)]
    return bool(none < one and float(one) ** 2 > 3 * at_most[0] * at_most[1])


def _completed(outsiders: Evidence, others: ItemLists) -> tuple[float, float]:
    """How often a reply's first item that a reference model lacks is in the rest of the history.

    Also by how much that surely exceeds thrice the same share for the reference's own first item.
    """
    count = min(_HALVES_COMPLETED, len(outsiders) // 2)
    asked, spare = outsiders.take(np.arange(count)), np.arange(count, len(outsiders))
    assert asked.swap is not None
    reference = ItemCF()
    reference.fit(ItemLists.concat([others, outsiders.histories.take(spare)]))
    submitted = asked.swap.submitted
    replies, rest = asked.swap.other.without(submitted), asked.histories.without(submitted)
    expected = recommend(reference, submitted, None, _DEPTH)
    found, missed = (
        np.sum(rest.find(one.without(other).head(1)) >= 0)
        for one, other in ((replies, expected), (expected, replies))
    )
    return found / count, float(at_least(found, count, 0.01)) - 3 * missed / count
