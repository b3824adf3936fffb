"""A fitted model in service."""

import numpy as np

from recaudit.data import (
    Answers,
    Codes,
    Interactions,
    ItemLists,
    Outcome,
    Queries,
    Recommender,
    Target,
    Vocabulary,
)
from recaudit.recommenders.ranking import recommend
from recaudit.recommenders.selection import best_of_dense
from recaudit.serving.guarantee import claim_for, guarantee_of
from recaudit.serving.policies import Policy


class Service(Target):
    """Answers with lists, without scores, from a ``model`` that was fitted on ``members``.

    Members are known by id unless they are ``forgotten``, or everyone is served on ``one_path``.
    Strangers get the ``newcomers`` policy or, without one, the model's list for their history.
    """

    takes_side_information = True

    def __init__(
        self,
        model: Recommender,
        members: Interactions,
        newcomers: Policy | None = None,
        *,
        one_path: bool = False,
        members_keep_seen: bool = False,
        newcomers_keep_seen: bool = True,
        forgotten: Vocabulary | None = None,
    ) -> None:
        self.model, self.members = model, members
        self.claim = claim_for(model, one_path=one_path)
        self.takes_history = newcomers is None or not newcomers_keep_seen
        self._newcomers, self._one_path, self._forgotten = newcomers, one_path, forgotten
        self._members_keep_seen, self._newcomers_keep_seen = members_keep_seen, newcomers_keep_seen
        n_items = members.lists.n_items
        self._allowed = members.lists.item_counts() > 0
        self._filler = members.lists.most_common(n_items)
        if one_path and guarantee_of(model) is not None:
            # Which items members have, and how often, is no part of serving a private model.
            self._allowed, nothing = np.ones(n_items, np.bool_), ItemLists.empty(1, n_items)
            liked = model.score(nothing, None)
            self._filler = best_of_dense(liked, n_items, nothing, self._allowed).items

    def answer(self, queries: Queries, n: int) -> Answers:
        queries = queries.coded_by(self.members.items)
        submitted = queries.histories.distinct()
        lists = self.lists(submitted, n) if self._one_path else self._by_id(queries, submitted, n)
        return Answers(lists, self.members.items, np.full(len(queries), Outcome.ANSWERED, np.int8))

    def lists(
        self, histories: ItemLists, n: int, accounts: Codes | None = None, keep_seen: bool = False
    ) -> ItemLists:
        """The model's lists. Popular items fill an empty one or, on one path, any short one."""
        usable = histories.keep(self._allowed[histories.items])
        rows = np.flatnonzero(usable.lengths)
        users = None if accounts is None else accounts[rows]
        own = recommend(
            self.model, usable.take(rows), users, n, keep_seen=keep_seen, allowed=self._allowed
        )
        lengths = np.zeros(len(histories), np.int64)
        lengths[rows] = own.lengths
        lists = ItemLists.from_lengths(lengths, own.items, histories.n_items)
        if not (is_short := lengths < (n if self._one_path else 1)).any():
            return lists
        filler = ItemLists.beginnings(self._filler, is_short * (n + histories.lengths), own.n_items)
        filler = filler if keep_seen else filler.without(histories)
        return lists.followed_by(filler.without(lists)).head(n)

    def _by_id(self, queries: Queries, submitted: ItemLists, n: int) -> ItemLists:
        accounts = self.members.users.codes(queries.user_ids)
        if self._forgotten is not None:
            accounts[self._forgotten.codes(queries.user_ids) >= 0] = -1
        known, strangers = np.flatnonzero(accounts >= 0), np.flatnonzero(accounts < 0)
        if self._newcomers is None:
            histories = submitted.take(known)
            for_strangers = self.lists(submitted.take(strangers), n)
        else:
            histories, asked = self.members.lists.take(accounts[known]), queries.take(strangers)
            if self._newcomers_keep_seen:
                for_strangers = self._newcomers(asked, n, 0)
            else:
                spare = int(asked.histories.lengths.max(initial=0))
                for_strangers = self._newcomers(asked, n, spare).without(asked.histories).head(n)
        if not len(known):
            return for_strangers
        for_known = self.lists(histories, n, accounts[known], self._members_keep_seen)
        order = np.argsort(np.concatenate([known, strangers]))
        return ItemLists.concat([for_known, for_strangers]).take(order)
