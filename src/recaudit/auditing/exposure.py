"""Who is exposed, and what the strongest attack means in practice."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import pairwise
from statistics import fmean

import numpy as np
import polars as pl

from recaudit.auditing.results import Epsilon, Interval, Precision, Subgroup, Worst
from recaudit.auditing.trial import Trial, Try
from recaudit.data import Flags, Floats

DELTA = 1e-5
_ERROR = 0.05
_SMALLEST_SUBGROUP = 20
"""In each group. It also keeps values that single someone out from being named in a report."""
_MOST_VALUES = 24


def subgroups(
    trial: Trial, worst: Worst, activity: Floats, attributes: pl.DataFrame | None
) -> list[Subgroup]:
    """Each subgroup's members against its own non-members."""
    alone = replace(trial, scores={worst.attack: trial.scores[worst.attack]})
    partitions = {
        "history length": _ranges(np.exp(activity[:, 0]).round()),
        "rarity of taste": _thirds(activity[:, 1]),
    }
    for column in [] if attributes is None else attributes:
        partitions[column.name] = _values(column, trial.is_member)
    found = []
    for by, groups in partitions.items():
        for name, inside in groups:
            if _large_enough(trial.is_member[inside]):
                part = alone.take(np.flatnonzero(inside))
                tpr = part.contests[Try(worst.attack, worst.reversed)].tpr(worst.fpr)
                found.append(Subgroup(by=by, group=name, users=part.groups, tpr=tpr))
    return found


def precision(worst: Worst, prior: float) -> Precision:
    value, low, high = (
        prior * tpr / (prior * tpr + (1 - prior) * worst.fpr)
        for tpr in (worst.tpr.value, worst.tpr.low, worst.tpr.high)
    )
    return Precision(prior=prior, precision=Interval(value=value, low=low, high=high))


def epsilon(trial: Trial) -> Epsilon:
    """Privacy bounds the odds of picking out either group, so both are tried."""
    contests = [*trial.contests.values(), *trial.swapped.contests.values()]
    error = _ERROR / len(contests)
    low = max(
        fmean(roc.epsilon_at_least(DELTA, error / contest.folds) for roc in contest.at_least)
        for contest in contests
    )
    return Epsilon(low=low, delta=DELTA)


def _large_enough(is_member: Flags) -> bool:
    return min(int(is_member.sum()), int((~is_member).sum())) >= _SMALLEST_SUBGROUP


def _ranges(numbers: Floats) -> Iterator[tuple[str, Flags]]:
    """Quarters, named by their ends. The last is open, as its maximum belongs to one person."""
    edges = np.unique(np.nanquantile(numbers, [0.25, 0.5, 0.75], method="lower"))
    yield f"up to {edges[0]:g}", numbers <= edges[0]
    for low, high in pairwise(edges):
        yield f"over {low:g}, up to {high:g}", (numbers > low) & (numbers <= high)
    yield f"over {edges[-1]:g}", numbers > edges[-1]


def _thirds(popularity: Floats) -> Iterator[tuple[str, Flags]]:
    third = np.searchsorted(np.quantile(popularity, [1 / 3, 2 / 3]), popularity)
    for index, name in enumerate(("rarest third", "middle third", "most mainstream third")):
        yield name, third == index


def _values(column: pl.Series, is_member: Flags) -> Iterator[tuple[str, Flags]]:
    numbers = column.cast(pl.Float64, strict=False)
    numeric = numbers.null_count() == column.null_count()
    # A number that nearly everyone has their own of may be an id, and must not be quoted.
    if numeric and _MOST_VALUES < column.n_unique() <= len(column) / _SMALLEST_SUBGROUP:
        yield from _ranges(numbers.to_numpy())
        yield "(not given)", column.is_null().to_numpy()
        return
    texts = column.fill_null("(not given)").rename("value")
    common = texts.value_counts().sort("count", "value", descending=[True, False])
    rest = np.ones(len(texts), np.bool_)
    for value in common["value"].head(_MOST_VALUES).sort():
        inside = (texts == value).to_numpy()
        if _large_enough(is_member[inside]):
            rest &= ~inside
            yield value, inside
    if not rest.all():
        yield "(all other values)", rest
