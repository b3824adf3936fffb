"""One assessment: the measurements, the verdict, its causes, and who is exposed."""

import inspect
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import polars as pl

from recaudit.attacks.suite import Suite
from recaudit.auditing import combined, exposure
from recaudit.auditing.causes import find_causes, members_as_strangers, nobody_personalised
from recaudit.auditing.history_features import HistoryFeatures
from recaudit.auditing.judging import Criteria, Judgement, judge
from recaudit.auditing.measuring import measure
from recaudit.auditing.numbers import at_least_percent
from recaudit.auditing.results import Assessment, AttackResult, Deletion, Finding
from recaudit.auditing.trial import Trial
from recaudit.data import Codes, Evidence, Flags, Floats, Knowledge
from recaudit.stats.sampling import sample_groups

_MOST_EXAMINED_A_GROUP = 20_000
"""The control and the search for causes need users' rows, and so look at a sample."""


@dataclass(frozen=True, eq=False)
class Observations:
    """What was made of each audited user, labels unseen."""

    suite: Suite
    scores: dict[str, Floats]
    activity: Floats
    evidence: Callable[[Codes], Evidence]
    """Fetches the rows of some users."""
    knowledge: Knowledge
    probed: bool
    cold_start_estimated: bool


@dataclass(frozen=True, eq=False)
class Truth:
    """What the auditor knows of each audited user, and the attacks do not."""

    is_member: Flags
    erased: Flags
    """These users belong to neither group."""
    failed: Flags
    attributes: pl.DataFrame | None = None


def assess(observed: Observations, truth: Truth, criteria: Criteria) -> Assessment:
    grouped = np.flatnonzero(~truth.erased)
    trial, judgement, causes = _hear(observed, truth, truth.is_member, grouped, criteria)

    blockers, deletion = [], None
    if observed.cold_start_estimated and set(observed.scores) == {"shadow-free"}:
        blockers.append(_ESTIMATE_ALONE)
    if judgement.verdict == "pass" and any(finding.kind == "cause" for finding in causes):
        blockers.append(_CAUSE_UNMEASURED)
    if truth.erased.any():
        # The same judgement, with the erased users in the members' place.
        _, erasure, _ = _hear(
            observed, truth, truth.erased, np.flatnonzero(~truth.is_member), criteria
        )
        erased = int(truth.erased.sum())
        deletion = Deletion(erased=erased, worst=erasure.worst, verdict=erasure.verdict)
        if deletion.verdict == "fail":
            blockers.append(_still_there(deletion, criteria))

    notes = [*judgement.findings, *nobody_personalised(observed.knowledge)]
    assessment = Assessment(
        verdict="inconclusive" if judgement.verdict == "pass" and blockers else judgement.verdict,
        scope="queries" if observed.probed else "lists",
        max_tpr=criteria.max_tpr,
        users=trial.groups,
        worst=judgement.worst,
        findings=[*causes, *blockers, *notes],
        attacks=_measure_all(observed.suite, trial, judgement, criteria.fpr),
        control=judgement.control,
        deletion=deletion,
    )
    if not len(judgement.rows):
        return assessment
    rows = grouped[judgement.rows]
    attributes = None if truth.attributes is None else truth.attributes[rows]
    exposed = {
        "subgroups": exposure.subgroups(
            judgement.trial, judgement.worst, observed.activity[rows], attributes
        ),
        "precision": exposure.precision(judgement.worst, criteria.prior),
        "epsilon": exposure.epsilon(judgement.trial),
    }
    return assessment.model_copy(update=exposed)


def _hear(
    observed: Observations, truth: Truth, sought: Flags, users: Codes, criteria: Criteria
) -> tuple[Trial, Judgement, list[Finding]]:
    """Judge whether the ``sought`` users can be told from the other ``users``, and find out why."""
    trial = Trial(observed.scores, sought, truth.failed).take(users)
    examined = sample_groups(trial.is_member, _MOST_EXAMINED_A_GROUP, criteria.seed)
    evidence = observed.evidence(users[examined])
    attributes = None if truth.attributes is None else truth.attributes[users[examined]]
    features = HistoryFeatures.of(evidence, observed.knowledge, attributes)
    judgement = judge(trial, observed.activity[users], examined, features, criteria)
    if len(judgement.rows):
        alike = np.flatnonzero(np.isin(examined, judgement.rows))
        evidence, examined = evidence.take(alike), examined[alike]
    cold_start = observed.knowledge.cold_start
    causes = find_causes(evidence, trial.take(examined), cold_start, judgement.reaches, criteria)
    if judgement.verdict != "fail" and not observed.cold_start_estimated:
        members = evidence.take(np.flatnonzero(trial.is_member[examined]))
        causes += members_as_strangers(members, cold_start, criteria.max_tpr)
    return trial, judgement, causes


def _measure_all(
    suite: Suite, trial: Trial, judgement: Judgement, fpr: float
) -> dict[str, AttackResult]:
    results = {
        name: measure(
            trial,
            name,
            description=(inspect.getdoc(attack) or "").partition("\n")[0],
            threshold=getattr(attack, "threshold", None),
            fpr=fpr,
        )
        for name, attack in suite.attacks.items()
    }
    if combined.COMBINED in judgement.trial.scores:
        results[combined.COMBINED] = measure(
            judgement.trial,
            combined.COMBINED,
            description=combined.DESCRIPTION,
            threshold=None,
            fpr=fpr,
        )
    return results


def _still_there(deletion: Deletion, criteria: Criteria) -> Finding:
    reach = at_least_percent(deletion.worst.tpr.low, criteria.max_tpr)
    return Finding(
        code="erased-users-remain",
        message=f"Erased users still stand out: {deletion.worst.attack} tells at least {reach} of "
        "them from people who were never trained on.",
        fix="Retrain without them, and clear their stored lists and vectors.",
    )


_ESTIMATE_ALONE = Finding(
    kind="caveat",
    code="estimate-alone",
    message="The shadow-free attack with an estimated cold-start list cannot clear a system.",
    fix="Give --cold-start, or run the other attacks too.",
)

_CAUSE_UNMEASURED = Finding(
    kind="caveat",
    code="cause-unmeasured",
    message="The groups are plainly served differently, so the system cannot be cleared, although "
    "no attack that ran identifies enough members to fail it.",
    fix="Remove the cause, run all the attacks, and check that the labels are this model's.",
)
