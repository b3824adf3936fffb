"""Item-based collaborative filtering (Sarwar et al., 2001)."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from recaudit.data import Codes, Floats, ItemLists
from recaudit.errors import InputError
from recaudit.recommenders.ranking import Additive
from recaudit.recommenders.selection import best_of_sums


class ItemCF(Additive):
    """Each history item adds its cosine similarity to the scores of its nearest neighbours.

    An item is not its own neighbour, and equally similar items are taken in code order. Two
    items are neighbours only if at least ``min_support`` users have both.
    """

    # Sparse data wants a low support and dense data a high one, so the list spans both.
    usual_defences = (
        "support:5",
        "support:3+bounded:6+neighbours:10+mainstream",
        "support:4+bounded:6+neighbours:10+mainstream",
        *(f"support:{users}+bounded+neighbours:10" for users in (5, 10, 20, 40)),
        "private-icf:3",
        "private-icf:3+popular",
    )

    def __init__(self, neighbours: int = 100, min_support: int = 1) -> None:
        if neighbours < 1:
            raise InputError(f"ICF cannot work with {neighbours} neighbours. Give at least 1.")
        self.neighbours = neighbours
        self.min_support = min_support

    def fit(self, histories: ItemLists, *, seed: int = 0) -> None:
        self._fit_weighted(histories, None, lift_rare=True)

    def _fit_weighted(self, histories: ItemLists, weights: Floats | None, lift_rare: bool) -> None:
        """Each entry counts as its weight. Without ``lift_rare``, shared users alone rank."""
        n_items = histories.n_items
        scales = 1 / np.sqrt(np.maximum(np.bincount(histories.items, weights, n_items), 1))
        self.similar = best_of_sums(
            histories.transposed(),
            replace(histories, scores=weights),
            self.neighbours,
            excluded=ItemLists.singly(np.arange(n_items), n_items),
            row_scales=scales,
            item_scales=scales if lift_rare else None,
            least_total=self.min_support,
        )

    def score(self, histories: ItemLists, users: Codes | None) -> Floats:
        similarities = self.similar.matrix()
        similarities.data = np.array(self.similar.scores, np.float64)
        totals = (histories.matrix() @ similarities).toarray()
        return np.where(totals > 0, totals, -np.inf).astype(np.float32)

    def weights(self) -> dict[str, NDArray[Any]]:
        return {
            "lengths": self.similar.lengths,
            "items": self.similar.items,
            "similarities": np.asarray(self.similar.scores),
        }

    def load_weights(self, weights: Mapping[str, NDArray[Any]]) -> None:
        lengths = weights["lengths"]
        self.similar = ItemLists.from_lengths(
            lengths, weights["items"], len(lengths), weights["similarities"]
        )
