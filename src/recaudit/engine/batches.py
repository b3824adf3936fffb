"""The audited users' histories and lists in one catalogue, handed out a batch at a time."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import polars as pl

from recaudit import progress
from recaudit.data import Aligned, Codes, Evidence, Flags, Floats, ItemLists, Recommendations, Swap
from recaudit.data.vocabulary import rows_for
from recaudit.native import in_threads
from recaudit.registry import ATTACKS
from recaudit.spark import SparkLists

BATCH_USERS = 4_096

Scorer = Callable[[Evidence], Floats]
"""From a batch of users to a row of numbers for each. It may be sent to other processes."""


@dataclass(frozen=True, eq=False)
class Batches:
    histories: Aligned
    lists: Aligned | None = None
    twins: Aligned | None = None
    fields: pl.DataFrame | None = None
    swap: Swap | None = None
    top_n: int | None = None
    fallback: ItemLists | None = None
    """Lists for users without a row, who otherwise got nothing."""

    @classmethod
    def of(
        cls,
        histories: Aligned,
        found: Recommendations,
        top_n: int | None,
        fallback: ItemLists | None = None,
    ) -> Batches:
        users, items = histories.users, histories.items
        return cls(
            histories,
            Aligned(found.lists, users, items),
            None if found.twins is None else Aligned(found.twins, users, items),
            None if found.fields is None else rows_for(users, found.fields),
            found.swap and found.swap[0].translated(found.swap[1], items),
            top_n,
            fallback,
        )

    def evidence(self, rows: Codes) -> Evidence:
        histories = self.histories.rows(rows)
        if self.lists is None:
            return Evidence(rows, histories, ItemLists.empty(len(rows), histories.n_items))
        lists = _shown(
            self.top_n,
            self.fallback,
            histories,
            self.lists.rows(rows),
            self.lists.user_codes[rows] >= 0,
        )
        twins = None if self.twins is None else self.twins.rows(rows)
        fields = None if self.fields is None else self.fields[rows]
        return Evidence(rows, histories, lists, twins, fields, self.swap and self.swap.take(rows))

    def map(self, scorer: Scorer, label: str, *, order: Codes | None = None) -> Floats:
        """A scorer that asks a target is given an ``order`` of users, and stays in this thread."""
        table, here = self.histories.table, order is not None
        if isinstance(table, SparkLists) and not here and self.twins is None:
            with progress.task(label, None):
                return self._map_on_cluster(table, scorer)
        parts, users = [], np.arange(len(self.histories.users)) if order is None else order
        batches = np.split(users, range(BATCH_USERS, len(users), BATCH_USERS))
        # Nothing promises that a plug-in can be called from two threads at once.
        run: Any = map if here or ATTACKS.plugged_in else in_threads
        with progress.task(label, len(users)) as advance:
            for part in run(lambda rows: scorer(self.evidence(rows)), batches):
                parts.append(part)
                advance(len(part))
        scores = np.concatenate(parts)
        return scores if order is None else scores[np.argsort(order)]

    def _map_on_cluster(self, table: SparkLists, scorer: Scorer) -> Floats:
        shown = partial(_shown, self.top_n, self.fallback)

        def score(histories: ItemLists, lists: ItemLists, has_row: Flags) -> Floats:
            users = np.arange(len(histories))
            return scorer(Evidence(users, histories, shown(histories, lists, has_row)))

        lists = self.lists and self.lists.table
        assert lists is None or isinstance(lists, SparkLists)
        return table.map(score, lists, self.histories.users, self.histories.items)


def _shown(
    top_n: int | None,
    fallback: ItemLists | None,
    histories: ItemLists,
    lists: ItemLists,
    has_row: Flags,
) -> ItemLists:
    """From exported lists to what users were shown."""
    if fallback is not None and len(fallback) and not has_row.all():
        # Drawn by the history, so that a user gets the same one in any batch.
        drawn = histories.sums(histories.items).astype(np.int64) % len(fallback)
        rows = np.where(has_row, np.arange(len(lists)), len(lists) + drawn)
        lists = ItemLists.concat([lists, fallback]).take(rows)
    return lists if top_n is None else lists.head(top_n)
