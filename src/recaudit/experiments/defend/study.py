"""Every candidate on the choosing set of users, then those that passed on the confirming set."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from typing import Literal

import numpy as np
from pydantic import TypeAdapter

from recaudit import progress
from recaudit.auditing.results import Interval
from recaudit.data import Aligned, Floats, UserLists
from recaudit.engine import run
from recaudit.engine.access import Access
from recaudit.engine.batches import Batches
from recaudit.engine.options import Options
from recaudit.experiments.cache import Arrays, Cache, digest
from recaudit.experiments.defend.comparison import by_quality
from recaudit.experiments.defend.results import Entry, Measurement, Rating, Ratio
from recaudit.experiments.protocol import Cohort
from recaudit.recommenders.quality import ndcg
from recaudit.report.model import Report
from recaudit.serving.guarantee import Claim
from recaudit.serving.service import Service

Stage = Literal["choosing", "confirming"]
Candidate = Callable[[], Access]
"""Called only when it is needed, so that a resumed run does not train it."""

_MOST_RATED = 10_000
_Z = 1.96
_OUTCOME = TypeAdapter(tuple[Report, Claim])


@dataclass(eq=False)
class Study:
    candidates: Mapping[str, Candidate]
    baseline: str
    everyone: Cohort
    auxiliary: Callable[[Cohort], UserLists | None]
    """What the attacker has, given the users under attack."""
    options: Options
    confirmed: bool = True
    """Whether the labels are known to be those of the rows that were trained on."""
    cache: Cache | None = None
    keys: Mapping[str, str] = field(default_factory=dict)
    """For each candidate that may be kept in the cache, a digest of all that it is made from."""

    def __post_init__(self) -> None:
        size, seed = max(self.options.sample, _MOST_RATED), self.options.seed
        first, second = (half.sampled(size, seed) for half in self.everyone.halves(seed))
        self._rated: dict[Stage, Cohort] = {"choosing": first, "confirming": second}
        self._done: dict[tuple[str, str], Arrays] = {}

    def entries(self) -> list[Entry]:
        """A leaky candidate must get lucky twice, so trying the next best costs little."""
        entries = {name: self._entry(name, "choosing") for name in self.candidates}
        for entry in by_quality(e for e in entries.values() if e.verdict == "pass"):
            entries[entry.name] = self._entry(entry.name, "choosing", "confirming")
            if entries[entry.name].verdict == "pass":
                break
        return list(entries.values())

    def _entry(self, name: str, *stages: Stage) -> Entry:
        measured, claims = zip(*(self._measured(name, stage) for stage in stages), strict=True)
        claim: Claim = claims[0]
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

    def _measured(self, name: str, stage: Stage) -> tuple[Measurement, Claim]:
        report, claim = _OUTCOME.validate_json(self._audited(name, stage)["outcome"].tobytes())
        values, baseline = self._ndcg(name, stage), self._ndcg(self.baseline, stage)
        is_member = self._rated[stage].is_member
        measurement = Measurement(
            verdict=report.verdict,
            scope=report.scope,
            worst=report.worst,
            users=report.users,
            epsilon_at_least=report.epsilon.low if report.epsilon else None,
            findings=report.findings,
            members=rating(values[is_member], baseline[is_member]),
            newcomers=rating(values[~is_member], baseline[~is_member]),
        )
        return measurement, claim

    def _audited(self, name: str, stage: Stage) -> Arrays:
        def audit() -> Arrays:
            progress.say(f"{stage.capitalize()}: {name}")
            cohort = self._rated[stage].sampled(self.options.sample, self.options.seed)
            access = replace(self.candidates[name](), auxiliary=self.auxiliary(cohort))
            report = run.audit(
                cohort.challenge(confirmed=self.confirmed), access, self.options
            ).report
            claim = access.target.claim if isinstance(access.target, Service) else Claim()
            outcome = np.frombuffer(_OUTCOME.dump_json((report, claim)), np.uint8)
            # Rated only now, or a cache would hold everybody's list before the attack.
            return {"outcome": outcome, **self._rate(name, stage)}

        return self._kept(name, stage, audit)

    def _ndcg(self, name: str, stage: Stage) -> Floats:
        if stage == "choosing" or (name, stage) in self._done:
            return self._audited(name, stage)["values"]
        return self._kept(name, f"quality, {stage}", lambda: self._rate(name, stage))["values"]

    def _rate(self, name: str, stage: Stage) -> Arrays:
        """Each user's NDCG@10: 0 after a refusal, and NaN after an outage or without test items."""
        cohort, options = self._rated[stage], self.options
        found = self.candidates[name]().recommendations(cohort.histories, options)
        users, items = cohort.histories.users, cohort.histories.items.union(*found.items)
        fallback = found.answered_accounts(items) if options.missing == "fallback" else None
        batches = Batches.of(
            Aligned(cohort.histories, users, items), found, options.top_n, fallback
        )
        shown = batches.evidence(np.arange(len(users))).lists
        values = ndcg(shown, cohort.held_out.translated(cohort.histories.items, items))
        return {"values": np.where(found.failed.codes(users.labels) >= 0, np.nan, values)}

    def _kept(self, name: str, step: str, make: Callable[[], Arrays]) -> Arrays:
        if (name, step) in self._done:
            return self._done[name, step]
        if self.cache is None or name not in self.keys:
            return self._done.setdefault((name, step), make())
        key = digest(self.keys[name], step)
        if (arrays := self.cache.load("defend", key)) is None:
            self.cache.save("defend", key, arrays := make())
        else:
            progress.say(f"Kept from an earlier run: {name} ({step})")
        return self._done.setdefault((name, step), arrays)


def rating(values: Floats, baseline: Floats) -> Rating:
    """Mean NDCG@10 with its interval, from a value for each user; NaN where there is none."""
    own = values[~np.isnan(values)]
    mean, margin = min(float(own.mean()), 1.0) if len(own) else 0.0, _margin(own)
    interval = Interval(value=mean, low=max(mean - margin, 0), high=min(mean + margin, 1))
    both = ~np.isnan(values + baseline)
    return Rating(
        users=len(own), ndcg_at_10=interval, relative=_ratio(values[both], baseline[both])
    )


def _ratio(values: Floats, baseline: Floats) -> Ratio | None:
    if len(values) < 2 or not baseline.any():
        return None
    ratio = float(values.sum() / baseline.sum())
    margin = _margin(values - ratio * baseline) / float(baseline.mean())  # The delta method.
    return Ratio(value=ratio, low=max(ratio - margin, 0), high=ratio + margin)


def _margin(values: Floats) -> float:
    return _Z * float(values.std(ddof=1) / np.sqrt(len(values))) if len(values) > 1 else 1.0
