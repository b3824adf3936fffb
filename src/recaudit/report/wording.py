"""The verdict in words, shared by the page, the Markdown summary and the terminal."""

from dataclasses import dataclass

from recaudit.auditing.findings import Condition, Finding
from recaudit.auditing.numbers import exact_percent, percent, percent_range, whole
from recaudit.auditing.results import Scope, Verdict, Worst
from recaudit.report.content import Content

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
_ERASED_REMAIN = "An outsider can still tell that erased users were known to this recommender."
_UNMET: dict[Condition, str] = {
    "seen": "the system was not properly seen",
    "labels": "the labels may not fit this system",
    "access": "the attacker lacked something that an outsider has",
    "everyone": "some people are not cleared",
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
    obstacles: list[tuple[str, Finding]]
    """What keeps an inconclusive audit from a pass: a heading for each such finding."""
    findings: list[Finding]
    """All the others."""
    evidence: str
    judged: str
    attacker_holds: str
    untried: str | None
    """Why a result from lists alone may understate the leak."""
    deletion: str | None
    no_proof: str = NO_PROOF


def word(report: Content) -> Wording:
    is_open = report.verdict == "inconclusive"
    by_erasure = report.verdict == "fail" and report.worst.tpr.low <= report.max_tpr
    return Wording(
        heading=verdict_with_scope(report.verdict, report.scope),
        answer=_ERASED_REMAIN if by_erasure else _ANSWERS[report.verdict],
        obstacles=[
            (f"No pass, because {_UNMET[finding.unmet]}", finding)
            for finding in report.findings
            if is_open and finding.unmet
        ],
        findings=[finding for finding in report.findings if not (is_open and finding.unmet)],
        evidence=_evidence(report.worst, report.verdict, report.max_tpr, "members"),
        judged=_judged(report),
        attacker_holds=_ATTACKER_HOLDS[report.scope],
        untried=_untried(report),
        deletion=_deletion(report),
    )


def verdict_with_scope(verdict: Verdict, scope: Scope) -> str:
    return f"{verdict.capitalize()} (scope: {_SCOPES[scope]})"


def tpr_in_words(report: Content, name: str, fpr: float) -> tuple[str, list[str]]:
    """A table's entry for an attack at one FPR: the figure, and the notes that go with it.

    The strongest attack has the verdict's figures, so that a page never gives it two intervals.
    """
    attack, worst, limit = report.attacks[name], report.worst, report.max_tpr
    if name == worst.attack and fpr == worst.fpr:
        return percent(worst.tpr.value, limit), [percent_range(worst.tpr, limit)]
    if name == worst.attack and worst.reversed:
        return "not measured", []
    rate = next((rate for rate in attack.tpr_at_fpr if rate.fpr == fpr), None)
    if rate is None:
        return "not measured", []
    needed = rate.non_members_needed
    shortfall = [f"needs {whole(needed)} non-members"] if needed else []
    if rate.value is None:
        return "too few users", shortfall
    return percent(rate.value, limit), [percent_range(rate, limit), *shortfall]


def _evidence(worst: Worst, verdict: Verdict, limit: float, people: str) -> str:
    name = f"{worst.attack}, with its score reversed" if worst.reversed else worst.attack
    found = f"{percent(worst.tpr.value, limit)} of {people}"
    flagging = f"while wrongly flagging {exact_percent(worst.fpr)} of non-members"
    the_limit = f"the limit of {exact_percent(limit)}"
    if (worst.tpr.low, worst.tpr.high) == (0, 1):
        return (
            f"The strongest attack ({name}) seems to identify {found} {flagging}, but on these "
            f"users its true rate could be anything from 0% to 100%, above or within {the_limit}."
        )
    measured = (
        f"The strongest attack ({name}) identifies {found} "
        f"(95% interval {percent_range(worst.tpr, limit)}) {flagging}."
    )
    if worst.tpr.low <= limit < worst.tpr.high:
        return f"{measured} The interval spans {the_limit}."
    side = "above" if worst.tpr.low > limit else "within"
    but = ", but another check leaves the verdict open" if verdict == "inconclusive" else ""
    if verdict == "fail" and side == "within":
        but = ", but erased users remain"
    return f"{measured} The whole interval is {side} {the_limit}{but}."


def _judged(report: Content) -> str:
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


def _untried(report: Content) -> str | None:
    if report.verdict == "fail" or report.scope == "queries":
        return None
    risk = "An attacker who can submit histories may learn far more than lists show."
    if not report.settings.get("target"):
        how = "audit the running system with --target"
    elif report.settings.get("queries") == 0:
        how = "raise --queries"
    elif any(finding.code == "attacks-limited" for finding in report.findings):
        how = "leave out --attacks"
    else:
        return f"Queries could not be tried: the target did not answer submitted histories. {risk}"
    return f"Queries were not tried. {risk} To try them, {how}."


def _deletion(report: Content) -> str | None:
    if not (deletion := report.deletion):
        return None
    evidence = _evidence(deletion.worst, deletion.verdict, report.max_tpr, "erased users")
    if deletion.verdict == "fail" and deletion.worst.tpr.low <= report.max_tpr:
        evidence = "Some of them are provably still served, as the findings show."
    return (
        f"{verdict_with_scope(deletion.verdict, report.scope)}, for {whole(deletion.erased)} "
        f"erased users. {evidence}"
    )
