"""The shadow-free attack of Chi et al. (IJCAI 2024)."""

import numpy as np

from recaudit.attacks import Attack
from recaudit.data import Evidence, Floats, Knowledge
from recaudit.errors import NotApplicableError
from recaudit.vectors import centroids


class ShadowFree(Attack):
    """Is the list nearer to the user's history than to what an empty account gets?"""

    threshold = 0.0

    def __init__(self, knowledge: Knowledge) -> None:
        self._vectors = knowledge.vectors
        accounts = centroids(knowledge.cold_start, knowledge.vectors)
        accounts = accounts[~np.isnan(accounts[:, 0])]
        if not len(accounts):
            raise NotApplicableError("Empty accounts get no items that have vectors.")
        self._cold_start = accounts.mean(axis=0, dtype=np.float64).astype(np.float32)

    def distances(self, evidence: Evidence) -> tuple[Floats, Floats]:
        """From each list's centroid: ``alpha1`` to the cold start, ``alpha2`` to the history."""
        listed = centroids(evidence.lists, self._vectors)
        history = centroids(evidence.histories, self._vectors)
        history -= listed
        listed -= self._cold_start
        return _norms(listed), _norms(history)

    def score(self, evidence: Evidence) -> Floats:
        alpha1, alpha2 = self.distances(evidence)
        return alpha1 - alpha2


def _norms(rows: Floats) -> Floats:
    norms: Floats = np.sqrt(np.einsum("ij,ij->i", rows, rows), dtype=np.float64)
    return norms
