"""Turning a column of ids into codes, a batch at a time.

Rows are told apart by their integer, or else by a 64-bit hash, and numbered as they come. Only
the distinct ids are kept, cleaned and sorted.
"""

import numpy as np
import polars as pl
from numpy.typing import NDArray

from recaudit.data import Codes, Vocabulary
from recaudit.kernels import kernel
from recaudit.tables.labels import to_labels
from recaudit.tables.layout import TableError, quoted

Hashes = NDArray[np.int64]

_FIRST_CAPACITY = 1 << 12
_SLOTS_PER_ID = 4
_NO_INTEGER = -(2**63)
_GOLDEN = np.uint64(0x9E3779B97F4A7C15)


class IdColumn:
    def __init__(self, name: str, *, is_text: bool, is_padded: bool = False) -> None:
        self._name, self._is_text, self._is_padded = name, is_text, is_padded
        self._slots = np.zeros(_SLOTS_PER_ID * _FIRST_CAPACITY, np.int32)
        self._known = np.empty(_FIRST_CAPACITY, np.int64)
        self._count = 0
        self._distinct: list[pl.Series] = []

    def number(self, ids: pl.Series) -> Codes:
        """A number for each row, the same wherever the same value comes."""
        if ids.dtype.is_nested() or ids.dtype in (pl.Boolean, pl.Object):
            raise TableError(
                f"column {quoted(self._name)} holds {ids.dtype.base_type()} values, not ids; "
                "export one number or text a row"
            )
        numbers, firsts = self._number(_hashes(ids))
        if len(firsts):
            self._distinct.append(_detached(ids.gather(firsts)))
        return numbers

    def finish(self) -> tuple[Vocabulary, Codes]:
        """The vocabulary, and each number's code: -1 where it stands for no id."""
        ids = pl.concat(self._distinct or [pl.Series(dtype=pl.String)]).rename(self._name).rechunk()
        labels = to_labels(ids, is_text=self._is_text, is_padded=self._is_padded)
        return _encode_labels(labels, self._is_text or ids.dtype.is_numeric())

    def _number(self, hashes: Hashes) -> tuple[Codes, Codes]:
        """Each row's number, and the rows where a new number first appears."""
        hashes.flags.writeable = False  # One array type, so that the kernel is compiled once.
        numbers = np.empty(len(hashes), np.int32)
        firsts = np.empty(len(hashes), np.int32)
        done = new = 0
        while done < len(hashes):
            if self._count == len(self._known):
                self._grow()
            arguments = self._slots, self._known, self._count, numbers, firsts[new:]
            done, count = _intern(done, hashes, *arguments)
            new, self._count = new + count - self._count, count
        return numbers, firsts[:new]

    def _grow(self) -> None:
        old = self._known
        self._known = np.empty(2 * len(old), np.int64)
        self._slots = np.zeros(_SLOTS_PER_ID * len(self._known), np.int32)
        self._count = 0
        self._number(old)


def _hashes(ids: pl.Series) -> Hashes:
    if ids.dtype in (pl.Int64, pl.Int32):
        return ids.cast(pl.Int64).fill_null(_NO_INTEGER).to_numpy()
    return ids.hash().to_numpy().view(np.int64)


def _detached(ids: pl.Series) -> pl.Series:
    """Gathered text still points into its batch's buffers, and would keep them all alive."""
    return ids + "" if ids.dtype == pl.String else ids


@kernel
def _intern(
    start: int,
    hashes: Hashes,
    slots: Codes,
    known: Hashes,
    count: int,
    numbers: Codes,
    firsts: Codes,
) -> tuple[int, int]:
    """Number hashes by open addressing until ``known`` is full; return the row and the count."""
    mask, before, shift = len(slots) - 1, count, np.uint64(64)
    while mask >> (64 - np.int64(shift)):
        shift -= np.uint64(1)
    for row in range(start, len(hashes)):
        value = hashes[row]
        # Fibonacci hashing: consecutive integers spread out, and seldom meet.
        slot = np.int64(np.uint64(value) * _GOLDEN >> shift)
        number = slots[slot] - 1
        while number >= 0 and known[number] != value:
            slot = (slot + 1) & mask
            number = slots[slot] - 1
        if number < 0:
            if count == len(known):
                return row, count
            number, known[count], firsts[count - before] = count, value, row
            count += 1
            slots[slot] = count
        numbers[row] = number
    return len(hashes), count


def _encode_labels(labels: pl.Series, may_be_numeric: bool) -> tuple[Vocabulary, Codes]:
    order = labels.arg_sort().slice(labels.null_count())
    ordered = labels.gather(order)
    is_new = ordered.ne_missing(ordered.shift())
    codes = np.full(len(labels), -1, np.int32)
    codes[order.to_numpy()] = is_new.to_numpy().cumsum() - 1
    distinct = ordered.filter(is_new).rename("id")
    numeric = may_be_numeric and distinct.cast(pl.Int64, strict=False).cast(pl.String).equals(
        distinct
    )
    return Vocabulary(distinct, numeric and len(distinct) > 0), codes


def encode_ids(ids: pl.Series, *, is_text: bool) -> tuple[Vocabulary, Codes]:
    """A whole column's vocabulary and codes, with -1 where a row has no id."""
    column = IdColumn(ids.name, is_text=is_text)
    numbers = column.number(ids)
    vocabulary, codes = column.finish()
    return vocabulary, codes.take(numbers)


def compacted(vocabulary: Vocabulary, codes: Codes) -> tuple[Vocabulary, Codes]:
    """Without the ids that only skipped rows had."""
    used = np.zeros(len(vocabulary), np.bool_)
    used[codes] = True
    if used.all():
        return vocabulary, codes
    return vocabulary.subset(np.flatnonzero(used)), (used.cumsum(dtype=np.int32) - 1)[codes]
