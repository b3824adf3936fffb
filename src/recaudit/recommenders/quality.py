"""How good lists are, judged by the items that each user turned out to want."""

import numpy as np

from recaudit.data import Floats, ItemLists
from recaudit.recommenders.ranking import popular


def ndcg(lists: ItemLists, relevant: ItemLists, k: int = 10) -> Floats:
    """Each user's NDCG@k with binary relevance; NaN for a user without relevant items."""
    top = lists.head(k)
    discounts = 1 / np.log2(np.arange(k) + 2)
    gained = top.sums((relevant.find(top) >= 0) * discounts[top.positions])
    ideal = np.append(np.nan, np.cumsum(discounts))[np.minimum(relevant.lengths, k)]
    return np.asarray(gained / ideal)


def recall(lists: ItemLists, relevant: ItemLists, k: int = 10) -> Floats:
    """The share of each user's relevant items in the first ``k``; NaN if there are none."""
    return relevant.means(lists.head(k).find(relevant) >= 0)


def beside_popular(
    lists: ItemLists, training: ItemLists, held_out: ItemLists | None
) -> dict[str, float]:
    """Mean NDCG@10 and recall@10 of the training users' lists, and of the most popular items.

    They are rated on the ``held_out`` items or, with ``None``, on the training items themselves.
    """
    part, relevant = ("training_", training) if held_out is None else ("", held_out)
    best_sellers = popular(training, training, 10, keep_seen=held_out is None)
    figures = {}
    for source, rated in ("", lists), ("popular_", best_sellers):
        for measure in ndcg, recall:
            values = measure(rated, relevant)[relevant.lengths > 0]
            mean = min(float(values.sum() / max(len(values), 1)), 1.0)
            figures[f"{source}{part}{measure.__name__}_at_10"] = mean
    return figures
