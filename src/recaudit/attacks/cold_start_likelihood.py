"""How unlike the cold-start policy's lists a list is."""

import numpy as np

from recaudit.data import Evidence, Floats, Knowledge
from recaudit.errors import NotApplicableError


class ColdStartLikelihood:
    """Does the list hold items that empty accounts get less often than other users do?"""

    def __init__(self, knowledge: Knowledge) -> None:
        accounts, observed = knowledge.cold_start, knowledge.sample.lists
        if not len(accounts.items):
            raise NotApplicableError("Empty accounts get no list.")
        self._length = len(accounts.items) / len(accounts)
        self._offered = accounts.item_counts() / len(accounts)
        anywhere = (observed.item_counts() + 1) / (len(observed) + 1)
        # An item that no empty account got is as unlikely as one that half an account got...
        floor = 0.5 / max(len(accounts), len(observed))
        ratio = np.log(anywhere / np.maximum(self._offered, floor))
        # ...and one that they get at least as often as anybody says nothing, so that every
        # list drawn from a fixed cold-start list ties at zero.
        self._surprise = np.maximum(ratio, 0)

    def score(self, evidence: Evidence) -> Floats:
        histories, lists = evidence.histories, evidence.lists
        # A server that removes seen items refills the list from further down its ranking, where
        # no empty account reaches. That tail is left out.
        removed = histories.sums(self._offered[histories.items] * (lists.find(histories) < 0))
        reach = np.maximum(np.round(self._length - removed), 1)
        head = lists.keep(lists.positions < reach[lists.owners])
        return head.means(self._surprise[head.items])
