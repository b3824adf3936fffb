"""What the recommender's own scores give away."""

import numpy as np

from recaudit.attacks import Attack
from recaudit.data import Evidence, Floats, ItemLists, Knowledge

_ABSENT = -1.0


class ScorePattern(Attack):
    """Are the scores shown with the list unlike those that an empty account is shown?"""

    needs = ("scores",)

    def __init__(self, knowledge: Knowledge) -> None:
        reference = _shapes(knowledge.cold_start)
        reference = reference[~np.isnan(reference[:, 0])]
        self._cold_start = np.median(reference, axis=0) if len(reference) else None

    def score(self, evidence: Evidence) -> Floats:
        """The distance from an empty account's top and mean score, or else the top score."""
        shapes = _shapes(evidence.lists)
        if self._cold_start is None:
            return shapes[:, 0]
        distance: Floats = np.abs(shapes - self._cold_start).sum(axis=1)
        # A list shown without scores is a pattern of its own.
        return np.where(np.isnan(distance) & (evidence.lists.lengths > 0), _ABSENT, distance)


def _shapes(lists: ItemLists) -> Floats:
    if lists.scores is None:
        return np.full((len(lists), 2), np.nan)
    top = np.where(lists.lengths > 0, np.append(lists.scores, np.nan)[lists.offsets[:-1]], np.nan)
    # Scores of any size count, without the largest drowning the rest.
    return np.arcsinh(np.column_stack([top, lists.means(lists.scores)]).astype(np.float64))
