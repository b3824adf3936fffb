"""What an audit found. These models are also the shape of report.json."""

from typing import Annotated, Literal

from pydantic import BaseModel, ConfigDict, Field

from recaudit.auditing.findings import Finding

Verdict = Literal["pass", "fail", "inconclusive"]
Scope = Literal["lists", "queries"]
Rate = Annotated[float, Field(ge=0, le=1)]


class Result(BaseModel):
    model_config = ConfigDict(frozen=True, allow_inf_nan=False, use_attribute_docstrings=True)


class Interval(Result):
    """An estimate with its 95% interval."""

    value: Rate
    low: Rate
    high: Rate


class Groups(Result):
    members: int
    non_members: int


class TprAtFpr(Result):
    fpr: Rate
    value: Rate | None
    """Null when a single false positive would exceed this rate."""
    low: Rate
    high: Rate
    non_members_needed: int | None = None
    """Set when the sample is too small to show this rate."""


class Curve(Result):
    """The ROC, thinned for drawing."""

    fpr: list[Rate]
    tpr: list[Rate]


class Histogram(Result):
    """Users in each bin of the score; ``edges`` has one more entry than each group."""

    edges: list[float]
    members: list[int]
    non_members: list[int]


class AttackResult(Result):
    description: str
    accuracy: Rate | None
    """At the attack's own rule, like ``tpr`` and ``fpr``; null where it has none."""
    tpr: Rate | None
    fpr: Rate | None
    rule_intervals: dict[Literal["accuracy", "tpr", "fpr"], Interval] | None
    threshold: float | None
    auc: Interval
    tpr_at_fpr: list[TprAtFpr]
    unscored: Groups
    """Users without a score, who stay in the ROC, tied."""
    roc: Curve
    scores: Histogram


class Worst(Result):
    """The strongest attack, with bounds that allow for having picked it."""

    attack: str
    reversed: bool
    """Whether low scores, not high ones, mark members."""
    fpr: Rate
    tpr: Interval


class Control(Result):
    """How well histories alone, without any list, tell the groups apart."""

    auc: Interval
    groups_differ: bool
    matched: Groups | None = None
    """The like-for-like users that ``worst`` was judged on, when the groups differ."""


class Subgroup(Result):
    """The worst attack's reach within one group of users, at ``worst.fpr``."""

    by: str
    group: str
    users: Groups
    tpr: Interval


class Precision(Result):
    """The share of people flagged by the worst attack who really are members."""

    prior: Rate
    """The assumed share of members among the people whom the attacker tests."""
    precision: Interval


class Epsilon(Result):
    """No (epsilon, delta) guarantee for users below ``low`` fits these results, at 95%."""

    low: float
    delta: float


class Deletion(Result):
    """Whether erased users still stand out from non-members."""

    erased: int
    worst: Worst
    verdict: Verdict


class Assessment(Result):
    verdict: Verdict
    scope: Scope
    """``lists``: the attacker saw one list a user. ``queries``: it also submitted histories."""
    max_tpr: Rate
    users: Groups
    worst: Worst
    findings: list[Finding]
    attacks: dict[str, AttackResult]
    control: Control | None = None
    """Null when there are too few users to fit one."""
    subgroups: list[Subgroup] = Field(default_factory=list)
    precision: Precision | None = None
    epsilon: Epsilon | None = None
    deletion: Deletion | None = None
