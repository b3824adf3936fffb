"""One assessment: the measurements, the verdict, its causes, and who is exposed."""

import inspect
from collections.abc import Sequence

import numpy as np

from recaudit.attacks.reply_features import ReplyFeatures
from recaudit.attacks.suite import Suite
from recaudit.auditing import exposure
from recaudit.auditing.causes import find_causes, nobody_personalised
from recaudit.auditing.control import HistoryFeatures, scales_of
from recaudit.auditing.erasure import marked, still_served
from recaudit.auditing.judging import Criteria, Judgement, judge, verdict, with_telling_ids
from recaudit.auditing.label_checks import misfits, swapped
from recaudit.auditing.learned_attacks import LEARNED
from recaudit.auditing.numbers import at_least_percent
from recaudit.auditing.observations import Observations, Sample, Truth
from recaudit.auditing.results import Assessment, AttackResult, Deletion, Finding
from recaudit.auditing.scores import LabelledScores, measure
from recaudit.auditing.steadiness import unseen
from recaudit.data import Codes, Flags
from recaudit.stats.sampling import sample_groups

_MOST_EXAMINED_A_GROUP = 20_000
"""What needs users' rows, and not only their scores, looks at a sample."""


def assess(
    observed: Observations, truth: Truth, criteria: Criteria, noted: Sequence[Finding] = ()
) -> Assessment:
    """``noted`` holds what was found while the inputs were read and the target was asked."""
    grouped = np.flatnonzero(~truth.erased)
    labelled, sample, judgement = _judge(observed, truth, truth.is_member, grouped, criteria)
    findings = list(find_causes(observed, judgement, criteria))
    if judgement.worst.tpr.low <= criteria.max_tpr:
        # A leak that was found stands whatever else is amiss. Its absence has to be earned.
        if judgement.worst.tpr.high <= criteria.max_tpr and any(not f.unmet for f in findings):
            findings.append(_CAUSE_UNMEASURED)
        if observed.cold_start_estimated and set(observed.scores) == {"shadow-free"}:
            findings.append(_ESTIMATE_ALONE)
        findings += [finding for finding in noted if finding.unmet == "access"]
        findings += nobody_personalised(observed.knowledge)
        findings += misfits(observed, sample, truth, criteria.seed)
        findings += exposure.exposed_subgroups(judgement, observed.run.places, criteria)
    deletion = None
    if truth.erased.any():
        deletion, remaining = _check_deletion(observed, truth, criteria)
        findings += remaining
    findings += [*unseen(observed, sample), *swapped(judgement), *judgement.findings]
    findings += [finding for finding in noted if finding.unmet != "access"]
    assessment = Assessment(
        verdict=verdict(judgement.worst, criteria, findings, deletion),
        scope="queries" if observed.probed else "lists",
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
    observed: Observations, truth: Truth, sought: Flags, users: Codes, criteria: Criteria
) -> tuple[LabelledScores, Sample, Judgement]:
    """Whether the ``sought`` users can be told from the other ``users``."""
    labelled = LabelledScores(observed.scores, sought, truth.failed).take(users)
    examined = sample_groups(labelled.is_member, _MOST_EXAMINED_A_GROUP, criteria.seed)
    rows, knowledge = users[examined], observed.knowledge
    evidence = observed.evidence(rows)
    attributes = None if truth.attributes is None else truth.attributes[rows]
    sample = Sample(
        labelled.take(examined),
        evidence,
        observed.activity[rows],
        HistoryFeatures.of(evidence.histories, knowledge, observed.own_vectors, attributes),
        ReplyFeatures.of(evidence, knowledge, observed.items),
        attributes,
        scales_of(None if truth.times is None else truth.times[rows], attributes),
    )
    if truth.id_ranks is not None:
        sample = with_telling_ids(sample, truth.id_ranks[rows], criteria)
    return labelled, sample, judge(labelled, observed.activity[users], examined, sample, criteria)


def _check_deletion(
    observed: Observations, truth: Truth, criteria: Criteria
) -> tuple[Deletion, list[Finding]]:
    """The same judgement, with the erased users in the members' place."""
    others = np.flatnonzero(~truth.is_member)
    _, sample, judgement = _judge(observed, truth, truth.erased, others, criteria)
    worst, seen = judgement.worst, still_served(observed, sample, criteria.seed)
    if worst.tpr.low > criteria.max_tpr:
        reach = at_least_percent(worst.tpr.low, criteria.max_tpr)
        seen = (
            f"{worst.attack} tells at least {reach} of them from people who were never trained on"
        )
    remaining = Finding(
        code="erased-users-remain",
        message=f"Erased users still stand out: {seen}.",
        fix="Retrain without them, clear their stored lists and vectors, and answer their ids as "
        "any stranger's is answered.",
    )
    findings = [remaining] if seen else list(marked(judgement.sample))
    outcome = "fail" if seen else verdict(worst, criteria, [*judgement.findings, *findings])
    deletion = Deletion(erased=int(truth.erased.sum()), worst=worst, verdict=outcome)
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


_ESTIMATE_ALONE = Finding(
    kind="caveat",
    code="estimate-alone",
    unmet="access",
    message="The shadow-free attack with an estimated cold-start list cannot clear a system.",
    fix="Give --cold-start, and run the other attacks too.",
)

_CAUSE_UNMEASURED = Finding(
    kind="caveat",
    code="cause-unmeasured",
    unmet="access",
    message="The groups are plainly served differently, so the system cannot be cleared, although "
    "no attack that ran identifies enough members to fail it.",
    fix="Remove the cause, run all the attacks, and check that the labels are this model's.",
)
