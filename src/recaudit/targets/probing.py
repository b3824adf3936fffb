"""Histories submitted to a target, within a budget for each user."""

import numpy as np
import polars as pl

from recaudit.data import Answers, Codes, Flags, Interactions, ItemLists, Outcome, Queries, Target
from recaudit.errors import RecauditError
from recaudit.stats.hashing import Words, scrambled
from recaudit.targets.fresh import fresh_ids, random_for
from recaudit.targets.gathering import announce
from recaudit.targets.history_check import CHECK_QUERIES, follows_history


class BudgetedProber:
    """A ``Prober`` whose histories and answers are coded by ``histories.items``."""

    def __init__(
        self, target: Target, histories: Interactions, *, n: int, budget: int, seed: int
    ) -> None:
        self.budget = budget
        self.asked = 0
        """Queries put to the target, where a repeated history counts once."""
        self.failed: Flags = np.zeros(len(histories.users), np.bool_)
        """The users who lost a probe to an outage."""
        self._target, self._n, self._seed = target, n, seed
        self._users, self._items = histories.users, histories.items
        self._spent = np.zeros(len(histories.users), np.int64)
        self._answered: list[tuple[Words, ItemLists]] = []

    def ask(self, users: Codes, histories: ItemLists, *, as_user: bool = False) -> ItemLists:
        spent = self._spent + np.bincount(users, minlength=len(self._spent))
        if spent.max(initial=0) > self.budget:
            raise RecauditError(
                f"The attacks need more than {self.budget} queries for one user. Raise "
                "--queries, or choose fewer --attacks."
            )
        self._spent = spent
        if not len(users):
            return ItemLists.empty(0, len(self._items))
        if as_user:
            answers = self._submit(self._users.ids(users), histories)
            lists, failed = answers.coded_by(self._items), answers.outcomes == Outcome.FAILED
        else:
            lists, failed = self._ask_each_once(histories)
        self.failed[users[failed]] = True
        return lists.head(self._n)

    def as_strangers(self, histories: ItemLists) -> Answers:
        """Submit every row under a fresh id of its own, on nobody's budget."""
        ids = fresh_ids(self._users, len(histories), self._seed, f"probe {self.asked}")
        return self._submit(ids, histories)

    def _submit(self, ids: pl.Series, histories: ItemLists) -> Answers:
        self.asked += len(ids)
        return self._target.answer(Queries(ids, histories, self._items), self._n)

    def _ask_each_once(self, histories: ItemLists) -> tuple[ItemLists, Flags]:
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
            answers = self.as_strangers(histories.take(first[pending]))
            lists = answers.coded_by(self._items)
            rows.append(pending)
            parts.append(lists)
            failed[pending] = answers.outcomes == Outcome.FAILED
            heard = np.flatnonzero(~failed[pending])
            if len(heard):
                kept = lists if len(heard) == len(lists) else lists.take(heard)
                self._answered.append((digests[pending[heard]], kept))
        place = np.argsort(np.concatenate(rows))
        return ItemLists.concat(parts).take(place[back]), failed[back]


def open_prober(
    target: Target, histories: Interactions, *, n: int, budget: int, seed: int
) -> BudgetedProber | None:
    """A prober, if two histories under fresh ids get reproducibly different lists."""
    if budget < 1 or not target.takes_history:
        return None
    prober = BudgetedProber(target, histories, n=n, budget=budget, seed=seed)
    random = random_for(seed, "history check")
    announce(target, CHECK_QUERIES, "seeing whether a submitted history is answered")
    if not follows_history(prober.as_strangers, histories.lists, random):
        return None
    announce(target, budget * len(histories.users), "probes")
    return prober


def _digests(lists: ItemLists) -> Words:
    """64 bits for each row, from its items and their order."""
    entries = (lists.positions.astype(np.uint64) + 1 << 32) + lists.items.astype(np.uint64)
    totals = np.zeros(len(entries) + 1, np.uint64)
    np.cumsum(scrambled(entries), out=totals[1:])
    return np.diff(totals[lists.offsets])
