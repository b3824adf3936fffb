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
_TIMES = "time first seen", "time last seen"
_FEWEST_ON_A_SCALE = 25
"""An attribute with fewer values is taken value by value."""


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

    def with_scales(self, scales: dict[str, Floats]) -> HistoryFeatures:
        from scipy.sparse import hstack

        columns = list(scales.values())
        if _TIMES[0] in scales:
            columns.append(scales[_TIMES[1]] - scales[_TIMES[0]])
        scaled = np.nan_to_num(_scaled(np.column_stack(columns))).astype(np.float32)
        indicators = hstack([self.indicators, scaled], format="csr", dtype=np.float32)
        return HistoryFeatures(np.hstack([self.summary, scaled]), indicators)

    def take(self, rows: Codes) -> HistoryFeatures:
        return HistoryFeatures(self.summary[rows], self.indicators[rows])


def scales_of(times: Floats | None, attributes: pl.DataFrame | None) -> dict[str, Floats]:
    """Attributes are given by rank, since only their order matters; NaN where not given."""
    scales = {} if times is None else dict(zip(_TIMES, times.T, strict=True))
    for column in [] if attributes is None else attributes:
        numbers = column.cast(pl.Float64, strict=False)
        if column.str.contains(r"^\d{4}-\d\d-\d\d").all():
            numbers = column
        if numbers.null_count() == column.null_count() and column.n_unique() >= _FEWEST_ON_A_SCALE:
            scales[column.name] = numbers.rank().to_numpy()
    return scales


def log_popularity(knowledge: Knowledge) -> Floats:
    popularity: Floats = np.log1p(knowledge.background.item_counts(), dtype=np.float32)
    return popularity


def activity(histories: ItemLists, popularity: Floats) -> Floats:
    """The logarithm of each history's length, and the mean ``popularity`` of its items."""
    return np.column_stack(
        [np.log(histories.lengths), histories.means(popularity[histories.items])]
    )


def _scaled(columns: Floats) -> Floats:
    return np.asarray((columns - np.nanmean(columns, 0)) / (np.nanstd(columns, 0) + 1e-9))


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
