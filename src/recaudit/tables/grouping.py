"""From entries in any order to one row a user, without sorting the whole table."""

import numpy as np

from recaudit.data import Codes, Floats, ItemLists, Offsets
from recaudit.kernels import kernel, over_rows

_BLOCK_ENTRIES = 1 << 19
_WORTH_PLACING = 1 << 21
"""With fewer entries, compiling another kernel costs more than it saves."""


class Grouping:
    """Moves columns into user order one at a time, so that only one is ever held twice."""

    def __init__(self, users: Codes, n_users: int) -> None:
        self._users = users
        self.offsets = np.zeros(n_users + 1, np.int64)
        self._in_order = _count(users, self.offsets[1:])
        np.cumsum(self.offsets, out=self.offsets)

    def arrange(self, values: Codes | Floats) -> np.ndarray:
        """The values user by user, each user's in their original order."""
        values = np.require(values, requirements=["C", "W"])
        if self._in_order:
            return values
        arranged = np.empty_like(values)
        bits = f"i{values.itemsize}"
        _scatter(self._users, self.offsets[:-1].copy(), values.view(bits), arranged.view(bits))
        return arranged


def sort_rows(lists: ItemLists, keys: Floats | None) -> None:
    """Sort each row in place by key, then by item. Scores move with their items."""
    nothing = np.empty(0, np.float32)
    keys = nothing if keys is None else keys
    scores = nothing if lists.scores is None else lists.scores
    if len(keys) >= _WORTH_PLACING:
        over_rows(_place_ranks, len(lists), lists.offsets, lists.items, keys, scores)
    over_rows(_sort_rows, len(lists), lists.offsets, lists.items, keys, scores)


def drop_repeats(lists: ItemLists) -> ItemLists:
    """``lists.distinct()`` in place and a block of rows at a time, so in little memory."""
    lengths, items, scores = lists.lengths, lists.items, lists.scores
    step = max(1, _BLOCK_ENTRIES * len(lists) // max(1, len(items)))
    end = 0
    for row in range(0, len(lists), step):
        offsets = lists.offsets[row : row + step + 1]
        span = slice(offsets[0], offsets[-1])
        block_scores = None if scores is None else scores[span]
        block = ItemLists(offsets - offsets[0], items[span], lists.n_items, block_scores).distinct()
        start, end = end, end + len(block.items)
        if end < offsets[-1]:
            lengths[row : row + step] = block.lengths
            items[start:end] = block.items
            if scores is not None:
                scores[start:end] = block.scores
    kept_scores = None if scores is None else scores[:end]
    return ItemLists.from_lengths(lengths, items[:end], lists.n_items, kept_scores)


@kernel
def _count(users: Codes, counts: Offsets) -> bool:
    in_order = True
    previous = 0
    for user in users:
        counts[user] += 1
        in_order &= user >= previous
        previous = user
    return in_order


@kernel
def _scatter(users: Codes, cursors: Offsets, values: Codes, arranged: Codes) -> None:
    for entry in range(len(users)):
        user = users[entry]
        arranged[cursors[user]] = values[entry]
        cursors[user] += 1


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
    has_keys, has_scores = len(keys) > 0, len(scores) > 0
    for row in range(start, stop):
        low, high = offsets[row], offsets[row + 1]
        rising = low + 1
        while rising < high and (
            keys[rising - 1] < keys[rising] if has_keys else items[rising - 1] <= items[rising]
        ):
            rising += 1
        gap = 0 if rising >= high else (high - low) // 5 | 1
        while gap:
            for entry in range(low + gap, high):
                item = items[entry]
                key = keys[entry] if has_keys else 0
                score = scores[entry] if has_scores else 0
                place = entry
                while place - gap >= low:
                    before = keys[place - gap] if has_keys else 0
                    if before < key or (before == key and items[place - gap] <= item):
                        break
                    items[place] = items[place - gap]
                    if has_keys:
                        keys[place] = before
                    if has_scores:
                        scores[place] = scores[place - gap]
                    place -= gap
                items[place] = item
                if has_keys:
                    keys[place] = key
                if has_scores:
                    scores[place] = score
            gap = 0 if gap == 1 else gap // 3 | 1
