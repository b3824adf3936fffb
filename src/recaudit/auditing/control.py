"""The control: can histories alone, with no list, tell the groups apart?

If they can, an attack may be detecting that difference and not training, so users are matched on
the control's score and only the matched ones are judged.
"""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
import polars as pl

from recaudit.auditing.cross_fitting import (
    FEWEST_USERS,
    assign_folds,
    boosted_trees,
    cross_fit,
    logistic_regression,
)
from recaudit.auditing.results import Control
from recaudit.auditing.scores import LabelledScores, Statistic, auc_of, count_groups
from recaudit.data import Codes, Flags, Floats, ItemLists, ItemVectors, Knowledge
from recaudit.stats.proportions import Estimate, proportion
from recaudit.vectors import centroids

if TYPE_CHECKING:
    from scipy.sparse import csr_array

_TASTE_DIMENSIONS = 12
_TIMES = "time first seen", "time last seen"
_FEWEST_ON_A_SCALE = 25
"""An attribute with fewer values is taken value by value."""
_NAME = "control"
_FALSE_ALARM = 1e-3
_SMALLEST_AUC_THAT_MATTERS = 0.51
_MATCHING_ROUNDS = 3
_STRATUM_WIDTH = 0.2
"""In log odds."""
_WIDEST_ODDS = 2.5
"""Beyond these log odds, the few users of the other group are the control's mistakes."""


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


class Matching(NamedTuple):
    control: Control
    rows: Codes
    """The users who may be compared: none if the groups do not overlap."""
    peerless: float = 0
    """The share of members who are unlike any non-member."""


def run_control(features: HistoryFeatures, is_member: Flags, fpr: float, seed: int) -> Matching:
    rng = np.random.default_rng(seed)
    rows: Codes = np.arange(len(is_member))
    labelled = _fit(features, is_member, rng)
    auc = auc_of(labelled.rocs(_NAME))
    if not _tells_apart(labelled, fpr):
        return Matching(Control(auc=auc, groups_differ=False), rows)
    peerless = float(np.mean(labelled.scores[_NAME][is_member] >= _WIDEST_ODDS))
    for _ in range(_MATCHING_ROUNDS):
        rows = rows[_match(labelled, rng)]
        if len(rows) < 2 * FEWEST_USERS:
            break
        labelled = _fit(features.take(rows), is_member[rows], rng)
        if not _tells_apart(labelled, fpr):
            matched = count_groups(is_member[rows])
            return Matching(Control(auc=auc, groups_differ=True, matched=matched), rows, peerless)
    return Matching(Control(auc=auc, groups_differ=True), rows[:0])


def rate_apart_from_history(flags: Flags, features: HistoryFeatures, seed: int) -> Estimate:
    """How common the flag is among the users whose histories least suggest it."""
    odds = _fit(features, flags, np.random.default_rng(seed)).scores[_NAME]
    unlikeliest = np.argsort(odds, kind="stable")[: max(np.sum(~flags) // 2, 1)]
    return proportion(flags[unlikeliest].sum(), len(unlikeliest))


def _fit(features: HistoryFeatures, is_member: Flags, rng: np.random.Generator) -> LabelledScores:
    folds = assign_folds(is_member, rng)
    trees = cross_fit(boosted_trees, features.summary, is_member, folds, rng)
    linear = cross_fit(logistic_regression, features.indicators, is_member, folds, rng)
    return LabelledScores(
        {_NAME: (trees + linear) / 2}, is_member, np.zeros_like(is_member), {_NAME: folds}
    )


def _tells_apart(labelled: LabelledScores, fpr: float) -> bool:
    """On the whole, or in a tail of either group, which is where a verdict is decided."""
    if auc_of(labelled.rocs(_NAME), 2 * _FALSE_ALARM).low > _SMALLEST_AUC_THAT_MATTERS:
        return True
    tails = (
        labelled.statistics[Statistic(_NAME, False)],
        labelled.swapped.statistics[Statistic(_NAME, True)],
    )
    return any(tail.low(fpr, 0.1) > fpr for tail in tails)


def _match(labelled: LabelledScores, rng: np.random.Generator) -> Codes:
    """As many members as non-members from each narrow stratum of the control's score."""
    scores = labelled.scores[_NAME]
    strata = np.floor(scores / _STRATUM_WIDTH) * 2 + labelled.folds[_NAME]
    chosen = [np.empty(0, np.int64)]
    for stratum in np.unique(strata[np.abs(scores) < _WIDEST_ODDS]):
        rows = rng.permutation(np.flatnonzero(strata == stratum))
        sides = rows[labelled.is_member[rows]], rows[~labelled.is_member[rows]]
        chosen += [side[: min(map(len, sides))] for side in sides]
    return np.sort(np.concatenate(chosen))
