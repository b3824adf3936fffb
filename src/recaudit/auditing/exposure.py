"""Who is exposed, and what the strongest attack means in practice."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import pairwise
from statistics import fmean

import numpy as np
import polars as pl

from recaudit.auditing.findings import Finding
from recaudit.auditing.judging import Criteria, Judgement
from recaudit.auditing.observations import Sample
from recaudit.auditing.results import Epsilon, Interval, Precision, Subgroup, Worst
from recaudit.auditing.scores import LabelledScores, Statistic
from recaudit.data import Codes, Flags, Floats
from recaudit.stats import ONE_SIDED_ERROR
from recaudit.stats.proportions import at_least, chance_of_excess

DELTA = 1e-5
_ERROR = 0.05
_SMALLEST_SUBGROUP = 20
"""In each group. It also keeps values that single someone out from being named in a report."""
_FEWEST_TESTED = 5
_MOST_VALUES, _MOST_TESTED_VALUES = 24, 500
_TAILS = 0.01, 0.03, 0.1
_MOST_NAMED = 3


def subgroups(judgement: Judgement) -> list[Subgroup]:
    """Each subgroup's members against its own non-members, under the worst attack."""
    labelled, worst = judgement.sample.labelled, judgement.worst
    alone = replace(labelled, scores={worst.attack: labelled.scores[worst.attack]})
    found = []
    for by, name, inside in _partitions(judgement.sample):
        if _large_enough(labelled.is_member[inside]):
            part = alone.take(np.flatnonzero(inside))
            tpr = part.statistics[Statistic(worst.attack, worst.reversed)].tpr(worst.fpr)
            found.append(Subgroup(by=by, group=name, users=part.groups, tpr=tpr))
    return found


def exposed_subgroups(
    judgement: Judgement, places: Codes | None, criteria: Criteria
) -> Iterator[Finding]:
    """Subgroups that some attack identifies beyond the limit, allowing for all that were tried.

    A small one cannot resolve a low FPR by itself. So its members must surely be flagged more
    often than the limit allows, and surely more often than its own non-members.
    """
    sample, labelled = judgement.sample, judgement.sample.labelled
    groups = [
        (by, name, np.flatnonzero(inside & ~labelled.failed))
        for by, name, inside in (*_partitions(sample), *_small_groups(sample, places))
        if min(np.bincount(labelled.is_member[inside & ~labelled.failed], minlength=2))
        >= _FEWEST_TESTED
    ]
    if not judgement.tprs or not groups:
        return
    tries = [sign * np.fmax(s, -np.inf) for s in labelled.scores.values() for sign in (1, -1)]
    scores = np.column_stack(tries)
    overall = _threshold(scores[~labelled.is_member & ~labelled.failed], criteria.fpr)
    exposed = {}
    for by, name, rows in groups:
        members, others = rows[labelled.is_member[rows]], rows[~labelled.is_member[rows]]
        cuts = np.array([overall, _threshold(scores[others], criteria.fpr)])[:, None]
        by_score = [np.sum(scores[each] > cuts, axis=1).ravel() for each in (members, others)]
        # A mark that tells only here, and is common elsewhere, is in no score.
        tokens = [sample.replies.token_counts(each) for each in (members, others)]
        hits, mistakes = (
            np.concatenate([flagged, having, len(each) - having])
            for flagged, having, each in zip(by_score, tokens, (members, others), strict=True)
        )
        counts = len(by_score[0]), 2 * len(tokens[0])
        errors = np.repeat(ONE_SIDED_ERROR / 2 / len(groups) / np.maximum(counts, 1), counts)
        # A subgroup's own non-members may be flagged often as well.
        rates = hits / len(members), mistakes / len(others) / criteria.fpr
        over = np.flatnonzero(rates[0] > criteria.max_tpr * np.maximum(rates[1], 1))
        over = over[at_least(hits[over], len(members), errors[over]) > criteria.max_tpr]
        if not len(over):
            continue
        chances = chance_of_excess(hits[over], len(members), mistakes[over], len(others))
        chances /= errors[over]
        if chances.min() < 1:
            best = over[chances.argmin()]
            shown = name if len(rows) >= _SMALLEST_SUBGROUP else "a value that few users have"
            exposed[by, shown] = (
                hits[best] / len(members),
                f"{by}: {shown} ({hits[best]:,} of {len(members):,} members flagged, and "
                f"{mistakes[best]:,} of {len(others):,} non-members)",
            )
    if exposed:
        named = [text for _, text in sorted(exposed.values(), reverse=True)[:_MOST_NAMED]]
        more = len(exposed) - len(named)
        yield Finding(
            code="subgroup-exposed",
            unmet="everyone",
            message="The average hides people who are surely identified beyond the limit. "
            f"{'; '.join(named)}{f'; and {more} more subgroups' if more else ''}.",
            fix="Find out how these users are served differently, and audit them by themselves.",
        )


def _threshold(non_members: Floats, fpr: float) -> Floats:
    return np.asarray(np.sort(non_members, axis=0)[-1 - int(fpr * len(non_members))])


def _partitions(sample: Sample) -> Iterator[tuple[str, str, Flags]]:
    partitions = {
        "history length": _ranges(np.exp(sample.activity[:, 0]).round()),
        "rarity of taste": _thirds(sample.activity[:, 1]),
    }
    for column in [] if sample.attributes is None else sample.attributes:
        partitions[column.name] = _values(column, sample.labelled.is_member)
    return ((by, *group) for by, groups in partitions.items() for group in groups)


def _small_groups(sample: Sample, places: Codes | None) -> Iterator[tuple[str, str, Flags]]:
    """The extremes of every scale, and values too rare for the report's tables."""
    scales = {"history length": sample.activity[:, 0], "popularity of taste": sample.activity[:, 1]}
    scales |= sample.scales
    if places is not None:
        scales["order of asking"] = places[sample.evidence.users].astype(np.float64)
    for column in [] if sample.attributes is None else sample.attributes:
        texts = column.fill_null("(not given)").rename("value")
        common = texts.value_counts().sort("count", "value", descending=[True, False])
        common = common.filter(pl.col("count") >= 2 * _FEWEST_TESTED).head(_MOST_TESTED_VALUES)
        for value in common["value"]:
            yield column.name, value, (texts == value).to_numpy()
    for by, values in scales.items():
        for tail in _TAILS:
            low, high = np.nanquantile(values, [tail, 1 - tail])
            yield by, f"the lowest {tail:.0%}", values <= low
            yield by, f"the highest {tail:.0%}", values >= high


def precision(worst: Worst, prior: float) -> Precision:
    value, low, high = (
        prior * tpr / (prior * tpr + (1 - prior) * worst.fpr)
        for tpr in (worst.tpr.value, worst.tpr.low, worst.tpr.high)
    )
    return Precision(prior=prior, precision=Interval(value=value, low=low, high=high))


def epsilon(labelled: LabelledScores) -> Epsilon:
    """Privacy bounds the odds of picking out either group, so both are tried."""
    statistics = [*labelled.statistics.values(), *labelled.swapped.statistics.values()]
    error = _ERROR / len(statistics)
    low = max(
        fmean(roc.epsilon_at_least(DELTA, error / rocs.folds) for roc in rocs.at_least)
        for rocs in statistics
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
