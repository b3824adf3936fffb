"""What the attacks that submit histories share: the budget, and reading a reply."""

from collections.abc import Iterator
from typing import Literal

import numpy as np

from recaudit.data import Evidence, ItemLists, Knowledge, Prober
from recaudit.errors import NotApplicableError

Purpose = Literal["id-swap", "item-probe", "prefix-probe"]

_SHORTEST_FALLBACK = 4
_USERS_PER_STEP = 512


def shares(budget: int) -> dict[Purpose, int]:
    """Each attack's queries for one user. Together they never exceed the budget."""
    swaps = 2 if budget >= 4 else 0
    prefixes = (budget - swaps + 2) // 4 if budget >= 2 else 0
    return {"id-swap": swaps, "prefix-probe": prefixes, "item-probe": budget - swaps - prefixes}


def prober_for(purpose: Purpose, knowledge: Knowledge) -> tuple[Prober, int]:
    """The prober, and the queries a user that this attack may spend."""
    if knowledge.prober is None:
        raise NotApplicableError("It needs a target that answers submitted histories.")
    if not (queries := shares(knowledge.prober.budget)[purpose]):
        raise NotApplicableError("The budget leaves no queries for it. Raise --queries.")
    return knowledge.prober, queries


def without_fallback(replies: ItemLists, cold_start: ItemLists) -> ItemLists:
    """Cut off any ending that runs down the cold-start list, which is filler and no evidence."""
    if not len(cold_start) or not len(replies.items):
        return replies
    place = np.full(replies.n_items, -1)
    place[cold_start[0]] = np.arange(len(cold_start[0]))
    places, owners, positions = place[replies.items], replies.owners, replies.positions
    # With the probe taken out of the cold-start list, one unknown item follows it.
    beyond = (places < 0) & (positions == replies.lengths[owners] - 1)
    places[beyond] = replies.n_items
    breaks = places < 0
    breaks[:-1] |= (places[1:] < places[:-1]) & (positions[1:] > 0)
    genuine = np.zeros(len(replies), np.int64)
    np.maximum.at(genuine, owners[breaks], positions[breaks] + 1)
    is_filled = replies.lengths - genuine >= _SHORTEST_FALLBACK
    return replies.keep(~is_filled[owners] | (positions < genuine[owners]))


def in_steps(evidence: Evidence) -> Iterator[Evidence]:
    """A few users at a time, because each has dozens of replies."""
    for start in range(0, len(evidence), _USERS_PER_STEP):
        yield evidence.take(np.arange(start, min(start + _USERS_PER_STEP, len(evidence))))
