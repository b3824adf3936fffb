"""Whether a list repeats what the user already has."""

from recaudit.attacks import Attack
from recaudit.data import Evidence, Floats


class SeenItems(Attack):
    """Were the user's own items kept in the list, or removed from it?"""

    def score(self, evidence: Evidence) -> Floats:
        """Minus the share of the history that is listed: known users' items are usually removed."""
        return -evidence.histories.means(evidence.lists.find(evidence.histories) >= 0)
