"""Newcomers who are served from their attributes or friends, which the paper leaves open."""

import numpy as np

from recaudit.data import Evidence, Floats, Knowledge
from recaudit.errors import NotApplicableError


class SideInformation:
    """Does the list differ from that of an empty account with the same attributes or friends?"""

    def __init__(self, knowledge: Knowledge) -> None:
        if knowledge.sample.twins is None:
            raise NotApplicableError("It needs --attributes or --friends.")

    def score(self, evidence: Evidence) -> Floats:
        """One minus the share of the twin's unseen items that are listed near the same rank."""
        assert evidence.twins is not None
        expected = evidence.twins.keep(evidence.histories.find(evidence.twins) < 0)
        listed = evidence.lists.keep(evidence.histories.find(evidence.lists) < 0)
        place = listed.find(expected)
        agreement = np.where(place < 0, 0, 1 / (1 + np.abs(place - expected.positions) / 10))
        # Having no twin at all is as unlike one as a list can be.
        unlike: Floats = 1 - np.nan_to_num(expected.means(agreement))
        return np.where(evidence.lists.lengths > 0, unlike, np.nan)
