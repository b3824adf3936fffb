"""Small recommenders with known leaks, as the frames that an owner would export."""

from functools import cache

import numpy as np
import polars as pl

from recaudit import tables
from recaudit.data import Interactions, ItemLists
from recaudit.experiments.shop import synthetic_shop
from recaudit.recommenders.icf import ItemCF
from recaudit.recommenders.ranking import popular, recommend

N = 20


class World:
    """Audited users, auxiliary users, and a model that was trained on neither: it cannot leak."""

    def __init__(self, audited=1200, seed=0):
        everyone, _ = tables.read_histories(synthetic_shop(audited + 2000, 600, seed))
        order = np.random.default_rng(seed).permutation(len(everyone.users))
        self.training = everyone.take(order[:1200]).lists
        self.auxiliary = everyone.take(order[1200:2000]).history_frame()
        self.users = everyone.take(order[2000:])
        self.is_member = np.random.default_rng(seed + 1).permutation(audited) < audited // 2
        self.model = ItemCF()
        self.model.fit(self.training)
        self.cold_start = self.users.items.ids(self.training.most_common(N)).to_list()

    def personal(self, keep_seen=False):
        lists = recommend(self.model, self.users.lists, None, N, keep_seen=keep_seen)
        return ItemLists(lists.offsets, lists.items, lists.n_items)

    def popular(self, keep_seen=True):
        return popular(self.training, self.users.lists, N, keep_seen=keep_seen)

    def nothing(self):
        return ItemLists.empty(len(self.is_member), len(self.users.items))

    def drawn(self, pool, rows=None, seed=0):
        rng, ranked = np.random.default_rng(seed), self.training.most_common(pool)
        lists = [rng.permutation(ranked)[:N] for _ in range(rows or len(self.is_member))]
        return ItemLists.from_rows(lists, len(self.users.items))

    def choose(self, flags, chosen, others):
        rows = np.arange(len(flags))
        return ItemLists.concat([others, chosen]).take(rows + len(flags) * flags)

    def frame(self, lists):
        users = self.users.users.subset(np.arange(len(lists)))
        return Interactions(users, self.users.items, lists).list_frame()

    def inputs(self, lists, is_member=None):
        """Keyword arguments for ``audit``."""
        is_member = self.is_member if is_member is None else is_member
        return {
            "histories": self.users.history_frame(),
            "recommendations": self.frame(lists),
            "members": pl.DataFrame({"user_id": self.users.users.ids(), "is_member": is_member}),
            "auxiliary": self.auxiliary,
            "cold_start": self.cold_start,
        }

    def fallback(self, is_member=None, strangers=None):
        is_member = self.is_member if is_member is None else is_member
        strangers = self.popular() if strangers is None else strangers
        return self.inputs(self.choose(is_member, self.personal(), strangers), is_member)

    def leak_free(self, is_member=None):
        return self.inputs(self.personal(), is_member)


world = cache(World)


def codes(report):
    return {finding.code for finding in report.findings}
