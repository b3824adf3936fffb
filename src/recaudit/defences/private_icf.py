"""ICF with differential privacy for each user.

Two Gaussian releases, each of a sum to which one user adds a vector of length at most 1: how
popular every item is, and then how often the clearly popular ones occur together. Everything
that is served is computed from those two alone.
"""

from dataclasses import dataclass

import numpy as np

from recaudit.data import Codes, Floats, ItemLists, Recommender
from recaudit.defences import entropy
from recaudit.defences.item_pairs import only_icf
from recaudit.defences.naming import require_within
from recaudit.errors import InputError
from recaudit.recommenders.icf import ItemCF
from recaudit.recommenders.selection import best_of_dense
from recaudit.serving.design import Design
from recaudit.serving.guarantee import Guarantee

DELTA = 1e-6
_SHARE_FOR_POPULARITY = 0.1
_MOST_ITEMS = 1_000
_CLEAR_OF_NOISE = 3.0
"""Standard deviations. A smaller count is taken for noise."""


def noise_scales(epsilon: float) -> tuple[float, float]:
    """For each release. Together they are one Gaussian mechanism: their precisions add up."""
    from scipy.optimize import brentq
    from scipy.special import log_ndtr

    def excess(sigma: float) -> float:
        """Over the wanted delta, by the exact condition of Balle and Wang (2018), Theorem 8."""
        half, shift = 1 / (2 * sigma), epsilon * sigma
        return float(
            np.exp(log_ndtr(half - shift)) - np.exp(epsilon + log_ndtr(-half - shift)) - DELTA
        )

    sigma = float(brentq(excess, 0.05, 100))
    return sigma / _SHARE_FOR_POPULARITY**0.5, sigma / (1 - _SHARE_FOR_POPULARITY) ** 0.5


def item_sums(histories: ItemLists) -> Floats:
    weights = 1 / np.sqrt(histories.lengths[histories.owners])
    return np.bincount(histories.items, weights, histories.n_items).astype(np.float64)


def pair_sums(histories: ItemLists) -> Floats:
    """The entries above the diagonal, in the order of ``np.triu_indices``."""
    lengths = histories.lengths
    weights = 1 / np.sqrt(np.maximum(lengths * (lengths - 1) / 2, 1))
    matrix = histories.matrix()
    together = (matrix.T @ (matrix * weights[:, None])).toarray()
    return np.asarray(together[np.triu_indices(histories.n_items, 1)])


class NoisyICF(ItemCF):
    def __init__(self, epsilon: float, neighbours: int = 100) -> None:
        super().__init__(neighbours)
        self.guarantee = Guarantee(epsilon, DELTA, from_system_entropy=True)

    def fit(self, histories: ItemLists, *, seed: int = 0) -> None:
        n_items, histories = histories.n_items, histories.distinct()
        of_items, of_pairs = noise_scales(self.guarantee.epsilon)
        self._popularity = item_sums(histories) + of_items * entropy.normal(n_items)
        top = np.argsort(-self._popularity)[:_MOST_ITEMS]
        top = np.sort(top[self._popularity[top] > _CLEAR_OF_NOISE * of_items])
        codes = np.full(n_items, -1)
        codes[top] = np.arange(len(top))

        pairs = pair_sums(histories.recode(codes, len(top)))
        pairs += of_pairs * entropy.normal(len(pairs))
        together = np.zeros((len(top), len(top)))
        together[np.triu_indices(len(top), 1)] = pairs * (pairs > _CLEAR_OF_NOISE * of_pairs)
        scales = 1 / np.sqrt(self._popularity[top])
        cosines = (together + together.T) * scales * scales[:, None]
        nearest = best_of_dense(
            np.where(cosines > 0, cosines, -np.inf),
            self.neighbours,
            ItemLists.empty(len(top), len(top)),
            np.ones(len(top), np.bool_),
        )
        self.similar = nearest.recode(top, n_items).take(codes) if len(top) else _none(n_items)

    def score(self, histories: ItemLists, users: Codes | None) -> Floats:
        scores = super().score(histories, users)
        scores[histories.lengths == 0] = self._popularity
        return scores


@dataclass(frozen=True)
class PrivateICF:
    """Bounds each user's part in the counts, and adds noise for a given epsilon."""

    epsilon: float = 3.0

    def apply(self, design: Design) -> Design:
        require_within("private-icf", self.epsilon, 0.1, 100)

        def private(model: Recommender) -> Recommender:
            if type(model) is not ItemCF or model.min_support > 1:
                raise InputError(
                    "The defence 'private-icf' does its own counting. Join it only with "
                    "'neighbours', or with a way of serving."
                )
            return NoisyICF(self.epsilon, model.neighbours)

        return only_icf("private-icf", design).wrapped(private)


def _none(n_items: int) -> ItemLists:
    nothing = np.empty(0, np.int32)
    return ItemLists.from_lengths(np.zeros(n_items, np.int64), nothing, n_items, np.empty(0))
