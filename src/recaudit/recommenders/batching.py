"""Histories as arrays to train on: pieces, padded rows, batches and negatives."""

from collections.abc import Iterator

import numpy as np

from recaudit.data import Codes, Flags, ItemLists

PADDING = -1
_REDRAWS = 20


def cut(histories: ItemLists, size: int, rng: np.random.Generator) -> ItemLists:
    """Every entry once, in pieces of at most ``size``; longer rows are cut at a random phase."""
    phases = np.where(histories.lengths > size, rng.integers(size, size=len(histories)), 0)
    positions = histories.positions
    starts = np.flatnonzero((positions == 0) | ((positions + phases[histories.owners]) % size == 0))
    lengths = np.diff(starts, append=len(positions))
    return ItemLists.from_lengths(lengths, histories.items, histories.n_items)


def windows(histories: ItemLists, rows: Codes, starts: Codes, width: int) -> Codes:
    """``width`` items of each row from its start, with ``PADDING`` beyond either end."""
    places = starts[:, None] + np.arange(width)
    inside = (places >= 0) & (places < histories.lengths[rows, None])
    found = np.full(places.shape, PADDING, np.int64)
    found[inside] = histories.items[(histories.offsets[rows, None] + places)[inside]]
    return found


def latest(histories: ItemLists, width: int) -> Codes:
    """The last ``width`` items of each row, padded on the left."""
    return windows(histories, np.arange(len(histories)), histories.lengths - width, width)


def shuffled_batches(count: int, size: int, rng: np.random.Generator) -> list[Codes]:
    """Batches of nearly equal size, so that none is a remainder too small to normalise."""
    return list(np.array_split(rng.permutation(count), -(-count // size))) if count else []


def length_batches(
    pieces: ItemLists, size: int, rng: np.random.Generator, *, in_entries: bool = False
) -> Iterator[ItemLists]:
    """Batches of ``size`` rows, or about ``size`` entries, alike in length to spare padding."""
    order = np.lexsort((rng.random(len(pieces)), pieces.lengths))
    taken = np.cumsum(pieces.lengths[order]) if in_entries else np.arange(len(order))
    batches = np.split(order, np.flatnonzero(np.diff(taken // size)) + 1)
    for batch in rng.permutation(len(batches)):
        yield pieces.take(batches[batch])


def unseen_items(histories: ItemLists, count: int, rng: np.random.Generator) -> Codes:
    """``count`` random items for each entry, from outside its row unless that holds nearly all."""
    n_items = histories.n_items
    drawn = rng.integers(n_items, size=len(histories.items) * count)
    owners = np.repeat(histories.owners, count)

    def are_seen(draws: Codes) -> Flags:
        lengths = np.bincount(owners[draws], minlength=len(histories))
        return histories.find(ItemLists.from_lengths(lengths, drawn[draws], n_items)) >= 0

    doubtful = np.arange(len(drawn))
    for _ in range(_REDRAWS):
        doubtful = doubtful[are_seen(doubtful)]
        if not len(doubtful):
            break
        drawn[doubtful] = rng.integers(n_items, size=len(doubtful))
    return drawn.reshape(-1, count)
