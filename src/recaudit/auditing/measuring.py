"""The figures reported for one attack."""

from collections.abc import Iterable, Sequence
from typing import Literal

import numpy as np

from recaudit.auditing.results import AttackResult, Curve, Histogram, Interval, TprAtFpr
from recaudit.auditing.trial import Trial, count_groups
from recaudit.data import Flags, Floats
from recaudit.stats import ONE_SIDED_ERROR, Bounded, Roc, non_members_needed, proportion

_USUAL_FPRS = (0.001, 0.01, 0.1)
_CURVE_POINTS = 60
_HISTOGRAM_BINS = 40

Rule = dict[Literal["accuracy", "tpr", "fpr"], Interval]


def measure(
    trial: Trial, attack: str, *, description: str, threshold: float | None, fpr: float
) -> AttackResult:
    scores = np.where(trial.failed, np.nan, trial.scores[attack])
    rocs = trial.rocs(attack)
    rule = None if threshold is None else _at_rule(scores > threshold, trial.is_member)
    return AttackResult(
        description=description,
        accuracy=rule["accuracy"].value if rule else None,
        tpr=rule["tpr"].value if rule else None,
        fpr=rule["fpr"].value if rule else None,
        rule_intervals=rule,
        threshold=threshold,
        auc=auc_of(rocs),
        tpr_at_fpr=[_tpr_at(rocs, rate) for rate in sorted({*_USUAL_FPRS, fpr})],
        unscored=count_groups(trial.is_member[np.isnan(scores)]),
        roc=_curve(Roc.of(scores[trial.is_member], scores[~trial.is_member])),
        scores=_histogram(scores, trial.is_member),
    )


def auc_of(folds: Sequence[Roc], error: float = ONE_SIDED_ERROR) -> Interval:
    return _mean(roc.auc(error / len(folds)) for roc in folds)


def share(flags: Flags) -> Interval:
    return _mean([proportion(int(flags.sum()), len(flags))])


def _mean(folds: Iterable[Bounded]) -> Interval:
    value, low, high = np.mean(list(folds), axis=0).tolist()
    return Interval(value=value, low=min(low, value), high=max(high, value))


def _at_rule(flagged: Flags, is_member: Flags) -> Rule:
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
