"""The verdict in words, shared by the page, the Markdown summary and the terminal."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

from recaudit.auditing.results import Scope, Verdict, Worst
from recaudit.report.numbers import exact_percent, percent, percent_range, whole

if TYPE_CHECKING:
    from recaudit.report.model import Report

NO_PROOF = (
    "A pass proves neither anonymity nor legal compliance: it covers only the attacks, the users "
    "and the version of the system that were tested."
)

_ANSWERS: dict[Verdict, str] = {
    "fail": "An outsider can tell whose data trained this recommender.",
    "pass": "None of the attacks tried can tell whose data trained this recommender more often "
    "than the limit allows.",
    "inconclusive": "This audit does not settle whether an outsider can tell whose data trained "
    "this recommender.",
}
_SCOPES: dict[Scope, str] = {"lists": "lists only", "queries": "lists and queries"}
_ATTACKER_HOLDS: dict[Scope, str] = {
    "lists": "The attacker must already hold a person's history and the list of recommendations "
    "that they are shown.",
    "queries": "The attacker must already hold a person's history and the list of recommendations "
    "that they are shown, and be able to submit histories to the recommender.",
}


@dataclass(frozen=True)
class Wording:
    heading: str
    """The verdict with its scope, which never appear apart."""
    answer: str
    evidence: str
    judged: str
    attacker_holds: str
    untried: str | None
    """Why a result from lists alone may understate the leak."""
    deletion: str | None
    no_proof: str = NO_PROOF


def word(report: "Report") -> Wording:
    return Wording(
        heading=verdict_with_scope(report.verdict, report.scope),
        answer=_ANSWERS[report.verdict],
        evidence=_evidence(report.worst, report.verdict, report.max_tpr, "members"),
        judged=_judged(report),
        attacker_holds=_ATTACKER_HOLDS[report.scope],
        untried=_untried(report),
        deletion=_deletion(report),
    )


def verdict_with_scope(verdict: Verdict, scope: Scope) -> str:
    return f"{verdict.capitalize()} (scope: {_SCOPES[scope]})"


def _evidence(worst: Worst, verdict: Verdict, limit: float, people: str) -> str:
    name = f"{worst.attack}, with its score reversed" if worst.reversed else worst.attack
    return (
        f"The strongest attack ({name}) identifies {percent(worst.tpr.value, limit)} of {people} "
        f"(95% interval {percent_range(worst.tpr, limit)}) while wrongly flagging "
        f"{exact_percent(worst.fpr)} of non-members. {_against_limit(worst, verdict, limit)}"
    )


def _against_limit(worst: Worst, verdict: Verdict, limit: float) -> str:
    the_limit = f"the limit of {exact_percent(limit)}"
    if worst.tpr.low <= limit < worst.tpr.high:
        return f"The interval spans {the_limit}; more users would narrow it."
    side = "above" if worst.tpr.low > limit else "within"
    but = ", but a caveat keeps that from deciding the verdict" if verdict == "inconclusive" else ""
    return f"The whole interval is {side} {the_limit}{but}."


def _judged(report: "Report") -> str:
    tested = (
        f"Tested on {whole(report.users.members)} members (people whose data trained it) and "
        f"{whole(report.users.non_members)} non-members"
    )
    if report.control and (matched := report.control.matched):
        return (
            f"{tested}; the verdict rests on {whole(matched.members)} and "
            f"{whole(matched.non_members)} of them with similar histories."
        )
    return f"{tested}."


def _untried(report: "Report") -> str | None:
    if report.verdict == "fail" or report.scope == "queries":
        return None
    risk = "An attacker who can submit histories may learn far more than lists show."
    if report.settings.get("target"):
        return f"Queries could not be tried: the target did not answer submitted histories. {risk}"
    return f"Queries were not tried. {risk} To try them, audit the running system with --target."


def _deletion(report: "Report") -> str | None:
    if not (deletion := report.deletion):
        return None
    evidence = _evidence(deletion.worst, deletion.verdict, report.max_tpr, "erased users")
    return (
        f"{verdict_with_scope(deletion.verdict, report.scope)}, for {whole(deletion.erased)} "
        f"erased users. {evidence}"
    )
