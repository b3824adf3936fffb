"""One candidate on one panel: how good its lists are, and how much they leak."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from recaudit.api.attacking import Insider
from recaudit.api.examination import Examination
from recaudit.api.groups import Cohort
from recaudit.api.ledger import Ledger
from recaudit.api.options import AuditOptions
from recaudit.api.population import Population, Shown
from recaudit.api.served import Served
from recaudit.api.side_data import SideData
from recaudit.attacks.item_probe import ItemProbe
from recaudit.data import Aligned, Floats
from recaudit.defences import Design
from recaudit.defences.item_pairs import WeightedICF
from recaudit.experiments.defend.candidates import Candidate
from recaudit.experiments.defend.replica_probe import QUERIES, ReplicaProbe
from recaudit.experiments.protocol import Group
from recaudit.recommenders.quality import ndcg
from recaudit.report.model import Report


def rate(served: Served, group: Group, options: AuditOptions) -> Floats:
    """Each user's NDCG@10: 0 after a refusal, and NaN after an outage or without test items."""
    users, depth = group.histories.users, min(options.asked_n, 10)
    items = group.histories.items.union(*(lists.items for lists in served.all_lists))
    fallback = served.answered_accounts(items) if options.missing == "fallback" else None
    histories, lists = (Aligned(table, users, items) for table in (group.histories, served.lists))
    population = Population(histories, lists, shown=Shown(depth, fallback))
    shown = population.evidence(np.arange(len(users))).lists
    relevant = group.held_out.translated(group.histories.items, items)
    return np.where(served.failed.codes(users.labels) >= 0, np.nan, ndcg(shown, relevant))


def attack(
    candidate: Candidate, group: Group, auxiliary: Any, confirmed: bool, options: AuditOptions
) -> Report:
    users = np.arange(len(group.is_member))
    cohort = Cohort(users, group.is_member, np.zeros(len(users), np.bool_))
    design = None if options.attack_names else candidate.design
    examination = Examination(
        group.histories,
        cohort,
        SideData(None, None),
        candidate.target,
        options,
        Ledger(options.layout),
        list(_insiders(design, options)) if design else [],
        confirmed,
    )
    served = examination.lists(None) if candidate.target else candidate.served(group.histories)
    return examination.run(served, auxiliary, None)[0]


def _insiders(design: Design, options: AuditOptions) -> Iterator[Insider]:
    yield Insider("replica-probe", QUERIES, partial(ReplicaProbe, design=design))
    if isinstance(model := design.build(), WeightedICF):

        def shadow(neighbours: int, support: int) -> WeightedICF:
            # The support is still read from the replies: shadows have fewer users to meet it.
            return replace(model, neighbours=min(neighbours, model.neighbours), min_support=support)

        yield Insider("informed-item-probe", options.queries, partial(ItemProbe, shadow=shadow))
