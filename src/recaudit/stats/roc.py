"""The ROC of one score, and bounds that allow for choosing the threshold on the same users.

A threshold placed just above the (k+1)th highest non-member has a false-positive rate bounded
by k alone, whatever the score's distribution, and members are counted independently of it. So
each bound joins two exact binomial bounds, at values of k that depend only on the sample size.
"""

from __future__ import annotations

import math
from bisect import bisect_left, bisect_right
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike, NDArray

from recaudit.stats.proportions import ONE_SIDED_ERROR, Estimate, at_least, at_most, proportion

Numbers = NDArray[np.float64]

_LOOSER_RATES = (1, 2, 4, 8, 16)
"""Multiples of the wanted FPR from which an attack is thinned."""
_FINE_STEP = 1.02


def non_members_needed(fpr: float, error: float = ONE_SIDED_ERROR) -> int:
    """The fewest non-members with which any threshold can be shown to keep to ``fpr``."""
    return math.ceil(math.log(error / 2) / math.log1p(-fpr))


@dataclass(frozen=True, eq=False)
class Roc:
    """How many members and non-members have each distinct score, highest score first."""

    member_counts: Numbers
    non_member_counts: Numbers

    @classmethod
    def of(cls, members: ArrayLike, non_members: ArrayLike) -> Roc:
        """From each group's scores. Users whose score is NaN tie for the lowest place."""
        groups = [np.sort(np.fmax(scores, -np.inf)) for scores in (members, non_members)]
        both = np.concatenate(groups)
        order = np.argsort(both, kind="stable")[::-1]  # Which merges two sorted runs in one pass.
        ranked = both[order]
        ends = np.flatnonzero(np.append(ranked[1:] != ranked[:-1], len(both) > 0))
        in_all = np.diff(ends, prepend=-1)
        of_members = np.diff(np.cumsum(order < len(groups[0]))[ends], prepend=0)
        return cls(of_members.astype(np.float64), (in_all - of_members).astype(np.float64))

    @property
    def members(self) -> int:
        return int(self.member_counts.sum())

    @property
    def non_members(self) -> int:
        return int(self.non_member_counts.sum())

    def reversed(self) -> Roc:
        """The ROC when low scores mark members."""
        return Roc(self.member_counts[::-1], self.non_member_counts[::-1])

    def swapped(self) -> Roc:
        """The ROC for picking out non-members."""
        return Roc(self.non_member_counts, self.member_counts)

    def flanked(self, top: tuple[int, int], bottom: tuple[int, int]) -> Roc:
        """With more (members, non-members) above every score and below every score."""
        if not any(top + bottom):
            return self
        return Roc(
            np.concatenate([[top[0]], self.member_counts, [bottom[0]]]),
            np.concatenate([[top[1]], self.non_member_counts, [bottom[1]]]),
        )

    def points(self) -> tuple[Numbers, Numbers]:
        """FPR and TPR at each threshold, from (0, 0) to (1, 1)."""
        return (
            _running(self.non_member_counts) / self.non_members,
            _running(self.member_counts) / self.members,
        )

    def auc(self, error: float = ONE_SIDED_ERROR) -> Estimate:
        """Ties count half. The interval is exact for a proportion with DeLong's variance."""
        fpr, tpr = self.points()
        beaten_by_member = 1 - (fpr[1:] + fpr[:-1]) / 2
        beating_non_member = (tpr[1:] + tpr[:-1]) / 2
        area = min(float(np.sum(self.member_counts * beaten_by_member)) / self.members, 1.0)
        # A small group often lacks the rare user who is far on the wrong side, so one is imagined
        # at each extreme. And no score varies more than a proportion of the smaller group does.
        imagined = area**2 + (1 - area) ** 2
        variance = sum(
            float(np.sum(counts * (placed - area) ** 2) + imagined) / counts.sum() ** 2
            for counts, placed in (
                (self.member_counts, beaten_by_member),
                (self.non_member_counts, beating_non_member),
            )
        )
        trials = max(area * (1 - area) / variance, min(self.members, self.non_members))
        return proportion(area * trials, trials, error)._replace(value=area)

    def tpr_at(self, fpr: float, error: float = ONE_SIDED_ERROR) -> Estimate:
        """The TPR of the threshold with this FPR; tied users are flagged at random."""
        value = float(self._hits(fpr * self.non_members)) / self.members
        kept_to = self._most_mistakes_within(fpr, error / 2)
        low = 0.0 if kept_to < 0 else float(at_least(self._hits(kept_to), self.members, error / 2))
        beyond = self._fewest_mistakes_beyond(fpr, error / 2)
        return Estimate(value, low, float(at_most(self._hits(beyond), self.members, error / 2)))

    def best_tpr(self, fpr: float) -> float:
        """The highest TPR at this FPR, when a looser threshold may be thinned at random."""
        rates, tpr = self.points()
        thinned = tpr * fpr / np.maximum(rates, fpr)
        return max(float(thinned.max()), float(self._hits(fpr * self.non_members)) / self.members)

    def best_tpr_at_least(self, fpr: float, error: float) -> float:
        each = error / len(_LOOSER_RATES)
        mistakes = [max(self._most_mistakes_within(fpr * x, each / 2), 0) for x in _LOOSER_RATES]
        fpr_high, tpr_low = self._sure_points(mistakes, each)
        return float(np.max(tpr_low * fpr / np.maximum(fpr_high, fpr)))

    def best_tpr_at_most(self, fpr: float, error: float) -> float:
        """Needs no allowance for the many thresholds: only the truly best one has to be covered."""
        first = self._fewest_mistakes_beyond(fpr, error / 2)
        steps = math.ceil(math.log(self.non_members / first, _FINE_STEP)) + 1
        mistakes = np.unique(np.geomspace(first, self.non_members, steps).round())
        tpr_high = at_most(self._hits(mistakes), self.members, error / 2)
        fpr_low = at_least(mistakes[:-1], self.non_members, error / 2)
        # Between two steps, an attack has at most the later TPR and at least the earlier FPR.
        return float(np.max(tpr_high * np.append(1.0, fpr / fpr_low)))

    def epsilon_at_least(self, delta: float, error: float) -> float:
        """(epsilon, delta)-privacy requires ``TPR <= exp(epsilon) * FPR + delta``."""
        mistakes = 3 ** np.arange(math.floor(math.log(self.non_members, 3)) + 1) - 1
        fpr_high, tpr_low = self._sure_points(mistakes, error / len(mistakes))
        return math.log(max(float(np.max((tpr_low - delta) / fpr_high)), 1.0))

    def _sure_points(self, mistakes: ArrayLike, error: float) -> tuple[Numbers, Numbers]:
        return (
            at_most(mistakes, self.non_members, error / 2),
            at_least(self._hits(mistakes), self.members, error / 2),
        )

    def _hits(self, mistakes: ArrayLike) -> Numbers:
        """Members flagged by the loosest threshold that flags this many non-members."""
        wrong, right = _running(self.non_member_counts), _running(self.member_counts)
        # Rounding keeps 0.29 * 100 from falling just short of a step.
        allowed = np.round(np.asarray(mistakes, np.float64), 6)
        before = np.searchsorted(wrong, allowed, "right") - 1
        step = np.minimum(before, len(self.member_counts) - 1)
        slope = (step == before) * self.member_counts[step] / self.non_member_counts[step].clip(1)
        hits: Numbers = right[before] + (allowed - wrong[before]) * slope
        return hits

    def _most_mistakes_within(self, fpr: float, error: float) -> int:
        """-1 if even a threshold with no mistakes might exceed ``fpr``."""
        n = self.non_members
        return bisect_right(range(n + 1), fpr, key=lambda k: float(at_most(k, n, error))) - 1

    def _fewest_mistakes_beyond(self, fpr: float, error: float) -> int:
        n = self.non_members
        return bisect_left(range(n), fpr, key=lambda k: float(at_least(k, n, error)))


def _running(counts: Numbers) -> Numbers:
    totals = np.zeros(len(counts) + 1)
    np.cumsum(counts, out=totals[1:])
    return totals
