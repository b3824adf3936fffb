"""The contract that every recommender keeps, as one check for your own tests."""

import io
from collections.abc import Callable

import numpy as np

from recaudit.data import Codes, Floats, ItemLists, Recommender, Storable

_USERS, _ITEMS, _TASTES, _LENGTH = 120, 48, 4, 8
_UNTOUCHED = 2


def check_recommender(make: Callable[[], Recommender], *, tolerance: float = 1e-4) -> None:
    """Raise ``AssertionError``, naming the broken rule, unless ``make()`` keeps the contract.

    The model must learn four plain tastes from 120 short histories, so give it settings that can.
    ``tolerance`` is the difference allowed between scores that should be equal.
    """
    histories, wanted = _shoppers()
    users = np.arange(_USERS)
    model = make()
    model.fit(histories, seed=1)
    members, strangers = _scored(model, histories, users), _scored(model, histories, None)
    _require(np.array_equal(histories.items, _shoppers()[0].items), "leave its input as it was")

    def require_same(found: Floats, expected: Floats, rule: str) -> None:
        _require(np.allclose(found, expected, rtol=tolerance, atol=tolerance), rule)

    for scores, ids in ((members, users), (strangers, None)):
        require_same(_scored(model, histories, ids), scores, "give one answer each time")
        for rows in (users[:0], users[5:6], np.array([9, 2, 9, 70])):
            part = _scored(model, histories.take(rows), None if ids is None else rows)
            require_same(part, scores[rows], "score a row alike in any batch")
    # An empty history, and one whose only item no training user has.
    _scored(model, ItemLists.from_rows([[], [_ITEMS]], histories.n_items), None)
    _scored(model, ItemLists.empty(1, histories.n_items), None)

    rivals = (wanted + _ITEMS // 2) % _ITEMS
    preferred = members[users, wanted] > members[users, rivals]
    _require(preferred.mean() >= 0.8, "prefer a member's next item to one of another taste")

    again = make()
    again.fit(histories, seed=1)
    require_same(_scored(again, histories, users), members, "give one result for one seed")

    if isinstance(model, Storable):
        stored = io.BytesIO()
        np.savez(stored, allow_pickle=False, **model.weights())
        stored.seek(0)
        loaded = make()
        assert isinstance(loaded, Storable)
        loaded.load_weights(dict(np.load(stored)))
        require_same(_scored(loaded, histories, users), members, "score alike once stored")
        require_same(_scored(loaded, histories, None), strangers, "score alike once stored")


def _shoppers() -> tuple[ItemLists, Codes]:
    """Each user walks round the items of one taste; also the item that each takes next."""
    rng = np.random.default_rng(0)
    size = _ITEMS // _TASTES
    tastes, starts = np.arange(_USERS) % _TASTES, rng.integers(size, size=_USERS)
    walks = tastes[:, None] * size + (starts[:, None] + np.arange(_LENGTH + 1)) % size
    lengths = rng.integers(_LENGTH // 2, _LENGTH + 1, size=_USERS)
    items = walks[np.arange(_LENGTH + 1) < lengths[:, None]]
    histories = ItemLists.from_lengths(lengths, items, _ITEMS + _UNTOUCHED)
    return histories, walks[np.arange(_USERS), lengths]


def _scored(model: Recommender, histories: ItemLists, users: Codes | None) -> Floats:
    scores = model.score(histories, users)
    _require(scores.shape == (len(histories), histories.n_items), "score each row and each item")
    _require(scores.dtype == np.float32, "return float32")
    _require((scores < np.inf).all(), "return neither NaN nor +inf")
    return scores.copy()


def _require(holds: bool | np.bool_, rule: str) -> None:
    if not holds:
        raise AssertionError(f"A recommender must {rule}.")
