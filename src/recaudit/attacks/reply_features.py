"""Everything in a user's first reply, as numbers and tokens that a classifier can read."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

import numpy as np
import polars as pl

from recaudit.attacks.id_swap import Gap
from recaudit.data import Codes, Evidence, Flags, Floats, ItemLists, Knowledge, Swap
from recaudit.vectors import centroids

if TYPE_CHECKING:
    from scipy.sparse import csr_array

ITEMS = "which items stand at which ranks"
ORDER = "the order of the items"
SCORES = "the scores"
LENGTH = "the length of the list"
UNDER_ANOTHER_ID = "the change under another id"
WITHOUT_HISTORY = "the list that the id gets without a history"
OF_THE_LIST = ITEMS, ORDER, SCORES, LENGTH, UNDER_ANOTHER_ID, WITHOUT_HISTORY
"""The parts of a reply that are no field of a server's."""

_FIRST_RANKS, _LAST_RANKS, _BARE_RANKS = 100, 10, 20
_WINDOWS = 3, 5, 10, 20, 50
_DIMENSIONS = 24
_FEWEST_HOLDERS = 4
_LARGEST = 1e30


@dataclass(frozen=True, eq=False)
class ReplyFeatures:
    numbers: Floats
    number_parts: list[str]
    """The part of the reply that each column comes from."""
    tokens: list[tuple[str, csr_array]]
    """For each part, which users have which of its tokens."""

    @classmethod
    def of(cls, evidence: Evidence, knowledge: Knowledge) -> ReplyFeatures:
        numbers = [*_of_lists(evidence, knowledge), *_of_swap(evidence)]
        tokens = [(ITEMS, matrix) for matrix in _item_tokens(evidence.lists)]
        tokens += _shape_tokens(evidence.lists)
        if evidence.swap is not None and len(evidence.swap.bare.items):
            bare = replace(evidence, lists=evidence.swap.bare.head(_BARE_RANKS))
            numbers += [(WITHOUT_HISTORY, block) for _, block in _of_lists(bare, knowledge)]
            tokens.append((WITHOUT_HISTORY, next(_item_tokens(bare.lists))))
        for fields in evidence.fields, evidence.swap.own_fields if evidence.swap else None:
            for field in [] if fields is None else fields:
                numbers.append((field.name, field.struct["number"].to_numpy()))
                tokens.append((field.name, _word_tokens(field.struct["words"])))
        blocks = [block.reshape(len(evidence), -1) for _, block in numbers]
        parts = [name for (name, _), b in zip(numbers, blocks, strict=True) for _ in b.T]
        with np.errstate(over="ignore"):
            table = np.hstack(blocks, dtype=np.float32)
        return cls(
            np.nan_to_num(table.clip(-_LARGEST, _LARGEST), copy=False, nan=-_LARGEST), parts, tokens
        )

    def take(self, rows: Codes) -> ReplyFeatures:
        if len(rows) == len(self.numbers):
            return self
        tokens = [(name, matrix[rows]) for name, matrix in self.tokens]
        return ReplyFeatures(self.numbers[rows], self.number_parts, tokens)

    def token_counts(self, rows: Codes) -> Codes:
        """How many of these users have each token."""
        return np.concatenate([matrix[rows].sum(axis=0) for _, matrix in self.tokens]).astype(
            np.int64
        )

    @property
    def token_parts(self) -> Codes:
        """The place in ``tokens`` that each of those counts comes from."""
        return np.repeat(np.arange(len(self.tokens)), [m.shape[1] for _, m in self.tokens])


def _of_lists(evidence: Evidence, knowledge: Knowledge) -> Iterator[tuple[str, Floats]]:
    lists = evidence.lists
    ranks = _Ranks(lists)
    yield LENGTH, lists.lengths.astype(np.float32)
    popularity = np.log1p(knowledge.background.item_counts(), dtype=np.float32)[lists.items]
    fame = np.log1p(lists.item_counts(), dtype=np.float32)[lists.items]
    fit = _fit_to_history(evidence, knowledge)
    for values in popularity, fame, fit, evidence.histories.find(lists) >= 0:
        yield ITEMS, ranks.profile(values)
    as_numbers = knowledge.items.labels.cast(pl.Float64, strict=False).fill_null(0).to_numpy()
    for keys in lists.items, as_numbers[lists.items], popularity, fit:
        yield ORDER, ranks.order(keys)
    if (scores := lists.scores) is not None:
        yield ORDER, ranks.order(scores)
        yield SCORES, ranks.profile(scores)
        yield SCORES, ranks.profile(np.diff(scores, append=0) * ranks.has_next)
        yield SCORES, lists.means(np.isnan(scores))
        yield SCORES, lists.means(scores.astype(np.float32) == scores)
        for places in 0, 2, 4, 6:
            shifted = scores.astype(np.float64) * 10**places
            yield SCORES, lists.means(np.abs(shifted - shifted.round()) < 1e-7 * np.abs(shifted))


class _Ranks:
    """From a value for each entry to a row for each list."""

    def __init__(self, lists: ItemLists) -> None:
        self._lists, lengths = lists, lists.lengths[:, None]
        self._first = min(int(lengths.max(initial=1)), _FIRST_RANKS)
        leading = np.broadcast_to(np.arange(self._first), (len(lists), self._first))
        places = np.hstack([leading, lengths - 1 - np.arange(_LAST_RANKS)])
        is_there = (places >= 0) & (places < lengths)
        self._entries = np.where(is_there, lists.offsets[:-1, None] + places, -1)
        self.has_next = np.ones(len(lists.items), np.bool_)
        self.has_next[lists.offsets[1:][lists.lengths > 0] - 1] = False

    def profile(self, values: Floats | Flags) -> Floats:
        """At each of the first and last ranks, over windows of them, and over the whole list."""
        at = np.append(values.astype(np.float32), np.float32("nan"))[self._entries]
        windows = [at[:, : min(size, self._first)].mean(axis=1) for size in _WINDOWS]
        ending = at[:, self._first :].mean(axis=1)
        extremes = np.fmin.reduce(at, axis=1), np.fmax.reduce(at, axis=1)
        return np.column_stack([at, *windows, ending, *extremes, self._lists.means(values)])

    def order(self, keys: Floats | Codes) -> Floats:
        """Where the keys rise, and how long their first, last and longest runs are."""
        following = np.roll(keys, -1)
        columns = [self.profile((following > keys) & self.has_next)]
        filled = self._lists.lengths > 0
        starts, ends = self._lists.offsets[:-1][filled], self._lists.offsets[1:][filled] - 1
        for goes_on in following >= keys, following <= keys:
            stops = np.flatnonzero(~(goes_on & self.has_next))
            sizes = np.diff(stops, prepend=-1)
            first, last = np.searchsorted(stops, starts), np.searchsorted(stops, ends)
            runs = np.zeros((len(filled), 3), np.float32)
            longest = np.maximum.reduceat(sizes, first)
            runs[filled] = np.column_stack([sizes[first], sizes[last], longest])
            columns.append(runs)
        return np.hstack(columns)


def _fit_to_history(evidence: Evidence, knowledge: Knowledge) -> Floats:
    """How well each listed item suits its user's taste."""
    lists, vectors = evidence.lists, knowledge.vectors.evened
    tastes = np.nan_to_num(centroids(evidence.histories, vectors)[:, :_DIMENSIONS])
    tastes /= np.linalg.norm(tastes, axis=1, keepdims=True) + 1e-9
    table, owners = np.ascontiguousarray(vectors.values[:, :_DIMENSIONS]), lists.owners
    fit = np.empty(len(owners), np.float32)
    for start in range(0, len(owners), 1 << 16):
        step = slice(start, start + (1 << 16))
        fit[step] = np.einsum("ij,ij->i", table[lists.items[step]], tastes[owners[step]])
    return fit


def _of_swap(evidence: Evidence) -> Iterator[tuple[str, Floats]]:
    if (swap := evidence.swap) is None:
        return
    yield UNDER_ANOTHER_ID, np.column_stack(Gap.between(swap.own, swap.other, evidence.histories))
    yield UNDER_ANOTHER_ID, (swap.own.lengths - swap.other.lengths).astype(np.float32)
    if swap.own.scores is not None and swap.other.scores is not None:
        yield SCORES, swap.own.means(swap.own.scores) - swap.other.means(swap.other.scores)
    yield from _changed_fields(swap)


def _changed_fields(swap: Swap) -> Iterator[tuple[str, Floats]]:
    if swap.own_fields is None or swap.other_fields is None:
        return
    for own, other in zip(swap.own_fields, swap.other_fields, strict=True):
        differs = own.struct["digest"].ne_missing(other.struct["digest"])
        by = own.struct["number"] - other.struct["number"]
        yield own.name, np.column_stack([differs.to_numpy(), by.to_numpy()])


def _item_tokens(lists: ItemLists) -> Iterator[csr_array]:
    """An item; an item at a rank, from the top and from the end; and an item in a band of ranks."""
    owners, items, ranks = lists.owners, lists.items.astype(np.int64) << 32, lists.positions
    from_end = lists.lengths[owners] - ranks
    is_late = from_end <= _LAST_RANKS
    yield _matrix(owners, items, len(lists))
    yield _matrix(owners, items + ranks, len(lists))
    yield _matrix(owners[is_late], (items + from_end)[is_late], len(lists))
    yield _matrix(owners, items + np.log2(ranks + 2).astype(np.int64), len(lists))


def _shape_tokens(lists: ItemLists) -> Iterator[tuple[str, csr_array]]:
    rows = np.arange(len(lists))
    yield LENGTH, _matrix(rows, lists.lengths, len(lists))
    if lists.scores is not None:
        magnitudes = np.nan_to_num(np.log10(score_scale(lists)), nan=-99).round()
        yield SCORES, _matrix(rows, magnitudes.astype(np.int64), len(lists))


def score_scale(lists: ItemLists) -> Floats:
    """The mean size of each list's scores, above 0; NaN for a list without any."""
    assert lists.scores is not None
    return (lists.means(np.abs(lists.scores)) + 1e-30).clip(max=_LARGEST)


def _word_tokens(words: pl.Series) -> csr_array:
    words = words.fill_null([0]).list.unique()
    owners = np.repeat(np.arange(len(words)), words.list.len().to_numpy())
    return _matrix(owners, words.explode(empty_as_null=False).to_numpy(), len(words))


def _matrix(owners: Codes, tokens: Codes, rows: int) -> csr_array:
    """Only tokens that several users have: nothing can be learned of the others."""
    numbers = pl.Series(tokens).rank("dense").to_numpy().astype(np.int32) - 1
    lists = ItemLists.from_lengths(np.bincount(owners, minlength=rows), numbers, 1)
    counts = np.bincount(numbers, minlength=1)
    common = np.flatnonzero(counts >= _FEWEST_HOLDERS)
    return ItemLists(lists.offsets, lists.items, len(counts)).within(common).matrix()
