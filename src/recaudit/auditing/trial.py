"""Scores set against the truth, and the strongest attack among them."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property
from statistics import fmean
from typing import NamedTuple

import numpy as np

from recaudit.auditing.results import Groups, Interval, Worst
from recaudit.data import Codes, Flags, Floats
from recaudit.stats import ONE_SIDED_ERROR, Roc


@dataclass(frozen=True, eq=False)
class Contest:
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


class Try(NamedTuple):
    attack: str
    reversed: bool


@dataclass(frozen=True, eq=False)
class Trial:
    scores: dict[str, Floats]
    is_member: Flags
    failed: Flags
    """Users whose answers were lost to an outage, so that their scores mean nothing."""
    folds: dict[str, Codes] = field(default_factory=dict)
    """For fitted scores, which of the fitted models scored each user; -1 for none."""

    @property
    def groups(self) -> Groups:
        return count_groups(self.is_member)

    def take(self, rows: Codes) -> Trial:
        """``rows`` are sorted and distinct."""
        if len(rows) == len(self.is_member):
            return self
        return Trial(
            {name: scores[rows] for name, scores in self.scores.items()},
            self.is_member[rows],
            self.failed[rows],
            {name: folds[rows] for name, folds in self.folds.items()},
        )

    @cached_property
    def swapped(self) -> Trial:
        """The trial of an attacker who looks for non-members."""
        return replace(self, is_member=~self.is_member)

    def rocs(self, attack: str) -> list[Roc]:
        """Fold by fold, since scores from different fitted models are not independent."""
        scores = np.where(self.failed, np.nan, self.scores[attack])
        return [self._roc(scores, fold) for fold in self._folds(attack)]

    @cached_property
    def contests(self) -> dict[Try, Contest]:
        return dict(pair for attack in self.scores for pair in self._both_directions(attack))

    def reaches(self, fpr: float) -> dict[Try, Interval]:
        tries = len(self.contests)
        return {key: contest.tpr(fpr, tries) for key, contest in self.contests.items()}

    def _both_directions(self, attack: str) -> Iterator[tuple[Try, Contest]]:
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
            yield Try(attack, backwards), Contest(at_least, measured, at_most)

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


def strongest(reaches: dict[Try, Interval], fpr: float) -> Worst:
    """Each bound is the largest of its kind; the name is that of the highest measured TPR."""
    best = max(reaches, key=lambda key: (reaches[key].value, reaches[key].low))
    tpr = Interval(
        value=reaches[best].value,
        low=max(reach.low for reach in reaches.values()),
        high=max(reach.high for reach in reaches.values()),
    )
    return Worst(attack=best.attack, reversed=best.reversed, fpr=fpr, tpr=tpr)
