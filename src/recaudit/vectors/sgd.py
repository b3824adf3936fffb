"""The paper's own factorisation: per-example SGD on squared error, with sampled negatives."""

import numpy as np

from recaudit import progress
from recaudit.data import Codes, Floats, ItemLists
from recaudit.kernels import kernel

_EPOCHS = 30
_FIRST_RATE = 0.02
_RATE_DECAY = 0.9
_L2 = 0.01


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
