"""Ragged rows of item codes: histories in time order, or recommendations in rank order."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

import numpy as np

from recaudit.data.arrays import Codes, Flags, Floats, Offsets
from recaudit.data.numbering import look_up
from recaudit.data.vocabulary import Vocabulary
from recaudit.native import kernel, over_rows

if TYPE_CHECKING:
    from scipy.sparse import csr_array


@dataclass(frozen=True, eq=False)
class ItemLists:
    """Row ``r`` holds ``items[offsets[r]:offsets[r + 1]]``. An *entry* is one item of one row."""

    offsets: Offsets
    items: Codes
    n_items: int
    """The size of the catalogue that the codes index."""
    scores: Floats | None = None
    """The recommender's own score for each entry, where it gave one."""

    @classmethod
    def from_lengths(
        cls, lengths: Codes, items: Codes, n_items: int, scores: Floats | None = None
    ) -> ItemLists:
        offsets = np.zeros(len(lengths) + 1, np.int64)
        np.cumsum(lengths, out=offsets[1:])
        # One array type, so that each kernel is compiled once.
        return cls(offsets, np.require(items, np.int32, ["C", "W"]), n_items, scores)

    @classmethod
    def from_rows(cls, rows: Sequence[Sequence[int] | Codes], n_items: int) -> ItemLists:
        lengths = np.array([len(row) for row in rows], np.int64)
        return cls.from_lengths(lengths, np.concatenate([np.empty(0, np.int32), *rows]), n_items)

    @classmethod
    def empty(cls, rows: int, n_items: int) -> ItemLists:
        return cls.from_lengths(np.zeros(rows, np.int64), np.empty(0, np.int32), n_items)

    @classmethod
    def singly(cls, items: Codes, n_items: int) -> ItemLists:
        """A row for each of ``items``."""
        return cls.from_lengths(np.ones(len(items), np.int64), items, n_items)

    @classmethod
    def beginnings(cls, ranked: Codes, lengths: Codes, n_items: int) -> ItemLists:
        """A row for each length, of as many of the first ``ranked`` items as there are."""
        lengths = np.minimum(lengths, len(ranked))
        places = np.arange(lengths.sum()) - np.repeat(np.cumsum(lengths) - lengths, lengths)
        return cls.from_lengths(lengths, ranked[places], n_items)

    @classmethod
    def concat(cls, parts: Sequence[ItemLists]) -> ItemLists:
        """The rows of each part in turn. Entries of a part without scores score NaN."""
        if len(parts) == 1:
            return parts[0]
        scores = None
        if any(part.scores is not None for part in parts):
            scores = np.concatenate(
                [np.full(len(p.items), np.nan) if p.scores is None else p.scores for p in parts]
            )
        lengths = np.concatenate([part.lengths for part in parts])
        items = np.concatenate([part.items for part in parts])
        return cls.from_lengths(lengths, items, parts[0].n_items, scores)

    def __len__(self) -> int:
        return len(self.offsets) - 1

    def __getitem__(self, row: int) -> Codes:
        return self.items[self.offsets[row] : self.offsets[row + 1]]

    @property
    def lengths(self) -> Offsets:
        return np.diff(self.offsets)

    @property
    def owners(self) -> Codes:
        """The row of each entry."""
        return np.repeat(np.arange(len(self), dtype=np.int32), self.lengths)

    @property
    def positions(self) -> Codes:
        """The place of each entry in its row, from 0."""
        return np.arange(len(self.items)) - np.repeat(self.offsets[:-1], self.lengths)

    def take(self, rows: Codes) -> ItemLists:
        """The given rows, in the given order; -1 gives an empty row."""
        starts = self.offsets[rows]
        lengths = np.where(rows >= 0, self.offsets[rows + 1] - starts, 0)
        shifts = starts - (np.cumsum(lengths) - lengths)
        if len(moves := shifts[lengths > 0]) and (moves == moves[0]).all():
            # One stretch of entries, which needs no copy.
            return self._select(lengths, slice(moves[0], moves[0] + lengths.sum()))
        return self._select(lengths, np.arange(lengths.sum()) + np.repeat(shifts, lengths))

    def keep(self, entries: Flags) -> ItemLists:
        """The same rows, with only the flagged entries."""
        if entries.all():
            return self
        return self._select(self.sums(entries).astype(np.int64), entries)

    def head(self, n: int) -> ItemLists:
        return self if self.lengths.max(initial=0) <= n else self.keep(self.positions < n)

    def first_halves(self) -> ItemLists:
        """The longer half of a row whose length is odd."""
        return self.keep(2 * self.positions < self.lengths[self.owners])

    def without(self, other: ItemLists) -> ItemLists:
        """Each row less the items of the same row of ``other``."""
        return self.keep(other.find(self) < 0)

    def followed_by(self, other: ItemLists) -> ItemLists:
        """Each row continued with the same row of ``other``, without scores."""
        turns = np.arange(2 * len(self)).reshape(2, -1).T.ravel()
        items = self.concat([replace(self, scores=None), other]).take(turns).items
        return self.from_lengths(self.lengths + other.lengths, items, self.n_items)

    def distinct(self) -> ItemLists:
        """Each row with only the first appearance of each item."""
        is_first = np.empty(len(self.items), np.bool_)

        def mark(start: int, stop: int) -> None:
            last_seen = np.zeros(self.n_items, np.int32)
            _firsts(start, stop, self.offsets, self.items, last_seen, is_first)

        over_rows(mark, len(self))
        return self.keep(is_first)

    def sorted_by(self, keys: Codes | Floats) -> ItemLists:
        """Each row in ascending order of a key for each entry; ties keep their order."""
        return self._select(self.lengths, np.lexsort((keys, self.owners)))

    def recode(self, codes: Codes, n_items: int) -> ItemLists:
        """The same lists in another catalogue; items whose new code is -1 are left out."""
        items = look_up(codes, self.items)
        return replace(self, items=items, n_items=n_items).keep(items >= 0)

    def within(self, items: Codes) -> ItemLists:
        """The same lists in a catalogue of only these items."""
        codes = np.full(self.n_items, -1, np.int32)
        codes[items] = np.arange(len(items))
        return self.recode(codes, len(items))

    def translated(self, source: Vocabulary, catalogue: Vocabulary) -> ItemLists:
        """From one vocabulary to another, without the items that it lacks."""
        if source is catalogue:
            return self
        return self.recode(catalogue.codes(source.labels), len(catalogue))

    def find(self, other: ItemLists) -> Codes:
        """For each entry of ``other``, its first position in the same row here, or -1."""
        found = np.empty(len(other.items), np.int32)
        arguments = self.offsets, self.items, other.offsets, other.items, self.n_items, found
        over_rows(_find, len(self), *arguments)
        return found

    def sums(self, values: Floats | Flags | Codes) -> Floats:
        """The total of a value for each entry, row by row."""
        totals = np.zeros(len(self))
        filled = self.lengths > 0
        totals[filled] = np.add.reduceat(values, self.offsets[:-1][filled], dtype=np.float64)
        return totals

    def means(self, values: Floats | Flags | Codes) -> Floats:
        """The mean of a value for each entry, row by row; NaN for an empty row."""
        with np.errstate(invalid="ignore"):
            return self.sums(values) / self.lengths

    def transposed(self) -> ItemLists:
        """For each item, the rows that have it."""
        pairs = np.sort(self.items.astype(np.int64) << 32 | self.owners)
        return self.from_lengths(self.item_counts(), pairs.astype(np.int32), len(self))

    def item_counts(self) -> Codes:
        return np.bincount(self.items, minlength=self.n_items)

    def most_common(self, n: int) -> Codes:
        """The ``n`` items in the most rows, most first; ties go to the lower code."""
        counts = self.item_counts()
        return np.argsort(-counts, kind="stable")[: min(n, np.count_nonzero(counts))]

    def matrix(self) -> csr_array:
        """Rows by items, with a 1 for each entry."""
        from scipy.sparse import csr_array

        ones = np.ones(len(self.items), np.float32)
        # Copies, because SciPy may sort indices in place and order matters here.
        parts = ones, self.items.copy(), self.offsets.astype(np.int32)
        return csr_array(parts, shape=(len(self), self.n_items))

    def _select(self, lengths: Codes, entries: Codes | Flags | slice) -> ItemLists:
        scores = None if self.scores is None else self.scores[entries]
        return self.from_lengths(lengths, self.items[entries], self.n_items, scores)


@kernel
def _firsts(
    start: int, stop: int, offsets: Offsets, items: Codes, last_seen: Codes, is_first: Flags
) -> None:
    for row in range(start, stop):
        for entry in range(np.uint64(offsets[row]), np.uint64(offsets[row + 1])):
            item = np.uint32(items[entry])
            is_first[entry], last_seen[item] = last_seen[item] != row + 1, row + 1


@kernel
def _find(
    start: int,
    stop: int,
    offsets: Offsets,
    items: Codes,
    sought_offsets: Offsets,
    sought: Codes,
    n_items: int,
    found: Codes,
) -> None:
    position = np.zeros(n_items, np.int32)
    for row in range(start, stop):
        for entry in range(offsets[row + 1] - 1, offsets[row] - 1, -1):
            position[items[entry]] = entry - offsets[row] + 1
        for entry in range(sought_offsets[row], sought_offsets[row + 1]):
            found[entry] = position[sought[entry]] - 1
        for entry in range(offsets[row], offsets[row + 1]):
            position[items[entry]] = 0
