"""Refusing files whose ids fail to match, since an audit of those would find no leak."""

from typing import NamedTuple

import numpy as np
import polars as pl

from recaudit.data import Codes, Flags, UserLists, Vocabulary
from recaudit.errors import InputError

_ENOUGH = 0.5
_NEAR_MISS_SHARE = 0.01
_FEWEST_NEAR_MISSES = 10


class NamedIds(NamedTuple):
    source: str
    vocabulary: Vocabulary
    weights: Codes | None = None
    """How many rows each id has, so that a long tail of rare items counts for little."""

    def widened(self, vocabulary: Vocabulary) -> "NamedIds":
        """With more ids, that have no rows."""
        weights = np.zeros(len(vocabulary), np.int64)
        weights[vocabulary.codes(self.vocabulary.labels)] = (
            1 if self.weights is None else self.weights
        )
        return NamedIds(self.source, vocabulary, weights)


def items_of(source: str, table: UserLists) -> NamedIds:
    return NamedIds(source, table.items, table.item_counts())


def require_match(kind: str, one: NamedIds, other: NamedIds) -> None:
    """One side may be a small part of the other, but most of one side must be found."""
    if not len(one.vocabulary) or not len(other.vocabulary):
        return
    is_there, is_here = one.vocabulary.shared(other.vocabulary)
    if is_there.all() or is_here.all():
        return
    (found, strays), (found_back, strays_back) = _compare(one, is_there), _compare(other, is_here)
    if max(found, found_back) < _ENOUGH:
        cause = f"mostly fail to match ({max(found, found_back):.0%} do)"
    else:
        strays, strays_back = _near_misses(strays, strays_back)
        fewer = min(len(one.vocabulary), len(other.vocabulary))
        if len(strays) < max(_FEWEST_NEAR_MISSES, _NEAR_MISS_SHARE * fewer):
            return
        cause = f"differ in leading zeros or letter case ({len(strays):,} of them)"
    raise InputError(
        f"The {kind} ids of {one.source} and {other.source} {cause}: the first has "
        f"{_examples(strays)}, the second has {_examples(strays_back)}. Export both with the "
        f"same {kind}s and the same kind of id, or name the right column with --{kind}-column."
    )


def _compare(one: NamedIds, found: Flags) -> tuple[float, pl.Series]:
    """The share of ``one`` that was found, and the other ids."""
    weights = np.ones(len(found)) if one.weights is None else one.weights
    return float(weights[found].sum() / max(weights.sum(), 1)), one.vocabulary.labels.filter(~found)


def _near_misses(one: pl.Series, other: pl.Series) -> tuple[pl.Series, pl.Series]:
    plain, other_plain = (ids.str.to_lowercase().str.strip_chars_start("0") for ids in (one, other))
    return (
        one.filter(plain.is_in(other_plain.implode())),
        other.filter(other_plain.is_in(plain.implode())),
    )


def _examples(ids: pl.Series) -> str:
    return ", ".join(repr(label[:40]) for label in ids.head(3))
