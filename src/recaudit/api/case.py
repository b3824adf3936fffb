"""Turning the inputs into what attacks see: one catalogue, and one row an audited user."""

from dataclasses import dataclass, replace

import numpy as np

from recaudit.api.background import Background
from recaudit.api.ledger import Caveat, Ledger
from recaudit.api.options import Options
from recaudit.api.population import Population, Shown
from recaudit.api.served import Served
from recaudit.attacks.cold_start_likelihood import estimate_cold_start
from recaudit.data import Aligned, ItemLists, Knowledge, UserLists, Vocabulary
from recaudit.data.vocabulary import rows_for

SAMPLE_USERS = 20_000


@dataclass(frozen=True, eq=False)
class Case:
    population: Population
    knowledge: Knowledge
    cold_start_estimated: bool
    background: Background


def build_case(
    histories: UserLists,
    audited: Vocabulary,
    served: Served,
    background: Background,
    options: Options,
    ledger: Ledger,
    *,
    fallback: bool = False,
    with_sample: bool = True,
) -> Case:
    """With ``fallback``, some users have no row, and are known to have got the cold-start list."""
    items = background.items
    population = Population(
        Aligned(histories, audited, items),
        Aligned(served.lists, audited, items),
        None if served.twins is None else Aligned(served.twins, audited, items),
        Shown(options.top_n),
        None if served.fields is None else rows_for(audited, served.fields),
        served.swap and served.swap[0].translated(served.swap[1], items),
    )
    size = SAMPLE_USERS if with_sample else 0
    sampled = np.sort(np.random.default_rng(options.seed).permutation(len(audited))[:size])
    sample = population.evidence(sampled)
    if (cold_start := served.answered_accounts(items)) is not None:
        cold_start = cold_start.head(options.top_n or len(items))
    elif fallback:
        length = int(sample.lists.lengths.max()) or options.asked_n
        cold_start = ItemLists.from_rows([background.histories.most_common(length)], len(items))
        ledger.caveats.append(_estimated("as the most popular items"))
    else:
        cold_start = estimate_cold_start(sample.lists, options.seed)
        ledger.caveats.append(_estimated("from the largest cluster of near-identical lists"))
    if fallback:
        population = replace(population, shown=Shown(options.top_n, cold_start))
        sample = population.evidence(sampled)
    knowledge = Knowledge(
        vectors=background.vectors,
        cold_start=cold_start,
        background=background.histories,
        has_auxiliary=background.has_auxiliary,
        sample=sample,
        top_n=options.asked_n,
        seed=options.seed,
        ordered=histories.ordered,
    )
    return Case(population, knowledge, served.cold_start is None, background)


def _estimated(how: str) -> Caveat:
    return Caveat(
        "cold-start-estimated",
        f"The cold-start list was estimated {how}, labels unseen.",
        "Give what an empty account gets, with --cold-start.",
    )
