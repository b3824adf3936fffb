"""Every attack that the inputs allow, measured against the truth."""

from __future__ import annotations

from contextlib import ExitStack
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import polars as pl

from recaudit import progress, tables, targets
from recaudit.api.background import read_background
from recaudit.api.case import Case, build_case
from recaudit.api.groups import Cohort, assign_groups, require_both_groups
from recaudit.api.ledger import Caveat, Ledger
from recaudit.api.options import AuditOptions, PathName
from recaudit.api.reporting import build_report
from recaudit.api.sampling import sample_groups
from recaudit.api.served import Served, require_one_source
from recaudit.api.side_data import SideData
from recaudit.attacks.suite import Scored, score_all
from recaudit.auditing.assessing import Truth, assess
from recaudit.auditing.causes import from_cold_start
from recaudit.auditing.combined import COMBINED
from recaudit.auditing.judging import Criteria
from recaudit.data import Flags, Interactions, Target
from recaudit.errors import InputError
from recaudit.report.model import Report

_MOST_MISSING = 0.01


def audit(
    *,
    histories: tables.Table,
    recommendations: tables.Table | None = None,
    cold_start: Any = None,
    target: targets.TargetLike | None = None,
    members: Any = None,
    auxiliary: tables.Table | None = None,
    item_vectors: tables.Table | None = None,
    attributes: tables.Table | None = None,
    friends: tables.Table | None = None,
    erased: Any = None,
    out: PathName | None = None,
    user_scores: PathName | None = None,
    **options: Any,
) -> Report:
    """Measure how well an outsider can tell who the recommender was trained on.

    Lists come from ``recommendations`` or, without them, from ``target``; given both, the target
    is only probed. ``out`` receives report.json and report.html, and ``user_scores`` each user's
    scores. ``options`` are the fields of ``recaudit.api.options.AuditOptions``.
    """
    settings = AuditOptions.of(options)
    require_one_source(recommendations, target)
    ledger = Ledger(settings.layout)
    if user_scores is not None:
        tables.check_writable(user_scores)
    with ExitStack() as outputs:
        live = None if target is None else targets.as_target(target)
        if live is not None and out is not None:
            outputs.enter_context(targets.resumable(live, out))
        folder = None if out is None else outputs.enter_context(tables.staged(out))

        users = ledger.read("histories", tables.read_histories, histories)
        cohort = assign_groups(users, members, erased, settings, ledger)
        side = SideData.read(attributes, friends, users, ledger)
        subject = _Subject(users, cohort, side, live, settings, ledger)
        served = subject.ask() if recommendations is None else subject.read(recommendations)
        served = served.with_cold_start(cold_start, users, ledger)
        report, scores = subject.examine(served, auxiliary, item_vectors)

        if folder is not None:
            report.write_into(folder)
        if user_scores is not None:
            tables.write_table(scores, user_scores)
    return report


@dataclass
class _Subject:
    """One audit in progress. Its cohort narrows to the users who were asked about."""

    users: Interactions
    cohort: Cohort
    side: SideData
    target: Target | None
    options: AuditOptions
    ledger: Ledger

    def ask(self) -> Served:
        assert self.target is not None
        self._sample()
        answers = targets.gather(
            self.target,
            self.users.take(self.cohort.users),
            n=self.options.asked_n,
            seed=self.options.seed,
            attributes=self.side.attributes,
            friends=self.side.friends,
        )
        return Served.gathered(answers)

    def read(self, recommendations: tables.Table) -> Served:
        served = Served.read(recommendations, self.users, self.ledger)
        strangers = self.users.users.codes(served.lists.users.labels) < 0
        self.ledger.count("users with a list but no history, not audited", strangers.sum())
        if served.sampled:
            self._narrow(self._has_row(served), "users outside the collected sample")
        return served

    def examine(
        self, served: Served, auxiliary: Any, item_vectors: Any
    ) -> tuple[Report, pl.DataFrame]:
        options, ledger = self.options, self.ledger
        on_fallback = self._resolve_missing(served)
        audited = self.users.take(self.cohort.users)
        served = self.side.with_twins(served, self.users, audited, options)
        background = read_background(
            self.users,
            audited,
            served.all_lists,
            auxiliary=auxiliary,
            item_vectors=item_vectors,
            options=options,
            ledger=ledger,
        )
        case = build_case(audited, served, background, options, ledger, on_fallback=on_fallback)
        audited = replace(audited, items=background.items, lists=case.evidence.histories)
        scored, probes_failed = self._attack(case, audited)
        failed = probes_failed | (served.failed.codes(audited.users.labels) >= 0)
        ledger.count("users whose requests failed", failed.sum())
        self._note_if_nobody_is_known(case)

        truth = Truth(
            self.cohort.is_member, self.cohort.erased, failed, self.side.describe(audited.users)
        )
        names = options.attack_names
        criteria = Criteria(
            options.fpr,
            options.max_tpr,
            options.seed,
            not names or COMBINED in names,
            options.prior,
        )
        with progress.task("Judging", None):
            assessment = assess(
                scored,
                truth,
                case.evidence,
                case.knowledge,
                criteria,
                cold_start_estimated=case.cold_start_estimated,
            )
        report = build_report(assessment, scored, case, self.target, options, ledger)
        labels = {"user_id": audited.users.ids(), "is_member": truth.is_member}
        return report, pl.DataFrame(labels | scored.scores, nan_to_null=True)

    def _attack(self, case: Case, audited: Interactions) -> tuple[Scored, Flags]:
        options, prober = self.options, None
        if self.target is not None:
            prober = targets.open_prober(
                self.target, audited, n=options.asked_n, budget=options.queries, seed=options.seed
            )
        knowledge = replace(
            case.knowledge, prober=prober, shadow_model=options.shadow_model, device=options.device
        )
        names = options.attack_names and [n for n in options.attack_names if n != COMBINED]
        scored = score_all(names, knowledge, case.evidence)
        if not scored.scores:
            name, reason = next(iter(scored.not_run.items()))
            raise InputError(f"The attack '{name}' cannot run. {reason} Choose other --attacks.")
        if prober is None:
            return scored, np.zeros(len(audited.users), np.bool_)
        self.ledger.count("histories submitted as probes", prober.asked)
        return scored, prober.failed

    def _sample(self) -> None:
        chosen = self.cohort.erased.copy()
        others = np.flatnonzero(~chosen)
        drawn = sample_groups(self.cohort.is_member[others], self.options.sample, self.options.seed)
        chosen[others[drawn]] = True
        self._narrow(chosen, "users outside the sample")

    def _narrow(self, kept: Flags, others: str) -> None:
        self.ledger.count(f"{others}, not audited", np.sum(~kept))
        self.cohort = require_both_groups(self.cohort.take(np.flatnonzero(kept)), self.ledger)

    def _has_row(self, served: Served) -> Flags:
        return served.lists.users.codes(self.users.users.labels.gather(self.cohort.users)) >= 0

    def _resolve_missing(self, served: Served) -> Flags | None:
        """Who got the cold-start list in place of a row of their own."""
        missing = ~self._has_row(served)
        if self.options.missing is None and missing.mean() > _MOST_MISSING:
            raise InputError(
                f"{self.ledger.name('recommendations')} has no row for {missing.sum():,} of "
                f"{len(missing):,} users. Say what they get: --missing fallback if they are shown "
                "the cold-start list, or --missing refusal if they are shown nothing."
            )
        fallback = self.options.missing == "fallback"
        treated = "given the cold-start list" if fallback else "taken as refused"
        self.ledger.count(f"users without a row, {treated}", missing.sum())
        return missing if fallback else None

    def _note_if_nobody_is_known(self, case: Case) -> None:
        sample, cold_start = case.knowledge.sample, case.knowledge.cold_start
        if from_cold_start(sample, cold_start).all() and cold_start.item_counts().min() == 0:
            self.ledger.caveats.append(
                Caveat(
                    "nobody-personalised",
                    "Even members get only items that an empty account gets.",
                    "If they should get lists of their own, check that the recommender "
                    "recognises their ids, as text or as numbers.",
                )
            )
