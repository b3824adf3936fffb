"""A made-up shop, for the demo and for tests."""

import numpy as np
import polars as pl

_ITEMS_PER_TASTE = 60
_TASTE_SHARES = (0.55, 0.3, 0.15)  # A main taste, a second one, and whatever sells.
_OPENING_DAY = 1_704_067_200
_DAY = 86_400


def synthetic_shop(users: int = 9000, items: int = 2400, seed: int = 0) -> pl.DataFrame:
    """Purchases as ``user_id``, ``item_id`` and ``timestamp`` (Unix seconds), without repeats.

    Each item belongs to one taste, and popularity has a long tail within and across tastes.
    """
    rng = np.random.default_rng(seed)
    tastes = max(2, items // _ITEMS_PER_TASTE)
    taste_of_item = np.arange(items) * tastes // items
    appeal = (rng.permutation(items) + 10.0) ** -0.9
    # Tastes are runs of items, so a draw within one is a draw from a stretch of this scale.
    scale = np.append(0, np.cumsum(appeal))
    edges = scale[np.searchsorted(taste_of_item, np.arange(tastes + 1))]

    buyers = np.repeat(np.arange(users), 8 + rng.lognormal(2.5, 0.7, users).astype(np.int64))
    liked = rng.integers(tastes, size=(users, 2))
    motives = rng.choice(len(_TASTE_SHARES), len(buyers), p=_TASTE_SHARES)
    chosen = liked[buyers, motives % 2]
    low = np.where(motives == 2, 0, edges[chosen])
    high = np.where(motives == 2, scale[-1], edges[chosen + 1])
    bought = np.searchsorted(scale, rng.uniform(low, high), side="right") - 1

    joined = rng.integers(300 * _DAY, size=users)
    times = _OPENING_DAY + joined[buyers] + rng.integers(60 * _DAY, size=len(buyers))
    return (
        pl.DataFrame(
            {
                "user_id": buyers + 1,
                "item_id": rng.permutation(items)[bought] + 1,
                "timestamp": times,
            }
        )
        .sort("user_id", "timestamp", "item_id")
        .unique(["user_id", "item_id"], keep="first", maintain_order=True)
    )
