"""Whether the model has learned from the non-members, with no untrained group to compare them to.

If a model has never seen them, then whatever it recommends, they are independent draws from its
users, however well it knows their tastes. That limits how well its replies can foretell their rows.
"""

from dataclasses import replace
from functools import cached_property
from typing import NamedTuple

import numpy as np
from threadpoolctl import threadpool_limits

from recaudit.attacks.co_counts import CoCounts
from recaudit.auditing.cross_fitting import boosted_trees
from recaudit.auditing.observations import Observations, Sample
from recaudit.data import Codes, Evidence, Floats, ItemLists
from recaudit.stats.proportions import at_least

_MOST_OTHERS = 30_000
_LISTS_TRACED = 500
_HALVES_COMPLETED = 1_000
_FEWEST_TESTED = 50
_DEPTH, _TOP = 100, 20
_RANKS = 10, 40
_NEIGHBOURS = 20, 200
_RECENT_ITEMS = 3
_UNTAKEN_ITEMS = 50
_SUSPECT, _PLAIN = 0.02, 0.25
"""By how much the share of completed halves must exceed what a better model might reach."""


class Memory(NamedTuple):
    evidence: str
    is_plain: bool = True


def memory_of_non_members(observed: Observations, sample: Sample, seed: int) -> Memory | None:
    rng, knowledge = np.random.default_rng(seed), observed.knowledge
    members, non_members = (
        sample.evidence.take(rng.permutation(np.flatnonzero(group)))
        for group in (sample.labelled.is_member, ~sample.labelled.is_member)
    )
    others = members.histories
    if knowledge.has_auxiliary:
        others = ItemLists.concat([others, knowledge.background])
    others = others.take(np.arange(min(len(others), _MOST_OTHERS)))
    reference = _Expectations(others)
    found = []
    if (probes := observed.run.single_items) is not None:
        dispersion, errors = _dispersion(
            probes, non_members.histories, members.histories, reference
        )
        if errors < -3.5:
            evidence = "replies to single items reflect which items the non-members had with them"
            found.append(Memory(evidence, dispersion < 0.97 and errors < -5))
    # Short histories are shared with few users, and so leave most to be accounted for.
    shortest = np.argsort(members.histories.lengths, kind="stable")[:_LISTS_TRACED]
    if _leave_nothing_unexplained(members.take(shortest), non_members.histories, others):
        found.append(Memory("members' lists hold items that only a non-member's history leads to"))
    if non_members.swap is not None:
        share, excess = _completed(non_members, reference, rng)
        if excess > _SUSPECT:
            evidence = f"for {share:.0%} of them, half of the history brings back an item of the "
            evidence += "rest that nobody else's data points to"
            found.append(Memory(evidence, excess > _PLAIN))
    return max(found, key=lambda memory: memory.is_plain, default=None)


class _Expectations:
    """What other users' histories lead one to expect. Each method gives a row for each entry."""

    def __init__(self, histories: ItemLists) -> None:
        self.histories, self.counts = histories, histories.item_counts()

    @cached_property
    def _factors(self) -> tuple[Floats, Floats]:
        from sklearn.utils.extmath import randomized_svd

        scale = np.sqrt(self.counts + 1, dtype=np.float32)
        with threadpool_limits(1):
            _, values, axes = randomized_svd(
                (self.histories.matrix() / scale).tocsr(), max(_RANKS), n_iter=3, random_state=0
            )
        return axes.T * scale[:, None], values

    def smoothed_counts(self, asked: ItemLists, lists: ItemLists) -> list[Floats]:
        """How often users have the entry with an item of its row of ``asked``, at low ranks."""
        factors, values = self._factors
        terms = (asked.matrix() @ factors * values**2)[lists.owners] * factors[lists.items]
        return [terms[:, :rank].sum(axis=1) for rank in _RANKS]

    def votes(self, asked: ItemLists, lists: ItemLists) -> list[Floats]:
        """The share of the users most like a row of ``asked`` who have the entry."""
        from scipy.sparse import csr_array

        users = self.histories.matrix()
        likeness = (asked.matrix() @ users.T).toarray()
        likeness /= np.sqrt(self.histories.lengths + 1, dtype=np.float32)
        shares = []
        for count in _NEIGHBOURS:
            least = np.partition(likeness, -min(count, len(self.histories)))[:, -count:][:, :1]
            weights = csr_array(np.where(likeness >= least, likeness, 0))
            votes = (weights @ users).sorted_indices()[lists.owners, lists.items]
            shares.append(votes / (weights.sum(axis=1)[lists.owners] + 1e-9))
        return shares


def _dispersion(
    probes: Evidence, non_members: ItemLists, members: ItemLists, reference: _Expectations
) -> tuple[float, float]:
    """Of the non-members who have a probe, count those who also have an item of its reply.

    Untrained, that count scatters around any forecast at least as widely as a binomial draw does.
    This gives the ratio of the two variances, and by how many standard errors it is above 1.
    """
    items, counts = probes.histories.items, CoCounts(non_members)
    replies = probes.lists.without(probes.histories).head(_DEPTH)
    replies = replies.keep(counts.of_items[items][replies.owners] > 1)
    if np.count_nonzero(replies.lengths) < _FEWEST_TESTED:
        return 1, 0
    holders, sharers = counts.of_items[items][replies.owners], counts.of_pairs(items, replies)
    forecasts, rough = _forecasts(probes.histories, replies, holders, members, reference)
    weights = 1 / (rough * (1 - rough))
    chances, folds = np.empty(len(sharers)), replies.owners % 4
    scale = np.sqrt(holders * weights)
    terms, shares = forecasts * scale[:, None], sharers / holders * scale
    with threadpool_limits(1):
        for known in (folds != fold for fold in range(4)):
            fitted = np.linalg.lstsq(terms[known], shares[known], rcond=1e-9)[0]
            chances[~known] = forecasts[~known] @ fitted
    chances = chances.clip(0, 1)
    binomial = (sharers * (1 - chances) ** 2 + (holders - sharers) * chances**2) * weights / holders
    excess = replies.sums((sharers - holders * chances) ** 2 * weights / holders - binomial)
    return 1 + excess.sum() / (binomial.sum() + 1e-9), excess.sum() / (np.hypot.reduce(excess) + 1)


def _forecasts(
    probes: ItemLists,
    replies: ItemLists,
    holders: Codes,
    members: ItemLists,
    reference: _Expectations,
) -> tuple[Floats, Floats]:
    """Terms for the share of a probe's holders who have each entry, and a rough guess at it.

    None may depend on what else a non-member has.
    """
    firsts, seconds = reference.counts[probes.items][replies.owners] + 1, reference.counts + 1
    seconds, ranks = seconds[replies.items], np.log1p(replies.positions)
    together = CoCounts(reference.histories).of_pairs(probes.items, replies)
    # How alike the other users find the items at about this rank of the same reply.
    cosines = np.zeros((len(replies), _DEPTH))
    cosines[replies.owners, replies.positions] = together / np.sqrt(firsts * seconds)
    places = np.log1p(np.arange(_DEPTH))
    near = np.exp(-np.abs(places[:, None] - places) / 0.4) - np.eye(_DEPTH)
    filled = np.arange(_DEPTH) < replies.lengths[:, None]
    level = (cosines @ near / (filled @ near + 1e-9))[replies.owners, replies.positions]
    counts = [together, level * np.sqrt(firsts * seconds)]
    counts += reversed(reference.smoothed_counts(probes, replies))
    rough = np.clip(np.mean(counts[:3], axis=0) / firsts, 0.003, 0.9)
    counts.append(CoCounts(members).of_pairs(probes.items, replies))
    ones = np.ones(len(ranks))
    terms = [*(count / firsts for count in counts), seconds / len(reference.histories), ones]
    everyone = firsts + holders
    if replies.scores is not None:
        scores = np.nan_to_num(replies.scores.astype(np.float64), posinf=0, neginf=0)
        scores /= np.abs(scores).mean() + 1e-30
        terms += [scores, scores / everyone, scores * np.sqrt(seconds / everyone)]
    context = [ones, ranks, np.log(firsts), np.log(seconds), holders / everyone, np.log(rough)]
    return np.column_stack([term * each for term in terms for each in context]), rough


def _leave_nothing_unexplained(
    members: Evidence, non_members: ItemLists, others: ItemLists
) -> bool:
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

    # An item that many users have is linked by some of them. One that none has may be in the
    # catalogue only because a non-member has it.
    holders = others.item_counts()[lists.items]
    lists = lists.keep((holders > 0) & (holders <= 20))
    unlinked = lists.keep(links(others, lists) == 0)
    _, firsts = np.unique(unlinked.items, return_index=True)
    counts = links(non_members, unlinked)[firsts]
    none, one, two = (np.sum(counts == k) for k in range(3))
    at_most = [count + 3 * np.sqrt(count) + 3 for count in (none, two)]
    return bool(none < one and float(one) ** 2 > 3 * at_most[0] * at_most[1])


def _completed(
    non_members: Evidence, reference: _Expectations, rng: np.random.Generator
) -> tuple[float, float]:
    """How often the least expected item at the top of a reply is in the rest of the history.

    Also by how much that surely exceeds 1.3 times what the other users lead one to expect.
    """
    assert non_members.swap is not None
    replies = non_members.swap.other.without(non_members.swap.submitted).head(_TOP)
    rest = non_members.histories.without(non_members.swap.submitted)
    rows = np.flatnonzero(replies.lengths * rest.lengths)[:_HALVES_COMPLETED]
    if len(rows) < _FEWEST_TESTED:
        return 0, 0
    submitted, replies = non_members.swap.submitted.take(rows), replies.take(rows)
    rest = rest.take(rows)
    # What a history holds is learned against items drawn at these rates, and corrected for them.
    rates = np.sqrt(reference.counts + 1)
    rates *= _UNTAKEN_ITEMS / rates.sum()
    drawn = rng.choice(len(rates), len(rows) * _UNTAKEN_ITEMS, p=rates / rates.sum())
    untaken = ItemLists.from_lengths(np.full(len(rows), _UNTAKEN_ITEMS), drawn, len(rates))
    taken, untaken = rest, untaken.without(rest).without(submitted)
    entries = taken.followed_by(untaken).followed_by(replies)
    is_taken = entries.positions < taken.lengths[entries.owners]
    is_replied = entries.positions >= (taken.lengths + untaken.lengths)[entries.owners]
    recent = submitted.keep(
        submitted.lengths[submitted.owners] - submitted.positions <= _RECENT_ITEMS
    )
    lengths, counts = submitted.lengths[entries.owners], reference.counts[entries.items] + 1
    features = np.column_stack(
        [
            *(each / lengths / counts for each in reference.smoothed_counts(submitted, entries)),
            *(each for asked in (submitted, recent) for each in reference.votes(asked, entries)),
            lengths,
            counts,
        ]
    )
    with threadpool_limits(1):
        trees = boosted_trees().set_params(learning_rate=0.3)
        trees.fit(features[~is_replied], is_taken[~is_replied])
        odds = np.exp(trees.decision_function(features[is_replied])) * rates[replies.items]
    least = replace(replies, scores=odds / (1 + odds))
    least = least.sorted_by(odds).head(1)
    assert least.scores is not None
    found = np.sum(rest.find(least) >= 0)
    return found / len(rows), float(at_least(found, len(rows), 0.01) - 1.3 * least.scores.mean())
