"""Whether a recommender has learned which items one user put together."""

from __future__ import annotations

from collections.abc import Collection, Iterable
from dataclasses import dataclass, replace
from typing import ClassVar

import numpy as np

from recaudit.attacks import MEMORISED, Attack, Share
from recaudit.attacks.co_counts import CoCounts
from recaudit.attacks.pair_model import PairCounts, PairModel, Shadow, likeliest_support
from recaudit.data import Codes, Evidence, Floats, ItemLists, Knowledge
from recaudit.defences import Design
from recaudit.defences.item_pairs import WeightedICF
from recaudit.errors import NotApplicableError
from recaudit.recommenders.icf import ItemCF

_FEWEST_BACKGROUND_USERS = 20
_MOST_SHADOW_USERS = 20_000
_MOST_PARTNERS = 100
_PROMINENCE = np.array([0, 2.2, 1.7, 1.3, 1.0, 0.7], np.float32)
"""How high up a reply each outcome is."""
_SHRINKAGE = 50
_SHORTEST_FALLBACK = 4


@dataclass(frozen=True, eq=False)
class _Tally:
    """Sums over the pairs that involve an item: a row for each user and item, in each role."""

    log_ratios: Floats
    """One for each user."""
    users: Codes
    keys: Codes
    """The item, plus the size of the catalogue where it is the probe and not the partner."""
    surplus: Floats
    """Prominence beyond what is expected of a user who may or may not be a member."""
    variance: Floats
    sensitivity: Floats
    """How much the log ratio rises if the recommender favours this item."""


class ItemProbe(Attack):
    """Submits each of a user's rarest items alone, and sees which of their others come back.

    The score sums a log likelihood ratio over the pairs. A recommender also favours some items
    for everybody, by the luck of who trained it; that is measured on the sample and taken out.
    """

    needs: ClassVar[Collection[str]] = ("queries",)
    share = Share(weight=3)
    cause = MEMORISED

    def __init__(self, knowledge: Knowledge, shadow: Shadow = ItemCF) -> None:
        assert knowledge.prober is not None
        self._prober, self._queries = knowledge.prober, knowledge.prober.budget
        background, sample = knowledge.background, knowledge.sample
        rows = np.flatnonzero(background.lengths > 1)
        if len(rows) < _FEWEST_BACKGROUND_USERS:
            raise NotApplicableError(
                f"It learns from at least {_FEWEST_BACKGROUND_USERS} histories of several items."
            )
        rng = np.random.default_rng(knowledge.seed)
        examples = background.take(rng.permutation(rows)[:_MOST_SHADOW_USERS])
        counts = CoCounts(background)
        scale = len(examples) / 2 / len(rows)
        self._cold_start, self._included = knowledge.cold_start, not knowledge.has_auxiliary
        self._rarity = counts.of_items

        longest, support = knowledge.top_n, 1
        if self._queries > 2:
            # One query a user shows what kind of shadow model resembles the target.
            self._queries -= 1
            histories = sample.histories
            pilot = histories.sorted_by(rng.random(len(histories.items))).head(1)
            replies = self._ask(sample.users, pilot)
            longest = max(int(replies.lengths.max(initial=0)), 1)
            support = likeliest_support(shadow, examples, pilot.items, replies)
        # An item that fewer users have than a pair needs would get no reply: ask about it last.
        self._too_rare = (counts.of_items - self._included) * scale < support - 1
        self._reference = PairCounts(counts, scale, longest)
        ranked = self._most_telling_first(examples)
        self._model = PairModel(
            examples,
            ranked.head(self._queries),
            ranked.head(_MOST_PARTNERS),
            shadow=shadow,
            longest_reply=longest,
            support=support,
            seed=knowledge.seed,
        )
        # In random order, so that a target which drifts meets both groups alike.
        sample = sample.take(rng.permutation(len(sample)))
        tallies = [self._tally(step) for step in sample.in_steps()]
        self._favour = _favour(tallies, background.n_items)
        # Their budget is spent, so their scores are kept.
        order = np.argsort(sample.users)
        self._sampled, self._sampled_scores = sample.users[order], self._scores(tallies)[order]

    def score(self, evidence: Evidence) -> Floats:
        known = np.isin(evidence.users, self._sampled)
        others = evidence.take(np.flatnonzero(~known))
        scores = np.empty(len(evidence))
        scores[known] = self._sampled_scores[np.searchsorted(self._sampled, evidence.users[known])]
        scores[~known] = self._scores(map(self._tally, others.in_steps()))
        return scores

    def _ask(self, users: Codes, probes: ItemLists) -> ItemLists:
        replies = self._prober.ask(
            users[probes.owners], ItemLists.singly(probes.items, probes.n_items)
        )
        return without_fallback(replace(replies, scores=None), self._cold_start)

    def _most_telling_first(self, histories: ItemLists) -> ItemLists:
        rarity = self._rarity[histories.items]
        return histories.sorted_by(
            np.where(self._too_rare[histories.items], 2**40 - rarity, rarity)
        )

    def _tally(self, evidence: Evidence) -> _Tally:
        users, histories = evidence.users, evidence.histories
        ranked = self._most_telling_first(histories)
        probes, partners = ranked.head(self._queries), ranked.head(_MOST_PARTNERS)
        probes = probes.keep(histories.lengths[probes.owners] > 1)
        included = np.full(len(users), self._included)
        pairs = self._reference.pairs(
            histories, probes, self._ask(users, probes), partners, included
        )
        if_not, if_member = self._model.chances(pairs.context)
        log_ratios = np.log(if_member / if_not)
        expected = _PROMINENCE @ if_not
        weighted = if_not * log_ratios
        of_pairs = (
            _PROMINENCE[pairs.outcomes] - (expected + _PROMINENCE @ if_member) / 2,
            _PROMINENCE**2 @ if_not - expected**2,
            _PROMINENCE @ weighted - expected * weighted.sum(axis=0),
        )
        observed = log_ratios[pairs.outcomes, np.arange(len(pairs.users))]
        counts = np.bincount(pairs.users, minlength=len(users))
        entries = [
            role.offsets[pairs.users]
            + role.find(ItemLists.from_lengths(counts, items, role.n_items))
            for role, items in ((partners, pairs.partners), (probes, pairs.probes))
        ]
        sums = [
            np.append(
                _totals(entries[0], values, len(partners.items)),
                _totals(entries[1], values, len(probes.items)),
            )
            for values in of_pairs
        ]
        return _Tally(
            _totals(pairs.users, observed, len(users)),
            np.append(partners.owners, probes.owners),
            np.append(partners.items, probes.items + probes.n_items),
            *sums,
        )

    def _scores(self, tallies: Iterable[_Tally]) -> Floats:
        scores: list[Floats] = [np.empty(0)]
        for tally in tallies:
            explained = tally.sensitivity * self._favour[tally.keys]
            scores.append(tally.log_ratios - _totals(tally.users, explained, len(tally.log_ratios)))
        return np.concatenate(scores)


class InformedItemProbe(ItemProbe):
    """Submits a user's rarest items alone, judged by shadow models with the target's defence."""

    needs = "queries", "auxiliary", "recipe"
    share = Share(weight=3, on_top=True)

    def __init__(self, knowledge: Knowledge) -> None:
        model = knowledge.recipe.build() if isinstance(knowledge.recipe, Design) else None
        if not isinstance(model, WeightedICF):
            raise NotApplicableError("It copies the defences bounded and mainstream, and no other.")

        def shadow(neighbours: int, support: int) -> WeightedICF:
            # The support is still read from the replies: shadows have fewer users to meet it.
            return replace(model, neighbours=min(neighbours, model.neighbours), min_support=support)

        super().__init__(knowledge, shadow)


def without_fallback(replies: ItemLists, cold_start: ItemLists) -> ItemLists:
    """Cut off any ending that runs down the cold-start list, which is filler and no evidence."""
    if not len(cold_start) or not len(replies.items):
        return replies
    place = np.full(replies.n_items, -1)
    place[cold_start[0]] = np.arange(len(cold_start[0]))
    places, owners, positions = place[replies.items], replies.owners, replies.positions
    # With the probe taken out of the cold-start list, one unknown item follows it.
    beyond = (places < 0) & (positions == replies.lengths[owners] - 1)
    places[beyond] = replies.n_items
    breaks = places < 0
    breaks[:-1] |= (places[1:] < places[:-1]) & (positions[1:] > 0)
    genuine = np.zeros(len(replies), np.int64)
    np.maximum.at(genuine, owners[breaks], positions[breaks] + 1)
    is_filled = replies.lengths - genuine >= _SHORTEST_FALLBACK
    return replies.keep(~is_filled[owners] | (positions < genuine[owners]))


def _favour(tallies: list[_Tally], n_items: int) -> Floats:
    """How much more prominent each item's pairs are than expected, shrunk where they are few."""
    surplus, variance = np.zeros((2, 2 * n_items))
    for tally in tallies:
        surplus += _totals(tally.keys, tally.surplus, len(surplus))
        variance += _totals(tally.keys, tally.variance, len(variance))
    return np.asarray(surplus / (variance + _SHRINKAGE))


def _totals(groups: Codes, values: Floats, size: int) -> Floats:
    return np.bincount(groups, values, size).astype(np.float64, copy=False)
