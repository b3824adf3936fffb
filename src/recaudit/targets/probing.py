"""Histories submitted to a target, within a budget for each user."""

import numpy as np

from recaudit.data import Codes, Flags, ItemLists, Outcome, Vocabulary
from recaudit.errors import RecauditError
from recaudit.stats.sampling import Words, scrambled
from recaudit.targets.route import Route


class BudgetedProber:
    """The ``Prober`` of one attack."""

    def __init__(self, probes: "Probes", budget: int, attack: str) -> None:
        self.budget = budget
        self._probes, self._attack = probes, attack
        self._spent = np.zeros(len(probes.failed), np.int64)

    def ask(self, users: Codes, histories: ItemLists) -> ItemLists:
        spent = self._spent + np.bincount(users, minlength=len(self._spent))
        if spent.max(initial=0) > self.budget:
            raise RecauditError(
                f"The attack '{self._attack}' needs more than its {self.budget} queries for one "
                "user. Keep it within knowledge.prober.budget, or raise --queries."
            )
        self._spent = spent
        lists, failed = self._probes.ask(histories)
        self._probes.failed[users[failed]] = True
        return lists


class Probes:
    """All that the attacks submit, each distinct history once, coded by ``items``."""

    def __init__(self, route: Route, items: Vocabulary) -> None:
        self.asked = self.refused = 0
        self.failed: Flags = np.zeros(len(route.users.users), np.bool_)
        """The users who lost a probe to an outage."""
        self._route, self._items = route, items
        self._answered: list[tuple[Words, ItemLists]] = []

    def ask(self, histories: ItemLists) -> tuple[ItemLists, Flags]:
        """The lists, and which were lost to an outage."""
        if not len(histories):
            return ItemLists.empty(0, len(self._items)), np.zeros(0, np.bool_)
        histories = self._route.shaped(histories)
        digests, first, back = np.unique(
            _digests(histories), return_index=True, return_inverse=True
        )
        pending = np.arange(len(digests))
        failed = np.zeros(len(digests), np.bool_)
        rows, parts = [], []
        for known, lists in self._answered:
            at = np.searchsorted(known, digests[pending]).clip(max=len(known) - 1)
            found = known[at] == digests[pending]
            rows.append(pending[found])
            parts.append(lists.take(at[found]))
            pending = pending[~found]
        if len(pending):
            answers = self._route.submit(histories.take(first[pending]), self._items)
            self.asked += len(pending)
            self.refused += int(np.sum(answers.outcomes == Outcome.REFUSED))
            lists = answers.coded_by(self._items)
            rows.append(pending)
            parts.append(lists)
            failed[pending] = answers.outcomes == Outcome.FAILED
            heard = np.flatnonzero(~failed[pending])
            if len(heard):
                kept = lists if len(heard) == len(lists) else lists.take(heard)
                self._answered.append((digests[pending[heard]], kept))
        place = np.argsort(np.concatenate(rows))
        return ItemLists.concat(parts).take(place[back]).head(self._route.n), failed[back]


def _digests(lists: ItemLists) -> Words:
    """64 bits for each row, from its items and their order."""
    entries = (lists.positions.astype(np.uint64) + 1 << 32) + lists.items.astype(np.uint64)
    totals = np.zeros(len(entries) + 1, np.uint64)
    np.cumsum(scrambled(entries), out=totals[1:])
    return np.diff(totals[lists.offsets])
