"""One list for each user, and the lists of empty accounts under fresh ids."""

import zlib
from dataclasses import replace

import numpy as np
import polars as pl

from recaudit.data import (
    Answers,
    Codes,
    Flags,
    Interactions,
    ItemLists,
    Outcome,
    Queries,
    Recommendations,
    Target,
    Vocabulary,
)
from recaudit.data.vocabulary import rows_for
from recaudit.errors import InputError, RecauditError

FEW_ACCOUNTS = 8
MANY_ACCOUNTS = 200
_PILOT_USERS = 500
# The widest id that fits a 32-bit column, a JavaScript number and a 64-bit column.
_INTEGER_LIMITS = (2**31, 2**53, 2**63)
_UUID = r"^[0-9a-fA-F]{8}(-[0-9a-fA-F]{4}){3}-[0-9a-fA-F]{12}$"


def gather(
    target: Target,
    histories: Interactions,
    *,
    n: int,
    seed: int,
    attributes: pl.DataFrame | None = None,
    friends: Interactions | None = None,
    known_to_work: bool = False,
) -> Recommendations:
    """Ask about every user in ``histories``, then about empty accounts."""
    target.announce(len(histories.users) + MANY_ACCOUNTS, "lists")
    queries = own_queries(histories, attributes, friends)
    own = _ask_users(target, queries, n, seed, known_to_work)
    lists = Interactions(histories.users, own.items, own.lists.head(n))
    twins, lost = ask_twins(
        target, histories, n=n, seed=seed, attributes=attributes, friends=friends
    )
    failed = histories.users.subset(np.flatnonzero(lost | (own.outcomes == Outcome.FAILED)))
    cold_start = _ask_empty_accounts(target, histories, n, seed)
    fields = None if own.fields is None else own.fields.with_columns(user_id=lists.users.labels)
    return Recommendations(lists, failed, cold_start, twins, fields, seed=seed)


def ask_twins(
    target: Target,
    histories: Interactions,
    *,
    n: int,
    seed: int,
    attributes: pl.DataFrame | None,
    friends: Interactions | None,
) -> tuple[Interactions | None, Flags]:
    """What an empty account like each user gets, if that can be asked; and who met an outage."""
    users = histories.users
    described = attributes is not None or friends is not None
    if not (described and target.takes_side_information):
        return None, np.zeros(len(users), np.bool_)
    target.announce(len(users), "accounts with the same attributes or friends")
    queries = replace(
        own_queries(histories, attributes, friends),
        with_fields=False,
        user_ids=fresh_ids(users, len(users), seed, "twins"),
        histories=_no_history(len(users), histories.items),
    )
    answers = target.answer(queries, n)
    twins = Interactions(users, answers.items, answers.lists.head(n))
    return twins, answers.outcomes == Outcome.FAILED


def own_queries(
    histories: Interactions, attributes: pl.DataFrame | None, friends: Interactions | None
) -> Queries:
    return Queries(
        histories.users.ids(),
        histories.lists,
        histories.items,
        None if attributes is None else rows_for(histories.users, attributes),
        None if friends is None else _friends_of(histories.users, friends),
        with_fields=True,
    )


def asking_order(users: int, seed: int) -> Codes:
    """Random, so that a bad minute cannot fall on one group, and a change during a run shows."""
    return random_for(seed, "order").permutation(users)


def _ask_users(target: Target, queries: Queries, n: int, seed: int, known_to_work: bool) -> Answers:
    order = asking_order(len(queries), seed)
    parts = [target.answer(queries.take(order[:_PILOT_USERS]), n)]
    if not (known_to_work or len(parts[0].lists.items)):
        if (parts[0].outcomes == Outcome.FAILED).all():
            raise RecauditError("Every request to the target failed. Check that it is running.")
        raise InputError(
            f"The target gave no list to any of {len(parts[0].lists):,} users (it replied with "
            f"{target.last_refusal}). Check that it is asked in the "
            "way that it expects, and that it knows these ids, as text or as numbers."
        )
    if len(order) > _PILOT_USERS:
        parts.append(target.answer(queries.take(order[_PILOT_USERS:]), n))
    return Answers.joined(parts).take(np.argsort(order))


def _ask_empty_accounts(target: Target, histories: Interactions, n: int, seed: int) -> Interactions:
    ids = fresh_ids(histories.users, MANY_ACCOUNTS, seed, "cold-start")
    queries = Queries(ids, _no_history(len(ids), histories.items), histories.items)
    answers = target.answer(queries.take(np.arange(FEW_ACCOUNTS)), n)
    if len({answers.lists[row].tobytes() for row in range(FEW_ACCOUNTS)}) > 1:
        more = target.answer(queries.take(np.arange(FEW_ACCOUNTS, MANY_ACCOUNTS)), n)
        answers = Answers.joined([answers, more])
    heard = np.flatnonzero(answers.outcomes != Outcome.FAILED)
    if not len(heard):
        raise RecauditError(
            "Every request for an empty account failed, without being refused. Check how the "
            "target treats an id that it does not know."
        )
    accounts, codes = Vocabulary.encode(ids.gather(heard))
    lists = answers.lists.take(heard[np.argsort(codes)]).head(n)
    return Interactions(accounts, answers.items, lists)


def _no_history(rows: int, items: Vocabulary) -> ItemLists:
    return ItemLists.empty(rows, len(items))


def _friends_of(users: Vocabulary, friends: Interactions) -> pl.Series:
    everyone = users.union(friends.items)
    lists = friends.aligned(users, everyone)
    pairs = pl.DataFrame({"row": lists.owners, "friends": everyone.ids(lists.items)})
    rows = pl.DataFrame({"row": np.arange(len(users), dtype=np.int32)})
    grouped = rows.join(pairs.group_by("row").agg("friends"), "row", "left", maintain_order="left")
    return grouped["friends"].fill_null([])


def random_for(seed: int, purpose: str) -> np.random.Generator:
    """A stream of its own for each purpose."""
    return np.random.default_rng([seed, zlib.crc32(purpose.encode())])


def fresh_ids(known: Vocabulary, count: int, seed: int, purpose: str) -> pl.Series:
    """Distinct ids that no known user has, of the same kind: integers, digits, UUIDs or text.

    They lie far from the known ids, because the target may have users that the audit has not.
    Their order is random, so that a bucket drawn by id does not follow the order of the queries.
    """
    random = random_for(seed, purpose)
    if known.numeric:
        return _numbers(known.ids(), count, random)
    if known.labels.str.contains(r"^[0-9]+$").all():
        taken = known.labels.cast(pl.Int64, strict=False).drop_nulls()
        return _numbers(taken, count, random).cast(pl.String)
    token = random.bytes(9).hex()
    serials = pl.Series("user_id", random.permutation(count)).cast(pl.String)
    if known.labels.str.contains(_UUID).all():
        return f"{token[:8]}-{token[8:12]}-4{token[12:15]}-8{token[15:]}-" + serials.str.zfill(12)
    return f"recaudit{token}" + serials


def _numbers(taken: pl.Series, count: int, random: np.random.Generator) -> pl.Series:
    numbers = taken.to_numpy()
    largest = int(numbers.max(initial=0))
    limit = next((top for top in _INTEGER_LIMITS if largest < top // 16), _INTEGER_LIMITS[-1])
    nearby = numbers[numbers >= limit // 2]
    needed = count + len(nearby)
    run = random.integers(limit // 2, limit - needed) + np.arange(needed)
    return pl.Series("user_id", random.permutation(run[~np.isin(run, nearby)][:count]))
