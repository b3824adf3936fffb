"""Putting entries in order: by group, and within each row."""

import numpy as np

from recaudit.data import Codes, Floats, ItemLists, Offsets
from recaudit.kernels import kernel, over_rows

_WORTH_PLACING = 1 << 17
"""With fewer entries, compiling another kernel costs more than it saves."""


class Grouping:
    """Brings together the runs of each group, which keep their order."""

    def __init__(self, groups: Codes, lengths: Codes, n_groups: int) -> None:
        self.offsets = np.zeros(n_groups + 1, np.int64)
        groups, lengths = (np.require(runs, np.int32, "W") for runs in (groups, lengths))
        self._order = np.empty(lengths.sum(), np.intp)
        self.in_order = _group(groups, lengths, self.offsets[1:], self._order)

    def arrange(self, values: np.ndarray) -> np.ndarray:
        return values if self.in_order else values.take(self._order)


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
        over_rows(_place_ranks, len(lists), lists.offsets, lists.items, keys, scores)
    over_rows(_sort_rows, len(lists), lists.offsets, lists.items, keys, scores)


@kernel
def _group(groups: Codes, lengths: Codes, ends: Offsets, order: Offsets) -> bool:
    """A counting sort. Returns whether there was nothing to move, and then ``order`` is unset."""
    in_order = True
    for run in range(len(groups)):
        ends[groups[run]] += lengths[run]
        in_order &= groups[run] >= groups[max(run - 1, 0)]
    entry = 0
    for group in range(len(ends)):
        size = ends[group]
        ends[group] = entry + size * in_order
        entry += size
    entry = 0
    for run in range(0 if in_order else len(groups)):
        place = ends[groups[run]]
        ends[groups[run]] = place + lengths[run]
        for step in range(lengths[run]):
            order[place + step] = entry + step
        entry += lengths[run]
    return in_order


@kernel
def _place_ranks(
    start: int, stop: int, offsets: Offsets, items: Codes, keys: Floats, scores: Floats
) -> None:
    """Swap each rank straight into its place, which leaves the sort nothing to do."""
    for row in range(start, stop):
        low, high = offsets[row], offsets[row + 1]
        first = 1
        for entry in range(low, high):
            if keys[entry] == 0:
                first = 0
        for entry in range(low, high):
            while 0 <= keys[entry] - first < high - low:
                home = low + int(keys[entry]) - first
                if keys[entry] != home - low + first or keys[home] == keys[entry]:
                    break
                items[entry], items[home] = items[home], items[entry]
                keys[entry], keys[home] = keys[home], keys[entry]
                if len(scores):
                    scores[entry], scores[home] = scores[home], scores[entry]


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
