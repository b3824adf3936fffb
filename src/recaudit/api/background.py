"""What the attacker learns about items from: auxiliary users, given vectors, or the histories."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from recaudit import progress
from recaudit.api.id_checks import Ids, items_of, require_match
from recaudit.api.ledger import Caveat, Ledger
from recaudit.api.options import Options
from recaudit.api.population import Population
from recaudit.api.reading import PendingVectors, read_histories
from recaudit.data import Aligned, Floats, ItemLists, ItemVectors, UserLists, Vocabulary
from recaudit.vectors import fit_vectors

MOST_BACKGROUND_USERS = 50_000
_FEWEST_AUXILIARY_USERS = 50
_DIMENSIONS_BESIDE_GIVEN = 30


@dataclass(frozen=True, eq=False)
class Background:
    items: Vocabulary
    """Every item that any input names."""
    histories: ItemLists
    has_auxiliary: bool
    vectors: ItemVectors
    are_vectors_given: bool

    def own_vectors(self, seed: int) -> ItemVectors:
        """Fitted on histories, whatever was given."""
        if not self.are_vectors_given:
            return self.vectors
        return fit_vectors(self.histories, dimensions=_DIMENSIONS_BESIDE_GIVEN, seed=seed)


def read_background(
    histories: UserLists,
    audited: Vocabulary,
    listed: list[UserLists],
    *,
    auxiliary: Any,
    item_vectors: PendingVectors,
    options: Options,
    ledger: Ledger,
    only_vectors: bool = False,
) -> Background:
    """``listed`` holds the users' lists first, then any other lists that name items.

    With ``only_vectors``, no histories are sampled unless the vectors need them.
    """
    own, others, given = items_of(ledger.name("histories"), histories), None, None
    items = histories.items
    if auxiliary is not None:
        others = read_histories("auxiliary", auxiliary, ledger)
        require_match("item", items_of(ledger.name("auxiliary"), others), own)
        items = items.union(others.items)
    if item_vectors is not None:
        given, ledger.sources["item-vectors"] = item_vectors.result()
        require_match("item", Ids(ledger.name("item-vectors"), given.items), own)
        items = items.union(given.items)
    require_match("item", items_of(ledger.name("recommendations"), listed[0]), own.widened(items))
    items = items.union(*(lists.items for lists in listed))

    learned_from = None
    if others is not None:
        learned_from = without_audited(
            others, Aligned(histories, audited, items), options.seed, ledger
        )
    has_auxiliary = learned_from is not None
    if only_vectors and given is not None:
        learned_from = ItemLists.empty(0, len(items))
    elif learned_from is None:
        # The audited users come first: attacks that allow for their presence count on it.
        is_spare = audited.codes(histories.users.labels) < 0
        learned_from = _sample(histories, items, is_spare, len(is_spare), options.seed, ledger)
    if given is None:
        with progress.task("Fitting item vectors", None):
            vectors = fit_vectors(learned_from, dimensions=options.dimensions, seed=options.seed)
    else:
        vectors = given.coded_by(items)
    ledger.count("items without a vector, skipped in centroids", np.sum(~vectors.known))
    return Background(items, learned_from, has_auxiliary, vectors, given is not None)


def without_audited(
    auxiliary: UserLists, audited: Aligned, seed: int, ledger: Ledger
) -> ItemLists | None:
    """A reference that has seen an audited user would hide just what it is meant to reveal."""
    same_id = audited.users.codes(auxiliary.users.labels) >= 0
    lists = _sample(auxiliary, audited.items, same_id, int(np.sum(~same_id)), seed, ledger)
    keys = np.random.default_rng(0).integers(2**64, size=lists.n_items, dtype=np.uint64)

    def digests(histories: ItemLists) -> Floats:
        """The same number for the same set of items, in the 53 bits that a float holds."""
        sums = np.add.reduceat(keys[histories.items], histories.offsets[:-1])
        return np.asarray(sums[:, None] >> np.uint64(11), np.float64)

    theirs = Population(audited).map(lambda batch: digests(batch.histories), "Comparing histories")
    same_history = np.isin(digests(lists).ravel(), theirs)
    ledger.count("auxiliary users removed for being audited", same_id.sum())
    ledger.count("auxiliary users removed for having an audited user's history", same_history.sum())
    kept = np.flatnonzero(~same_history)
    if len(kept) >= min(_FEWEST_AUXILIARY_USERS, max(len(same_id) // 2, 1)):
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


def _sample(
    table: UserLists, items: Vocabulary, is_spare: Any, usable: int, seed: int, ledger: Ledger
) -> ItemLists:
    """A bounded random sample of the ``usable`` users, taking spare ones last."""
    shuffled = np.random.default_rng([seed, 1]).permutation(len(is_spare))
    order = np.concatenate([shuffled[~is_spare[shuffled]], shuffled[is_spare[shuffled]]])
    rows = np.sort(order[: min(usable, MOST_BACKGROUND_USERS)])
    ledger.count(
        "users beyond the sample that vectors and references learn from", usable - len(rows)
    )
    return Aligned(table, table.users, items).rows(rows)
