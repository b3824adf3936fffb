"""Scores set against the labels: the figures of each attack, and the strongest among them."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from statistics import fmean
from typing import Literal, NamedTuple

import numpy as np

from recaudit.auditing.results import (
    AttackResult,
    Curve,
    Groups,
    Histogram,
    Interval,
    TprAtFpr,
    Worst,
)
from recaudit.data import Codes, Flags, Floats
from recaudit.stats import ONE_SIDED_ERROR, Estimate, Roc, non_members_needed, proportion

_USUAL_FPRS = (0.001, 0.01, 0.1)
_CURVE_POINTS = 60
_HISTOGRAM_BINS = 40

Rule = dict[Literal["accuracy", "tpr", "fpr"], Interval]


@dataclass(frozen=True, eq=False)
class Rocs:
    """One score in one direction: a ROC for each fold, taking outages both ways."""

    at_least: list[Roc]
    measured: list[Roc]
    at_most: Roc
    """Of all folds. They depend on each other where a model fits noise, and so can overstate a leak
    that is not there; an upper bound matters only where there is one."""

    def low(self, fpr: float, error: float) -> float:
        return fmean(roc.best_tpr_at_least(fpr, error / self.folds) for roc in self.at_least)

    def tpr(self, fpr: float, tries: int = 1) -> Interval:
        """With a lower bound that holds for the best of ``tries`` attacks."""
        low = self.low(fpr, ONE_SIDED_ERROR / tries)
        high = self.at_most.best_tpr_at_most(fpr, ONE_SIDED_ERROR)
        value = fmean(roc.best_tpr(fpr) for roc in self.measured)
        return Interval(value=value, low=min(low, value), high=max(high, value))

    @property
    def folds(self) -> int:
        return len(self.measured)


class Statistic(NamedTuple):
    attack: str
    reversed: bool


@dataclass(frozen=True, eq=False)
class LabelledScores:
    scores: dict[str, Floats]
    is_member: Flags
    failed: Flags
    """Users whose answers were lost to an outage, so that their scores mean nothing."""
    folds: dict[str, Codes] = field(default_factory=dict)
    """For fitted scores, which of the fitted models scored each user; -1 for none."""

    @property
    def groups(self) -> Groups:
        return count_groups(self.is_member)

    def take(self, rows: Codes) -> LabelledScores:
        """``rows`` are sorted and distinct."""
        if len(rows) == len(self.is_member):
            return self
        return LabelledScores(
            {name: scores[rows] for name, scores in self.scores.items()},
            self.is_member[rows],
            self.failed[rows],
            {name: folds[rows] for name, folds in self.folds.items()},
        )

    @cached_property
    def swapped(self) -> LabelledScores:
        """As an attacker who looks for non-members sees them."""
        return replace(self, is_member=~self.is_member)

    def rocs(self, attack: str) -> list[Roc]:
        """Fold by fold, since scores from different fitted models are not independent."""
        scores = np.where(self.failed, np.nan, self.scores[attack])
        return [self._roc(scores, fold) for fold in self._folds(attack)]

    @cached_property
    def statistics(self) -> dict[Statistic, Rocs]:
        return dict(pair for attack in self.scores for pair in self._both_directions(attack))

    def tprs(self, fpr: float) -> dict[Statistic, Interval]:
        tries = len(self.statistics)
        return {key: rocs.tpr(fpr, tries) for key, rocs in self.statistics.items()}

    def _both_directions(self, attack: str) -> Iterator[tuple[Statistic, Rocs]]:
        folds, scores = list(self._folds(attack)), self.scores[attack]
        apart = [self._with_outages(scores, fold) for fold in folds]
        pooled = apart[0]
        if len(folds) > 1:
            ranks = np.zeros(len(scores))
            for fold in folds:
                ordered = np.sort(scores[fold])
                ends = (np.searchsorted(ordered, scores[fold], side) for side in ("left", "right"))
                ranks[fold] = np.add(*ends) / fold.sum()
            pooled = self._with_outages(ranks, np.logical_or.reduce(folds))
        for backwards in (False, True):
            at_least, measured = [], []
            for roc, gone in apart:
                directed = roc.reversed() if backwards else roc
                at_least.append(directed.flanked((0, gone.non_members), (gone.members, 0)))
                measured.append(directed.flanked((0, 0), (gone.members, gone.non_members)))
            roc, gone = pooled
            directed = roc.reversed() if backwards else roc
            at_most = directed.flanked((gone.members, 0), (0, gone.non_members))
            yield Statistic(attack, backwards), Rocs(at_least, measured, at_most)

    def _with_outages(self, scores: Floats, among: Flags) -> tuple[Roc, Groups]:
        lost = count_groups(self.is_member[among & self.failed])
        return self._roc(scores, among & ~self.failed), lost

    def _folds(self, attack: str) -> Iterator[Flags]:
        folds = self.folds.get(attack, np.zeros(len(self.is_member), np.int8))
        for fold in range(int(folds.max()) + 1):
            inside = folds == fold
            if 0 < self.is_member[inside].sum() < inside.sum():
                yield inside

    def _roc(self, scores: Floats, among: Flags) -> Roc:
        return Roc.of(scores[among & self.is_member], scores[among & ~self.is_member])


def count_groups(is_member: Flags) -> Groups:
    members = int(is_member.sum())
    return Groups(members=members, non_members=len(is_member) - members)


def strongest(tprs: dict[Statistic, Interval], fpr: float) -> Worst:
    """Each bound is the largest of its kind; the name is that of the highest measured TPR."""
    best = max(tprs, key=lambda key: (tprs[key].value, tprs[key].low))
    tpr = Interval(
        value=tprs[best].value,
        low=max(reach.low for reach in tprs.values()),
        high=max(reach.high for reach in tprs.values()),
    )
    return Worst(attack=best.attack, reversed=best.reversed, fpr=fpr, tpr=tpr)


def measure(
    labelled: LabelledScores, attack: str, *, description: str, threshold: float | None, fpr: float
) -> AttackResult:
    scores = np.where(labelled.failed, np.nan, labelled.scores[attack])
    rocs = labelled.rocs(attack)
    rule = None if threshold is None else at_rule(scores > threshold, labelled.is_member)
    return AttackResult(
        description=description,
        accuracy=rule["accuracy"].value if rule else None,
        tpr=rule["tpr"].value if rule else None,
        fpr=rule["fpr"].value if rule else None,
        rule_intervals=rule,
        threshold=threshold,
        auc=auc_of(rocs),
        tpr_at_fpr=[_tpr_at(rocs, rate) for rate in sorted({*_USUAL_FPRS, fpr})],
        unscored=count_groups(labelled.is_member[np.isnan(scores)]),
        roc=_curve(Roc.of(scores[labelled.is_member], scores[~labelled.is_member])),
        scores=_histogram(scores, labelled.is_member),
    )


def auc_of(folds: Sequence[Roc], error: float = ONE_SIDED_ERROR) -> Interval:
    return _mean(roc.auc(error / len(folds)) for roc in folds)


def share(flags: Flags) -> Interval:
    return _mean([proportion(int(flags.sum()), len(flags))])


def _mean(folds: Iterable[Estimate]) -> Interval:
    value, low, high = np.mean(list(folds), axis=0).tolist()
    return Interval(value=value, low=min(low, value), high=max(high, value))


def at_rule(flagged: Flags, is_member: Flags) -> Rule:
    return {
        "accuracy": share(flagged == is_member),
        "tpr": share(flagged[is_member]),
        "fpr": share(flagged[~is_member]),
    }


def _tpr_at(folds: Sequence[Roc], fpr: float) -> TprAtFpr:
    error = ONE_SIDED_ERROR / len(folds)
    tpr = _mean(roc.tpr_at(fpr, error) for roc in folds)
    available, needed = min(roc.non_members for roc in folds), non_members_needed(fpr, error)
    return TprAtFpr(
        fpr=fpr,
        value=tpr.value if round(available * fpr, 6) >= 1 else None,
        low=tpr.low,
        high=tpr.high,
        non_members_needed=needed * len(folds) if available < needed else None,
    )


def _curve(roc: Roc) -> Curve:
    """The ends of the steps nearest to rates that are evenly spaced on a log axis."""
    fpr, tpr = roc.points()
    rates = np.geomspace(0.5 / roc.non_members, 1, _CURVE_POINTS)
    # From both ends, since a reversed score is drawn mirrored.
    after = np.searchsorted(fpr, np.append(rates, 1 - rates[:-1]))
    kept = np.unique(np.concatenate([[0, len(fpr) - 1], after - 1, after]))
    return Curve(fpr=fpr[kept].round(7).tolist(), tpr=tpr[kept].round(7).tolist())


def _histogram(scores: Floats, is_member: Flags) -> Histogram:
    drawn = np.isfinite(scores)
    low, high = np.quantile(scores[drawn], [0.002, 0.998]) if drawn.any() else (0.0, 0.0)
    if np.isclose(low, high):
        low, high = low - max(abs(low), 1) / 2, high + max(abs(high), 1) / 2
    edges = np.linspace(low, high, _HISTOGRAM_BINS + 1)
    # Outliers join the outermost bins, so that everyone with a score is counted.
    members, non_members = (
        np.histogram(scores[group & ~np.isnan(scores)].clip(low, high), edges)[0].tolist()
        for group in (is_member, ~is_member)
    )
    return Histogram(edges=edges.tolist(), members=members, non_members=non_members)
