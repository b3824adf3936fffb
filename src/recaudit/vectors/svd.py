"""Truncated SVD of the degree-normalised matrix, by randomised subspace iteration.

Normalising keeps heavy users and hit items from filling every dimension. Scaling back up by
popularity sets the cold-start list, which is made of hits, far from any one user's taste.
"""

import numpy as np
from threadpoolctl import threadpool_limits

from recaudit.data import Codes, Floats, ItemLists, ItemVectors
from recaudit.threads import in_threads
from recaudit.vectors.centroid import centroids

_OVERSAMPLING = 10
_PASSES = 3
_SINGULAR_VALUE_POWER = 2.0
_POPULARITY_POWER = 0.75
_ROWS_A_STEP = 1 << 14


def svd_factors(histories: ItemLists, dimensions: int, rng: np.random.Generator) -> Floats:
    popularity = histories.item_counts().astype(np.float32)
    holders = histories.transposed()
    # BLAS sums in an order that depends on its thread count.
    with threadpool_limits(1, "blas"):
        items = rng.standard_normal((histories.n_items, dimensions + _OVERSAMPLING), np.float32)
        for _ in range(_PASSES):
            users = _rotated(_product(histories, items, popularity), power=0)
            items = _product(holders, users, histories.lengths)
        factors = _rotated(items, _SINGULAR_VALUE_POWER)[:, :dimensions]
    factors *= popularity[:, None] ** _POPULARITY_POWER
    return np.pad(factors, ((0, 0), (0, dimensions - factors.shape[1])))


def _product(rows: ItemLists, block: Floats, column_sums: Floats | Codes) -> Floats:
    """The normalised matrix times the block, which is a scaled centroid of scaled vectors."""
    scaled = ItemVectors.of(block)
    scaled.values[:] /= np.sqrt(np.maximum(column_sums, 1), dtype=np.float32)[:, None]
    product = centroids(rows, scaled)
    product[rows.lengths == 0] = 0
    product *= np.sqrt(rows.lengths, dtype=np.float32)[:, None]
    return product


def _rotated(block: Floats, power: float) -> Floats:
    """The block's left singular vectors, strongest first, times their singular values' power."""
    steps = [slice(row, row + _ROWS_A_STEP) for row in range(0, len(block), _ROWS_A_STEP)]

    def products(rows: slice) -> Floats:
        wide = block[rows].astype(np.float64)
        return wide.T @ wide

    energy, axes = np.linalg.eigh(sum(in_threads(products, steps)))
    real = np.flatnonzero(energy > energy[-1] * 1e-11)[::-1]
    turn = np.asarray(axes[:, real] * energy[real] ** ((power - 1) / 2), np.float32)
    rotated = np.empty((len(block), len(real)), np.float32)
    list(in_threads(lambda rows: np.matmul(block[rows], turn, out=rotated[rows]), steps))
    return rotated
