"""Item vectors from histories, by a truncated SVD or by the paper's own SGD.

The SVD is of the degree-normalised matrix, by randomised subspace iteration. Normalising keeps
heavy users and hit items from filling every dimension. Scaling back up by popularity sets the
cold-start list, which is made of hits, far from any one user's taste.
"""

from dataclasses import replace

import numpy as np
from threadpoolctl import threadpool_limits

from recaudit import progress
from recaudit.data import Codes, Floats, ItemLists, ItemVectors
from recaudit.errors import InputError
from recaudit.native import in_threads, kernel
from recaudit.vectors.centroid import centroids

_OVERSAMPLING = 10
_PASSES = 3
_SINGULAR_VALUE_POWER = 2.0
_POPULARITY_POWER = 0.75
_ROWS_A_STEP = 1 << 14
_EPOCHS = 30
_FIRST_RATE = 0.02
_RATE_DECAY = 0.9
_L2 = 0.01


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


def sgd_factors(histories: ItemLists, dimensions: int, rng: np.random.Generator) -> Floats:
    user_factors = rng.random((len(histories), dimensions))
    item_factors = rng.random((histories.n_items, dimensions))
    for epoch in progress.track(range(_EPOCHS), "Fitting item vectors"):
        draws = rng.integers(histories.n_items, size=len(histories.items))
        drawn = ItemLists.from_lengths(histories.lengths, draws, histories.n_items)
        negatives = drawn.keep(histories.find(drawn) < 0)
        users = np.concatenate([histories.owners, negatives.owners])
        items = np.concatenate([histories.items, negatives.items])
        order = rng.permutation(len(users))
        wanted = (order < len(histories.items)).astype(np.float64)
        rate = _FIRST_RATE * _RATE_DECAY**epoch
        _descend(users[order], items[order], wanted, rate, user_factors, item_factors)
    return item_factors


@kernel
def _descend(
    users: Codes, items: Codes, wanted: Floats, rate: float, by_user: Floats, by_item: Floats
) -> None:
    for example in range(len(users)):
        user, item = by_user[users[example]], by_item[items[example]]
        error = wanted[example]
        for d in range(len(user)):
            error -= user[d] * item[d]
        for d in range(len(user)):
            user[d] += rate * (error * item[d] - _L2 * user[d])
            item[d] += rate * (error * user[d] - _L2 * item[d])


METHODS = {"svd": svd_factors, "sgd": sgd_factors}


def fit_vectors(
    histories: ItemLists, *, dimensions: int = 100, seed: int = 0, method: str = "svd"
) -> ItemVectors:
    """Factorise the binary matrix. Only items that somebody touched get a vector."""
    if method not in METHODS:
        raise InputError(f"There is no '{method}' way to fit vectors. Choose svd or sgd.")
    # Fitting on the touched items alone keeps the result the same in any larger catalogue.
    codes = np.flatnonzero(histories.item_counts())
    compact = replace(histories.within(codes), scores=None)
    factors = METHODS[method](compact, dimensions, np.random.default_rng(seed))
    return ItemVectors.placed([factors], codes, histories.n_items)
