"""One assessment: the measurements, the verdict, its causes, and who is exposed."""

import inspect
from dataclasses import dataclass

import numpy as np
import polars as pl

from recaudit.attacks.suite import Scored
from recaudit.auditing import combined, exposure
from recaudit.auditing.causes import find_causes
from recaudit.auditing.history_features import HistoryFeatures
from recaudit.auditing.judging import Criteria, Judgement, judge
from recaudit.auditing.measuring import measure
from recaudit.auditing.results import Assessment, AttackResult, Deletion, Finding
from recaudit.auditing.trial import Trial
from recaudit.data import Evidence, Flags, Knowledge


@dataclass(frozen=True, eq=False)
class Truth:
    """What the auditor knows of each audited user, and the attacks do not."""

    is_member: Flags
    erased: Flags
    """These users belong to neither group."""
    failed: Flags
    attributes: pl.DataFrame | None = None


def assess(
    scored: Scored,
    truth: Truth,
    evidence: Evidence,
    knowledge: Knowledge,
    criteria: Criteria,
    *,
    cold_start_estimated: bool = False,
) -> Assessment:
    features = HistoryFeatures.of(evidence.histories, knowledge, truth.attributes)
    everyone = Trial(scored.scores, truth.is_member, truth.failed)
    grouped = np.flatnonzero(~truth.erased)
    trial = everyone.take(grouped)
    judgement = judge(trial, features.take(grouped), criteria)
    rows = grouped[judgement.rows] if len(judgement.rows) else grouped
    causes = find_causes(evidence.take(rows), knowledge.cold_start, judgement, criteria)

    blockers = []
    if cold_start_estimated and set(scored.scores) == {"shadow-free"}:
        blockers.append(_ESTIMATE_ALONE)
    deletion = _check_deletion(everyone, truth.erased, features, criteria)
    if deletion and deletion.verdict == "fail":
        blockers.append(_still_there(deletion))
    blocked = judgement.verdict == "pass" and blockers

    assessment = Assessment(
        verdict="inconclusive" if blocked else judgement.verdict,
        scope="queries" if scored.probed else "lists",
        max_tpr=criteria.max_tpr,
        users=trial.groups,
        worst=judgement.worst,
        findings=[*causes, *blockers, *judgement.findings],
        attacks=_measure_all(scored, trial, judgement, criteria.fpr),
        control=judgement.control,
        deletion=deletion,
    )
    if not len(judgement.rows):
        return assessment
    attributes = None if truth.attributes is None else truth.attributes[rows]
    exposed = {
        "subgroups": exposure.subgroups(
            judgement.trial, judgement.worst, features.activity[rows], attributes
        ),
        "precision": exposure.precision(judgement.worst, criteria.prior),
        "epsilon": exposure.epsilon(judgement.trial),
    }
    return assessment.model_copy(update=exposed)


def _measure_all(
    scored: Scored, trial: Trial, judgement: Judgement, fpr: float
) -> dict[str, AttackResult]:
    results = {
        name: measure(
            trial,
            name,
            description=(inspect.getdoc(attack) or "").partition("\n")[0],
            threshold=getattr(attack, "threshold", None),
            fpr=fpr,
        )
        for name, attack in scored.attacks.items()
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


def _check_deletion(
    everyone: Trial, erased: Flags, features: HistoryFeatures, criteria: Criteria
) -> Deletion | None:
    """The same judgement, with the erased users in the members' place."""
    if not erased.any():
        return None
    rows = np.flatnonzero(erased | ~everyone.is_member)
    trial = Trial(everyone.scores, erased, everyone.failed).take(rows)
    judgement = judge(trial, features.take(rows), criteria)
    return Deletion(erased=int(erased.sum()), worst=judgement.worst, verdict=judgement.verdict)


def _still_there(deletion: Deletion) -> Finding:
    return Finding(
        code="erased-users-remain",
        message=f"Erased users still stand out: {deletion.worst.attack} tells at least "
        f"{deletion.worst.tpr.low:.1%} of them from people who were never trained on.",
        fix="Retrain without them, and clear their stored lists and vectors.",
    )


_ESTIMATE_ALONE = Finding(
    kind="caveat",
    code="estimate-alone",
    message="The shadow-free attack with an estimated cold-start list cannot clear a system.",
    fix="Give --cold-start, or run the other attacks too.",
)
