"""From a model's scores to top-n lists. This is the one place where seen items are removed."""

import numpy as np

from recaudit.data import Codes, Flags, ItemLists, Recommender
from recaudit.errors import InputError
from recaudit.recommenders.selection import best_of_dense, best_of_sums

_SCORES_PER_BATCH = 2**23


class Additive:
    """The base of a model whose score is a sum over the history, so needs no dense scores."""

    similar: ItemLists
    """For each item, the positive scores that it adds to other items."""


def recommend(
    model: Recommender,
    histories: ItemLists,
    users: Codes | None,
    n: int,
    *,
    keep_seen: bool = False,
    allowed: Flags | None = None,
) -> ItemLists:
    """Up to ``n`` of the ``allowed`` items for each row, best first, with their scores.

    ``users`` are rows of the training histories, or ``None`` for strangers.
    """
    n_items = histories.n_items
    allowed = np.ones(n_items, np.bool_) if allowed is None else allowed
    seen = ItemLists.empty(len(histories), n_items) if keep_seen else histories
    if isinstance(model, Additive):
        scales = allowed.astype(np.float64)
        return best_of_sums(histories, model.similar, n, excluded=seen, item_scales=scales)
    parts = [ItemLists.empty(0, n_items)]
    step = max(1, _SCORES_PER_BATCH // n_items)
    for start in range(0, len(histories), step):
        rows = np.arange(start, min(start + step, len(histories)))
        scores = model.score(histories.take(rows), None if users is None else users[rows])
        if np.shape(scores) != (len(rows), n_items):
            raise InputError(
                f"{type(model).__name__}.score returned the shape {np.shape(scores)}. Return one "
                f"score for each history and each item: {(len(rows), n_items)}."
            )
        parts.append(best_of_dense(scores, n, seen.take(rows), allowed))
    return ItemLists.concat(parts)


def popular(training: ItemLists, histories: ItemLists, n: int, *, keep_seen: bool) -> ItemLists:
    """The ``n`` items that most training users have, once for each row of ``histories``."""
    spare = np.zeros(len(histories), np.int64) if keep_seen else histories.lengths
    ranked = training.most_common(n + int(spare.max(initial=0)))
    lists = ItemLists.beginnings(ranked, n + spare, training.n_items)
    return lists if keep_seen else lists.without(histories).head(n)
