"""Whether a list is in the order that newcomers' lists follow."""

import numpy as np

from recaudit.attacks import Attack
from recaudit.data import Evidence, Floats, Knowledge


class RankPattern(Attack):
    """How often does the list go against the order of the cold-start list?"""

    def __init__(self, knowledge: Knowledge) -> None:
        accounts = knowledge.cold_start
        counts = accounts.item_counts()
        places = np.bincount(accounts.items, accounts.positions, accounts.n_items)
        if not len(accounts.items):
            # Without a cold-start list, popularity is the likeliest default order.
            self._place = -knowledge.background.item_counts().astype(np.float64)
        else:
            self._place = np.where(counts > 0, places / np.maximum(counts, 1), np.inf)

    def score(self, evidence: Evidence) -> Floats:
        lists = evidence.lists
        place = self._place[lists.items]
        out_of_order = (place < np.roll(place, 1)) & (lists.positions > 0)
        # Items outside the cold-start list have no order; only a list that starts with them tells.
        starts_elsewhere = np.isinf(place) & (lists.positions == 0)
        return lists.means(out_of_order | starts_elsewhere)
