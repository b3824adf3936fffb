"""Kernels that bring each user's entries together, and put them in order."""

import numpy as np

from recaudit.data import Codes, Floats, ItemLists, Offsets
from recaudit.native import kernel, over_rows

_ALL_SINGLE = np.empty(0, np.int32)
_WORTH_PLACING = 1 << 17
"""With fewer entries, compiling another kernel costs more than it saves."""


def runs_of(numbers: Codes) -> tuple[Codes, Codes]:
    """Each run's number and length. Where runs are too short to help, each entry is one."""
    is_edge = np.ones(len(numbers) + 1, np.bool_)
    np.not_equal(numbers[1:], numbers[:-1], out=is_edge[1:-1])
    if 2 * np.count_nonzero(is_edge) > len(numbers):
        return numbers, np.ones(len(numbers), np.uint8)
    edges = np.flatnonzero(is_edge)
    return numbers.take(edges[:-1]), np.diff(edges)


class Grouping:
    """Brings together the runs of each group, which keep their order."""

    def __init__(self, groups: Codes, lengths: Codes | None, n_groups: int) -> None:
        """Without ``lengths``, each run is one entry."""
        self.all_single = lengths is None or bool((lengths == 1).all())
        self._lengths = _ALL_SINGLE if self.all_single else np.require(lengths, np.int32, "W")
        self.offsets = np.zeros(n_groups + 1, np.int64)
        self._places = np.empty(len(groups), np.uint32)
        self.in_order = bool((groups[:-1] <= groups[1:]).all())
        _place(np.require(groups, np.int32, "W"), self._lengths, self.offsets[1:], self._places)

    def arrange(self, values: np.ndarray) -> np.ndarray:
        if self.in_order:
            return values
        # By size alone, so that the kernel is compiled for few types.
        bits = values.view(f"u{values.itemsize}")
        bits.flags.writeable = False
        moved = np.empty_like(bits)
        _move(bits, self._lengths, self._places, moved)
        return moved.view(values.dtype)


@kernel
def _place(groups: Codes, lengths: Codes, ends: Offsets, places: Codes) -> None:
    """A counting sort: where each group ends, and where each run goes."""
    for run in range(len(groups)):
        ends[np.uint32(groups[run])] += lengths[run] if len(lengths) else 1
    entry = 0
    for group in range(len(ends)):
        ends[group], entry = entry, entry + ends[group]
    for run in range(len(groups)):
        owner = np.uint32(groups[run])
        places[run] = ends[owner]
        ends[owner] += lengths[run] if len(lengths) else 1


@kernel
def _move(values: Codes, lengths: Codes, places: Codes, moved: Codes) -> None:
    if not len(lengths):
        for run in range(len(places)):
            moved[places[run]] = values[run]
    entry = 0
    for run in range(len(lengths)):
        source, destination = values[entry:], moved[places[run] :]
        for step in range(lengths[run]):
            destination[step] = source[step]
        entry += lengths[run]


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
