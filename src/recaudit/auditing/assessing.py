"""One assessment: the measurements, the verdict, its causes, and who is exposed."""

import inspect
from collections.abc import Sequence

import numpy as np

from recaudit.attacks.reply_features import ReplyFeatures
from recaudit.attacks.suite import Suite
from recaudit.auditing import exposure
from recaudit.auditing.causes import find_causes, nobody_personalised
from recaudit.auditing.challenge import Challenge, Group
from recaudit.auditing.control import HistoryFeatures, scales_of
from recaudit.auditing.erasure import marked, still_served
from recaudit.auditing.findings import Finding, caveat
from recaudit.auditing.judging import (
    ERASED_USERS_REMAIN,
    Criteria,
    Judgement,
    judge,
    verdict,
    with_telling_ids,
)
from recaudit.auditing.label_checks import misfits, swapped
from recaudit.auditing.learned_attacks import LEARNED
from recaudit.auditing.numbers import at_least_percent
from recaudit.auditing.observations import Observations, Sample
from recaudit.auditing.results import Assessment, AttackResult, Deletion
from recaudit.auditing.scores import LabelledScores, measure
from recaudit.auditing.steadiness import unseen
from recaudit.stats.sampling import sample_groups

_MOST_EXAMINED_A_GROUP = 20_000
"""What needs users' rows, and not only their scores, looks at a sample."""


def assess(
    observed: Observations, challenge: Challenge, criteria: Criteria, noted: Sequence[Finding] = ()
) -> Assessment:
    """``noted`` holds what was found while the inputs were read and the target was asked."""
    labelled, sample, judgement = _judge(observed, challenge, Group.MEMBERS, criteria)
    findings = list(find_causes(observed, judgement, criteria))
    if judgement.worst.tpr.low <= criteria.max_tpr:
        # A leak that was found stands whatever else is amiss. Its absence has to be earned.
        if judgement.worst.tpr.high <= criteria.max_tpr and any(not f.unmet for f in findings):
            findings.append(_CAUSE_UNMEASURED)
        findings += [finding for finding in noted if finding.unmet == "access"]
        findings += nobody_personalised(observed.knowledge)
        findings += misfits(observed, sample, challenge, criteria.seed)
        findings += exposure.exposed_subgroups(judgement, observed.run.places, criteria)
    deletion = None
    if challenge.flags(Group.ERASED_USERS).any():
        deletion, remaining = _check_deletion(observed, challenge, criteria)
        findings += remaining
    findings += [*unseen(observed, sample), *swapped(observed, judgement), *judgement.findings]
    findings += [finding for finding in noted if finding.unmet != "access"]
    assessment = Assessment(
        verdict=verdict(judgement.worst, criteria, findings),
        scope=observed.scope,
        max_tpr=criteria.max_tpr,
        users=labelled.groups,
        worst=judgement.worst,
        findings=findings,
        attacks=_measure_all(observed.suite, labelled, judgement, criteria.fpr),
        control=judgement.control,
        deletion=deletion,
    )
    if not judgement.tprs:
        return assessment
    exposed = {
        "subgroups": exposure.subgroups(judgement),
        "precision": exposure.precision(judgement.worst, criteria.prior),
        "epsilon": exposure.epsilon(judgement.labelled),
    }
    return assessment.model_copy(update=exposed)


def _judge(
    observed: Observations, challenge: Challenge, group: Group, criteria: Criteria
) -> tuple[LabelledScores, Sample, Judgement]:
    """Whether the users of one group can be told from the non-members."""
    sought, times = challenge.flags(group), challenge.histories.times
    users = np.flatnonzero(sought | challenge.flags(Group.NON_MEMBERS))
    labelled = LabelledScores(observed.scores, sought, observed.failed).take(users)
    examined = sample_groups(labelled.is_member, _MOST_EXAMINED_A_GROUP, criteria.seed)
    rows, knowledge = users[examined], observed.knowledge
    evidence = observed.evidence(rows)
    attributes = None if observed.attributes is None else observed.attributes[rows]
    sample = Sample(
        labelled.take(examined),
        evidence,
        observed.activity[rows],
        HistoryFeatures.of(evidence.histories, knowledge, observed.own_vectors, attributes),
        ReplyFeatures.of(evidence, knowledge),
        attributes,
        scales_of(None if times is None else times[challenge.rows[rows]], attributes),
    )
    if evidence.fields is not None:
        sample = with_telling_ids(sample, challenge.users.ids().rank().to_numpy()[rows], criteria)
    return labelled, sample, judge(labelled, observed.activity[users], examined, sample, criteria)


def _check_deletion(
    observed: Observations, challenge: Challenge, criteria: Criteria
) -> tuple[Deletion, list[Finding]]:
    """The same judgement, with the erased users in the members' place."""
    labelled, sample, judgement = _judge(observed, challenge, Group.ERASED_USERS, criteria)
    worst, seen = judgement.worst, still_served(observed, sample, criteria.seed)
    if worst.tpr.low > criteria.max_tpr:
        reach = at_least_percent(worst.tpr.low, criteria.max_tpr)
        seen = (
            f"{worst.attack} tells at least {reach} of them from people who were never trained on"
        )
    remaining = Finding(
        code=ERASED_USERS_REMAIN,
        message=f"Erased users still stand out: {seen}.",
        fix="Retrain without them, clear their stored lists and vectors, and answer their ids as "
        "any stranger's is answered.",
    )
    findings = [remaining] if seen else list(marked(judgement.sample))
    outcome = verdict(worst, criteria, [*judgement.findings, *findings])
    deletion = Deletion(erased=labelled.groups.members, worst=worst, verdict=outcome)
    return deletion, findings


def _measure_all(
    suite: Suite, labelled: LabelledScores, judgement: Judgement, fpr: float
) -> dict[str, AttackResult]:
    results = {
        name: measure(
            labelled,
            name,
            description=(inspect.getdoc(attack) or "").partition("\n")[0],
            threshold=getattr(attack, "threshold", None),
            fpr=fpr,
        )
        for name, attack in suite.attacks.items()
    }
    for name, folds in judgement.labelled.folds.items():
        fitted = judgement.labelled.take(np.flatnonzero(folds >= 0))
        results[name] = measure(fitted, name, description=LEARNED[name], threshold=None, fpr=fpr)
    return results


_CAUSE_UNMEASURED = caveat(
    code="cause-unmeasured",
    unmet="access",
    message="The groups are plainly served differently, so the system cannot be cleared, although "
    "no attack that ran identifies enough members to fail it.",
    fix="Remove the cause, run all the attacks, and check that the labels are this model's.",
)
