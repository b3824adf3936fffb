"""All that can be known of a user without seeing any list."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
import polars as pl

from recaudit.data import Codes, Floats, ItemLists, ItemVectors, Knowledge
from recaudit.vectors import centroids

if TYPE_CHECKING:
    from scipy.sparse import csr_array

_TASTE_DIMENSIONS = 12


@dataclass(frozen=True, eq=False)
class HistoryFeatures:
    summary: Floats
    """Activity, rarity, and the leading coordinates of the history's centroid."""
    indicators: csr_array
    """The items themselves, any attributes, and the scaled summary, for a linear model."""

    @classmethod
    def of(
        cls,
        histories: ItemLists,
        knowledge: Knowledge,
        vectors: ItemVectors,
        attributes: pl.DataFrame | None = None,
    ) -> HistoryFeatures:
        """Nothing here may come from the target, or a leak would pass for a difference."""
        from scipy.sparse import hstack

        summary = _summarise(histories, knowledge, vectors)
        items = histories.matrix()
        items.data /= np.sqrt(histories.lengths, dtype=np.float32)[histories.owners]
        described = [] if attributes is None else [_one_hot(column) for column in attributes]
        indicators = hstack([items, *described, _scaled(summary)], format="csr", dtype=np.float32)
        return cls(summary, indicators)

    def with_times(self, times: Floats) -> HistoryFeatures:
        from scipy.sparse import hstack

        scaled = _scaled(np.column_stack([times, np.diff(times)])).astype(np.float32)
        indicators = hstack([self.indicators, scaled], format="csr", dtype=np.float32)
        return HistoryFeatures(np.hstack([self.summary, scaled]), indicators)

    def take(self, rows: Codes) -> HistoryFeatures:
        return HistoryFeatures(self.summary[rows], self.indicators[rows])


def log_popularity(knowledge: Knowledge) -> Floats:
    popularity: Floats = np.log1p(knowledge.background.item_counts(), dtype=np.float32)
    return popularity


def activity(histories: ItemLists, popularity: Floats) -> Floats:
    """The logarithm of each history's length, and the mean ``popularity`` of its items."""
    return np.column_stack(
        [np.log(histories.lengths), histories.means(popularity[histories.items])]
    )


def _scaled(columns: Floats) -> Floats:
    return np.asarray((columns - columns.mean(axis=0)) / (columns.std(axis=0) + 1e-9))


def _summarise(histories: ItemLists, knowledge: Knowledge, vectors: ItemVectors) -> Floats:
    of_items = log_popularity(knowledge)
    popularity = of_items[histories.items]
    taste = np.nan_to_num(centroids(histories, vectors))
    columns = [
        activity(histories, of_items),
        histories.means(popularity**2),
        np.minimum.reduceat(popularity, histories.offsets[:-1]),
        np.maximum.reduceat(popularity, histories.offsets[:-1]),
        histories.means(vectors.known[histories.items]),
        histories.means(popularity >= np.sort(of_items)[-knowledge.top_n :][0]),
        np.linalg.norm(taste, axis=1),
        np.linalg.norm(taste - taste.mean(axis=0), axis=1),
        taste[:, :_TASTE_DIMENSIONS],
    ]
    return np.column_stack(columns).astype(np.float32)


def _one_hot(column: pl.Series) -> csr_array:
    values = column.fill_null("").rank("dense").to_numpy() - 1
    return ItemLists.singly(values, int(values.max()) + 1).matrix()
