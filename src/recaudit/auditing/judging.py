"""From scores and labels to a verdict, by rules that each prevent a wrong one."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from recaudit.auditing.combined import with_combined
from recaudit.auditing.control import run_control
from recaudit.auditing.cross_fitting import FEWEST_USERS
from recaudit.auditing.history_features import HistoryFeatures
from recaudit.auditing.numbers import at_least_percent, exact_percent, percent_range
from recaudit.auditing.results import Control, Finding, Interval, Verdict, Worst
from recaudit.auditing.trial import Trial, Try, strongest
from recaudit.data import Codes, Floats

_SMALLEST_MATCHED_SHARE = 0.5
USERS_TO_PASS = 15
"""Divided by the FPR: about the size of each group with which a leak-free system passes."""


@dataclass(frozen=True)
class Criteria:
    fpr: float = 0.01
    max_tpr: float = 0.05
    seed: int = 0
    combined: bool = True
    prior: float = 0.1


@dataclass(frozen=True)
class Judgement:
    verdict: Verdict
    worst: Worst
    control: Control | None
    findings: list[Finding]
    rows: Codes
    """The users judged: all of them, the matched ones, or none."""
    trial: Trial
    """Their scores, or everybody's if none could be judged."""
    reaches: dict[Try, Interval]
    """Empty if nobody could be judged."""


def judge(
    trial: Trial, activity: Floats, examined: Codes, features: HistoryFeatures, criteria: Criteria
) -> Judgement:
    """``features`` describe the rows ``examined``, a sample of each group."""
    control: Control | None = None
    rows: Codes = np.empty(0, np.int64)
    if min(trial.groups.members, trial.groups.non_members) >= FEWEST_USERS:
        control, alike = run_control(
            features, trial.is_member[examined], criteria.fpr, criteria.seed
        )
        rows = examined[alike] if control.groups_differ else np.arange(len(trial.is_member))
    if not len(rows):
        return _unjudged(trial, control, criteria)
    judged = trial.take(rows)
    if criteria.combined:
        judged = with_combined(judged, activity[rows], criteria.seed)
    reaches = judged.reaches(criteria.fpr)
    worst = strongest(reaches, criteria.fpr)
    blockers = [*_non_members_exposed(judged, criteria), *_left_out(trial.take(examined), judged)]
    verdict: Verdict = "inconclusive"
    if worst.tpr.low > criteria.max_tpr:
        verdict = "fail"
    elif worst.tpr.high <= criteria.max_tpr and not blockers:
        verdict = "pass"
    notes = [*_matching(control), *_outages(judged)]
    if verdict == "inconclusive" and worst.tpr.high > criteria.max_tpr:
        notes.append(_undecided(worst, criteria))
    return Judgement(verdict, worst, control, blockers + notes, rows, judged, reaches)


def _unjudged(trial: Trial, control: Control | None, criteria: Criteria) -> Judgement:
    """Whatever the attacks measure here may be the groups' difference, so nothing is bounded."""
    seen = strongest(trial.reaches(criteria.fpr), criteria.fpr)
    worst = seen.model_copy(update={"tpr": Interval(value=seen.tpr.value, low=0, high=1)})
    too_few = Finding(
        kind="caveat",
        code="too-few-users",
        message=f"With under {FEWEST_USERS} users in a group, nothing can be concluded.",
        fix=_more_users(criteria),
    )
    findings = [too_few] if control is None else list(_matching(control))
    return Judgement("inconclusive", worst, control, findings, np.empty(0, np.int64), trial, {})


def _non_members_exposed(trial: Trial, criteria: Criteria) -> Iterator[Finding]:
    exposed = strongest(trial.swapped.reaches(criteria.fpr), criteria.fpr)
    if exposed.tpr.low > criteria.max_tpr:
        yield Finding(
            code="non-members-exposed",
            message=f"An outsider can be sure that someone was not trained on: {exposed.attack} "
            f"picks out at least {at_least_percent(exposed.tpr.low, criteria.max_tpr)} of "
            f"non-members while mistaking {exact_percent(criteria.fpr)} of members for them.",
            fix="Serve every stranger just as a member with the same history is served.",
        )


def _left_out(examined: Trial, judged: Trial) -> Iterator[Finding]:
    smaller = min(examined.groups.members, examined.groups.non_members)
    if judged.groups.members < _SMALLEST_MATCHED_SHARE * smaller:
        yield Finding(
            kind="caveat",
            code="few-matched",
            message="Most users have no counterpart in the other group. The matched ones can "
            "show a leak, but cannot clear the system for the rest.",
        )
    if np.isnan(list(examined.scores.values())).all(axis=0).mean() > 0.5:
        yield Finding(
            kind="caveat",
            code="few-scored",
            message="No attack could score most of the users, so the system cannot be cleared.",
            fix="Run all the attacks, with auxiliary data or vectors that cover the catalogue.",
        )


def _matching(control: Control | None) -> Iterator[Finding]:
    if control is None or not control.groups_differ:
        return
    outcome = (
        f"The verdict rests on {control.matched.members:,} members matched with as many "
        "non-members whose histories look alike."
        if control.matched
        else "They overlap too little to be matched, so no attack's success can be put down to "
        "training."
    )
    yield Finding(
        kind="caveat",
        code="groups-differ",
        message="Members and non-members differ in their histories alone "
        f"(AUC {control.auc.value:.2f} without any list). {outcome}",
        fix="Hold out a random group before the next training run, with `recaudit split`.",
    )


def _outages(trial: Trial) -> Iterator[Finding]:
    if lost := int(trial.failed.sum()):
        yield Finding(
            kind="caveat",
            code="requests-failed",
            message=f"Requests for {lost:,} users failed despite retries. The bounds allow for "
            "any answers that they might have got.",
            fix="Run again when the target is healthy, or at a lower rate.",
        )


def _undecided(worst: Worst, criteria: Criteria) -> Finding:
    return Finding(
        kind="caveat",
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
