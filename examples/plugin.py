"""A recommender and an attack of one's own.

recaudit reproduce --plugin examples/plugin.py --dataset shop=purchases.csv \
    --models icf,next-item --out out
"""

import numpy as np
from scipy.sparse import coo_array

from recaudit.registry import register_attack, register_recommender


@register_recommender("next-item")
class NextItem:
    """Recommends what other people took straight after the user's items."""

    sequential = True
    usual_defences = ("floor:20",)

    def fit(self, histories, *, seed):
        follows = np.flatnonzero(histories.positions > 0)
        pairs = histories.items[follows - 1], histories.items[follows]
        shape = histories.n_items, histories.n_items
        self.counts = coo_array((np.ones(len(follows), np.float32), pairs), shape).tocsr()

    def score(self, histories, users):
        return (histories.matrix() @ self.counts).toarray()


@register_attack("obscurity")
class Obscurity:
    """Members' lists reach further into the long tail than newcomers' do."""

    def __init__(self, knowledge):
        self.fame = np.log1p(knowledge.background.item_counts())

    def score(self, evidence):
        return -evidence.lists.means(self.fame[evidence.lists.items])
