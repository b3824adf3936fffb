"""Whether a user's id changes the answer to one and the same history."""

import numpy as np

from recaudit.attacks.probing import prober_for
from recaudit.data import Evidence, Floats, ItemLists, Knowledge


class IdSwap:
    """Submits one history under the user's id and under a fresh id, and compares the lists.

    It submits half of the history, so that a recommender which looks up the stored whole shows.
    """

    def __init__(self, knowledge: Knowledge) -> None:
        self._prober, _ = prober_for("id-swap", knowledge)

    def score(self, evidence: Evidence) -> Floats:
        """From 0 for the same list in the same order, to 1 for lists with nothing in common."""
        whole = evidence.histories
        half = whole.keep(2 * whole.positions < whole.lengths[whole.owners])
        own = self._prober.ask(evidence.users, half, as_user=True)
        fresh = self._prober.ask(evidence.users, half)
        lost, held = np.add(_weight_lost(own, fresh), _weight_lost(fresh, own))
        return np.asarray(lost / np.maximum(held, 1))


def _weight_lost(lists: ItemLists, others: ItemLists) -> tuple[Floats, Floats]:
    """How much of each list's weight the other gives up by ranking items lower; and all of it."""
    here, found = 1 / np.log2(2 + lists.positions), others.find(lists).astype(np.int64)
    there = np.where(found >= 0, 1 / np.log2(2 + np.maximum(found, 0)), 0)
    return lists.sums(np.maximum(here - there, 0)), lists.sums(here)
