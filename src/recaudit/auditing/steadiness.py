"""The first condition of a pass: most users got a reply, by one way of serving throughout."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from recaudit.attacks.id_swap import Gap
from recaudit.auditing.findings import Finding, caveat
from recaudit.auditing.observations import Observations, Sample
from recaudit.auditing.serving_paths import is_shared, relatedness
from recaudit.data import Evidence, Flags, ItemLists, ItemVectors
from recaudit.stats.proportions import chance_of_excess

_FALSE_ALARM = 1e-4
_SHORTEST_STRETCH = 8
_SHORTEST_INNER_SHARE = 0.01
"""A briefer spell in the middle of a run touches too few users to hide a leak."""
_LEAST_CHANGE_IN_REFUSALS = 0.05
_LEAST_CHANGE_IN_LISTS = 0.3
_RUN_AGAIN = (
    "Run the audit again while the target is healthy and no release is under way. If it changed "
    "under the load, lower 'rate' in the target file."
)


class Shift(NamedTuple):
    """How common something is in one stretch of a run, and in the rest."""

    inside: float
    outside: float
    start: float
    stop: float


def unseen(observed: Observations, sample: Sample) -> Iterator[Finding]:
    heard = ~sample.labelled.failed
    refused = int(np.sum(heard & (sample.evidence.lists.lengths == 0)))
    if 2 * refused > heard.sum():
        yield caveat(
            code="few-answered",
            unmet="seen",
            message=f"{refused / heard.sum():.0%} of the users got no list, so the audit has seen "
            "too little of the system to clear it.",
            fix="Find out why they were refused, and ask in the way that the service expects.",
        )
    for change in _changes(observed, sample):
        yield caveat(
            code="serving-changed",
            unmet="seen",
            message=f"The target did not serve in one way from the first request to the last. "
            f"{change}",
            fix=_RUN_AGAIN,
        )
        break


def _changes(observed: Observations, sample: Sample) -> Iterator[str]:
    run, evidence = observed.run, sample.evidence
    streams: dict[str, tuple[ItemLists, ItemLists]] = {}
    if run.places is not None:
        heard = np.flatnonzero(~sample.labelled.failed)
        asked = evidence.take(heard[np.argsort(run.places[evidence.users[heard]])])
        parts = [asked] if run.rechecked is None else [asked, run.rechecked]
        streams["users' lists"] = (
            ItemLists.concat([part.histories for part in parts]),
            ItemLists.concat([part.lists for part in parts]),
        )
        if asked.swap is not None:
            streams["id swaps"] = asked.swap.submitted, asked.swap.own
    if run.checks is not None:
        streams["submitted histories"] = run.checks.histories, run.checks.lists
    for name, (histories, lists) in streams.items():
        for what, flags, least in _signs(histories, lists, observed.own_vectors):
            if shift := find_shift(flags, least):
                yield (
                    f"From {shift.start:.0%} to {shift.stop:.0%} of the way through the {name}, "
                    f"{shift.inside:.0%} of requests got {what}, against {shift.outside:.0%} of "
                    "the others."
                )
    if run.rechecked is not None and _drifted_apart(sample, run.rechecked):
        yield "By the end, one group's lists had changed much more than the other's."


def _signs(
    histories: ItemLists, lists: ItemLists, vectors: ItemVectors
) -> Iterator[tuple[str, Flags, float]]:
    """Signs of a serving path, which a change in the lists' content alone leaves as they are."""
    yield "no list", lists.lengths == 0, _LEAST_CHANGE_IN_REFUSALS
    answered = np.flatnonzero(lists.lengths)
    histories, lists = histories.take(answered), lists.take(answered)
    yield "much the same list as other requests", is_shared(lists), _LEAST_CHANGE_IN_LISTS
    is_personal = relatedness(histories, lists, vectors) > 0.8
    yield "a list that suits the history", is_personal, _LEAST_CHANGE_IN_LISTS


def find_shift(flags: Flags, least: float) -> Shift | None:
    """The stretch whose rate most surely differs from the rest's, if by ``least`` or more."""
    total, totals = len(flags), np.append(0, np.cumsum(flags))
    if total < 2 * _SHORTEST_STRETCH:
        return None
    stretches = [
        (start, size)
        for size in np.unique(np.geomspace(_SHORTEST_STRETCH, total // 2, 20).astype(np.int64))
        for start in {*range(0, total - size, size // 2), total - size}
        if size >= _SHORTEST_INNER_SHARE * total or start in (0, total - size)
    ]
    starts, sizes = np.array(sorted(stretches)).T
    inside = totals[starts + sizes] - totals[starts]
    outside, others = totals[-1] - inside, total - sizes
    large = np.flatnonzero(np.abs(inside / sizes - outside / others) >= least)
    if not len(large):
        return None
    one, other = (inside[large], sizes[large]), (outside[large], others[large])
    chances = np.minimum(chance_of_excess(*one, *other), chance_of_excess(*other, *one))
    if chances.min() > _FALSE_ALARM / len(stretches):
        return None
    best = large[chances.argmin()]
    rates = inside[best] / sizes[best], outside[best] / others[best]
    return Shift(*rates, starts[best] / total, (starts[best] + sizes[best]) / total)


def _drifted_apart(sample: Sample, rechecked: Evidence) -> bool:
    _, then, now = np.intersect1d(sample.evidence.users, rechecked.users, return_indices=True)
    before, is_member = sample.evidence.take(then), sample.labelled.is_member[then]
    if is_member.all() or not is_member.any():
        return False
    gap = Gap.between(before.lists, rechecked.lists.take(now), before.histories)
    moved = gap.items + gap.scores
    return any(
        _differ(flags[is_member], flags[~is_member])
        for flags in (moved > np.median(moved), moved >= np.median(moved))
    )


def _differ(one: Flags, other: Flags) -> bool:
    less, more = sorted((one, other), key=np.mean)
    chance = chance_of_excess(more.sum(), len(more), less.sum(), len(less))
    return bool(more.mean() - less.mean() >= _LEAST_CHANGE_IN_LISTS and chance < _FALSE_ALARM)
