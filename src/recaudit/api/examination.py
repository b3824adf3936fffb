"""The steps of one audit, from the users and their labels to the report."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any, TypeVar

import numpy as np
import polars as pl

from recaudit import progress, targets
from recaudit.api.attacking import Insider, attack
from recaudit.api.background import read_background
from recaudit.api.case import build_case
from recaudit.api.groups import Cohort, require_both_groups
from recaudit.api.ledger import Ledger
from recaudit.api.options import AuditOptions
from recaudit.api.reading import PendingVectors
from recaudit.api.reporting import build_report
from recaudit.api.served import Served
from recaudit.api.side_data import SideData
from recaudit.auditing.assessing import Truth, assess
from recaudit.auditing.combined import COMBINED
from recaudit.auditing.judging import Criteria
from recaudit.data import Flags, Interactions, Target, UserLists, Vocabulary
from recaudit.report.model import Report
from recaudit.stats.sampling import sample_groups

T = TypeVar("T")


@dataclass
class Examination:
    histories: UserLists
    cohort: Cohort
    """It narrows to the users who are asked about."""
    side: SideData
    target: Target | None
    options: AuditOptions
    ledger: Ledger
    insiders: Sequence[Insider] = ()

    def lists(self, recommendations: Any) -> Served:
        """From the table if there is one, or else from the target."""
        if recommendations is None:
            return Served.gathered(self._ask(targets.gather))
        served = Served.read(recommendations, self.histories, self.ledger)
        strangers = self.histories.users.codes(served.lists.users.labels) < 0
        self.ledger.count("users with a list but no history, not audited", strangers.sum())
        if served.sampled:
            asked = served.lists.users.codes(self._audited.labels) >= 0
            self._narrow(asked, "users outside the collected sample")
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
        observed, probes_failed = attack(case, self.target, self.insiders, options, ledger)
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

    def _sample(self) -> None:
        chosen = self.cohort.erased.copy()
        others = np.flatnonzero(~chosen)
        drawn = sample_groups(self.cohort.is_member[others], self.options.sample, self.options.seed)
        chosen[others[drawn]] = True
        self._narrow(chosen, "users outside the sample")

    def _narrow(self, kept: Flags, others: str) -> None:
        self.ledger.count(f"{others}, not audited", np.sum(~kept))
        self.cohort = require_both_groups(self.cohort.take(np.flatnonzero(kept)), self.ledger)

    def _resolve_missing(self, served: Served) -> bool:
        """Whether some users got the cold-start list in place of a row of their own."""
        name = self.ledger.name("recommendations")
        missing = served.without_row(self._audited, name, self.options.missing)
        fallback = self.options.missing == "fallback"
        treated = "given the cold-start list" if fallback else "taken as refused"
        self.ledger.count(f"users without a row, {treated}", missing.sum())
        return fallback and bool(missing.any())
