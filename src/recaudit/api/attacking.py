"""Preparing the attacks, and putting every audited user through them."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from recaudit.api.asking import Asking
from recaudit.api.case import Case
from recaudit.api.ledger import Caveat, Ledger
from recaudit.api.options import AuditOptions
from recaudit.api.served import Served
from recaudit.attacks.probing import shares
from recaudit.attacks.suite import Suite, usual_attacks
from recaudit.auditing.control import activity, log_popularity
from recaudit.auditing.learned_attacks import LEARNED
from recaudit.auditing.observations import Observations, Run
from recaudit.data import Attack, Evidence, Flags, Floats, ItemLists, Knowledge
from recaudit.errors import InputError
from recaudit.targets import BudgetedProber
from recaudit.targets.gathering import announce, asking_order

_ITEMS_OF_EACH_KIND = 600


class Insider(NamedTuple):
    """An attack that knows how the target was made. It needs probes and auxiliary users."""

    name: str
    queries: int
    """A budget of its own for each user."""
    prepare: Callable[[Knowledge], Attack]


def attack(
    case: Case,
    served: Served,
    asking: Asking | None,
    insiders: Sequence[Insider],
    options: AuditOptions,
    ledger: Ledger,
) -> tuple[Observations, Flags]:
    """What was made of each user, and who lost a probe to an outage."""
    population, items, route = (
        case.population,
        case.background.items,
        asking.route if asking else None,
    )
    prober = BudgetedProber(route, items, options.queries) if route else None
    if route:
        announce(route.target, options.queries * len(population.users), "probes")
    knowledge = replace(
        case.knowledge, prober=prober, shadow_model=options.shadow_model, device=options.device
    )
    suite = _prepare(knowledge, options)
    ledger.caveats += _limits(knowledge, asking, options)
    probers = [prober] if prober else []
    if route and knowledge.has_auxiliary:
        for insider in insiders:
            probers.append(BudgetedProber(route, items, insider.queries))
            suite.add(insider.name, insider.prepare, replace(knowledge, prober=probers[-1]))
    popularity = log_popularity(knowledge)

    def measure(batch: Evidence) -> Floats:
        scores = suite.score(batch).values()
        return np.column_stack([*scores, activity(batch.histories, popularity)])

    order = asking_order(len(population.users), options.seed) if route else None
    columns = population.map(measure, "Attacking", order=order)
    probed = served.swap is not None or any(each.asked for each in probers)
    run = Run(by_id_alone=served.by_id_alone)
    if served.seed is not None:
        places = np.argsort(asking_order(len(served.lists.users), served.seed))
        run = replace(run, places=places[served.lists.users.codes(population.users.labels)])
    if asking is not None:
        takes_id = getattr(asking.target, "takes_id", True)
        run = replace(
            run,
            takes_id=takes_id,
            takes_history=asking.target.takes_history,
            single_items=_single_items(prober, knowledge) if prober and probed else None,
            checks=route.checked(items) if route else None,
            rechecked=asking.recheck(items),
        )
    observed = Observations(
        suite,
        scores=dict(zip(suite.attacks, columns.T, strict=False)),
        activity=columns[:, len(suite.attacks) :],
        evidence=population.evidence,
        knowledge=knowledge,
        items=items,
        own_vectors=case.background.own_vectors(options.seed),
        probed=probed,
        cold_start_estimated=case.cold_start_estimated,
        run=run,
    )
    ledger.count("histories submitted as probes", route.sent if route else 0)
    failed = np.zeros(len(columns), np.bool_)
    for each in probers:
        failed |= each.failed
    return observed, failed


def _prepare(knowledge: Knowledge, options: AuditOptions) -> Suite:
    names = options.attack_names and [name for name in options.attack_names if name not in LEARNED]
    suite = Suite.prepare(names, knowledge)
    if not suite.attacks:
        name, reason = next(iter(suite.not_run.items()))
        raise InputError(f"The attack '{name}' cannot run. {reason} Choose other --attacks.")
    return suite


def _limits(knowledge: Knowledge, asking: Asking | None, options: AuditOptions) -> Iterator[Caveat]:
    """An attacker who was held back can find a leak, but cannot rule one out."""
    probes = shares(options.queries)
    if (names := options.attack_names) is not None:
        others = [name for name in usual_attacks() if name not in names]
        left_out = [
            *Suite.prepare(others, replace(knowledge, prober=None)).attacks,
            *(name for name in others if name in probes and knowledge.prober),
            *(name for name in LEARNED if name not in names),
        ]
        if left_out:
            message = f"Only the attacks that were named ran, and not {', '.join(left_out)}."
            fix = "Leave out --attacks to run all that the inputs allow."
            yield Caveat("attacks-limited", message, fix, "access")
    is_untried = asking is not None and asking.target.takes_history and not options.queries
    if is_untried or (knowledge.prober and not all(probes.values())):
        message = "The target takes a history, but --queries left too few for the probes."
        yield Caveat(
            "queries-limited", message, "Leave out --queries, or give at least 4.", "access"
        )


def _single_items(prober: BudgetedProber, knowledge: Knowledge) -> Evidence:
    """Of the items that a few audited users share, the rarest and as many random ones."""
    audited = knowledge.sample.histories.item_counts()
    shared = np.flatnonzero(audited >= 3)
    counts = audited + knowledge.has_auxiliary * knowledge.background.item_counts()
    rarest, rest = np.split(
        shared[np.argsort(counts[shared], kind="stable")], [_ITEMS_OF_EACH_KIND]
    )
    drawn = np.random.default_rng(knowledge.seed).permutation(rest)[:_ITEMS_OF_EACH_KIND]
    probes = ItemLists.singly(np.append(rarest, drawn), len(audited))
    return Evidence(np.arange(len(probes)), probes, prober.ask_once(probes)[0])
