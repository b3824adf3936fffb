"""From what the attacker has to what attacks see: one catalogue, and one row an audited user."""

from dataclasses import replace

import numpy as np

from recaudit import progress
from recaudit.attacks.cold_start_likelihood import estimate_cold_start
from recaudit.attacks.side_information import twins_by_attributes, twins_by_friends
from recaudit.auditing.findings import caveat
from recaudit.data import (
    Aligned,
    Flags,
    Floats,
    Interactions,
    ItemLists,
    Knowledge,
    Recommendations,
    UserLists,
    Vocabulary,
)
from recaudit.data.vocabulary import rows_for
from recaudit.engine.access import Access, Record
from recaudit.engine.batches import Batches
from recaudit.engine.options import Options
from recaudit.tables.matching import NamedIds, items_of, require_match
from recaudit.vectors import fit_vectors

MOST_BACKGROUND_USERS = 50_000
MOST_TWINS = 100_000
SAMPLE_USERS = 20_000
_FEWEST_AUXILIARY_USERS = 50


def learn(
    histories: UserLists,
    users: Vocabulary,
    found: Recommendations,
    access: Access,
    options: Options,
    *,
    centroids_only: bool = False,
) -> tuple[Knowledge, Batches, Record]:
    """What attacks on these ``users`` prepare from, and the evidence that they score.

    With ``centroids_only``, nothing is sampled that item vectors and the cold-start list can spare.
    """
    found, record = _with_twins(found, histories, users, access, options)
    items, given = _catalogue(histories, found, access), access.item_vectors
    audited = Aligned(histories, users, items)
    background, has_auxiliary = ItemLists.empty(0, len(items)), False
    if not centroids_only or given is None:
        background, has_auxiliary, noted = background_of(audited, access.auxiliary, options.seed)
        record += noted
    if given is None:
        with progress.task("Fitting item vectors", None):
            vectors = fit_vectors(background, dimensions=options.dimensions, seed=options.seed)
    else:
        vectors = given.coded_by(items)
    record += Record({"items without a vector, skipped in centroids": np.sum(~vectors.known)})

    batches, cold_start = Batches.of(audited, found, options.top_n), found.answered_accounts(items)
    size = 0 if centroids_only and cold_start is not None else SAMPLE_USERS
    sampled = np.sort(np.random.default_rng(options.seed).permutation(len(users))[:size])
    sample = batches.evidence(sampled)
    fallback = options.missing == "fallback" and not found.has_row(users).all()
    if cold_start is not None:
        cold_start = cold_start.head(options.top_n or len(items))
    elif fallback:
        length = int(sample.lists.lengths.max()) or options.asked_n
        cold_start = ItemLists.from_rows([background.most_common(length)], len(items))
        record += _estimated("as the most popular items")
    else:
        cold_start = estimate_cold_start(sample.lists, options.seed)
        record += _estimated("from the largest cluster of near-identical lists")
    if fallback:
        batches = replace(batches, fallback=cold_start)
        sample = batches.evidence(sampled)
    knowledge = Knowledge(
        items=items,
        vectors=vectors,
        cold_start=cold_start,
        background=background,
        has_auxiliary=has_auxiliary,
        sample=sample,
        top_n=options.asked_n,
        seed=options.seed,
        ordered=histories.ordered,
        recipe=access.recipe,
        shadow_model=options.shadow_model,
        device=options.device,
    )
    return knowledge, batches, record


def background_of(
    audited: Aligned, auxiliary: UserLists | None, seed: int
) -> tuple[ItemLists, bool, Record]:
    """Histories to learn from, and whether they are the auxiliary users'."""
    record = Record()
    if auxiliary is not None:
        lists, record = _without_audited(auxiliary, audited, seed)
        if len(lists) >= min(_FEWEST_AUXILIARY_USERS, max(len(auxiliary.users) // 2, 1)):
            return lists, True, record
        message = (
            f"Only {len(lists)} auxiliary users are not also audited, so the histories were used "
            "in their place, labels unseen."
        )
        fix = "Give auxiliary data from other users."
        record += Record(findings=(caveat("auxiliary-unusable", message, fix),))
    # The audited users come first: attacks that allow for their presence count on it.
    is_spare = audited.users.codes(audited.table.users.labels) < 0
    lists, unused = _sample(audited.table, audited.items, is_spare, len(is_spare), seed)
    return lists, False, record + unused


def _without_audited(auxiliary: UserLists, audited: Aligned, seed: int) -> tuple[ItemLists, Record]:
    """A reference that has seen an audited user would hide just what it is meant to reveal."""
    same_id = audited.users.codes(auxiliary.users.labels) >= 0
    lists, unused = _sample(auxiliary, audited.items, same_id, int(np.sum(~same_id)), seed)
    keys = np.random.default_rng(0).integers(2**64, size=lists.n_items, dtype=np.uint64)

    def digests(histories: ItemLists) -> Floats:
        """The same number for the same set of items, in the 53 bits that a float holds."""
        sums = np.add.reduceat(keys[histories.items], histories.offsets[:-1])
        return np.asarray(sums[:, None] >> np.uint64(11), np.float64)

    theirs = Batches(audited).map(lambda batch: digests(batch.histories), "Comparing histories")
    same_history = np.isin(digests(lists).ravel(), theirs)
    removed = {
        "auxiliary users removed for being audited": same_id.sum(),
        "auxiliary users removed for having an audited user's history": same_history.sum(),
    }
    return lists.take(np.flatnonzero(~same_history)), unused + Record(removed)


def _sample(
    table: UserLists, items: Vocabulary, is_spare: Flags, usable: int, seed: int
) -> tuple[ItemLists, Record]:
    """A bounded random sample of the ``usable`` users, taking spare ones last."""
    shuffled = np.random.default_rng([seed, 1]).permutation(len(is_spare))
    order = np.concatenate([shuffled[~is_spare[shuffled]], shuffled[is_spare[shuffled]]])
    rows = np.sort(order[: min(usable, MOST_BACKGROUND_USERS)])
    unused = {"users beyond the sample that vectors and references learn from": usable - len(rows)}
    return Aligned(table, table.users, items).rows(rows), Record(unused)


def _catalogue(histories: UserLists, found: Recommendations, access: Access) -> Vocabulary:
    """Every item that any input names, once it is clear that the lists' items are the others'."""
    name = access.record.name
    if (accounts := access.cold_start) and (histories.items.codes(accounts.items.labels) < 0).any():
        known = NamedIds(name("histories"), histories.items.union(found.lists.items))
        require_match("item", items_of(name("cold-start"), accounts), known)
    others = (table.items for table in (access.auxiliary, access.item_vectors) if table)
    items = histories.items.union(*others)
    own = items_of(name("histories"), histories).widened(items)
    require_match("item", items_of(name("recommendations"), found.lists), own)
    return items.union(*found.items)


def _with_twins(
    found: Recommendations,
    histories: UserLists,
    users: Vocabulary,
    access: Access,
    options: Options,
) -> tuple[Recommendations, Record]:
    """Where no empty account could be given the same attributes or friends, estimate its list."""
    friends, attributes = access.friends, access.attributes
    if found.twins is not None or (attributes is None and friends is None):
        return found, Record()
    if len(users) > MOST_TWINS:
        message = f"The side-information attack estimates at most {MOST_TWINS:,} users' lists."
        skipped = caveat("side-information-skipped", message, "Audit a sample.")
        return found, Record(findings=(skipped,))
    if friends is not None:
        theirs = histories.rows(histories.users.codes(friends.items.labels))
        lists = twins_by_friends(friends.aligned(users, friends.items), theirs, options.asked_n)
        return replace(found, twins=Interactions(users, histories.items, lists)), Record()
    assert attributes is not None
    own = found.rows_of(users, np.arange(len(users)))
    lists = twins_by_attributes(own, rows_for(users, attributes), options.seed)
    return replace(found, twins=Interactions(users, found.lists.items, lists)), Record()


def _estimated(how: str) -> Record:
    message = f"The cold-start list was estimated {how}, labels unseen."
    fix = "Give what an empty account gets, with --cold-start."
    return Record(findings=(caveat("cold-start-estimated", message, fix),))
