"""Numbering values in the order in which they first appear.

Values are told apart by their integer, or else by a 64-bit hash.
"""

import numpy as np
import polars as pl
from numpy.typing import NDArray

from recaudit.data.arrays import Codes
from recaudit.native import kernel, prefetch

Keys = NDArray[np.int64]

_FIRST_CAPACITY = 1 << 13
_SLOTS_PER_KEY = 6
_DIRECT = 1 << 23
"""Integers below this are their own slot. Only the pages that they touch take memory."""
_NO_INTEGER = -(2**63)
_GOLDEN, _HALF, _ONE = np.array([0x9E3779B97F4A7C15, 32, 1], np.uint64)
_ROWS_AHEAD = 16


class Numbering:
    _known: Keys
    _slots: Codes
    _count: int

    def __init__(self, expected: int = 0) -> None:
        self._direct = np.zeros(0, np.int32)
        self._allocate(max(expected + 1, _FIRST_CAPACITY))

    def number(self, values: pl.Series) -> tuple[Codes, Codes]:
        """Each row's number, and the rows where a new number first appears."""
        numbers, firsts = np.empty(len(values), np.int32), np.empty(len(values), np.int32)
        done, before = 0, self._count
        for keys in self._keys(values):
            start, stop = done, done + len(keys)
            while done < stop:
                if self._count == len(self._known):
                    self._grow()
                new = firsts[self._count - before :]
                done += self._run(keys[done - start :], numbers[done:], new, done)
        return numbers, firsts[: self._count - before]

    def _keys(self, values: pl.Series) -> list[Keys]:
        if values.dtype in (pl.Int64, pl.Int32):
            if not len(self._direct):
                self._direct = np.zeros(_DIRECT, np.int32)
            values = values.cast(pl.Int64)
            keys = values.fill_null(_NO_INTEGER) if values.has_nulls() else values
        else:
            keys = values.hash()
        return [_as_keys(chunk) for chunk in keys.get_chunks()]

    def _run(self, keys: Keys, numbers: Codes, firsts: Codes, first_row: int) -> int:
        tables = self._direct, self._slots, self._known
        rows, self._count = _number(keys, first_row, *tables, self._count, numbers, firsts)
        return rows

    def _allocate(self, capacity: int) -> None:
        self._known, self._count = np.empty(capacity, np.int64), 0
        self._slots = np.zeros(_SLOTS_PER_KEY * capacity, np.int32)

    def _grow(self) -> None:
        old = self._known
        self._allocate(2 * len(old))
        self._direct[old[old.view(np.uint64) < len(self._direct)]] = 0
        scratch = np.empty(len(old), np.int32)
        old.flags.writeable = False
        self._run(old, scratch, scratch, 0)


def places_among(known: pl.Series, values: pl.Series) -> Codes:
    """The row of each value among the distinct ``known`` ones of the same type, or -1."""
    places = np.empty(len(values), np.int32)
    if _follow(_as_keys(known.hash()), _as_keys(values.hash()), places):
        return places
    numbering = Numbering(len(known))
    rows = np.append(numbering.number(known)[1], np.int32(-1))
    return rows.take(numbering.number(values)[0], mode="clip")


def look_up(codes: Codes, numbers: Codes) -> Codes:
    """``codes[numbers]``, without NumPy's copy of the numbers in 64 bits."""
    found = np.empty(len(numbers), np.int32)
    if not _look_up(np.require(codes, np.int32, "W"), numbers, found):
        raise IndexError("A number has no code.")
    return found


@kernel
def _look_up(codes: Codes, numbers: Codes, found: Codes) -> bool:
    for row in range(len(numbers)):
        number = np.uint32(numbers[row])
        if number >= len(codes):
            return False
        found[row] = codes[number]
    return True


def _as_keys(numbers: pl.Series) -> Keys:
    keys = numbers.to_numpy().view(np.int64)
    keys.flags.writeable = False  # One array type, so that each kernel is compiled once.
    return keys


@kernel
def _follow(known: Keys, keys: Keys, places: Codes) -> bool:
    """Whether the keys are all known, and in the same order: then no table is needed."""
    row = 0
    for place in range(len(known)):
        if row == len(keys):
            break
        places[row] = place
        row += known[place] == keys[row]
    return row == len(keys)


@kernel
def _home(key: int, size: np.uint64) -> np.uint64:
    """Fibonacci hashing: consecutive integers spread out, and seldom meet."""
    return np.uint64((np.uint64(key) * _GOLDEN >> _HALF) * size >> _HALF)


@kernel
def _number(
    keys: Keys,
    first_row: int,
    direct: Codes,
    slots: Codes,
    known: Keys,
    before: int,
    numbers: Codes,
    firsts: Codes,
) -> tuple[int, int]:
    """Open addressing, until ``known`` is full. Returns the rows done and the count of numbers.

    A slot holds a number plus one.
    """
    count, size, last = before, np.uint64(len(slots)), len(keys) - 1
    held = 0
    for row in range(len(keys)):
        key, slot = keys[row], np.uint64(keys[row])
        is_direct = slot < np.uint64(len(direct))
        if is_direct:
            held = direct[slot]
        elif row == 0 or key != keys[row - 1]:
            prefetch(slots, np.int64(_home(keys[min(row + 2 * _ROWS_AHEAD, last)], size)))
            prefetch(known, slots[_home(keys[min(row + _ROWS_AHEAD, last)], size)] - 1)
            slot = _home(key, size)
            held = slots[slot]
            while held and known[np.uint32(held - 1)] != key:
                slot = slot + _ONE if slot + _ONE < size else np.uint64(0)
                held = slots[slot]
        if not held:
            if count == len(known):
                return row, count
            known[count], firsts[count - before] = key, first_row + row
            held = count = count + 1
            if is_direct:
                direct[slot] = held
            else:
                slots[slot] = held
        numbers[row] = held - 1
    return len(keys), count
