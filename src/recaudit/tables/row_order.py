"""Putting the entries of each row in order."""

import numpy as np

from recaudit.data import Codes, Floats, ItemLists, Offsets
from recaudit.kernels import kernel
from recaudit.threads import over_rows

_WORTH_PLACING = 1 << 17
"""With fewer entries, compiling another kernel costs more than it saves."""


def sort_rows(lists: ItemLists, keys: Floats | None) -> None:
    """Sort each row in place by key, then by item. With keys, scores move with their items."""
    if keys is None:
        # One sort of plain numbers, which NumPy does with vector instructions.
        kind = np.min_scalar_type(max(len(lists) * lists.n_items, 1 << 16))
        bases = np.repeat(
            np.arange(len(lists), dtype=kind) * kind.type(lists.n_items), lists.lengths
        )
        numbers = bases + lists.items.view(np.uint32)
        numbers.sort()
        np.subtract(numbers, bases, out=lists.items, casting="unsafe")
        return
    scores = np.empty(0, np.float32) if lists.scores is None else lists.scores
    if len(keys) >= _WORTH_PLACING and np.count_nonzero(keys[1:] < keys[:-1]) >= len(lists):

        def place(start: int, stop: int) -> None:
            room = (np.empty(lists.lengths.max(), kind) for kind in (np.int32, np.float32))
            _place_ranks(start, stop, lists.offsets, lists.items, keys, scores, *room)

        over_rows(place, len(lists))
    over_rows(_sort_rows, len(lists), lists.offsets, lists.items, keys, scores)


@kernel
def _place_ranks(
    start: int,
    stop: int,
    offsets: Offsets,
    items: Codes,
    keys: Floats,
    scores: Floats,
    moved: Codes,
    moved_scores: Floats,
) -> None:
    """Where a row's keys are whole numbers without gaps or ties, each one is its entry's place."""
    for row in range(start, stop):
        low, high = offsets[row], offsets[row + 1]
        first = np.inf
        for entry in range(low, high):
            first = min(first, keys[entry])
            moved[entry - low] = -1
        for entry in range(low, high):
            place = keys[entry] - first
            if not place < high - low or place != int(place) or moved[int(place)] >= 0:
                break
            moved[int(place)] = items[entry]
            if len(scores):
                moved_scores[int(place)] = scores[entry]
        else:
            for step in range(high - low):
                items[low + step], keys[low + step] = moved[step], step
            for step in range(high - low if len(scores) else 0):
                scores[low + step] = moved_scores[step]


@kernel
def _sort_rows(
    start: int, stop: int, offsets: Offsets, items: Codes, keys: Floats, scores: Floats
) -> None:
    # Shell's sort: in place, quick on short rows, and far quicker to compile than argsort.
    has_scores = len(scores) > 0
    for row in range(start, stop):
        low, high = offsets[row], offsets[row + 1]
        rising = low + 1
        while rising < high and keys[rising - 1] < keys[rising]:
            rising += 1
        gap = 0 if rising >= high else (high - low) // 5 | 1
        while gap:
            for entry in range(low + gap, high):
                item, key = items[entry], keys[entry]
                score = scores[entry] if has_scores else 0
                place = entry
                while place - gap >= low:
                    before = keys[place - gap]
                    if before < key or (before == key and items[place - gap] <= item):
                        break
                    items[place], keys[place] = items[place - gap], before
                    if has_scores:
                        scores[place] = scores[place - gap]
                    place -= gap
                items[place], keys[place] = item, key
                if has_scores:
                    scores[place] = score
            gap = 0 if gap == 1 else gap // 3 | 1
