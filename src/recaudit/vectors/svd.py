"""Truncated SVD of the degree-normalised matrix, by randomised subspace iteration.

Normalising keeps heavy users and hit items from filling every dimension. Scaling back up by
popularity sets the cold-start list, which is made of hits, far from any one user's taste.
"""

import numpy as np
from threadpoolctl import threadpool_limits

from recaudit.data import Floats, ItemLists

_OVERSAMPLING = 10
_PASSES = 3
_SINGULAR_VALUE_POWER = 2.0
_POPULARITY_POWER = 0.75


def svd_factors(histories: ItemLists, dimensions: int, rng: np.random.Generator) -> Floats:
    popularity = histories.item_counts().astype(np.float32)
    matrix = histories.matrix()
    matrix.data /= np.sqrt(histories.lengths[histories.owners] * popularity[histories.items])
    # BLAS sums in an order that depends on its thread count.
    with threadpool_limits(1, "blas"):
        items = rng.standard_normal((histories.n_items, dimensions + _OVERSAMPLING), np.float32)
        for _ in range(_PASSES):
            items = matrix.T @ _rotated(matrix @ items, power=0)
        factors = _rotated(items, _SINGULAR_VALUE_POWER)[:, :dimensions]
    factors *= popularity[:, None] ** _POPULARITY_POWER
    return np.pad(factors, ((0, 0), (0, dimensions - factors.shape[1])))


def _rotated(block: Floats, power: float) -> Floats:
    """The block's left singular vectors, strongest first, times their singular values' power."""
    wide = block.astype(np.float64)
    energy, axes = np.linalg.eigh(wide.T @ wide)
    real = np.flatnonzero(energy > energy[-1] * 1e-11)[::-1]
    return block @ np.asarray(axes[:, real] * energy[real] ** ((power - 1) / 2), np.float32)
