"""A vector for each item that has one."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from recaudit.data.arrays import Codes, Flags, Floats
from recaudit.native import in_threads

LANES = 16
"""The float32 values in a cache line."""
_ROWS_A_STEP = 1 << 14


@dataclass(frozen=True, eq=False)
class ItemVectors:
    lines: Floats
    """Rows that fill whole cache lines, with a 1 after each known vector so that sums count."""
    dimensions: int

    @classmethod
    def of(cls, values: Floats) -> ItemVectors:
        return cls.placed([values], np.arange(len(values)), len(values))

    @classmethod
    def placed(cls, blocks: Sequence[Floats], codes: Codes, n_items: int) -> ItemVectors:
        """Give the blocks' rows, in turn, to the items ``codes``."""
        dimensions = blocks[0].shape[1]
        lines = in_cache_lines(np.zeros, n_items, (dimensions // LANES + 1) * LANES)
        steps = [
            block[row : row + _ROWS_A_STEP]
            for block in blocks
            for row in range(0, len(block), _ROWS_A_STEP)
        ]
        places = np.split(codes, np.cumsum([len(step) for step in steps]))

        def place(step: int) -> None:
            lines[places[step], :dimensions] = steps[step]
            lines[places[step], dimensions] = 1

        list(in_threads(place, range(len(steps))))
        return cls(lines, dimensions)

    @property
    def values(self) -> Floats:
        """Items by dimensions, float32; zeros where an item has no vector."""
        return self.lines[:, : self.dimensions]

    @cached_property
    def known(self) -> Flags:
        return self.lines[:, self.dimensions] > 0

    @cached_property
    def evened(self) -> ItemVectors:
        """Scaled so that no few popular items or leading dimensions decide every centroid."""
        known = np.flatnonzero(self.known)
        values = self.values[known]
        for axis in 1, 0, 1:
            norms = np.linalg.norm(values, axis=axis, keepdims=True)
            values /= np.where(norms > 0, norms, 1)
        return ItemVectors.placed([values], known, len(self.lines))


def in_cache_lines(allocate: Callable[..., Floats], rows: int, width: int) -> Floats:
    """A float32 array that starts where a cache line does."""
    memory = allocate(rows * width + LANES, np.float32)
    start = -memory.ctypes.data // memory.itemsize % LANES
    return memory[start : start + rows * width].reshape(rows, width)
