"""From scores and labels to a verdict, by rules that each prevent a wrong one."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from recaudit.auditing.control import Matching, run_control
from recaudit.auditing.cross_fitting import FEWEST_USERS
from recaudit.auditing.findings import Finding, caveat
from recaudit.auditing.learned_attacks import (
    COMBINED,
    LEARNED,
    WHOLE_REPLY,
    with_combined,
    with_whole_reply,
)
from recaudit.auditing.numbers import percent_range
from recaudit.auditing.observations import Sample
from recaudit.auditing.results import Control, Interval, Verdict, Worst
from recaudit.auditing.scores import LabelledScores, Statistic, strongest
from recaudit.data import Codes, Flags, Floats
from recaudit.stats import Roc

_SMALLEST_MATCHED_SHARE = 0.5
_MOST_IN_A_PLACEBO = 5_000
_RANDOMISE = "Hold out a random group before the next training run, with `recaudit split`."
ERASED_USERS_REMAIN = "erased-users-remain"
USERS_TO_PASS = 15
"""Divided by the FPR: about the size of each group with which a leak-free system passes."""


@dataclass(frozen=True)
class Criteria:
    fpr: float = 0.01
    max_tpr: float = 0.05
    seed: int = 0
    learned: Sequence[str] = tuple(LEARNED)
    """Which of the attacks that learn from known members run."""
    prior: float = 0.1


@dataclass(frozen=True)
class Judgement:
    worst: Worst
    control: Control | None
    findings: list[Finding]
    labelled: LabelledScores
    """The scores of the users judged: all of them, or the matched ones if there are any."""
    sample: Sample
    """The examined users among them."""
    tprs: dict[Statistic, Interval]
    """Empty if nobody could be judged."""


def verdict(worst: Worst, criteria: Criteria, findings: Sequence[Finding]) -> Verdict:
    """The one place where a verdict is given, on members and on erased users alike."""
    if worst.tpr.low > criteria.max_tpr or any(f.code == ERASED_USERS_REMAIN for f in findings):
        return "fail"
    is_earned = not any(finding.unmet for finding in findings)
    return "pass" if worst.tpr.high <= criteria.max_tpr and is_earned else "inconclusive"


def judge(
    labelled: LabelledScores, activity: Floats, examined: Codes, sample: Sample, criteria: Criteria
) -> Judgement:
    """``sample`` holds the rows ``examined``."""
    if min(labelled.groups.members, labelled.groups.non_members) < FEWEST_USERS:
        return _unjudged(labelled, sample, None, criteria)
    control, alike, peerless = _compare_like_with_like(sample, criteria)
    if not len(alike):
        return _unjudged(labelled, sample, control, criteria)
    rows = examined[alike] if len(alike) < len(examined) else np.arange(len(labelled.is_member))
    judged, kept = labelled.take(rows), sample.take(alike)
    places = np.searchsorted(rows, examined[alike])
    if WHOLE_REPLY in criteria.learned:
        judged = with_whole_reply(judged, places, kept.replies, criteria.seed)
    if COMBINED in criteria.learned:
        judged = with_combined(judged, activity[rows], criteria.seed)
    kept = replace(kept, labelled=judged.take(places))
    tprs = judged.tprs(criteria.fpr)
    worst = strongest(tprs, criteria.fpr)
    findings = [*_left_out(sample.labelled, kept.labelled, peerless > criteria.max_tpr)]
    findings += [*_matching(control), *_outages(judged)]
    if worst.tpr.high <= criteria.max_tpr:
        findings += _answered_alone(kept, criteria)
    elif worst.tpr.low <= criteria.max_tpr:
        findings.append(_undecided(worst, criteria))
    return Judgement(worst, control, findings, judged, kept, tprs)


def _compare_like_with_like(sample: Sample, criteria: Criteria) -> Matching:
    """The control sees the scales. Users are matched on them unless replies show no trace of them.

    Groups that were cut at a date have no overlap in time, and could otherwise never be judged.
    """
    is_member, scales = sample.labelled.is_member, sample.scales
    features = sample.histories.with_scales(scales) if scales else sample.histories
    full = run_control(features, is_member, criteria.fpr, criteria.seed)
    if not full.control.groups_differ:
        return full
    differing = [scale for scale in scales.values() if _differs(scale, is_member)]
    if not differing or any(_shows_in_replies(scale, sample, criteria) for scale in differing):
        return full
    plain = run_control(sample.histories, is_member, criteria.fpr, criteria.seed)
    matched = plain.control.matched if plain.control.groups_differ else sample.labelled.groups
    return plain._replace(control=full.control.model_copy(update={"matched": matched}))


def with_telling_ids(sample: Sample, ranks: Floats, criteria: Criteria) -> Sample:
    """Ids often follow the groups, and a server's shard or cursor may follow the ids."""
    if _differs(ranks, sample.labelled.is_member) and _shows_in_replies(ranks, sample, criteria):
        return replace(sample, scales=sample.scales | {"user id": ranks})
    return sample


def _differs(scale: Floats, is_member: Flags) -> bool:
    area = Roc.of(scale[is_member], scale[~is_member]).auc(1e-3)
    return not area.low < 0.5 < area.high


def _shows_in_replies(scale: Floats, sample: Sample, criteria: Criteria) -> bool:
    """A placebo: within one group, can the attacks tell the earlier users from the later ones?"""
    rng = np.random.default_rng(criteria.seed)
    for group in sample.labelled.is_member, ~sample.labelled.is_member:
        rows = np.sort(rng.permutation(np.flatnonzero(group))[:_MOST_IN_A_PLACEBO])
        part = sample.take(rows)
        is_early = np.argsort(np.lexsort((rng.random(len(rows)), scale[rows]))) < len(rows) // 2
        part = replace(part, labelled=replace(part.labelled, is_member=is_early), scales={})
        placebo = judge(part.labelled, part.activity, np.arange(len(rows)), part, criteria)
        later = strongest(placebo.labelled.swapped.tprs(criteria.fpr), criteria.fpr)
        if placebo.tprs and max(placebo.worst.tpr.low, later.tpr.low) > 2 * criteria.fpr:
            return True
    return False


def _unjudged(
    labelled: LabelledScores, sample: Sample, control: Control | None, criteria: Criteria
) -> Judgement:
    """Whatever the attacks measure here may be the groups' difference, so nothing is bounded."""
    seen = strongest(labelled.tprs(criteria.fpr), criteria.fpr)
    worst = seen.model_copy(update={"tpr": Interval(value=seen.tpr.value, low=0, high=1)})
    too_few = caveat(
        code="too-few-users",
        message=f"With under {FEWEST_USERS} users in a group, nothing can be concluded.",
        fix=_more_users(criteria),
    )
    findings = [too_few] if control is None else list(_matching(control))
    return Judgement(worst, control, findings, labelled, sample, {})


def _answered_alone(sample: Sample, criteria: Criteria) -> Iterator[Finding]:
    """Refused users tie, and so thin out a leak among the others."""
    heard = (sample.evidence.lists.lengths > 0) | sample.labelled.failed
    if heard.all():
        return
    labelled = sample.labelled.take(np.flatnonzero(heard))
    tpr = Interval(value=0, low=0, high=1)
    if min(labelled.groups.members, labelled.groups.non_members) >= FEWEST_USERS:
        tpr = strongest(labelled.tprs(criteria.fpr), criteria.fpr).tpr
    if tpr.high > criteria.max_tpr:
        yield caveat(
            code="answered-not-cleared",
            unmet="seen",
            message=f"Among the {heard.sum():,} users who got a list, the strongest attack "
            f"identifies from {percent_range(tpr, criteria.max_tpr)} of members.",
            fix="Find out why the others were refused, or audit more users.",
        )


def _left_out(
    examined: LabelledScores, judged: LabelledScores, many_peerless: bool
) -> Iterator[Finding]:
    smaller = min(examined.groups.members, examined.groups.non_members)
    if many_peerless or judged.groups.members < _SMALLEST_MATCHED_SHARE * smaller:
        yield caveat(
            code="few-matched",
            unmet="everyone",
            message="Many users have no counterpart in the other group. The matched ones can "
            "show a leak, but cannot clear the system for the rest.",
            fix=_RANDOMISE,
        )
    if np.isnan(list(examined.scores.values())).all(axis=0).mean() > 0.5:
        yield caveat(
            code="few-scored",
            unmet="seen",
            message="No attack could score most of the users, so the system cannot be cleared.",
            fix="Run all the attacks, with auxiliary data or vectors that cover the catalogue.",
        )


def _matching(control: Control | None) -> Iterator[Finding]:
    if control is None or not control.groups_differ:
        return
    outcome = (
        f"The verdict rests on {control.matched.members:,} members and "
        f"{control.matched.non_members:,} non-members whose histories look alike."
        if control.matched
        else "They overlap too little to be matched, so no attack's success can be put down to "
        "training."
    )
    yield caveat(
        code="groups-differ",
        message="Members and non-members differ in their histories, times, ids or attributes alone "
        f"(AUC {control.auc.value:.2f} without any list). {outcome}",
        fix=f"{_RANDOMISE} Give any attributes for both groups alike.",
    )


def _outages(labelled: LabelledScores) -> Iterator[Finding]:
    if lost := int(labelled.failed.sum()):
        yield caveat(
            code="requests-failed",
            message=f"Requests for {lost:,} users failed despite retries. The bounds allow for "
            "any answers that they might have got.",
            fix="Run again when the target is healthy, or at a lower rate.",
        )


def _undecided(worst: Worst, criteria: Criteria) -> Finding:
    return caveat(
        code="wide-interval",
        message=f"The strongest attack's TPR could be anywhere from "
        f"{percent_range(worst.tpr, criteria.max_tpr)}, on both sides of the limit.",
        fix=_more_users(criteria),
    )


def _more_users(criteria: Criteria) -> str:
    # The interval's width shrinks with the square root of the sample.
    margin = (criteria.max_tpr - criteria.fpr) / (4 * criteria.fpr)
    needed = max(USERS_TO_PASS / criteria.fpr / margin**2, 100)
    return (
        f"Audit more users. Even a system with no leak needs about {float(f'{needed:.2g}'):,.0f} "
        "in each group to pass, and one near the limit needs more."
    )
