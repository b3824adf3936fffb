"""What the attacker learns about items from: auxiliary users, given vectors, or the histories."""

from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from recaudit import progress, tables
from recaudit.api.id_checks import Ids, items_of, require_match
from recaudit.api.ledger import Caveat, Ledger
from recaudit.api.options import Options
from recaudit.data import Codes, Interactions, ItemLists, ItemVectors, Vocabulary
from recaudit.vectors import fit_vectors

_FEWEST_AUXILIARY_USERS = 50


@dataclass(frozen=True, eq=False)
class Background:
    items: Vocabulary
    """Every item that any input names."""
    histories: ItemLists
    has_auxiliary: bool
    vectors: ItemVectors


def read_background(
    histories: Interactions,
    audited: Interactions,
    listed: list[Interactions],
    *,
    auxiliary: Any,
    item_vectors: Any,
    options: Options,
    ledger: Ledger,
) -> Background:
    """``listed`` holds the users' lists first, then any other lists that name items."""
    own, others, given = items_of(ledger.name("histories"), histories), None, None
    items = histories.items
    if auxiliary is not None:
        others = ledger.read("auxiliary", partial(tables.read_histories, strict=False), auxiliary)
        require_match("item", items_of(ledger.name("auxiliary"), others), own)
        items = items.union(others.items)
    if item_vectors is not None:
        given = ledger.read("item-vectors", tables.read_item_vectors, item_vectors)
        require_match("item", Ids(ledger.name("item-vectors"), given.items), own)
        items = items.union(given.items)
    recommended = items_of(ledger.name("recommendations"), listed[0])
    known = Ids(own.source, items, histories.aligned(histories.users, items).item_counts())
    require_match("item", recommended, known)
    items = items.union(*(lists.items for lists in listed))

    learned_from = None if others is None else _without_audited(others, audited, items, ledger)
    background = histories.aligned(histories.users, items) if learned_from is None else learned_from
    if given is None:
        with progress.task("Fitting item vectors", None):
            vectors = fit_vectors(background, dimensions=options.dimensions, seed=options.seed)
    else:
        vectors = ItemVectors.placed(given.values, items.codes(given.items.labels), len(items))
    ledger.count("items without a vector, skipped in centroids", np.sum(~vectors.known))
    return Background(items, background, learned_from is not None, vectors)


def _without_audited(
    auxiliary: Interactions, audited: Interactions, items: Vocabulary, ledger: Ledger
) -> ItemLists | None:
    """A reference that has seen an audited user would hide just what it is meant to reveal."""
    lists = auxiliary.aligned(auxiliary.users, items)
    same_id = audited.users.codes(auxiliary.users.labels) >= 0
    same_history = ~same_id & np.isin(
        _set_digests(lists), _set_digests(audited.aligned(audited.users, items))
    )
    ledger.count("auxiliary users removed for being audited", same_id.sum())
    ledger.count("auxiliary users removed for having an audited user's history", same_history.sum())
    kept = np.flatnonzero(~same_id & ~same_history)
    if len(kept) >= min(_FEWEST_AUXILIARY_USERS, max(len(lists) // 2, 1)):
        return lists.take(kept)
    ledger.caveats.append(
        Caveat(
            "auxiliary-unusable",
            f"Only {len(kept)} auxiliary users are not also audited, so the histories were used "
            "in their place, labels unseen.",
            "Give auxiliary data from other users.",
        )
    )
    return None


def _set_digests(lists: ItemLists) -> Codes:
    """The same number for the same set of items. No history is empty."""
    keys = np.random.default_rng(0).integers(2**64, size=lists.n_items, dtype=np.uint64)
    digests: Codes = np.add.reduceat(keys[lists.items], lists.offsets[:-1])
    return digests
