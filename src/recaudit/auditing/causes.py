"""Findings that name the cause of a leak, each with its evidence and its fix."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from recaudit.attacks import MEMORISED, ONE_PATH, Cause
from recaudit.attacks.cold_start_likelihood import ColdStartLikelihood
from recaudit.attacks.id_swap import IdSwap
from recaudit.attacks.reply_features import OF_THE_LIST, UNDER_ANOTHER_ID, WITHOUT_HISTORY
from recaudit.attacks.response import Response
from recaudit.attacks.side_information import SideInformation
from recaudit.auditing.findings import Finding, caveat
from recaudit.auditing.judging import Criteria, Judgement
from recaudit.auditing.learned_attacks import COMBINED, WHOLE_REPLY, telling_parts
from recaudit.auditing.numbers import at_least_percent, exact_percent
from recaudit.auditing.observations import Observations, Sample
from recaudit.auditing.results import Interval
from recaudit.auditing.scores import Statistic, auc_of, share, strongest
from recaudit.auditing.serving_paths import from_cold_start, is_one_list
from recaudit.data import Codes, Evidence, Flags, ItemLists, Knowledge

_HARDLY_EVER = 0.01
_MOST_PARTS_NAMED = 3
_OF_PATHS = ColdStartLikelihood.cause, Response.cause, SideInformation.cause
"""Causes that mimic each other, so that the lists themselves have to show which it is."""


@dataclass(frozen=True)
class _Rates:
    """How common something is in each group."""

    members: Interval
    non_members: Interval

    @classmethod
    def of(cls, flags: Flags, is_member: Flags) -> "_Rates":
        return cls(share(flags[is_member]), share(flags[~is_member]))

    @property
    def sure_excess_in_non_members(self) -> float:
        return self.non_members.low - self.members.high

    def __str__(self) -> str:
        return (
            f"{self.non_members.value:.0%} of non-members and {self.members.value:.0%} of members"
        )


def find_causes(observed: Observations, judgement: Judgement, criteria: Criteria) -> list[Finding]:
    sample, limit = judgement.sample, criteria.max_tpr
    leaks = {key: reach for key, reach in judgement.tprs.items() if reach.low > limit}
    pointed = _pointed_to(observed.suite.causes, judgement, leaks)
    paths = _separate_paths(sample, observed.knowledge.cold_start, pointed, limit)
    causes = [*paths, *(found for cause, found in pointed.items() if cause not in _OF_PATHS)]
    explained = bool(paths) or MEMORISED in pointed
    if reach := leaks.get(Statistic(WHOLE_REPLY, False)):
        causes += _marks(sample, reach, explained, by_id=IdSwap.cause in pointed)
    causes += _non_members_exposed(observed.suite.causes, judgement, criteria)
    swaps = [observed.scores[n] for n, c in observed.suite.causes.items() if c == IdSwap.cause]
    if observed.run.takes_id and (not swaps or np.any(swaps) or MEMORISED not in pointed):
        return causes
    # Lists that depend on the history alone differ between groups only by what the model learned.
    return [
        cause if cause.code == "telling-field" else cause.model_copy(update={"fix": MEMORISED.fix})
        for cause in causes
    ]


def nobody_personalised(knowledge: Knowledge) -> Iterator[Finding]:
    """Such a system leaks nothing, but is more often a sign that ids were not recognised."""
    cold_start = knowledge.cold_start
    if is_one_list(cold_start) and from_cold_start(knowledge.sample, cold_start).all():
        yield caveat(
            code="nobody-personalised",
            message="Even members get only items that an empty account gets.",
            fix="If they should get lists of their own, check that the recommender recognises "
            "their ids, as text or as numbers.",
        )


def _pointed_to(
    causes: dict[str, Cause], judgement: Judgement, leaks: dict[Statistic, Interval]
) -> dict[Cause, Finding]:
    """The cause that each attack declares, if it surely identifies too many members."""
    highest: dict[Cause, float] = {}
    for name, cause in causes.items():
        if tpr := leaks.get(Statistic(name, False)):
            highest[cause] = max(tpr.value, highest.get(cause, 0))
    if MEMORISED not in highest and (together := leaks.get(Statistic(COMBINED, False))):
        # No probe is surely over the limit alone, but one may be what the others are added to.
        labelled = judgement.labelled
        singles = [name for name in labelled.scores if name not in labelled.folds]
        best = max(singles, key=lambda name: abs(auc_of(labelled.rocs(name)).value - 0.5))
        if causes.get(best) == MEMORISED:
            highest[MEMORISED] = together.value
    return {
        cause: _finding(cause, f"That identifies {value:.0%} of members.")
        for cause, value in highest.items()
    }


def _finding(cause: Cause, evidence: str) -> Finding:
    return Finding(code=cause.code, message=f"{cause.summary} {evidence}", fix=cause.fix)


def _separate_paths(
    sample: Sample, cold_start: ItemLists, pointed: dict[Cause, Finding], limit: float
) -> list[Finding]:
    evidence, labelled = sample.evidence, sample.labelled
    reached, answered = ~labelled.failed, evidence.lists.lengths > 0
    findings: list[Finding] = []
    if _has_both(labelled.is_member[reached]):
        findings += _errors(evidence.lists.lengths[reached], labelled.is_member[reached], limit)
    if _has_both(labelled.is_member[answered]):
        served, is_member = evidence.take(np.flatnonzero(answered)), labelled.is_member[answered]
        unlike = ColdStartLikelihood.cause in pointed and not findings
        fallback = list(_fallback(served, is_member, cold_start, limit, unlike_members=unlike))
        if not fallback and not findings and SideInformation.cause in pointed:
            fallback = [pointed[SideInformation.cause]]
        findings += [*fallback, *_seen_items(served, is_member, limit)]
    return findings


def _has_both(is_member: Flags) -> bool:
    return bool(is_member.any() and not is_member.all())


def _fallback(
    evidence: Evidence,
    is_member: Flags,
    cold_start: ItemLists,
    limit: float,
    *,
    unlike_members: bool,
) -> Iterator[Finding]:
    served = _Rates.of(from_cold_start(evidence, cold_start), is_member)
    if served.sure_excess_in_non_members > limit:
        seen = f"{served} get what an empty account gets."
    elif unlike_members and len(cold_start) > 1 and served.non_members.low > 0.5:
        seen = "Non-members' lists are drawn as an empty account's are, and members' are not."
    else:
        return
    yield _finding(ColdStartLikelihood.cause, seen)


def _errors(lengths: Codes, is_member: Flags, limit: float) -> Iterator[Finding]:
    usual = max(float(np.median(lengths[is_member])), 1)
    short = _Rates.of(lengths < usual, is_member)
    if short.sure_excess_in_non_members > limit:
        seen = f"{short} get an error, no list, or fewer than the usual {usual:.0f} items."
        yield _finding(Response.cause, seen)


def _seen_items(evidence: Evidence, is_member: Flags, limit: float) -> Iterator[Finding]:
    repeats = evidence.histories.sums(evidence.lists.find(evidence.histories) >= 0) > 0
    split = _Rates.of(repeats, is_member)
    rarer, commoner = sorted((split.members, split.non_members), key=lambda rate: rate.value)
    if rarer.value <= _HARDLY_EVER and commoner.low - rarer.high > limit:
        yield Finding(
            code="seen-items",
            message=f"Seen items are removed for one group only: {split} are recommended "
            "something from their own history.",
            fix="Remove seen items for everybody, after any fallback, or for nobody.",
        )


def _marks(
    sample: Sample, reach: Interval, lists_explained: bool, by_id: bool
) -> Iterator[Finding]:
    parts = telling_parts(sample.replies, sample.labelled.is_member)
    if parts[0] == WITHOUT_HISTORY and not lists_explained and not by_id:
        yield Finding(
            code="id-bound-personalisation",
            message="Sent without a history, a member's id gets another list than a stranger's, "
            f"which identifies {reach.value:.0%} of members.",
            fix=f"{ONE_PATH} Do not look up a stored profile when a request has no history.",
        )
    parts = [part for part in parts if part != WITHOUT_HISTORY]
    # A field of each item changes whenever the list does.
    of_lists = [part for part in parts if part in OF_THE_LIST or "[]" in part or "length(" in part]
    fields = [part for part in parts if part not in of_lists]
    of_lists = [] if lists_explained else [part for part in of_lists if part != UNDER_ANOTHER_ID]
    if not set(of_lists) & set(OF_THE_LIST):
        fields, of_lists = fields + of_lists, []
    # A layout changes with any field, which is the more useful to name.
    fields.sort(key=lambda name: "layout" in name or "set of headers" in name)
    if fields:
        yield Finding(
            code="telling-field",
            message=f"The reply identifies {reach.value:.0%} of members by "
            f"{', and by '.join(fields[:_MOST_PARTS_NAMED])}.",
            fix="Send members and strangers the same status, headers and fields, from their first "
            "request on.",
        )
    if named := [part for part in of_lists if part in OF_THE_LIST]:
        yield Finding(
            code="telling-list",
            message=f"Members' lists differ from strangers' in {', and in '.join(named)}, which "
            f"identifies {reach.value:.0%} of members.",
            fix="Apply every rule that pins, sorts, filters or scores items to everybody alike.",
        )


def _non_members_exposed(
    causes: dict[str, Cause], judgement: Judgement, criteria: Criteria
) -> Iterator[Finding]:
    if not judgement.tprs:
        return
    exposed = strongest(judgement.labelled.swapped.tprs(criteria.fpr), criteria.fpr)
    if exposed.tpr.low > criteria.max_tpr:
        one_path = "Serve every stranger just as a member with the same history is served."
        yield Finding(
            code="non-members-exposed",
            unmet="everyone",
            message=f"An outsider can be sure that someone was not trained on: {exposed.attack} "
            f"picks out at least {at_least_percent(exposed.tpr.low, criteria.max_tpr)} of "
            f"non-members while mistaking {exact_percent(criteria.fpr)} of members for them.",
            fix=MEMORISED.fix if causes.get(exposed.attack) == MEMORISED else one_path,
        )
