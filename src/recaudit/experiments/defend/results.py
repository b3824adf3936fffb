"""What a comparison of defences found. These models are also the shape of defences.json."""

from typing import Literal

from pydantic import Field

from recaudit.auditing.findings import Finding
from recaudit.auditing.results import Groups, Interval, Rate, Result, Scope, Verdict, Worst
from recaudit.data import Source


class Ratio(Result):
    """With a 95% interval that pairs each user's two values."""

    value: float
    low: float
    high: float


class Rating(Result):
    users: int
    ndcg_at_10: Interval
    relative: Ratio | None
    """To the baseline's, on the same users; null where that is 0."""


class Measurement(Result):
    """One candidate on one set of users."""

    verdict: Verdict
    scope: Scope
    worst: Worst
    users: Groups
    epsilon_at_least: float | None
    """The audit's lower bound, at 95%."""
    findings: list[Finding]
    members: Rating
    newcomers: Rating


class Entry(Result):
    name: str
    verdict: Verdict
    """Like ``scope`` and ``worst``, from the confirming users if it got that far."""
    scope: Scope
    worst: Worst
    ndcg_at_10: Rate
    """Of the choosing set's members, on whom every candidate is rated."""
    ndcg_at_10_newcomers: Rate
    epsilon: float | None
    """Null without a guarantee that covers what is served."""
    delta: float | None
    guarantee_leaves_out: list[str]
    epsilon_withheld: str | None
    """Why no epsilon is claimed for a model that was trained privately."""
    choosing: Measurement
    confirming: Measurement | None


class Standings(Result):
    schema_version: Literal[1] = 1
    label: str
    recommended: str | None
    """Of the candidates that pass on both sets, the best for members."""
    best: str
    """The recommended candidate or, without one, the most promising."""
    reason: str
    baseline: str
    fpr: Rate
    max_tpr: Rate
    defences: list[Entry]
    descriptions: dict[str, str] = Field(default_factory=dict)
    """Of each defence that a candidate's name is made of."""
    counts: dict[str, int] = Field(default_factory=dict)
    inputs: dict[str, Source] = Field(default_factory=dict)
    settings: dict[str, str | int | float | bool | None] = Field(default_factory=dict)

    @property
    def verdict(self) -> Verdict:
        """``pass`` with a recommendation, and ``fail`` if every candidate fails."""
        if self.recommended:
            return "pass"
        return "fail" if all(e.verdict == "fail" for e in self.defences) else "inconclusive"

    def __getitem__(self, name: str) -> Entry:
        return {entry.name: entry for entry in self.defences}[name]
