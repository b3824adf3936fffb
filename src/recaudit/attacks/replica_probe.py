"""The attacker who knows the defence, and builds the same system from other people's data."""

import numpy as np
import polars as pl

from recaudit.attacks import MEMORISED, Attack, Share
from recaudit.data import (
    Codes,
    Evidence,
    Floats,
    Interactions,
    ItemLists,
    Knowledge,
    Queries,
    Vocabulary,
)
from recaudit.targets.gathering import fresh_ids

_MOST_PARTNERS = 100


class ReplicaProbe(Attack):
    """Puts parts of a history to the target and to a replica with the same defence.

    The rest of the history should come back more readily from a model that was trained on it.
    The parts are its two halves, and single items: the rarest that the replica has an answer to.
    """

    needs = "queries", "auxiliary", "recipe"
    share = Share(fixed=10, on_top=True)
    cause = MEMORISED

    def __init__(self, knowledge: Knowledge) -> None:
        assert knowledge.prober is not None and knowledge.recipe is not None
        self._prober, self._knowledge, background = (
            knowledge.prober,
            knowledge,
            knowledge.background,
        )
        self._members = Vocabulary.of(pl.Series(np.arange(len(background))))
        others = Interactions(self._members, knowledge.items, background, knowledge.ordered)
        self._replica = knowledge.recipe(others, knowledge.seed)
        counts, n_items = background.item_counts() + 1, background.n_items
        self._shares = counts / counts.sum()
        self._of_items = self._expected(ItemLists.singly(np.arange(n_items), n_items))
        leaders, default = self._of_items.head(1), self._expected(ItemLists.empty(1, n_items))
        is_mute = leaders.sums(np.isin(leaders.items, default.items[:1]))
        self._telling = np.where(is_mute, 2**40 - counts, counts)

    def score(self, evidence: Evidence) -> Floats:
        return np.concatenate([np.empty(0), *map(self._score, evidence.in_steps())])

    def _expected(self, histories: ItemLists) -> ItemLists:
        known = self._knowledge
        ids = fresh_ids(self._members, len(histories), known.seed, "replica")
        answers = self._replica.answer(Queries(ids, histories, known.items), known.top_n)
        return answers.coded_by(known.items)

    def _score(self, evidence: Evidence) -> Floats:
        users, histories = evidence.users, evidence.histories
        ranked = histories.sorted_by(self._telling[histories.items])
        singles = ranked.head(self._prober.budget - 2)
        probes = ItemLists.singly(singles.items, singles.n_items)
        partners = ranked.head(_MOST_PARTNERS).take(singles.owners)
        expected = self._of_items.take(singles.items)
        total = singles.sums(self._surprise(users[singles.owners], probes, partners, expected))
        is_early = 2 * histories.positions < histories.lengths[histories.owners]
        for is_shown in is_early, ~is_early:
            half = histories.keep(is_shown)
            expected = self._expected(half)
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
