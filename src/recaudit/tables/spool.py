"""Arrays, and a table's lists, kept in memory up to a limit, and past it in a temporary file.

The file has no name, so that it vanishes with the process however that ends. Only numbers are put
here: ids stay in memory.
"""

from __future__ import annotations

import tempfile
import threading
import weakref
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import IO, NamedTuple

import numpy as np

from recaudit.data import Codes, Floats, Interactions, ItemLists, Offsets, Vocabulary
from recaudit.tables.files import temporary_room

MEMORY_BYTES = 256 << 20


class Spool:
    def __init__(self) -> None:
        self._room, self._file_size = MEMORY_BYTES, 0
        self._file: IO[bytes] | None = None
        self._lock = threading.Lock()

    def put(self, values: np.ndarray) -> Kept:
        """Whole numbers come back in the smallest type that holds them."""
        values = _narrowed(values)
        with self._lock:
            if values.nbytes <= self._room:
                self._room -= values.nbytes
                return _InMemory(values)
            kept = _OnDisk(self, self._file_size, len(values), values.dtype)
            self._file_size += values.nbytes
        kept.write(values)
        return kept

    @contextmanager
    def file_at(self, position: int) -> Iterator[IO[bytes]]:
        with temporary_room(), self._lock:
            if self._file is None:
                self._file = tempfile.TemporaryFile(prefix="recaudit-")  # noqa: SIM115
                weakref.finalize(self, self._file.close)
            self._file.seek(position)
            yield self._file
            self._file.flush()


class _InMemory:
    def __init__(self, values: np.ndarray) -> None:
        self._values = values

    def read(self, start: int = 0, stop: int | None = None) -> np.ndarray:
        return self._values[start:stop]

    def write(self, values: np.ndarray) -> None:
        self._values = values


class _OnDisk:
    def __init__(self, spool: Spool, position: int, length: int, dtype: np.dtype) -> None:
        self._spool, self._position, self._length, self._dtype = spool, position, length, dtype

    def read(self, start: int = 0, stop: int | None = None) -> np.ndarray:
        values = np.empty((self._length if stop is None else stop) - start, self._dtype)
        with self._spool.file_at(self._position + int(start) * values.itemsize) as file:
            file.readinto(values)  # type: ignore[attr-defined]
        return values

    def write(self, values: np.ndarray) -> None:
        with self._spool.file_at(self._position) as file:
            file.write(np.ascontiguousarray(values).data)


Kept = _InMemory | _OnDisk
"""One array, which may be replaced by another of the same type and length."""

Column = list[Kept]
"""One array for each batch of a table."""


def has_values(column: Column) -> bool:
    return not all(np.isnan(part.read()).all() for part in column)


def _narrowed(values: np.ndarray) -> np.ndarray:
    top = values.max(initial=0)
    if not top < 2**32 or (smaller := np.min_scalar_type(int(top))).itemsize >= values.itemsize:
        return values
    with np.errstate(invalid="ignore"):
        narrow = values.astype(smaller)
    is_same = values.min(initial=0) >= 0 and (values.dtype.kind != "f" or (narrow == values).all())
    return narrow if is_same else values


class Block(NamedTuple):
    """The lists of some consecutive users."""

    offsets: Offsets
    items: Kept
    scores: Kept | None

    def rows(self, rows: Codes, n_items: int) -> ItemLists:
        """``rows`` are sorted. All that lies between them is read, in one go."""
        offsets = self.offsets[rows[0] : rows[-1] + 2]
        span = offsets[0], offsets[-1]
        scores = None if self.scores is None else self.scores.read(*span).astype(np.float32)
        items = self.items.read(*span).astype(np.int32)
        return ItemLists(offsets - offsets[0], items, n_items, scores).take(rows - rows[0])


@dataclass(frozen=True, eq=False)
class SpooledLists:
    users: Vocabulary
    items: Vocabulary
    blocks: list[Block]
    counts: Codes
    failed: Vocabulary
    """Users whose request met an outage, so that their empty row is not evidence."""
    ordered: bool = True
    times: Floats | None = None
    time_problem: str | None = None

    def item_counts(self) -> Codes:
        return self.counts

    def rows(self, users: Codes) -> ItemLists:
        wanted = np.sort(users[users >= 0])
        firsts = np.cumsum([0, *(len(block.offsets) - 1 for block in self.blocks)])
        edges = np.searchsorted(wanted, firsts)
        parts = [
            self.blocks[n].rows(wanted[edges[n] : edges[n + 1]] - firsts[n], len(self.items))
            for n in np.flatnonzero(np.diff(edges))
        ]
        if not parts:
            return ItemLists.empty(len(users), len(self.items))
        places = np.where(users >= 0, np.searchsorted(wanted, users), -1)
        return ItemLists.concat(parts).take(places)

    def loaded(self) -> Interactions:
        lists = self.rows(np.arange(len(self.users)))
        return Interactions(
            self.users, self.items, lists, self.ordered, self.times, self.time_problem
        )
