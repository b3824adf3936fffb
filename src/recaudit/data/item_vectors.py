"""A vector for each item that has one."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from recaudit.data.arrays import Codes, Flags, Floats


@dataclass(frozen=True, eq=False)
class ItemVectors:
    values: Floats
    """Items by dimensions, float32; zeros where an item has no vector."""
    known: Flags

    @classmethod
    def placed(cls, values: Floats, codes: Codes, n_items: int) -> ItemVectors:
        """Give row ``i`` of ``values`` to the item ``codes[i]``, unless that code is -1."""
        used = codes >= 0
        table = np.zeros((n_items, values.shape[1]), np.float32)
        table[codes[used]] = values[used]
        known = np.zeros(n_items, np.bool_)
        known[codes[used]] = True
        return cls(table, known)

    @property
    def dimensions(self) -> int:
        return int(self.values.shape[1])
