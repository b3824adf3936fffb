"""The centroid kernel: the mean vector of each row's items."""

import numpy as np

from recaudit.data import Codes, Flags, Floats, ItemLists, ItemVectors, Offsets
from recaudit.kernels import kernel, over_rows


def centroids(lists: ItemLists, vectors: ItemVectors) -> Floats:
    """Items without a vector are skipped; a row with none at all is NaN."""
    means = np.empty((len(lists), vectors.dimensions), np.float32)
    arguments = lists.offsets, lists.items, vectors.values, vectors.known, means
    over_rows(_centroids, len(lists), *arguments)
    return means


@kernel
def _centroids(
    start: int,
    stop: int,
    offsets: Offsets,
    items: Codes,
    values: Floats,
    known: Flags,
    means: Floats,
) -> None:
    dimensions = values.shape[1]
    total = np.empty(dimensions, np.float32)
    for row in range(start, stop):
        first, last = offsets[row], offsets[row + 1]
        for d in range(dimensions):
            total[d] = 0
        # Four rows at a time, so that their cache misses overlap.
        whole = last - (last - first) % 4
        for entry in range(first, whole, 4):
            a, b, c, e = items[entry], items[entry + 1], items[entry + 2], items[entry + 3]
            for d in range(dimensions):
                total[d] += (values[a, d] + values[b, d]) + (values[c, d] + values[e, d])
        for entry in range(whole, last):
            a = items[entry]
            for d in range(dimensions):
                total[d] += values[a, d]
        count = 0
        for entry in range(first, last):
            count += known[items[entry]]
        for d in range(dimensions):
            means[row, d] = total[d] / np.float32(count)
