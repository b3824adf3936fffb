"""Findings that name the cause of a leak, each with its evidence and its fix."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from recaudit.attacks.cold_start_likelihood import before_refill, offer_rates
from recaudit.auditing.judging import Criteria
from recaudit.auditing.measuring import share
from recaudit.auditing.results import Finding, Interval
from recaudit.auditing.trial import Trial, Try
from recaudit.data import Codes, Evidence, Flags, ItemLists, Knowledge

_MOSTLY = 0.95
_HARDLY_EVER = 0.01
_ONE_PATH = "Serve members and strangers by one path, from the history alone."


@dataclass(frozen=True)
class _Split:
    """How common something is in each group."""

    members: Interval
    non_members: Interval

    @classmethod
    def of(cls, flags: Flags, is_member: Flags) -> "_Split":
        return cls(share(flags[is_member]), share(flags[~is_member]))

    @property
    def sure_excess_in_non_members(self) -> float:
        return self.non_members.low - self.members.high

    def __str__(self) -> str:
        return (
            f"{self.non_members.value:.0%} of non-members and {self.members.value:.0%} of members"
        )


def find_causes(
    evidence: Evidence,
    trial: Trial,
    cold_start: ItemLists,
    reaches: dict[Try, Interval],
    criteria: Criteria,
) -> list[Finding]:
    """``evidence`` has the rows of ``trial``."""
    limit = criteria.max_tpr
    leaks = {key: reach for key, reach in reaches.items() if reach.low > limit}
    reached, answered = ~trial.failed, evidence.lists.lengths > 0
    findings: list[Finding] = []
    if _has_both(trial.is_member[reached]):
        findings += _errors(evidence.lists.lengths[reached], trial.is_member[reached], limit)
    if _has_both(trial.is_member[answered]):
        served, is_member = evidence.take(np.flatnonzero(answered)), trial.is_member[answered]
        unlike = Try("cold-start-likelihood", False) in leaks and not findings
        fallback = list(_fallback(served, is_member, cold_start, limit, unlike_members=unlike))
        if not fallback and not findings:
            fallback = list(_side_information(leaks))
        findings += [*fallback, *_seen_items(served, is_member, limit)]
    return [*findings, *_id_bound(leaks), *_memorised(leaks)]


def nobody_personalised(knowledge: Knowledge) -> Iterator[Finding]:
    """Such a system leaks nothing, but is more often a sign that ids were not recognised."""
    cold_start = knowledge.cold_start
    if _is_one_list(cold_start) and _from_cold_start(knowledge.sample, cold_start).all():
        yield Finding(
            kind="caveat",
            code="nobody-personalised",
            message="Even members get only items that an empty account gets.",
            fix="If they should get lists of their own, check that the recommender recognises "
            "their ids, as text or as numbers.",
        )


def members_as_strangers(members: Evidence, cold_start: ItemLists, limit: float) -> list[Finding]:
    """Labels from another training run hide any leak, and this is their only trace."""
    if not len(members) or not _is_one_list(cold_start):
        return []
    served = share(_from_cold_start(members, cold_start))
    if served.low <= limit or served.value == 1:
        return []
    return [
        Finding(
            kind="caveat",
            code="members-get-fallback",
            message=f"{served.value:.0%} of members get what an empty account gets. If every user "
            "who was trained on should get a list of their own, the labels are wrong, and would "
            "hide a leak.",
            fix="Check that --members comes from the very split that this model was trained on.",
        )
    ]


def _is_one_list(accounts: ItemLists) -> bool:
    return bool(np.count_nonzero(accounts.item_counts()) == accounts.lengths.max(initial=0))


def _from_cold_start(evidence: Evidence, cold_start: ItemLists) -> Flags:
    """Whose list is made of items that empty accounts get."""
    offered = offer_rates(cold_start)
    head = before_refill(evidence, offered)
    return head.means(offered[head.items] > 0) >= _MOSTLY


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
    served = _Split.of(_from_cold_start(evidence, cold_start), is_member)
    if served.sure_excess_in_non_members > limit:
        seen = f"{served} get what an empty account gets."
    elif unlike_members and len(cold_start) > 1 and served.non_members.low > 0.5:
        seen = "Non-members' lists are drawn as an empty account's are, and members' are not."
    else:
        return
    yield Finding(
        code="popular-fallback",
        message=f"Users whom the model does not know get a default list. {seen}",
        fix=f"{_ONE_PATH} Shuffling the default list or mixing in random items is not enough.",
    )


def _errors(lengths: Codes, is_member: Flags, limit: float) -> Iterator[Finding]:
    usual = max(float(np.median(lengths[is_member])), 1)
    short = _Split.of(lengths < usual, is_member)
    if short.sure_excess_in_non_members > limit:
        yield Finding(
            code="errors-for-strangers",
            message=f"{short} get an error, no list, or fewer than the usual {usual:.0f} items.",
            fix="Answer every user with a list of the same length, known to the model or not.",
        )


def _seen_items(evidence: Evidence, is_member: Flags, limit: float) -> Iterator[Finding]:
    repeats = evidence.histories.sums(evidence.lists.find(evidence.histories) >= 0) > 0
    split = _Split.of(repeats, is_member)
    rarer, commoner = sorted((split.members, split.non_members), key=lambda rate: rate.value)
    if rarer.value <= _HARDLY_EVER and commoner.low - rarer.high > limit:
        yield Finding(
            code="seen-items",
            message=f"Seen items are removed for one group only: {split} are recommended "
            "something from their own history.",
            fix="Remove seen items for everybody, after any fallback, or for nobody.",
        )


def _side_information(leaks: dict[Try, Interval]) -> Iterator[Finding]:
    if reach := leaks.get(Try("side-information", False)):
        yield Finding(
            code="side-information-fallback",
            message="Users whom the model does not know are served from their attributes or "
            f"friends. Comparing with a like account identifies {reach.value:.0%} of members.",
            fix=_ONE_PATH,
        )


def _id_bound(leaks: dict[Try, Interval]) -> Iterator[Finding]:
    if reach := leaks.get(Try("id-swap", False)):
        yield Finding(
            code="id-bound-personalisation",
            message="One history gets a different list under a member's id than under a fresh "
            f"one, which identifies {reach.value:.0%} of members.",
            fix=f"{_ONE_PATH} Do not look up a stored user vector.",
        )


def _memorised(leaks: dict[Try, Interval]) -> Iterator[Finding]:
    probes = [Try(name, False) for name in ("item-probe", "prefix-probe")]
    if reaches := [leaks[probe].value for probe in probes if probe in leaks]:
        yield Finding(
            code="memorised-co-occurrences",
            message="Submitting part of a member's history brings back the rest of it, which "
            f"identifies {max(reaches):.0%} of members.",
            fix="Ignore item pairs that only a few users share, or regularise the model more.",
        )
