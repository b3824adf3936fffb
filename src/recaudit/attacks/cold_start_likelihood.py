"""How unlike the cold-start policy's lists a list is."""

import numpy as np

from recaudit.data import Evidence, Floats, ItemLists, Knowledge
from recaudit.errors import NotApplicableError


class ColdStartLikelihood:
    """Does the list hold items that empty accounts get less often than other users do?"""

    def __init__(self, knowledge: Knowledge) -> None:
        accounts, observed = knowledge.cold_start, knowledge.sample.lists
        if not len(accounts.items):
            raise NotApplicableError("Empty accounts get no list.")
        self._offered = offer_rates(accounts)
        anywhere = (observed.item_counts() + 1) / (len(observed) + 1)
        # An item that no empty account got is as unlikely as one that half an account got...
        floor = 0.5 / max(len(accounts), len(observed))
        ratio = np.log(anywhere / np.maximum(self._offered, floor))
        # ...and one that they get at least as often as anybody says nothing, so that every
        # list drawn from a fixed cold-start list ties at zero.
        self._surprise = np.maximum(ratio, 0)

    def score(self, evidence: Evidence) -> Floats:
        head = before_refill(evidence, self._offered)
        return head.means(self._surprise[head.items])


def offer_rates(accounts: ItemLists) -> Floats:
    """The share of empty accounts that get each item."""
    return accounts.item_counts() / max(len(accounts), 1)


def before_refill(evidence: Evidence, offered: Floats) -> ItemLists:
    """Each list without the tail that would have replaced its user's seen items.

    A server that removes seen items refills the list from further down its ranking, where no
    empty account reaches.
    """
    histories, lists = evidence.histories, evidence.lists
    removed = histories.sums(offered[histories.items] * (lists.find(histories) < 0))
    reach = np.maximum(np.round(offered.sum() - removed), 1)
    return lists.keep(lists.positions < reach[lists.owners])
