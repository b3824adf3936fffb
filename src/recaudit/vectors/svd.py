"""Truncated SVD by randomised subspace iteration."""

import numpy as np
from threadpoolctl import threadpool_limits

from recaudit.data import Floats, ItemLists

_OVERSAMPLING = 10
_PASSES = 3


def svd_factors(histories: ItemLists, dimensions: int, rng: np.random.Generator) -> Floats:
    matrix = histories.matrix()
    width = dimensions + _OVERSAMPLING
    # BLAS sums in an order that depends on its thread count.
    with threadpool_limits(1, "blas"):
        items = rng.standard_normal((histories.n_items, width), np.float32)
        for _ in range(_PASSES):
            users = matrix @ items
            users = users @ _axes(users, whiten=True)
            items = matrix.T @ users
        factors = items @ _axes(items, whiten=False)[:, :dimensions]
    return np.pad(factors, ((0, 0), (0, dimensions - factors.shape[1])))


def _axes(block: Floats, *, whiten: bool) -> Floats:
    """The block's principal axes, strongest first, without those that are only rounding."""
    wide = block.astype(np.float64)
    energy, axes = np.linalg.eigh(wide.T @ wide)
    real = np.flatnonzero(energy > energy[-1] * 1e-11)[::-1]
    scale = energy[real] ** -0.5 if whiten else 1
    return np.asarray(axes[:, real] * scale, np.float32)
