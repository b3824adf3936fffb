"""A probe of one item, paired with each other item of the same history, and put in context."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from recaudit.attacks.co_counts import CoCounts
from recaudit.data import Codes, Flags, Floats, ItemLists

_RANK_SHARES = (0, 0.1, 0.25, 0.45, 0.7)
OUTCOMES = len(_RANK_SHARES) + 1
"""A partner is missing from the reply (outcome 0), or in one of five bands from its top."""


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
class Reference:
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
