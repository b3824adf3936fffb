"""Kernels that pick each row's best items. Equal scores go to the lower item code.

A score and its item are packed into one integer key, so that a single comparison settles ties.
"""

import numpy as np
from numpy.typing import NDArray

from recaudit.data import Codes, Flags, Floats, ItemLists, Offsets
from recaudit.native import kernel, over_rows

Keys = NDArray[np.int64]

_NO_ITEM = np.iinfo(np.int64).max
_LOW_HALF = 0xFFFFFFFF
_MAGNITUDE = 0x7FFFFFFF


def best_of_dense(scores: Floats, n: int, excluded: ItemLists, allowed: Flags) -> ItemLists:
    """The ``n`` best columns of each row, leaving out any that score ``-inf`` or NaN."""
    scores = np.require(scores, np.float32, ["C", "W"])
    best = np.empty((len(scores), min(n, scores.shape[1])), np.int64)
    over_rows(_best_of_dense, len(scores), scores, excluded.offsets, excluded.items, allowed, best)
    return _unpacked(best, scores.shape[1])


def best_of_sums(
    rows: ItemLists,
    table: ItemLists,
    n: int,
    *,
    excluded: ItemLists | None = None,
    row_scales: Floats | None = None,
    item_scales: Floats | None = None,
    least_total: float = 0,
) -> ItemLists:
    """The ``n`` best items in each row of the sparse product ``rows @ table``.

    Each entry of ``rows`` names a row of ``table``, whose scores (positive; 1 if it has none) are
    added up and then scaled. An item is left out if its total is 0 or under ``least_total``.
    """
    excluded = ItemLists.empty(len(rows), table.n_items) if excluded is None else excluded
    weights = np.empty(0) if table.scores is None else table.scores
    best = np.empty((len(rows), min(n, table.n_items)), np.int64)
    over_rows(
        _best_of_sums,
        len(rows),
        rows.offsets,
        rows.items,
        table.offsets,
        # Unsigned, which spares the innermost loop a test for negative indices.
        table.items.view(np.uint32),
        np.require(weights, np.float32, ["C", "W"]),
        excluded.offsets,
        excluded.items,
        np.ones(len(rows)) if row_scales is None else row_scales,
        np.ones(table.n_items) if item_scales is None else item_scales,
        float(least_total),
        best,
    )
    return _unpacked(best, table.n_items)


def _unpacked(best: Keys, n_items: int) -> ItemLists:
    best.sort(axis=1)
    filled = best != _NO_ITEM
    keys = best.ravel() if filled.all() else best[filled]
    bits = ~(keys >> 32).astype(np.int32)
    bits ^= (bits >> 31) & _MAGNITUDE
    lengths = np.count_nonzero(filled, axis=1)
    return ItemLists.from_lengths(lengths, keys.astype(np.int32), n_items, bits.view(np.float32))


@kernel
def _key(score: float, item: int) -> int:
    """Lower for a higher score."""
    bits = np.int64(np.float32(score).view(np.int32))
    return int((~(bits ^ ((bits >> 31) & _MAGNITUDE)) << 32) | (item & _LOW_HALF))


@kernel
def _keep_lowest(keys: Keys, count: int, best: Keys) -> None:
    """Fill ``best`` with the lowest of the first ``count`` keys, by a quickselect."""
    n = len(best)
    low, high = 0, count
    while low < n < high:
        middle = (low + high) // 2
        pivot = keys[middle]
        keys[middle] = keys[high - 1]
        split = low
        for place in range(low, high - 1):
            # Always swapping is faster than a branch that cannot be predicted.
            key = keys[np.uint64(place)]
            keys[np.uint64(place)] = keys[np.uint64(split)]
            keys[np.uint64(split)] = key
            split += 1 if key < pivot else 0
        keys[high - 1] = keys[split]
        keys[split] = pivot
        if split < n:
            low = split + 1
        else:
            high = split
    for place in range(n):
        best[place] = keys[place] if place < count else _NO_ITEM


@kernel
def _best_of_dense(
    start: int,
    stop: int,
    scores: Floats,
    excluded_offsets: Offsets,
    excluded: Codes,
    allowed: Flags,
    best: Keys,
) -> None:
    keys = np.empty(len(allowed), np.int64)
    is_open = allowed.copy()
    for row in range(start, stop):
        barred = excluded[excluded_offsets[row] : excluded_offsets[row + 1]]
        for item in barred:
            is_open[item] = False
        count = 0
        for item in range(len(allowed)):
            score = scores[row, item] + np.float32(0)  # Turns -0 into 0.
            keys[count] = _key(score, item)
            count += is_open[item] & (score > -np.inf)
        for item in barred:
            is_open[item] = allowed[item]
        _keep_lowest(keys, count, best[row])


@kernel
def _best_of_sums(
    start: int,
    stop: int,
    offsets: Offsets,
    sources: Codes,
    table_offsets: Offsets,
    table_items: Codes,
    weights: Floats,
    excluded_offsets: Offsets,
    excluded: Codes,
    row_scales: Floats,
    item_scales: Floats,
    least_total: float,
    best: Keys,
) -> None:
    n_items = len(item_scales)
    # float64 holds these sums of float32 weights exactly, so their order does not matter.
    totals = np.zeros(n_items, np.float64)
    touched = np.empty(n_items + 1, np.uint32)
    keys = np.empty(n_items, np.int64)
    for row in range(start, stop):
        reached = 0
        for entry in range(offsets[row], offsets[row + 1]):
            source = sources[entry]
            first, last = np.uint64(table_offsets[source]), np.uint64(table_offsets[source + 1])
            for place in range(first, last):
                item = table_items[place]
                total = totals[item]
                touched[np.uint64(reached)] = item
                reached += 1 if total == 0 else 0
                totals[item] = total + (weights[place] if len(weights) else 1.0)
        for entry in range(excluded_offsets[row], excluded_offsets[row + 1]):
            totals[excluded[entry]] = 0
        count = 0
        for place in range(reached):
            item = touched[place]
            total = totals[item]
            score = total * item_scales[item] * row_scales[row]
            totals[item] = 0
            keys[np.uint64(count)] = _key(score, item)
            count += 1 if (score > 0) & (total >= least_total) else 0
        _keep_lowest(keys, count, best[row])
