"""How many reference users have both items of a pair."""

import numpy as np

from recaudit.data import Codes, ItemLists, Offsets
from recaudit.native import kernel, over_rows


class CoCounts:
    """Counts on demand, because the whole item-by-item table can be far too large to hold."""

    def __init__(self, histories: ItemLists) -> None:
        self._histories, self._users_of_items = histories, histories.transposed()
        self.of_items = self._users_of_items.lengths

    def of_pairs(self, firsts: Codes, seconds: ItemLists) -> Codes:
        """For each entry of ``seconds``, the users who have it and its row's item in ``firsts``."""
        counts = np.empty(len(seconds.items), np.int32)
        over_rows(
            _count_pairs,
            len(firsts),
            np.argsort(firsts, kind="stable"),
            firsts.astype(np.int32),
            seconds.offsets,
            seconds.items,
            self._users_of_items.offsets,
            self._users_of_items.items,
            self._histories.offsets,
            self._histories.items,
            seconds.n_items,
            counts,
        )
        return counts


@kernel
def _count_pairs(
    start: int,
    stop: int,
    rows: Codes,
    firsts: Codes,
    offsets: Offsets,
    seconds: Codes,
    user_offsets: Offsets,
    users: Codes,
    history_offsets: Offsets,
    history_items: Codes,
    n_items: int,
    counts: Codes,
) -> None:
    together = np.zeros(n_items, np.int32)
    counted = -1
    for row in rows[start:stop]:
        if firsts[row] != counted:
            counted = firsts[row]
            together[:] = 0
            for user in users[user_offsets[counted] : user_offsets[counted + 1]]:
                for item in history_items[history_offsets[user] : history_offsets[user + 1]]:
                    together[item] += 1
        for entry in range(offsets[row], offsets[row + 1]):
            counts[entry] = together[seconds[entry]]
