"""What the attacker has, and the record of where it came from."""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any

import polars as pl

from recaudit.data import Interactions, Recipe, Recommendations, Source, Target, UserLists
from recaudit.engine.options import Options
from recaudit.tables import LabelledVectors
from recaudit.targets.gathering import gather

if TYPE_CHECKING:
    from recaudit.auditing.findings import Finding


@dataclass(frozen=True)
class Record:
    """What a step read, set aside and noticed. The records of a run's steps add up."""

    counts: Mapping[str, Any] = field(default_factory=dict)
    findings: tuple[Finding, ...] = ()
    sources: Mapping[str, Source] = field(default_factory=dict)
    """By role, such as ``histories``."""

    def __add__(self, other: Record) -> Record:
        counts = Counter(self.counts) + Counter(other.counts)
        return Record(
            {what: int(number) for what, number in counts.items()},
            self.findings + other.findings,
            {**self.sources, **other.sources},
        )

    def name(self, role: str) -> str:
        """How an error names an input."""
        return f"{self.sources[role].name} ({role})" if role in self.sources else "the target"

    def lines(self) -> list[str]:
        """For commands that write no report."""
        skipped = {
            f"{source.name}, {reason}": number
            for source in self.sources.values()
            for reason, number in source.skipped.items()
        }
        counted = [f"{what}: {number:,}" for what, number in {**skipped, **self.counts}.items()]
        return [*counted, *(finding.message for finding in self.findings)]


@dataclass(frozen=True, eq=False)
class Access:
    """Which attacks run, and the verdict's scope, follow from this. It holds no labels."""

    export: Recommendations | None = None
    target: Target | None = None
    """Asked for lists unless there is an export, and probed if it answers histories."""
    cold_start: Interactions | None = None
    auxiliary: UserLists | None = None
    item_vectors: LabelledVectors | None = None
    attributes: pl.DataFrame | None = None
    friends: Interactions | None = None
    recipe: Recipe | None = None
    record: Record = field(default_factory=Record)

    def recommendations(
        self, users: Interactions | None, options: Options, known_to_work: bool = False
    ) -> Recommendations:
        """The export or, without one, what the target gives these ``users``."""
        if (found := self.export) is None:
            assert self.target is not None and users is not None
            found = gather(
                self.target,
                users,
                n=options.asked_n,
                seed=options.seed,
                attributes=self.attributes,
                friends=self.friends,
                known_to_work=known_to_work,
            )
        return replace(found, cold_start=self.cold_start or found.cold_start)
