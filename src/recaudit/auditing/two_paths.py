"""Two ways of serving that ignore the labels: the trace of another split, or of an A/B test."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import chain

import numpy as np
import polars as pl

from recaudit.attacks.id_swap import Gap
from recaudit.attacks.reply_features import score_scale
from recaudit.auditing.challenge import Challenge
from recaudit.auditing.control import rate_apart_from_history
from recaudit.auditing.cross_fitting import FEWEST_USERS
from recaudit.auditing.findings import Finding, caveat
from recaudit.auditing.numbers import percent
from recaudit.auditing.observations import Observations, Sample
from recaudit.auditing.serving_paths import (
    beyond_gap,
    count_distinct,
    from_cold_start,
    relatedness,
    unusual,
    with_pinned_item,
)
from recaudit.data import Evidence, Flags, ItemLists
from recaudit.data.queries import stacked
from recaudit.stats.proportions import at_least

_FALSE_ALARM = 1e-4
_SMALLEST_PATH = 0.01
_SUITED_BY_CHANCE = 0.055
_UNEXPLAINED = 0.02
"""The share of users on a path that their histories may leave unexplained."""
_COLD_START = "what an empty account gets"


def find_two_paths(
    observed: Observations, sample: Sample, challenge: Challenge, seed: int
) -> Finding | None:
    non_members = sample.evidence.take(np.flatnonzero(~sample.labelled.is_member))
    by_id = _paths_by_id(observed, non_members)
    return next(chain(by_id, _paths_within_groups(observed, sample, challenge, seed)), None)


def share_bound_to_id(users: Evidence) -> float:
    """The share, at least, whose own id changes a reply more than one other id does another's."""
    assert users.swap is not None
    users = users.take(np.flatnonzero(users.swap.repeated))
    if (swap := users.swap) is None or not len(users):
        return 0.0
    own, anyway = (Gap.between(one, swap.other, users.histories) for one in (swap.own, swap.again))
    # Removing a user's purchases by id may rescale the scores, and is no sign of training.
    rescored = np.sign(own.scores - anyway.scores) * (own.own_items == 0)
    shares = [0.0]
    for signs in np.sign(own.items - anyway.items), rescored:
        more, changed = np.sum(signs > 0), int(np.count_nonzero(signs))
        shares.append((2 * float(at_least(more, changed, _FALSE_ALARM)) - 1) * changed / len(signs))
    return max(shares)


def _paths_by_id(observed: Observations, non_members: Evidence) -> Iterator[Finding]:
    """Non-members get what an id that nobody has does not, for the same request."""
    cold_start = observed.knowledge.cold_start
    if non_members.swap is not None:
        if (bound := share_bound_to_id(non_members)) > _SMALLEST_PATH:
            yield _finding(f"For {bound:.0%} of non-members or more, the id matters.")
        for what in _signs_of_a_record(observed, non_members):
            yield _finding(f"Under their own id, some non-members get {what}.")
    elif not (observed.run.by_id_alone and observed.run.takes_id):
        return
    elif not len(cold_start) and non_members.lists.lengths.mean() > 0:
        yield _finding("Non-members get a list, while unknown ids get none.")
    elif len(cold_start) > 1 and count_distinct(cold_start) == 1:
        default = cold_start.take(np.zeros(len(non_members), np.int64))
        gap = Gap.between(non_members.lists, default, non_members.histories)
        unlike = non_members.lists.take(np.flatnonzero(gap.items + gap.scores))
        # A default list that drifts has only a few versions.
        if count_distinct(unlike) > 20 + len(unlike) / 5:
            yield _finding("Non-members' lists all differ, while unknown ids get one.")


def _signs_of_a_record(observed: Observations, users: Evidence) -> Iterator[str]:
    swap = users.swap
    assert swap is not None
    # A cache answers the id alone with what it answered before.
    is_new = swap.bare.means(swap.own.find(swap.bare) >= 0) < 1
    suits = relatedness(users.histories, swap.bare, observed.own_vectors) > 0.95
    if at_least(np.sum(is_new & suits), len(users), _FALSE_ALARM) > _SUITED_BY_CHANCE:
        yield "a personal list without sending a history"
    rest = users.histories.without(swap.submitted)
    own, other = (lists.sums(rest.find(lists) >= 0) for lists in (swap.own, swap.other))
    # Replies that differ in more than the user's own items say nothing of a filter.
    own = own[(other >= 2) & (Gap.between(swap.own, swap.other, users.histories).items == 0)]
    if _has_both(own == 0, 0.05) and np.mean(own == 1) < 0.02:
        yield "a list without their purchases, and others do not"
    if swap.own_fields is not None and swap.other_fields is not None:
        is_fresh = np.arange(2 * len(users)) >= len(users)
        for field in pl.concat([swap.own_fields, swap.other_fields]):
            flags = unusual(field, is_fresh)
            if flags[is_fresh].mean() <= _SMALLEST_PATH and flags[~is_fresh].mean() > 0.5:
                yield f"a value of {field.name} that unknown ids do not"


def _paths_within_groups(
    observed: Observations, sample: Sample, challenge: Challenge, seed: int
) -> Iterator[Finding]:
    """Some of a group get what others do not, and neither history nor chance accounts for it."""
    evidence, later, is_member = sample.evidence, observed.run.rechecked, sample.labelled.is_member
    # Another split leaves about as many users untrained as this one holds out.
    smallest = min(_SMALLEST_PATH, challenge.held_out_share / 2)
    both = evidence if later is None else _followed_by(evidence, later)
    for what, on_path in _paths(observed, both, evidence):
        flags = on_path[: len(evidence)]
        if not any(_has_both(flags[group], smallest) for group in (is_member, ~is_member)):
            continue
        if later is not None and _is_noise(flags, evidence, on_path[len(evidence) :], later):
            continue
        unexplained = rate_apart_from_history(flags, sample.histories, seed)
        if unexplained.low > _UNEXPLAINED or unexplained.value > 0.25 * flags.mean():
            inside, outside = (
                percent(float(flags[group].mean())) for group in (is_member, ~is_member)
            )
            seen = f"{inside} of members and {outside} of non-members get {what}."
            code = "members-get-fallback" if what == _COLD_START else "two-serving-paths"
            yield _finding(seen, code)


def _has_both(flags: Flags, smallest: float) -> bool:
    rarer = min(flags.sum(), np.sum(~flags))
    return bool(rarer >= FEWEST_USERS and at_least(rarer, len(flags), 0.025) > smallest)


def _paths(observed: Observations, users: Evidence, first: Evidence) -> Iterator[tuple[str, Flags]]:
    """``users`` begin with ``first``. Each path is the one that strangers would be served by."""
    lists, lengths = users.lists, users.lists.lengths
    yield "no list", lengths == 0
    related = relatedness(users.histories, lists, observed.own_vectors)
    has_personal = at_least(np.sum(related > 0.95), len(related), _FALSE_ALARM) > _SUITED_BY_CHANCE
    default = from_cold_start(users, observed.knowledge.cold_start)
    # Lists that merely drift, or happen to hold only popular items, are no path of their own.
    if 0 < default.sum() < len(default):
        suited = related > 0.8
        surely_suited = at_least(suited[default].sum(), default.sum(), 0.025)
        if surely_suited < 0.35 and suited[~default].mean() > 0.35:
            yield _COLD_START, default
    if has_personal and np.sum(related < 0.4) > 0.75 * np.sum((related >= 0.4) & (related < 0.8)):
        yield "a list that plainly ignores their history", related < 0.5
    usual, counts = np.unique(lengths[lengths > 0], return_counts=True)
    common = np.sort(usual[np.argsort(-counts)[:2]])
    if np.isin(lengths, [0, *common]).mean() > 0.95 and common[:1].sum() < 0.8 * common[1:].sum():
        yield "a short list", lengths == common[0]
    if lists.scores is not None:
        yield "a list without scores", lists.means(np.isnan(lists.scores)) == 1
        yield "scores on another scale", beyond_gap(np.log(score_scale(lists)), 1)
    own_items = lists.sums(users.histories.find(lists) >= 0)
    yield "items of their own history", beyond_gap(own_items, 1.5)
    yield "a list without the item that is pinned for the others", ~with_pinned_item(users)
    fresh = pl.DataFrame(first.swap.other_fields if first.swap else None)
    for field in () if users is first or users.fields is None else users.fields:
        # A value that differs among fresh ids too is drawn by the id, as a server's name may be.
        if field.name not in fresh or unusual(fresh[field.name]).mean() <= _SMALLEST_PATH:
            yield f"another value of {field.name}", unusual(field)


def _followed_by(first: Evidence, later: Evidence) -> Evidence:
    return replace(
        first,
        users=np.append(first.users, later.users),
        histories=ItemLists.concat([first.histories, later.histories]),
        lists=ItemLists.concat([first.lists, later.lists]),
        fields=stacked([first.fields, later.fields]),
    )


def _is_noise(flags: Flags, users: Evidence, flags_later: Flags, later: Evidence) -> bool:
    """Whether those who were on a path are no likelier to be on it when they are asked again."""
    _, then, now = np.intersect1d(users.users, later.users, return_indices=True)
    was, still = flags[then], flags_later[now]
    return bool(0 < was.sum() < len(was) and still[was].mean() - still[~was].mean() < 0.25)


def _finding(seen: str, code: str = "two-serving-paths") -> Finding:
    return caveat(
        code=code,
        unmet="labels",
        message=f"Users are served in two ways that ignore the labels. {seen} Labels from another "
        "split, or a split made after training, look like this and hide a leak.",
        fix="Check that --members comes from the very split that this model was trained on.",
    )
