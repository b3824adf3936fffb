"""Joining an assessment with the record of how it was made."""

import platform
from importlib.metadata import version

from recaudit.api.case import Case
from recaudit.api.ledger import Ledger
from recaudit.api.options import AuditOptions
from recaudit.attacks.suite import Suite
from recaudit.auditing.results import Assessment, Finding
from recaudit.data import Target
from recaudit.report.model import Report

_LIBRARIES = ("recaudit", "numpy", "scipy", "numba", "polars", "scikit-learn")


def build_report(
    assessment: Assessment,
    suite: Suite,
    case: Case,
    target: Target | None,
    options: AuditOptions,
    ledger: Ledger,
) -> Report:
    caveats = [Finding(kind="caveat", **caveat._asdict()) for caveat in ledger.caveats]
    names = options.attack_names
    if names and assessment.verdict != "fail":
        message = f"Only the attacks that were named ran: {', '.join(names)}."
        fix = "Leave out --attacks to run all that the inputs allow."
        caveats.append(Finding(kind="caveat", code="attacks-limited", message=message, fix=fix))
    learned_from = "auxiliary" if case.knowledge.has_auxiliary else "histories"
    settings: dict[str, str | float | None] = {
        "seed": options.seed,
        "top_n": options.top_n or int(case.knowledge.sample.lists.lengths.max()),
        "dimensions": case.knowledge.vectors.dimensions,
        "vectors": "given" if "item-vectors" in ledger.sources else f"SVD of the {learned_from}",
        "cold_start": "estimated" if case.cold_start_estimated else "given",
        "fpr": options.fpr,
        "max_tpr": options.max_tpr,
        "missing": options.missing,
        "trained_until": None if options.trained_until is None else str(options.trained_until),
    }
    if target is not None:
        settings |= {"target": type(target).__name__, "queries": options.queries}
    noted = assessment.model_copy(update={"findings": [*assessment.findings, *caveats]})
    return Report(
        **dict(noted),
        label=options.label or "Unnamed recommender",
        not_run=suite.not_run,
        counts=ledger.counts,
        inputs=ledger.sources,
        settings={name: value for name, value in settings.items() if value is not None},
        versions={"python": platform.python_version(), **{n: version(n) for n in _LIBRARIES}},
    )
