"""The steps of one audit, from the users and their labels to the report."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl

from recaudit import progress, targets
from recaudit.api.asking import Asking
from recaudit.api.attacking import Insider, attack
from recaudit.api.background import read_background
from recaudit.api.case import build_case
from recaudit.api.groups import Cohort, require_both_groups
from recaudit.api.ledger import Caveat, Ledger
from recaudit.api.options import AuditOptions
from recaudit.api.reading import PendingVectors
from recaudit.api.reporting import build_report
from recaudit.api.served import Served
from recaudit.api.side_data import SideData
from recaudit.auditing.assessing import assess
from recaudit.auditing.judging import Criteria
from recaudit.auditing.learned_attacks import LEARNED
from recaudit.auditing.observations import Truth
from recaudit.auditing.results import Finding
from recaudit.data import Flags, Interactions, Target, UserLists, Vocabulary
from recaudit.report.model import Report
from recaudit.stats.sampling import sample_groups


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
    confirmed: bool = False
    """Whether the labels are known to be those of the rows that were trained on."""

    def __post_init__(self) -> None:
        self._held_out_share = float(self.cohort.outsiders.mean())
        self._asking: Asking | None = None

    def lists(self, recommendations: Any) -> Served:
        """From the table if there is one, or else from the target."""
        served = None
        if recommendations is not None:
            served = Served.read(recommendations, self.histories, self.ledger)
            strangers = self.histories.users.codes(served.lists.users.labels) < 0
            self.ledger.count("users with a list but no history, not audited", strangers.sum())
            if served.sampled:
                asked = served.lists.users.codes(self._audited.labels) >= 0
                self._narrow(asked, "users outside the collected sample")
        self._note_unchecked_erasures(served)
        if self.target is None:
            assert served is not None
            return served
        self._sample()
        users = Interactions.fetched(self.histories, self.cohort.users)
        self._asking = Asking(self.target, users, self.side, self.options, self.ledger)
        return self._asking.lists(served, self.cohort.outsiders)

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
        observed, lost = attack(case, served, self._asking, self.insiders, options, ledger)
        failed = lost | (served.failed.codes(audited.labels) >= 0)
        ledger.count("users whose requests failed", failed.sum())
        ledger.note_resumed(targets.reused_replies(self.target))

        times = self.histories.times
        truth = Truth(
            self.cohort.is_member,
            self.cohort.erased,
            failed,
            self.side.describe(audited),
            None if times is None else times[self.cohort.users],
            self._held_out_share,
            self.confirmed,
            None if served.fields is None else audited.ids().rank().to_numpy(),
        )
        learned = [name for name in LEARNED if name in (options.attack_names or LEARNED)]
        criteria = Criteria(options.fpr, options.max_tpr, options.seed, learned, options.prior)
        noted = [Finding(kind="caveat", **caveat._asdict()) for caveat in ledger.caveats]
        with progress.task("Judging", None):
            assessment = assess(observed, truth, criteria, noted)
        report = build_report(assessment, observed.suite, case, self.target, options, ledger)
        labels = {"user_id": audited.ids(), "is_member": truth.is_member}
        return report, pl.DataFrame(labels | observed.scores, nan_to_null=True)

    @property
    def _audited(self) -> Vocabulary:
        return self.histories.users.subset(self.cohort.users)

    def _note_unchecked_erasures(self, exported: Served | None) -> None:
        """An erasure often takes the history too, and leaves the list."""
        if (unknown := self.cohort.erased_without_history) is None:
            return
        count = len(unknown)
        if exported is not None and self.target is None:
            count = int(np.sum(exported.lists.users.codes(unknown.labels) >= 0))
        if count:
            message = (
                f"{count:,} erased users may still be served, but have no history to check by."
            )
            fix = "Add the histories that they had before they were erased."
            self.ledger.caveats.append(Caveat("erased-unchecked", message, fix, "everyone"))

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
        missing = served.without_row(self._audited, self.cohort.groups, name, self.options.missing)
        fallback = self.options.missing == "fallback"
        treated = "given the cold-start list" if fallback else "taken as refused"
        self.ledger.count(f"users without a row, {treated}", missing.sum())
        if fallback and (share := missing[self.cohort.is_member].mean()) > 0.5:
            message = f"{share:.0%} of the members have no row, and their lists were only assumed."
            fix = "Export every member's list."
            self.ledger.caveats.append(Caveat("few-answered", message, fix, "seen"))
        return fallback and bool(missing.any())
