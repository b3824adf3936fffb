"""What an assessment is made from."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace

import polars as pl

from recaudit.attacks.reply_features import ReplyFeatures
from recaudit.attacks.suite import Suite
from recaudit.auditing.control import HistoryFeatures
from recaudit.auditing.results import Scope
from recaudit.auditing.scores import LabelledScores
from recaudit.data import Codes, Evidence, Flags, Floats, ItemVectors, Knowledge


@dataclass(frozen=True, eq=False)
class Run:
    """How a target was asked, and what it said beside the evidence. Empty for an export."""

    places: Codes | None = None
    """Each audited user's place in the order of asking."""
    takes_id: bool = True
    takes_history: bool = False
    by_id_alone: bool = False
    """Whether lists are known not to follow a submitted history."""
    rechecked: Evidence | None = None
    """Some users' lists, asked for again at the end."""
    checks: Evidence | None = None
    """Random histories and their replies, in order, from before the probes until after them."""
    single_items: Evidence | None = None
    """Rare and random items, submitted alone, and their replies."""


@dataclass(frozen=True, eq=False)
class Observations:
    """What was made of each audited user, labels unseen."""

    suite: Suite
    scores: dict[str, Floats]
    activity: Floats
    evidence: Callable[[Codes], Evidence]
    """Fetches the rows of some users."""
    knowledge: Knowledge
    own_vectors: ItemVectors
    """Fitted on histories. Given vectors may be the target's, and so hold its leak."""
    scope: Scope
    failed: Flags
    """Users who lost a request to an outage, so that their scores mean nothing."""
    attributes: pl.DataFrame | None
    run: Run


@dataclass(frozen=True, eq=False)
class Sample:
    """Users whose rows were fetched: the control, the checks and the causes look at these."""

    labelled: LabelledScores
    evidence: Evidence
    activity: Floats
    histories: HistoryFeatures
    replies: ReplyFeatures
    attributes: pl.DataFrame | None
    scales: dict[str, Floats]
    """Times, and the attributes that are numbers or dates, by name."""

    def take(self, rows: Codes) -> Sample:
        """``rows`` are sorted and distinct."""
        if len(rows) == len(self.evidence):
            return self
        return replace(
            self,
            labelled=self.labelled.take(rows),
            evidence=self.evidence.take(rows),
            activity=self.activity[rows],
            histories=self.histories.take(rows),
            replies=self.replies.take(rows),
            attributes=None if self.attributes is None else self.attributes[rows],
            scales={name: values[rows] for name, values in self.scales.items()},
        )
