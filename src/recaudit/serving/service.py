"""A recommender in service: members are known by id, and everyone else is a newcomer."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from recaudit.data import (
    Answers,
    Codes,
    Interactions,
    ItemLists,
    Outcome,
    Queries,
    Recommender,
    Vocabulary,
)
from recaudit.recommenders.ranking import popular, recommend, without_seen
from recaudit.serving.policies import Policy


@dataclass(frozen=True, eq=False)
class Service:
    """A ``Target`` that answers with lists, without scores, of items that some member has."""

    model: Recommender
    members: Interactions
    """What ``model`` was fitted on."""
    newcomers: Policy | None
    """With ``None``, everyone is served by the model from the history that they submit."""
    members_keep_seen: bool = False
    newcomers_keep_seen: bool = True
    """Of lists from a policy. A list that the model makes for a newcomer never has seen items."""
    forgotten: Vocabulary | None = None
    """Members whose ids are no longer recognised, although the model has not been refitted."""

    @property
    def takes_history(self) -> bool:
        return self.newcomers is None or not self.newcomers_keep_seen

    def answer(self, queries: Queries, n: int) -> Answers:
        catalogue = self.members.items
        queries = queries.coded_by(catalogue)
        submitted = queries.histories.distinct()
        accounts = self.members.users.codes(queries.user_ids)
        if self.forgotten is not None:
            accounts[self.forgotten.codes(queries.user_ids) >= 0] = -1
        known, strangers = np.flatnonzero(accounts >= 0), np.flatnonzero(accounts < 0)

        if self.newcomers is None:
            histories = submitted.take(known)
            for_strangers = self._personalised(submitted.take(strangers), None, n, keep_seen=False)
        else:
            histories = self.members.lists.take(accounts[known])
            for_strangers = self._from_policy(self.newcomers, queries.take(strangers), n)
        for_known = self._personalised(histories, accounts[known], n, self.members_keep_seen)
        lists = _merged(for_known, known, for_strangers, strangers)
        return Answers(lists, catalogue, np.full(len(queries), Outcome.ANSWERED, np.int8))

    def _from_policy(self, policy: Policy, queries: Queries, n: int) -> ItemLists:
        if self.newcomers_keep_seen:
            return policy(queries, n, 0)
        spare = int(queries.histories.lengths.max(initial=0))
        return without_seen(policy(queries, n, spare), queries.histories).head(n)

    def _personalised(
        self, histories: ItemLists, users: Codes | None, n: int, keep_seen: bool
    ) -> ItemLists:
        """The model's lists, or popular items where it has nothing to go on."""
        training = self.members.lists
        allowed = training.item_counts() > 0
        usable = histories.keep(allowed[histories.items])
        rows = np.flatnonzero(usable.lengths)
        asking = None if users is None else users[rows]
        lists = recommend(
            self.model, usable.take(rows), asking, n, keep_seen=keep_seen, allowed=allowed
        )
        served = rows[lists.lengths > 0]
        lists = ItemLists.from_lengths(lists.lengths[lists.lengths > 0], lists.items, lists.n_items)
        rest = np.setdiff1d(np.arange(len(histories)), served, assume_unique=True)
        fallback = popular(training, histories.take(rest), n, keep_seen=keep_seen)
        return _merged(lists, served, fallback, rest)


def _merged(
    first: ItemLists, first_rows: Codes, second: ItemLists, second_rows: Codes
) -> ItemLists:
    if not len(first) or not len(second):
        return first if len(first) else second
    order = np.argsort(np.concatenate([first_rows, second_rows]), kind="stable")
    return ItemLists.concat([first, second]).take(order)
