"""How likely each reply to one item is, for members and others, learned on shadow ICF models."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from threadpoolctl import threadpool_limits

from recaudit.attacks.co_counts import CoCounts
from recaudit.data import Codes, Flags, Floats, ItemLists
from recaudit.recommenders.icf import ItemCF

_RANK_SHARES = (0, 0.1, 0.25, 0.45, 0.7)
OUTCOMES = len(_RANK_SHARES) + 1
"""A partner is missing from the reply (outcome 0), or in one of five bands from its top."""
_SUPPORTS = (1, 2, 3, 5, 10, 20)
_WEIGHT_OF_FAME = 0.25
_GAP_BY_CHANCE = 0.025
_TRAINING_PROBES = 15_000
_TRAINING_PARTNERS = 12
_STEPS = ((512, 3000), (8192, 80))  # Batch size and count. Large batches at the end steady it.
_MOST_EPOCHS = 40
_LEAST_CHANCE = 1e-4
_ROWS_IN_CACHE = 8192

Shadow = Callable[[int, int], ItemCF]
"""From a number of neighbours and a minimum support to an unfitted model."""


@dataclass(frozen=True, eq=False)
class Pairs:
    """One row a pair."""

    users: Codes
    probes: Codes
    partners: Codes
    outcomes: Codes
    context: Floats
    """Everything that makes an outcome likelier, other than this user's membership."""


@dataclass(frozen=True, eq=False)
class PairCounts:
    """Other people's histories, as a guide to which items go together anyway."""

    counts: CoCounts
    scale: float
    """Multiplies counts, so that references of different sizes read alike."""
    longest_reply: int

    def pairs(
        self,
        histories: ItemLists,
        probes: ItemLists,
        replies: ItemLists,
        partners: ItemLists,
        included: Flags,
    ) -> Pairs:
        """``replies`` has a row for each entry of ``probes``; the rest have one for each user.

        A user who is ``included`` in the reference is taken out of the counts for their own pairs.
        """
        askers = probes.owners
        partners = partners.take(askers)
        partners = partners.keep(partners.items != probes.items[partners.owners])
        own = included[askers].astype(np.float32)
        of_probes = self._scaled(self.counts.of_items[probes.items], own)

        def counted(lists: ItemLists, less: Floats) -> tuple[Floats, Floats, Floats]:
            alone = self._scaled(self.counts.of_items[lists.items], less)
            both = self._scaled(self.counts.of_pairs(probes.items, lists), less)
            cosines = both / np.sqrt((alone + 1) * np.repeat(of_probes + 1, lists.lengths))
            return np.log1p(alone), np.log1p(both), cosines

        in_reference = np.zeros(len(replies.items), np.float32)
        if own.any():
            in_reference = (histories.take(askers).find(replies) >= 0) * own[replies.owners]
        fame, _, cosines = counted(replies, in_reference)
        # The end of a reply shows what it takes to get in.
        at_end = replies.positions >= np.repeat(replies.lengths // 2, replies.lengths)
        ends = replies.keep(at_end)
        mean_fame = replies.means(fame)
        of_replies = [
            ends.means(cosines[at_end]),
            ends.means(fame[at_end]),
            replies.means(cosines),
            mean_fame,
            np.sqrt(np.maximum(replies.means(fame**2) - mean_fame**2, 0)),
            replies.lengths / self.longest_reply,
            replies.lengths >= self.longest_reply,
            np.log1p(of_probes),
            np.log(histories.lengths[askers]),
        ]
        asked = partners.owners
        context = np.empty((len(asked), len(of_replies) + 4), np.float32)
        context[:, 4:] = np.nan_to_num(np.column_stack(of_replies).astype(np.float32))[asked]
        context[:, 0], context[:, 1], context[:, 2] = counted(partners, own[asked])
        margin = (context[:, 2] - context[:, 4]) * np.sqrt(of_probes + 1)[asked]
        context[:, 3] = np.arcsinh(3 * margin)
        bands = np.digitize(replies.find(partners), np.multiply(_RANK_SHARES, self.longest_reply))
        return Pairs(askers[asked], probes.items[asked], partners.items, bands, context)

    def _scaled(self, counts: Codes, less: Floats) -> Floats:
        return np.maximum(counts.astype(np.float32) - less, 0) * np.float32(self.scale)


def likeliest_support(
    shadow: Shadow, histories: ItemLists, probes: Codes, replies: ItemLists
) -> int:
    """The minimum support at which ICF's replies are as long and as mainstream as the target's."""
    longest = max(int(replies.lengths.max(initial=0)), 1)
    training, others = (histories.take(np.arange(half, len(histories), 2)) for half in (0, 1))
    # Counted on other users than the shadow's, as it must be for the target.
    fame = np.log1p(others.item_counts())

    def traits(lists: ItemLists) -> Floats:
        mean_fame = fame[lists.items].sum() / max(len(lists.items), 1)
        return np.array([lists.lengths.mean() / longest, _WEIGHT_OF_FAME * mean_fame])

    shadows = [traits(_neighbours(shadow(longest, k), training).take(probes)) for k in _SUPPORTS]
    gaps = np.abs(np.array(shadows) - traits(replies)).sum(axis=1)
    # In doubt the lower one, because a high one steers the probes away from the rarest items.
    return _SUPPORTS[int(np.argmax(gaps <= gaps.min() + _GAP_BY_CHANCE))]


class PairModel:
    """A small network from a pair's context and the user's membership to the pair's outcome.

    Predicting the outcome, not the label, makes every pair an example of its own, and gives a
    likelihood ratio that can be summed. Each half of the users trains a shadow model in turn, with
    the other half as its non-members and its reference.
    """

    def __init__(
        self,
        histories: ItemLists,
        probes: ItemLists,
        partners: ItemLists,
        *,
        shadow: Shadow,
        longest_reply: int,
        support: int,
        seed: int,
    ) -> None:
        from sklearn.neural_network import MLPClassifier

        rng = np.random.default_rng([seed, 1])
        per_user = -(-_TRAINING_PROBES // len(histories))
        in_first_half = np.arange(len(histories)) % 2 == 0
        inputs, outcomes = [], []
        for is_member in in_first_half, ~in_first_half:
            members, others = (histories.take(np.flatnonzero(f)) for f in (is_member, ~is_member))
            asked, paired = _some(probes, per_user, rng), _some(partners, _TRAINING_PARTNERS, rng)
            replies = _neighbours(shadow(longest_reply, support), members).take(asked.items)
            reference = PairCounts(CoCounts(others), 1, longest_reply)
            pairs = reference.pairs(histories, asked, replies, paired, ~is_member)
            inputs.append(np.column_stack([pairs.context, is_member[pairs.users]]))
            outcomes.append(pairs.outcomes)
        examples, seen = np.concatenate(inputs), np.concatenate(outcomes)
        self._centre, self._spread = examples.mean(axis=0), examples.std(axis=0) + 0.01
        self._lowest, self._highest = examples.min(axis=0)[:-1], examples.max(axis=0)[:-1]
        examples = (examples - self._centre) / self._spread
        network = MLPClassifier(
            (32, 16),
            learning_rate_init=0.004,
            random_state=np.random.RandomState(rng.bit_generator),
        )
        # One thread, so that the fit does not depend on how many there are.
        with threadpool_limits(1):
            for batch, steps in _STEPS:
                network.set_params(batch_size=min(batch, len(seen)))
                for _ in range(min(-(-steps * batch // len(seen)), _MOST_EPOCHS)):
                    network.partial_fit(examples, seen, classes=np.arange(OUTCOMES))
        self._layers = list(zip(network.coefs_, network.intercepts_, strict=True))

    def chances(self, context: Floats) -> Floats:
        """By membership (non-member first), outcome and pair."""
        chances = np.empty((2, OUTCOMES, len(context)), np.float32)
        (first, bias), (second, second_bias), (last, last_bias) = self._layers
        first = first / self._spread[:, None]
        bias = bias - self._centre @ first
        with threadpool_limits(1):
            for start in range(0, len(context), _ROWS_IN_CACHE):
                rows = slice(start, start + _ROWS_IN_CACHE)
                # Beyond what it was trained on, a network's answers are arbitrary.
                shared = first[:-1].T @ np.clip(context[rows], self._lowest, self._highest).T
                for membership in 0, 1:
                    hidden = np.maximum(shared + (bias + membership * first[-1])[:, None], 0)
                    hidden = np.maximum(second.T @ hidden + second_bias[:, None], 0)
                    logits = last.T @ hidden + last_bias[:, None]
                    odds = np.exp(logits - logits.max(axis=0))
                    chances[membership, :, rows] = odds / odds.sum(axis=0) + _LEAST_CHANCE
        return chances


def _neighbours(model: ItemCF, training: ItemLists) -> ItemLists:
    model.fit(training)
    return ItemLists(model.similar.offsets, model.similar.items, training.n_items)


def _some(lists: ItemLists, count: int, rng: np.random.Generator) -> ItemLists:
    return lists.sorted_by(rng.random(len(lists.items))).head(count)
