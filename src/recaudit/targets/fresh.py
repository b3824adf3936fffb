"""Ids for accounts that do not exist."""

import zlib

import numpy as np
import polars as pl

from recaudit.data import Vocabulary

# The widest id that fits a 32-bit column, a JavaScript number and a 64-bit column.
_INTEGER_LIMITS = (2**31, 2**53, 2**63)
_UUID = r"^[0-9a-fA-F]{8}(-[0-9a-fA-F]{4}){3}-[0-9a-fA-F]{12}$"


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
