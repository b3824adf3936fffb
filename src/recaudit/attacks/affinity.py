"""Whether a list has anything to do with the history beside it."""

import numpy as np

from recaudit.attacks import Attack
from recaudit.data import Evidence, Floats, ItemLists, Knowledge
from recaudit.errors import NotApplicableError
from recaudit.vectors import centroids

_ENOUGH_ACCOUNTS = 50


class Affinity(Attack):
    """Is the list closer to the history, or further from it, than unrelated lists are?"""

    def __init__(self, knowledge: Knowledge) -> None:
        self._vectors = knowledge.vectors.evened
        self._usual_history = self._placed(knowledge.sample.histories).mean(axis=0)
        unrelated = self._placed(
            knowledge.cold_start if _varies(knowledge.cold_start) else knowledge.sample.lists
        )
        self._usual_list = unrelated.mean(axis=0)
        offsets = unrelated - self._usual_list
        self._spread = offsets.T @ offsets / len(offsets)

    def score(self, evidence: Evidence) -> Floats:
        """The affinity's distance from its mean over unrelated lists, in standard deviations."""
        taste = centroids(evidence.histories, self._vectors) - self._usual_history
        lean = centroids(evidence.lists, self._vectors) - self._usual_list
        variance = np.einsum("ij,ij->i", taste @ self._spread, taste)
        deviations: Floats = np.einsum("ij,ij->i", taste, lean) / np.sqrt(variance + 1e-12)
        # Rounding ties the users whose lists differ from the usual one by rounding alone.
        return np.abs(deviations).round(6)

    def _placed(self, lists: ItemLists) -> Floats:
        points = centroids(lists, self._vectors)
        placed = points[~np.isnan(points[:, 0])].astype(np.float64)
        if not len(placed):
            raise NotApplicableError("No list, or no history, has an item with a vector.")
        return placed


def _varies(accounts: ItemLists) -> bool:
    distinct = np.count_nonzero(accounts.item_counts())
    return len(accounts) >= _ENOUGH_ACCOUNTS and bool(distinct > 1.5 * accounts.lengths.max())
