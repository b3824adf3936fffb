"""Asking for the evidence, and putting every audited user through the attacks."""

from collections.abc import Iterator, Mapping

import numpy as np

from recaudit.attacks.suite import (
    Suite,
    declared,
    is_possible,
    is_starved,
    share_out,
    usual_attacks,
)
from recaudit.auditing.challenge import Challenge
from recaudit.auditing.control import activity, log_popularity
from recaudit.auditing.findings import Finding, caveat, resumed
from recaudit.auditing.learned_attacks import LEARNED
from recaudit.auditing.observations import Observations, Run
from recaudit.data import Evidence, Floats, ItemLists, Knowledge, Prober, Recommendations
from recaudit.data.vocabulary import rows_for
from recaudit.engine.access import Access, Record
from recaudit.engine.asking import ask, recheck
from recaudit.engine.knowledge import learn
from recaudit.engine.options import Options
from recaudit.targets.gathering import asking_order
from recaudit.targets.probing import BudgetedProber, Probes
from recaudit.vectors import fit_vectors

_ITEMS_OF_EACH_KIND = 600
_DIMENSIONS_BESIDE_GIVEN = 30


def observe(
    challenge: Challenge, access: Access, options: Options
) -> tuple[Observations, Recommendations, Record]:
    """Each attack's score for each user, and the lists that were attacked."""
    users, target, seed = challenge.users, access.target, options.seed
    names = [name for name in options.attack_names or usual_attacks() if name not in LEARNED]
    shares = share_out(options.queries, names)
    with_swaps = any("swaps" in declared(name).needs and shares.get(name, 1) for name in names)
    found, route, asked = ask(challenge, access, options, with_swaps=with_swaps)
    knowledge, batches, learned = learn(challenge.histories, users, found, access, options)
    probes, probers = None, {}
    if route is not None:
        route.target.announce(options.queries * len(users), "probes")
        probes = Probes(route, knowledge.items)
        probers = {name: BudgetedProber(probes, share, name) for name, share in shares.items()}
    suite = Suite.prepare(names, knowledge, probers)
    limits = tuple(_limits(knowledge, probers, access, options))
    popularity = log_popularity(knowledge)

    def measure(batch: Evidence) -> Floats:
        scores = suite.score(batch).values()
        return np.column_stack([*scores, activity(batch.histories, popularity)])

    order = asking_order(len(users), seed) if route else None
    columns = batches.map(measure, "Attacking", order=order)
    probed = found.swap is not None or bool(probes and probes.asked)
    places = None
    if found.seed is not None:
        places = np.argsort(asking_order(len(found.lists.users), found.seed))
        places = places[found.lists.users.codes(users.labels)]
    run = Run(
        places=places,
        takes_id=target is None or target.takes_id,
        takes_history=target is not None and target.takes_history,
        by_id_alone=found.by_id_alone,
        single_items=_single_items(probes, knowledge) if probes and probed else None,
        checks=route.checked(knowledge.items) if route else None,
        rechecked=None if access.export else recheck(challenge, access, options, knowledge.items),
    )
    own_vectors = knowledge.vectors
    if access.item_vectors is not None:  # They may be the target's, and so hold its leak.
        own_vectors = fit_vectors(
            knowledge.background, dimensions=_DIMENSIONS_BESIDE_GIVEN, seed=seed
        )
    failed = (found.failed.codes(users.labels) >= 0) | (probes.failed if probes else False)
    observed = Observations(
        suite,
        scores=dict(zip(suite.attacks, columns.T, strict=False)),
        activity=columns[:, len(suite.attacks) :],
        evidence=batches.evidence,
        knowledge=knowledge,
        own_vectors=own_vectors,
        scope="queries" if probed else "lists",
        failed=failed,
        attributes=None if access.attributes is None else rows_for(users, access.attributes),
        run=run,
    )
    counts = {
        "histories submitted as probes": route.sent if route else 0,
        "probes that got no list": probes.refused if probes else 0,
        "users whose requests failed": failed.sum(),
    }
    findings = limits + resumed(target.reused_replies if target else 0)
    return observed, found, asked + learned + Record(counts, findings)


def _limits(
    knowledge: Knowledge, probers: Mapping[str, Prober], access: Access, options: Options
) -> Iterator[Finding]:
    """An attacker who was held back can find a leak, but cannot rule one out."""
    if (names := options.attack_names) is not None:
        others = [name for name in usual_attacks() if name not in names]
        # An attack that probes is not prepared, since that may already send requests.
        left_out = [
            *Suite.prepare(others, knowledge).attacks,
            *(name for name in others if name in probers and is_possible(name, knowledge)),
            *(name for name in LEARNED if name not in names),
        ]
        if left_out:
            listed = ", ".join(dict.fromkeys(left_out))
            message = f"Only the attacks that were named ran, and not {listed}."
            fix = "Leave out --attacks to run all that the inputs allow."
            yield caveat("attacks-limited", message, fix, "access")
    is_untried = access.target is not None and access.target.takes_history and not options.queries
    if is_untried or (probers and is_starved(options.queries, names or ())):
        message = "The target takes a history, but --queries left too few for the probes."
        fix = "Leave out --queries, or give at least 4. Plug-ins may take at most half of them."
        yield caveat("queries-limited", message, fix, "access")


def _single_items(asked: Probes, knowledge: Knowledge) -> Evidence:
    """Of the items that a few audited users share, the rarest and as many random ones."""
    audited = knowledge.sample.histories.item_counts()
    shared = np.flatnonzero(audited >= 3)
    counts = audited + knowledge.has_auxiliary * knowledge.background.item_counts()
    rarest, rest = np.split(
        shared[np.argsort(counts[shared], kind="stable")], [_ITEMS_OF_EACH_KIND]
    )
    drawn = np.random.default_rng(knowledge.seed).permutation(rest)[:_ITEMS_OF_EACH_KIND]
    probes = ItemLists.singly(np.append(rarest, drawn), len(audited))
    return Evidence(np.arange(len(probes)), probes, asked.ask(probes)[0])
