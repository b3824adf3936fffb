"""How good lists are, judged by the items that each user turned out to want."""

import numpy as np

from recaudit.data import Floats, ItemLists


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
    lists: ItemLists, popular: ItemLists, relevant: ItemLists, part: str = ""
) -> dict[str, float]:
    """Mean NDCG@10 and recall@10 of both, over the users who have relevant items."""
    figures = {}
    for source, rated in ("", lists), ("popular_", popular):
        for measure in ndcg, recall:
            values = measure(rated, relevant)[relevant.lengths > 0]
            mean = min(float(values.sum() / max(len(values), 1)), 1.0)
            figures[f"{source}{part}{measure.__name__}_at_10"] = mean
    return figures
