"""The attacker who knows the defence, and builds the same system from other people's data."""

import numpy as np

from recaudit.attacks.probing import in_steps
from recaudit.data import Codes, Evidence, Floats, ItemLists, Knowledge
from recaudit.defences import Design
from recaudit.defences.one_path import Ranker

QUERIES = 10
_MOST_PARTNERS = 100


class ReplicaProbe:
    """Puts parts of a history to the target and to a replica with the same defence.

    The rest of the history should come back more readily from a model that was trained on it.
    The parts are its two halves, and single items: the rarest that the replica has an answer to.
    """

    def __init__(self, knowledge: Knowledge, design: Design) -> None:
        assert knowledge.prober is not None
        self._prober, self._top_n = knowledge.prober, knowledge.top_n
        background = knowledge.background
        model = design.build()
        model.fit(background, seed=knowledge.seed)
        self._replica = Ranker.of(model, background)
        counts, n_items = background.item_counts() + 1, background.n_items
        self._shares = counts / counts.sum()
        self._of_items = self._replica.lists(
            ItemLists.singly(np.arange(n_items), n_items), self._top_n
        )
        leaders = self._of_items.head(1)
        is_mute = leaders.sums(leaders.items == self._replica.filler[0])
        self._telling = np.where(is_mute, 2**40 - counts, counts)

    def score(self, evidence: Evidence) -> Floats:
        return np.concatenate([np.empty(0), *map(self._score, in_steps(evidence))])

    def _score(self, evidence: Evidence) -> Floats:
        users, histories = evidence.users, evidence.histories
        ranked = histories.sorted_by(self._telling[histories.items])
        singles = ranked.head(QUERIES - 2)
        probes = ItemLists.singly(singles.items, singles.n_items)
        partners = ranked.head(_MOST_PARTNERS).take(singles.owners)
        expected = self._of_items.take(singles.items)
        total = singles.sums(self._surprise(users[singles.owners], probes, partners, expected))
        is_early = 2 * histories.positions < histories.lengths[histories.owners]
        for is_shown in is_early, ~is_early:
            half = histories.keep(is_shown)
            expected = self._replica.lists(half, self._top_n)
            total += self._surprise(users, half, histories.keep(~is_shown), expected)
        return total

    def _surprise(
        self, users: Codes, probes: ItemLists, sought: ItemLists, expected: ItemLists
    ) -> Floats:
        """For each probe, how much higher the target ranks the sought items than the replica."""
        shares = self._shares[sought.items]

        def lift(replies: ItemLists) -> Floats:
            ranks = replies.find(sought)
            return np.asarray(np.log1p((ranks >= 0) / (ranks + 10) / shares / 10))

        return sought.sums(lift(self._prober.ask(users, probes)) - lift(expected))
