"""Preparing the attacks, and putting every audited user through them."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from recaudit import targets
from recaudit.api.case import Case
from recaudit.api.ledger import Ledger
from recaudit.api.options import AuditOptions
from recaudit.attacks.suite import Suite
from recaudit.auditing.assessing import Observations
from recaudit.auditing.combined import COMBINED
from recaudit.auditing.history_features import activity, log_popularity
from recaudit.data import Attack, Evidence, Flags, Floats, Interactions, Knowledge, Target
from recaudit.errors import InputError


class Insider(NamedTuple):
    """An attack that knows how the target was made. It needs probes and auxiliary users."""

    name: str
    queries: int
    """A budget of its own for each user."""
    prepare: Callable[[Knowledge], Attack]


def attack(
    case: Case,
    target: Target | None,
    insiders: Sequence[Insider],
    options: AuditOptions,
    ledger: Ledger,
) -> tuple[Observations, Flags]:
    """What was made of each user, and who lost a probe to an outage."""
    prober = _open_prober(case, target, options.queries, options)
    asked_before = prober.asked if prober else 0
    knowledge = replace(
        case.knowledge, prober=prober, shadow_model=options.shadow_model, device=options.device
    )
    suite = _prepare(knowledge, options)
    probers = [prober] if prober else []
    for insider in insiders if prober and knowledge.has_auxiliary else ():
        if own := _open_prober(case, target, insider.queries, options):
            probers.append(own)
            suite.add(insider.name, insider.prepare, replace(knowledge, prober=own))
    popularity = log_popularity(knowledge)

    def measure(batch: Evidence) -> Floats:
        return np.column_stack([*suite.score(batch).values(), activity(batch, popularity)])

    columns = case.population.map(measure, "Attacking", here=prober is not None)
    observed = Observations(
        suite,
        scores=dict(zip(suite.attacks, columns.T, strict=False)),
        activity=columns[:, len(suite.attacks) :],
        evidence=case.population.evidence,
        knowledge=knowledge,
        probed=prober is not None and prober.asked > asked_before,
        cold_start_estimated=case.cold_start_estimated,
    )
    failed = np.zeros(len(columns), np.bool_)
    for each in probers:
        ledger.count("histories submitted as probes", each.asked)
        failed |= each.failed
    return observed, failed


def _prepare(knowledge: Knowledge, options: AuditOptions) -> Suite:
    names = options.attack_names and [name for name in options.attack_names if name != COMBINED]
    suite = Suite.prepare(names, knowledge)
    if not suite.attacks:
        name, reason = next(iter(suite.not_run.items()))
        raise InputError(f"The attack '{name}' cannot run. {reason} Choose other --attacks.")
    return suite


def _open_prober(
    case: Case, target: Target | None, budget: int, options: AuditOptions
) -> targets.BudgetedProber | None:
    if target is None:
        return None
    aligned = case.population.histories
    audited = Interactions(aligned.users, aligned.items, aligned.everyone(), aligned.table.ordered)
    return targets.open_prober(target, audited, n=options.asked_n, budget=budget, seed=options.seed)
