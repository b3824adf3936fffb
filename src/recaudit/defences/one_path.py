"""Serving everyone in the same way, from the history that they submit."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from recaudit.data import (
    Answers,
    Codes,
    Flags,
    ItemLists,
    Outcome,
    Queries,
    Recommender,
    Vocabulary,
)
from recaudit.defences.guarantee import guarantee_of
from recaudit.recommenders.ranking import recommend, without_seen
from recaudit.recommenders.selection import best_of_dense


@dataclass(frozen=True, eq=False)
class Ranker:
    """From histories to lists. It never learns who is asking."""

    model: Recommender
    allowed: Flags
    filler: Codes
    """The items that continue a short list, in order."""

    @classmethod
    def of(cls, model: Recommender, training: ItemLists) -> Ranker:
        """Which items members have, and how often, is no part of serving a private model."""
        n_items = training.n_items
        if guarantee_of(model) is None:
            return cls(model, training.item_counts() > 0, training.most_common(n_items))
        everything, nothing = np.ones(n_items, np.bool_), ItemLists.empty(1, n_items)
        filler = best_of_dense(model.score(nothing, None), n_items, nothing, everything)
        return cls(model, everything, filler.items)

    def lists(self, histories: ItemLists, n: int) -> ItemLists:
        usable = histories.keep(self.allowed[histories.items])
        rows = np.flatnonzero(usable.lengths)
        own = recommend(self.model, usable.take(rows), None, n, allowed=self.allowed)
        lengths = np.zeros(len(histories), np.int64)
        lengths[rows] = own.lengths
        lists = ItemLists.from_lengths(lengths, own.items, histories.n_items)
        return lists if (lengths >= n).all() else self._filled(lists, histories, n)

    def _filled(self, lists: ItemLists, histories: ItemLists, n: int) -> ItemLists:
        wanted = np.where(lists.lengths < n, n + histories.lengths, 0)
        filler = ItemLists.beginnings(self.filler, wanted, lists.n_items)
        filler = without_seen(without_seen(filler, histories), lists)
        return lists.followed_by(filler).head(n)


@dataclass(frozen=True, eq=False)
class OnePathService:
    """A ``Target`` that ignores ids."""

    ranker: Ranker
    catalogue: Vocabulary

    @property
    def takes_history(self) -> bool:
        return True

    def answer(self, queries: Queries, n: int) -> Answers:
        histories = queries.coded_by(self.catalogue).histories
        lists = self.ranker.lists(histories.distinct(), n)
        return Answers(lists, self.catalogue, np.full(len(queries), Outcome.ANSWERED, np.int8))
