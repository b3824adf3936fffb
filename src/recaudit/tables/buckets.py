"""From entries in any order to one list a user, without ever holding them all.

A *bucket* is a range of users. Each batch is first put in order of bucket, where it lies. Then
each bucket collects its slice of every batch, and is grouped and sorted on its own.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from recaudit.data import Codes, ItemLists, Offsets
from recaudit.data.numbering import look_up
from recaudit.native import in_threads
from recaudit.tables.entries import NO_ITEM, NO_USER, Entries
from recaudit.tables.opening import Opened
from recaudit.tables.sorting import Grouping
from recaudit.tables.spool import Block, Column, Spool, SpooledLists

_USUAL_COUNT = 64
_ENTRIES = 1 << 19, 1 << 22
"""The fewest and the most that a bucket is meant to hold."""


@dataclass(frozen=True, eq=False)
class Bucket:
    users: Codes
    lists: ItemLists
    """Each user's entries, in the table's order."""
    columns: dict[str, np.ndarray]
    """A value for each entry."""
    runs: Codes
    """The number of each user's runs."""


class _Finished(NamedTuple):
    users: Codes
    block: Block
    item_counts: Codes
    blank_rows: int


class Buckets:
    def __init__(self, table: Opened, entries: Entries, columns: dict[str, Column]) -> None:
        self._table, self._entries, self._columns = table, entries, columns
        n_users = len(entries.users.vocabulary)
        total = sum(int(lengths.read().sum()) for lengths in entries.lengths)
        # Each bucket also costs a pass over the catalogue.
        aim = int(np.clip(max(total // _USUAL_COUNT, len(entries.items.codes)), *_ENTRIES))
        self._width = max(1, min(n_users, n_users * aim // max(total, 1)))
        self._count = -(-n_users // self._width)
        self._bucket_of = entries.users.codes // self._width + 1
        edges = np.array(list(in_threads(self._sort_batch, range(len(entries.lengths)))), np.int64)
        self._run_edges, self._entry_edges = edges.reshape(-1, 2, self._count + 1).swapaxes(0, 1)
        row_edges = self._run_edges if entries.is_listed else self._entry_edges
        nobodys = int(row_edges[:, 0].sum())
        table.skipped[NO_USER] += nobodys
        self.one_row_each = table.rows - nobodys == n_users

    def lists(self, arrange: Callable[[Bucket], ItemLists], *, keep_empty: bool) -> SpooledLists:
        """``arrange`` finishes a bucket's lists. It is called from several threads."""
        spool = Spool()

        def finish(number: int) -> _Finished:
            bucket, blank_rows = self._collect(number, keep_empty)
            lists = arrange(bucket)
            scores = None if lists.scores is None else spool.put(lists.scores)
            block = Block(lists.offsets, spool.put(lists.items), scores)
            return _Finished(bucket.users, block, lists.item_counts(), blank_rows)

        users, items = self._entries.users.vocabulary, self._entries.items.vocabulary
        blocks, is_kept = [], np.zeros(len(users), np.bool_)
        counts = np.zeros(len(items), np.int64)
        for finished in in_threads(finish, range(self._count)):
            is_kept[finished.users] = True
            blocks.append(finished.block)
            counts += finished.item_counts
            self._table.skipped[NO_ITEM] += finished.blank_rows
        users = users.subset(np.flatnonzero(is_kept))
        return SpooledLists(users, items, blocks, counts, self._entries.failed)

    def _sort_batch(self, batch: int) -> tuple[Offsets, Offsets]:
        """Where each bucket's runs and entries begin. Those without a user come before all."""
        users, lengths = self._entries.users, self._entries.lengths
        buckets = look_up(self._bucket_of, users.numbers[batch].read())
        of_entries = Grouping(buckets, lengths[batch].read(), self._count + 1)
        of_runs = of_entries if of_entries.all_single else Grouping(buckets, None, self._count + 1)
        for grouping, columns in (
            (of_runs, [users.numbers, lengths]),
            (of_entries, [self._entries.items.numbers, *self._columns.values()]),
        ):
            for column in [] if grouping.in_order else columns:
                column[batch].write(grouping.arrange(column[batch].read()))
        return of_runs.offsets[1:], of_entries.offsets[1:]

    def _collect(self, number: int, keep_empty: bool) -> tuple[Bucket, int]:
        """The bucket's usable entries, and the number of its rows that were set aside."""
        entries, first = self._entries, number * self._width
        users = np.arange(first, min(first + self._width, len(entries.users.vocabulary)))

        def slices(column: Column, edges: Offsets) -> np.ndarray:
            starts, stops = edges[:, number : number + 2].T.tolist()
            batches = np.flatnonzero(np.less(starts, stops)).tolist() or [0]
            return np.concatenate([column[n].read(starts[n], stops[n]) for n in batches])

        owners = look_up(entries.users.codes, slices(entries.users.numbers, self._run_edges))
        owners -= first
        grouping = Grouping(owners, slices(entries.lengths, self._run_edges), len(users))
        numbers = grouping.arrange(slices(entries.items.numbers, self._entry_edges))
        items = look_up(entries.items.codes, numbers)
        columns = {
            name: grouping.arrange(slices(column, self._entry_edges))
            for name, column in self._columns.items()
        }
        read = lists = ItemLists(grouping.offsets, items, len(entries.items.vocabulary))
        if items.min(initial=0) < 0:
            lists = read.keep(items >= 0)
            columns = {name: values[items >= 0] for name, values in columns.items()}
        runs = read.lengths if grouping.all_single else np.bincount(owners, minlength=len(users))
        is_empty = lists.lengths == 0
        blank_rows = runs * is_empty if entries.is_listed else read.lengths - lists.lengths
        if keep_empty:
            # A user's only, empty row is their empty list, which is evidence rather than waste.
            return Bucket(users, lists, columns, runs), int(blank_rows[~is_empty].sum())
        filled = np.flatnonzero(~is_empty)
        bucket = Bucket(users[filled], lists.take(filled), columns, runs[filled])
        return bucket, int(blank_rows.sum())
