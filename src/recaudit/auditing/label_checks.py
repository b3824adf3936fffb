"""The second condition of a pass: the labels fit the system.

Wrong labels mix the groups, so that even a blatant leak shows in no attack. What remains is its
trace within each group: two ways of serving, or non-members who are treated as members would be.
"""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import polars as pl

from recaudit.attacks.id_swap import Gap, comparable
from recaudit.attacks.reply_features import score_scale
from recaudit.auditing.control import rate_apart_from_history
from recaudit.auditing.cross_fitting import FEWEST_USERS
from recaudit.auditing.judging import Judgement
from recaudit.auditing.measuring import auc_of
from recaudit.auditing.memorisation import Memory, memory_of_non_members
from recaudit.auditing.numbers import percent
from recaudit.auditing.observations import Observations, Sample, Truth
from recaudit.auditing.results import Finding
from recaudit.auditing.serving_paths import (
    beyond_gap,
    count_distinct,
    directions,
    from_cold_start,
    relatedness,
    suit_others,
    unusual,
    with_pinned_item,
)
from recaudit.data import Evidence, Flags, ItemLists, ItemVectors
from recaudit.data.queries import stacked
from recaudit.stats.proportions import at_least

_FALSE_ALARM = 1e-4
_SMALLEST_PATH = 0.01
_SUITED_BY_CHANCE = 0.055
_UNEXPLAINED = 0.02
"""The share of users on a path that their histories may leave unexplained."""
_COLD_START = "what an empty account gets"
_HIGH_FOR_MEMBERS = "cold-start-likelihood", "response", "id-swap", "item-probe", "prefix-probe"
_SPLIT_FIRST = (
    "Run `recaudit split` first, train on its train.parquet alone, and audit with the members of "
    "that same split."
)


def misfits(observed: Observations, sample: Sample, truth: Truth, seed: int) -> Iterator[Finding]:
    sample = sample.take(np.flatnonzero(~sample.trial.failed))
    if min(sample.trial.is_member.sum(), np.sum(~sample.trial.is_member)) < FEWEST_USERS:
        return
    if observed.run.rechecked is None and suit_others(sample.evidence, observed.own_vectors):
        yield _LISTS_OF_OTHERS
        return
    outsiders = sample.evidence.take(np.flatnonzero(~sample.trial.is_member))
    if known := _known_by_id(observed, outsiders):
        yield known
        return
    memory = memory_of_non_members(observed, sample, seed)
    if memory is not None and memory.is_plain:
        yield _memorised(memory)
        return
    doubts = _paths_by_id(observed, outsiders), _two_paths(observed, sample, truth, seed)
    doubt = _memorised(memory) if memory else next((f for found in doubts for f in found), None)
    if doubt and not truth.confirmed:
        fix = f"{doubt.fix} If the labels are right, show it with --training-data."
        yield doubt.model_copy(update={"fix": fix})
    elif doubt:
        yield Finding(
            kind="caveat",
            code="rests-on-training-data",
            message=f"{doubt.message} The training data says that the labels are right, and a "
            "pass rests on that file.",
            fix="Make sure that it holds the very rows that this model was trained on.",
        )


def swapped(judgement: Judgement) -> Iterator[Finding]:
    if not judgement.reaches:
        return
    trial = judgement.trial
    areas = [auc_of(trial.rocs(name)) for name in _HIGH_FOR_MEMBERS if name in trial.scores]
    if any(area.high < 0.4 for area in areas) and not any(area.low > 0.6 for area in areas):
        yield Finding(
            kind="caveat",
            code="labels-swapped",
            unmet="labels",
            message="The non-members look trained on, and the members do not. The labels are "
            "probably swapped; any leak is real either way.",
            fix="Check that --members lists the users who were trained on, or marks them with 1.",
        )


def _memorised(memory: Memory) -> Finding:
    return Finding(
        kind="caveat",
        code="non-members-memorised",
        unmet="labels",
        message=f"The model seems to have been trained on the non-members: {memory.evidence}. "
        "That happens if the users were split after training, or the labels are another split's.",
        fix=_SPLIT_FIRST,
    )


def _known_by_id(observed: Observations, outsiders: Evidence) -> Finding | None:
    vectors, swap = observed.own_vectors, outsiders.swap
    if swap is not None:
        if not (_share_bound_to_id(outsiders) > 0.6 or _id_tells_of_the_rest(outsiders, vectors)):
            return None
        seen = "one history gets another reply under a non-member's id than under other ids"
        instead = "clear any cache of lists, and leave the stored history out of the audited target"
    elif not observed.run.by_id_alone:
        return None
    elif (personal := _share_personal(outsiders, vectors)) > 0.15:
        seen = "non-members get lists that suit their histories, from their ids alone"
        instead = "audit a target that takes the history in its request"
    else:
        return _HISTORIES_UNANSWERED if observed.run.takes_history and personal > 0.02 else None
    return Finding(
        kind="caveat",
        code="non-members-known",
        unmet="labels",
        message=f"The system knows the non-members by id: {seen}. That happens if the users were "
        "split after training, or the labels are another split's.",
        fix=f"{_SPLIT_FIRST} A service that merely looks histories up by id looks the same from "
        f"outside: in that case, {instead}.",
    )


def _share_bound_to_id(users: Evidence) -> float:
    """The share, at least, whose own id changes a reply more than one other id does another's."""
    assert users.swap is not None
    users = users.take(np.flatnonzero(users.swap.repeated))
    if (swap := users.swap) is None or not len(users):
        return 0.0
    own, anyway = (Gap.between(l, swap.other, users.histories) for l in (swap.own, swap.again))  # noqa: E741
    # Removing a user's purchases by id may rescale the scores, and is no sign of training.
    rescored = np.sign(own.scores - anyway.scores) * (own.own_items == 0)
    shares = [0.0]
    for signs in np.sign(own.items - anyway.items), rescored:
        more, changed = np.sum(signs > 0), int(np.count_nonzero(signs))
        shares.append((2 * float(at_least(more, changed, _FALSE_ALARM)) - 1) * changed / len(signs))
    return max(shares)


def _id_tells_of_the_rest(users: Evidence, vectors: ItemVectors) -> bool:
    """Whether a user's own id brings a list nearer to the part of the history that was not sent."""
    assert users.swap is not None
    rest = directions(users.histories.without(users.swap.submitted), vectors)
    both = ItemLists.concat(comparable(users.swap.own, users.swap.other, users.histories))
    own, other = np.split(directions(both, vectors), 2)
    gain = np.nan_to_num(np.einsum("ij,ij->i", own - other, rest)).round(6)
    return bool(at_least(np.sum(gain > 0), int(np.count_nonzero(gain)), _FALSE_ALARM) > 0.7)


def _share_personal(users: Evidence, vectors: ItemVectors) -> float:
    def surely_suited(lists: ItemLists) -> float:
        suited = relatedness(users.histories, lists, vectors) > 0.9
        return float(at_least(suited.sum(), len(suited), _FALSE_ALARM))

    # Attributes and friends that were sent with the id can make a list suit its user too.
    anyway = 0.1 if users.twins is None else max(surely_suited(users.twins), 0.1)
    return surely_suited(users.lists) - anyway


def _paths_by_id(observed: Observations, outsiders: Evidence) -> Iterator[Finding]:
    """Non-members get what an id that nobody has does not, for the same request."""
    cold_start = observed.knowledge.cold_start
    if outsiders.swap is not None:
        if (bound := _share_bound_to_id(outsiders)) > _SMALLEST_PATH:
            yield _two_paths_finding(f"For {bound:.0%} of non-members or more, the id matters.")
        for what in _signs_of_a_record(observed, outsiders):
            yield _two_paths_finding(f"Under their own id, some non-members get {what}.")
    elif not observed.run.by_id_alone:
        return
    elif not len(cold_start) and outsiders.lists.lengths.mean() > 0:
        yield _two_paths_finding("Non-members get a list, while unknown ids get none.")
    elif len(cold_start) > 1 and count_distinct(cold_start) == 1:
        unfiltered = (
            outsiders.histories.sums(cold_start.item_counts()[outsiders.histories.items]) == 0
        )
        if (
            count_distinct(outsiders.lists.take(np.flatnonzero(unfiltered)))
            > 20 + unfiltered.sum() / 5
        ):
            yield _two_paths_finding("Non-members' lists all differ, while unknown ids get one.")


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


def _two_paths(
    observed: Observations, sample: Sample, truth: Truth, seed: int
) -> Iterator[Finding]:
    """Some of a group get what others do not, and neither history nor chance accounts for it."""
    evidence, later, is_member = sample.evidence, observed.run.rechecked, sample.trial.is_member
    # Another split leaves about as many users untrained as this one holds out.
    smallest = min(_SMALLEST_PATH, truth.held_out_share / 2)
    both = evidence if later is None else _followed_by(evidence, later)
    for what, on_path in _paths(observed, both, evidence):
        flags = on_path[: len(evidence)]
        if not any(_has_both(flags[group], smallest) for group in (is_member, ~is_member)):
            continue
        if later is not None and _is_noise(flags, evidence, on_path[len(evidence) :], later):
            continue
        unexplained = rate_apart_from_history(flags, sample.histories, seed)
        if unexplained > min(_UNEXPLAINED, 0.25 * flags.mean()):
            inside, outside = (
                percent(float(flags[group].mean())) for group in (is_member, ~is_member)
            )
            seen = f"{inside} of members and {outside} of non-members get {what}."
            code = "members-get-fallback" if what == _COLD_START else "two-serving-paths"
            yield _two_paths_finding(seen, code)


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
        if suited[default].mean() < 0.35 and suited[~default].mean() > 0.35:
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


def _two_paths_finding(seen: str, code: str = "two-serving-paths") -> Finding:
    return Finding(
        kind="caveat",
        code=code,
        unmet="labels",
        message=f"Users are served in two ways that ignore the labels. {seen} Labels from another "
        "split, or a split made after training, look like this and hide a leak.",
        fix="Check that --members comes from the very split that this model was trained on.",
    )


_LISTS_OF_OTHERS = Finding(
    kind="caveat",
    code="lists-of-other-users",
    unmet="labels",
    message="The lists are personal, but suit the users whom they are filed under no better than "
    "anyone else. The export probably has row numbers, or other ids, in place of user ids.",
    fix="Export the lists with the same user ids as the histories.",
)

_HISTORIES_UNANSWERED = Finding(
    kind="caveat",
    code="histories-unanswered",
    unmet="access",
    message="Some non-members got lists that suit their histories, but submitted histories were "
    "answered too seldom to probe with. An outsider would try again until they were.",
    fix="Audit the model that makes those lists by itself, or while the target sheds no load.",
)
