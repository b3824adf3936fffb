"""A table's lists in blocks of users, each in memory or on disk."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from recaudit.data import Codes, Floats, Interactions, ItemLists, Offsets, Vocabulary
from recaudit.tables.spool import Kept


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
    """Why ``times`` is absent although the table has times: the file, cause and mend."""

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
        return Interactions(self.users, self.items, lists, self.ordered, self.times)
