"""Runs of neighbouring entries, and bringing together the runs of each group."""

import numpy as np

from recaudit.data import Codes, Offsets
from recaudit.kernels import kernel

_ALL_SINGLE = np.empty(0, np.int32)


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
