"""The steps of one audit, from the users and their labels to the report."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, TypeVar

import numpy as np
import polars as pl

from recaudit import progress, targets
from recaudit.api.background import read_background
from recaudit.api.case import Case, build_case
from recaudit.api.groups import Cohort, require_both_groups
from recaudit.api.ledger import Ledger
from recaudit.api.options import AuditOptions
from recaudit.api.reading import PendingVectors
from recaudit.api.reporting import build_report
from recaudit.api.served import Served
from recaudit.api.side_data import SideData
from recaudit.attacks.suite import Suite
from recaudit.auditing.assessing import Observations, Truth, assess
from recaudit.auditing.combined import COMBINED
from recaudit.auditing.history_features import activity, log_popularity
from recaudit.auditing.judging import Criteria
from recaudit.data import Evidence, Flags, Floats, Interactions, Target, UserLists, Vocabulary
from recaudit.errors import InputError
from recaudit.report.model import Report
from recaudit.stats.sampling import sample_groups

T = TypeVar("T")

_MOST_MISSING = 0.01


@dataclass
class Examination:
    histories: UserLists
    cohort: Cohort
    """It narrows to the users who are asked about."""
    side: SideData
    target: Target | None
    options: AuditOptions
    ledger: Ledger

    def lists(self, recommendations: Any) -> Served:
        """From the table if there is one, or else from the target."""
        if recommendations is None:
            return Served.gathered(self._ask(targets.gather))
        served = Served.read(recommendations, self.histories, self.ledger)
        strangers = self.histories.users.codes(served.lists.users.labels) < 0
        self.ledger.count("users with a list but no history, not audited", strangers.sum())
        if served.sampled:
            self._narrow(self._has_row(served), "users outside the collected sample")
        if self.target is None:
            return served
        twins, lost = self._ask(targets.ask_twins)
        failed = served.failed.union(self._audited.subset(np.flatnonzero(lost)))
        return replace(served, twins=twins, failed=failed)

    def run(
        self, served: Served, auxiliary: Any, item_vectors: PendingVectors
    ) -> tuple[Report, pl.DataFrame]:
        """The report, and each user's scores."""
        options, ledger, audited = self.options, self.ledger, self._audited
        fallback = self._resolve_missing(served)
        served = self.side.with_twins(served, self.histories, audited, options, ledger)
        background = read_background(
            self.histories,
            audited,
            served.all_lists,
            auxiliary=auxiliary,
            item_vectors=item_vectors,
            options=options,
            ledger=ledger,
        )
        case = build_case(
            self.histories, audited, served, background, options, ledger, fallback=fallback
        )
        observed, probes_failed = self._attack(case)
        failed = probes_failed | (served.failed.codes(audited.labels) >= 0)
        ledger.count("users whose requests failed", failed.sum())

        truth = Truth(
            self.cohort.is_member, self.cohort.erased, failed, self.side.describe(audited)
        )
        combined = COMBINED in (options.attack_names or [COMBINED])
        criteria = Criteria(options.fpr, options.max_tpr, options.seed, combined, options.prior)
        with progress.task("Judging", None):
            assessment = assess(observed, truth, criteria)
        report = build_report(assessment, observed.suite, case, self.target, options, ledger)
        labels = {"user_id": audited.ids(), "is_member": truth.is_member}
        return report, pl.DataFrame(labels | observed.scores, nan_to_null=True)

    @property
    def _audited(self) -> Vocabulary:
        return self.histories.users.subset(self.cohort.users)

    def _ask(self, how: Callable[..., T]) -> T:
        self._sample()
        return how(
            self.target,
            Interactions.fetched(self.histories, self.cohort.users),
            n=self.options.asked_n,
            seed=self.options.seed,
            attributes=self.side.attributes,
            friends=self.side.friends,
        )

    def _attack(self, case: Case) -> tuple[Observations, Flags]:
        options, prober = self.options, self._open_prober(case)
        asked_before = prober.asked if prober else 0
        knowledge = replace(
            case.knowledge, prober=prober, shadow_model=options.shadow_model, device=options.device
        )
        names = options.attack_names and [n for n in options.attack_names if n != COMBINED]
        suite = Suite.prepare(names, knowledge)
        if not suite.attacks:
            name, reason = next(iter(suite.not_run.items()))
            raise InputError(f"The attack '{name}' cannot run. {reason} Choose other --attacks.")
        popularity = log_popularity(knowledge)

        def measure(batch: Evidence) -> Floats:
            return np.column_stack([*suite.score(batch).values(), activity(batch, popularity)])

        columns = case.population.map(measure, "Attacking", here=prober is not None)
        observed = Observations(
            suite,
            scores=dict(zip(suite.attacks, columns.T, strict=False)),
            activity=columns[:, len(suite.attacks) :],
            evidence=case.population.evidence,
            knowledge=knowledge,
            probed=prober is not None and prober.asked > asked_before,
            cold_start_estimated=case.cold_start_estimated,
        )
        if prober is None:
            return observed, np.zeros(len(columns), np.bool_)
        self.ledger.count("histories submitted as probes", prober.asked)
        return observed, prober.failed

    def _open_prober(self, case: Case) -> targets.BudgetedProber | None:
        if self.target is None:
            return None
        options, aligned = self.options, case.population.histories
        histories = aligned.rows(np.arange(len(aligned.users)))
        audited = Interactions(aligned.users, aligned.items, histories, self.histories.ordered)
        return targets.open_prober(
            self.target, audited, n=options.asked_n, budget=options.queries, seed=options.seed
        )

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
        return served.lists.users.codes(self._audited.labels) >= 0

    def _resolve_missing(self, served: Served) -> bool:
        """Whether some users got the cold-start list in place of a row of their own."""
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
        return fallback and bool(missing.any())
