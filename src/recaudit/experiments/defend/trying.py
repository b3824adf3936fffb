"""One candidate on one panel: how good its lists are, and how much they leak."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from recaudit.api.case import Case
from recaudit.api.examination import Examination
from recaudit.api.groups import Cohort
from recaudit.api.ledger import Ledger
from recaudit.api.options import AuditOptions
from recaudit.api.served import Served
from recaudit.api.side_data import SideData
from recaudit.auditing.assessing import Observations
from recaudit.data import Flags, Floats, ItemLists
from recaudit.defences import Design
from recaudit.experiments.defend.candidates import Candidate
from recaudit.experiments.defend.replica_probe import QUERIES, ReplicaProbe
from recaudit.experiments.protocol import Group
from recaudit.recommenders.quality import ndcg
from recaudit.report.model import Report

REPLICA_PROBE = "replica-probe"


def rate(served: Served, group: Group, options: AuditOptions) -> Floats:
    """Each user's NDCG@10: 0 after a refusal, and NaN after an outage or without test items."""
    users, depth = group.histories.users, min(options.asked_n, 10)
    items = group.histories.items.union(*(lists.items for lists in served.all_lists))
    rows = served.lists.users.codes(users.labels)
    lists = served.lists.rows(rows).recode(items.codes(served.lists.items.labels), len(items))
    if options.missing == "fallback" and served.cold_start is not None:
        fallback = served.cold_start.aligned(served.cold_start.users, items)
        own_or_first = np.where(rows >= 0, np.arange(len(users)), len(users))
        lists = ItemLists.concat([lists, fallback]).take(own_or_first)
    relevant = group.held_out.recode(items.codes(group.histories.items.labels), len(items))
    return np.where(
        served.failed.codes(users.labels) >= 0, np.nan, ndcg(lists.head(depth), relevant)
    )


def attack(
    candidate: Candidate, served: Served, group: Group, auxiliary: Any, options: AuditOptions
) -> Report:
    users = np.arange(len(group.is_member))
    cohort = Cohort(users, group.is_member, np.zeros(len(users), np.bool_))
    examination = _InformedExamination(
        group.histories,
        cohort,
        SideData(None, None),
        candidate.target,
        options,
        Ledger(options.layout),
        candidate.design,
    )
    return examination.run(served, auxiliary, None)[0]


@dataclass
class _InformedExamination(Examination):
    """The whole audit, and one more attack where the design is known."""

    design: Design | None

    def _attack(self, case: Case) -> tuple[Observations, Flags]:
        observed, failed = super()._attack(case)
        informed = observed.probed and self.options.attack_names is None
        if self.design is None or not informed or not case.knowledge.has_auxiliary:
            return observed, failed
        prober = replace(self, options=replace(self.options, queries=QUERIES))._open_prober(case)
        assert prober is not None
        probe = ReplicaProbe(case.knowledge, self.design, prober)
        observed.suite.attacks[REPLICA_PROBE] = probe
        observed.scores[REPLICA_PROBE] = probe.score(observed.evidence(np.arange(len(failed))))
        return observed, failed
