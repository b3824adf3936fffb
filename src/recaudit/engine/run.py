"""The steps of one audit: choose the users, attack them, judge the scores, and report."""

import platform
from importlib.metadata import version
from typing import NamedTuple

import numpy as np
import polars as pl

from recaudit import progress
from recaudit.auditing.assessing import assess
from recaudit.auditing.challenge import Challenge, Group
from recaudit.auditing.findings import caveat
from recaudit.auditing.judging import Criteria
from recaudit.auditing.learned_attacks import LEARNED
from recaudit.data import Flags, Recommendations, Vocabulary
from recaudit.engine.access import Access, Record
from recaudit.engine.attacking import observe
from recaudit.engine.options import Options
from recaudit.errors import InputError
from recaudit.report.model import Report

_MOST_MISSING = 0.01
_LIBRARIES = ("recaudit", "numpy", "scipy", "numba", "polars", "scikit-learn")


class Audited(NamedTuple):
    report: Report
    scores: pl.DataFrame
    """``user_id``, ``is_member``, and a column for each attack."""
    recommendations: Recommendations


def audit(challenge: Challenge, access: Access, options: Options) -> Audited:
    challenge, chosen = _chosen(challenge, access, options)
    record = access.record + chosen + _coverage(challenge, access, options)
    observed, found, noted = observe(challenge, access, options)
    if not observed.suite.attacks:
        name, reason = next(iter(observed.suite.not_run.items()))
        raise InputError(f"The attack '{name}' cannot run. {reason} Choose other --attacks.")
    record += noted
    learned = [name for name in LEARNED if name in (options.attack_names or LEARNED)]
    criteria = Criteria(options.fpr, options.max_tpr, options.seed, learned, options.prior)
    with progress.task("Judging", None):
        assessment = assess(observed, challenge, criteria, record.findings)

    knowledge = observed.knowledge
    learned_from = "auxiliary" if knowledge.has_auxiliary else "histories"
    settings: dict[str, str | float | None] = {
        "seed": options.seed,
        "top_n": options.top_n or int(knowledge.sample.lists.lengths.max()),
        "dimensions": knowledge.vectors.dimensions,
        "vectors": "given" if access.item_vectors else f"SVD of the {learned_from}",
        "cold_start": "given" if found.cold_start else "estimated",
        "fpr": options.fpr,
        "max_tpr": options.max_tpr,
        "missing": options.missing,
        "trained_until": None if options.trained_until is None else str(options.trained_until),
    }
    if access.target is not None:
        settings |= {"target": type(access.target).__name__, "queries": options.queries}
    report = Report(
        **dict(assessment),
        label=options.label or "Unnamed recommender",
        not_run=observed.suite.not_run,
        counts=dict(record.counts),
        inputs=dict(record.sources),
        settings={name: value for name, value in settings.items() if value is not None},
        versions={"python": platform.python_version(), **{n: version(n) for n in _LIBRARIES}},
    )
    labels = {"user_id": challenge.users.ids(), "is_member": challenge.flags(Group.MEMBERS)}
    return Audited(report, pl.DataFrame(labels | observed.scores, nan_to_null=True), found)


def without_row(
    challenge: Challenge, export: Recommendations, name: str, treatment: str | None
) -> Flags:
    """More than a few such users in any group need a ``treatment``: the verdict hangs on it."""
    missing = ~export.has_row(challenge.users)
    for group in Group:
        lacking = missing[challenge.flags(group)]
        if treatment is None and lacking.sum() > _MOST_MISSING * len(lacking):
            raise InputError(
                f"{name} has no row for {lacking.sum():,} of {len(lacking):,} {group.label}. "
                "Export their lists too, or say what they get: --missing fallback if they are "
                "shown the cold-start list, or --missing refusal if they are shown nothing."
            )
    return missing


def require_both_groups(challenge: Challenge, record: Record) -> None:
    source = record.name("members") if "members" in record.sources else "--trained-until"
    if len(challenge.rows) == 1:
        raise InputError(
            f"{record.name('histories')} leaves only one user to audit. Give the histories of "
            "many members and many non-members."
        )
    if not challenge.flags(Group.MEMBERS).any():
        raise InputError(
            f"By {source}, there are no members among the audited users. Include the histories "
            "of users whom the recommender was trained on."
        )
    if not challenge.flags(Group.NON_MEMBERS).any():
        raise InputError(
            f"By {source}, there are no non-members among the audited users. Include users whom "
            "the recommender was not trained on; `recaudit split` holds some out."
        )


def _chosen(challenge: Challenge, access: Access, options: Options) -> tuple[Challenge, Record]:
    """The users who were, or will be, asked about."""
    collected = challenge
    if access.export is not None and access.export.sampled:
        collected = challenge.keep(access.export.has_row(challenge.users))
    chosen = collected.sampled(options.sample, options.seed) if access.target else collected
    require_both_groups(chosen, access.record)
    counts = {
        "users outside the collected sample, not audited": len(challenge.rows)
        - len(collected.rows),
        "users outside the sample, not audited": len(collected.rows) - len(chosen.rows),
    }
    return chosen, Record(counts)


def _coverage(challenge: Challenge, access: Access, options: Options) -> Record:
    """Whom the inputs leave out."""
    known, export, findings = challenge.histories.users, access.export, []
    counts = {}
    if access.attributes is not None:
        described = Vocabulary.of(access.attributes["user_id"])
        counts["users without attributes"] = np.sum(described.codes(known.labels) < 0)
    if access.friends is not None:
        counts["users without friends"] = np.sum(access.friends.users.codes(known.labels) < 0)
    if (unknown := challenge.erased_without_history) is not None:
        # An erasure often takes the history too, and leaves the list.
        count = len(unknown)
        if export is not None and access.target is None:
            count = int(export.has_row(unknown).sum())
        if count:
            message = (
                f"{count:,} erased users may still be served, but have no history to check by."
            )
            fix = "Add the histories that they had before they were erased."
            findings.append(caveat("erased-unchecked", message, fix, "everyone"))
    if export is not None:
        strangers = known.codes(export.lists.users.labels) < 0
        counts["users with a list but no history, not audited"] = strangers.sum()
        missing = without_row(
            challenge, export, access.record.name("recommendations"), options.missing
        )
        fallback = options.missing == "fallback"
        treated = "given the cold-start list" if fallback else "taken as refused"
        counts[f"users without a row, {treated}"] = missing.sum()
        if fallback and (share := missing[challenge.flags(Group.MEMBERS)].mean()) > 0.5:
            message = f"{share:.0%} of the members have no row, and their lists were only assumed."
            findings.append(caveat("few-answered", message, "Export every member's list.", "seen"))
    return Record(counts, tuple(findings))
