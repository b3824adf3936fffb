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
        """One minus the share of the twin's unseen items that are listed, top ones weighing most."""
        assert evidence.twins is not None
        expected = evidence.twins.keep(evidence.histories.find(evidence.twins) < 0)
        listed = evidence.lists.keep(evidence.histories.find(evidence.lists) < 0)
        place = listed.find(expected)
        agreement = np.where(place < 0, 0, 1 / (1 + np.abs(place - expected.positions) / 10))
        return 1 - expected.means(agreement)
