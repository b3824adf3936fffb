"""Turning the inputs into what attacks see: one catalogue, and one row an audited user."""

from dataclasses import dataclass, replace

import numpy as np

from recaudit.api.background import Background
from recaudit.api.ledger import Caveat, Ledger
from recaudit.api.options import Options
from recaudit.api.served import Served
from recaudit.attacks.cold_start_estimate import estimate_cold_start
from recaudit.data import Evidence, Flags, Interactions, ItemLists, Knowledge

SAMPLE_USERS = 20_000


@dataclass(frozen=True, eq=False)
class Case:
    evidence: Evidence
    knowledge: Knowledge
    cold_start_estimated: bool


def build_case(
    audited: Interactions,
    served: Served,
    background: Background,
    options: Options,
    ledger: Ledger,
    *,
    on_fallback: Flags | None = None,
) -> Case:
    """``on_fallback`` flags users without a row who are known to have got the cold-start list."""
    users, items = audited.users, background.items
    rng = np.random.default_rng(options.seed)

    def cut(lists: ItemLists) -> ItemLists:
        return lists if options.top_n is None else lists.head(options.top_n)

    lists = cut(served.lists.aligned(users, items))
    sampled = np.sort(rng.permutation(len(users))[:SAMPLE_USERS])
    if served.cold_start is not None:
        cold_start = cut(served.cold_start.aligned(served.cold_start.users, items))
        cold_start = cold_start.take(np.flatnonzero(cold_start.lengths))
    elif on_fallback is not None and on_fallback.any():
        popular = background.histories.most_common(int(lists.lengths.max()))
        cold_start = ItemLists.from_rows([popular], len(items))
        ledger.caveats.append(_estimated("as the most popular items"))
    else:
        cold_start = estimate_cold_start(lists.take(sampled), options.seed)
        ledger.caveats.append(_estimated("from the largest cluster of near-identical lists"))
    if on_fallback is not None and len(cold_start):
        drawn = len(lists) + rng.integers(len(cold_start), size=len(lists))
        rows = np.where(on_fallback, drawn, np.arange(len(lists)))
        lists = ItemLists.concat([lists, cold_start]).take(rows)

    evidence = Evidence(np.arange(len(users)), audited.aligned(users, items), lists)
    if served.twins is not None:
        evidence = replace(evidence, twins=cut(served.twins.aligned(users, items)))
    knowledge = Knowledge(
        vectors=background.vectors,
        cold_start=cold_start,
        background=background.histories,
        has_auxiliary=background.has_auxiliary,
        sample=evidence.take(sampled),
        top_n=options.asked_n,
        seed=options.seed,
        ordered=audited.ordered,
    )
    return Case(evidence, knowledge, cold_start_estimated=served.cold_start is None)


def _estimated(how: str) -> Caveat:
    return Caveat(
        "cold-start-estimated",
        f"The cold-start list was estimated {how}, labels unseen.",
        "Give what an empty account gets, with --cold-start.",
    )
