"""Every candidate on the choosing panel, then those that passed on the confirming one."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any, Literal

import numpy as np

from recaudit import progress
from recaudit.api.options import AuditOptions
from recaudit.data import Floats
from recaudit.defences.guarantee import Claim
from recaudit.experiments.defend.candidates import Candidate
from recaudit.experiments.defend.choosing import by_quality
from recaudit.experiments.defend.notebook import Attempt, Notebook
from recaudit.experiments.defend.panels import Panel, Panels
from recaudit.experiments.defend.rating import rating
from recaudit.experiments.defend.results import Entry, Measurement
from recaudit.experiments.defend.trying import attack, rate

Stage = Literal["choosing", "confirming"]


@dataclass(frozen=True, eq=False)
class Contest:
    candidates: Mapping[str, Candidate]
    baseline: str
    panels: Panels
    auxiliary: Callable[[Panel], Any]
    options: AuditOptions
    confirmed: bool
    """Whether the labels are known to be those of the rows that were trained on."""
    notebook: Notebook = field(default_factory=Notebook)

    def entries(self) -> list[Entry]:
        """A leaky candidate must get lucky twice, so trying the next best costs little."""
        entries = {name: self._entry(name, "choosing") for name in self.candidates}
        for entry in by_quality(e for e in entries.values() if e.verdict == "pass"):
            entries[entry.name] = self._entry(entry.name, "choosing", "confirming")
            if entries[entry.name].verdict == "pass":
                break
        return list(entries.values())

    def _entry(self, name: str, *stages: Stage) -> Entry:
        attempts = [self._attempt(name, stage) for stage in stages]
        measured = [self._measurement(a, stage) for a, stage in zip(attempts, stages, strict=True)]
        claim: Claim = attempts[0].claim
        for measurement in measured:
            claim = claim.checked(measurement.epsilon_at_least)
        first, last, guarantee = measured[0], measured[-1], claim.guarantee
        return Entry(
            name=name,
            verdict=last.verdict,
            scope=last.scope,
            worst=last.worst,
            ndcg_at_10=first.members.ndcg_at_10.value,
            ndcg_at_10_newcomers=first.newcomers.ndcg_at_10.value,
            epsilon=guarantee.epsilon if guarantee else None,
            delta=guarantee.delta if guarantee else None,
            guarantee_leaves_out=list(guarantee.leaves_out) if guarantee else [],
            epsilon_withheld=claim.withheld,
            choosing=first,
            confirming=last if len(measured) > 1 else None,
        )

    def _attempt(self, name: str, stage: Stage) -> Attempt:
        candidate, panel, options = self.candidates[name], self._panel(stage), self.options

        def make() -> Attempt:
            progress.say(f"{stage.capitalize()}: {name}")
            # Attacked first, before a cache can hold a list for anybody.
            auxiliary = self.auxiliary(panel)
            report = attack(candidate, panel.audited, auxiliary, self.confirmed, options)
            served = candidate.served(panel.rated.histories)
            return Attempt(report, rate(served, panel.rated, options), candidate.claim)

        return self.notebook.attempt(name, stage, make)

    def _baseline_values(self, stage: Stage) -> Floats:
        if stage == "choosing":
            return self._attempt(self.baseline, stage).values
        group = self._panel(stage).rated

        def make() -> Floats:
            return rate(self.candidates[self.baseline].served(group.histories), group, self.options)

        return self.notebook.values(self.baseline, stage, make)

    def _measurement(self, attempt: Attempt, stage: Stage) -> Measurement:
        report, baseline = attempt.report, self._baseline_values(stage)
        is_member = self._panel(stage).rated.is_member
        members, newcomers = (
            rating(attempt.values[rows], baseline[rows])
            for rows in map(np.flatnonzero, (is_member, ~is_member))
        )
        return Measurement(
            verdict=report.verdict,
            scope=report.scope,
            worst=report.worst,
            users=report.users,
            epsilon_at_least=report.epsilon.low if report.epsilon else None,
            findings=report.findings,
            members=members,
            newcomers=newcomers,
        )

    def _panel(self, stage: Stage) -> Panel:
        return self.panels.choosing if stage == "choosing" else self.panels.confirming
