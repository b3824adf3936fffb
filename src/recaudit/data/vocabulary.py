"""The one place where ids become integers."""

from __future__ import annotations

from dataclasses import dataclass
from os.path import commonprefix
from typing import Any

import numpy as np
import polars as pl

from recaudit.data.arrays import Codes, Flags
from recaudit.data.numbering import Numbering, places_among

_MOST_DIGITS = 17
_POWERS = 10 ** np.arange(_MOST_DIGITS + 1, dtype=np.int64)
_KEY_BYTES = 8


@dataclass(frozen=True, eq=False)
class Vocabulary:
    """Distinct ids in text order, so that a code depends neither on row order nor on type."""

    labels: pl.Series
    numeric: bool = False
    """Whether the ids arrived as integers, and so go back to a caller as integers."""

    @classmethod
    def of(cls, ids: pl.Series) -> Vocabulary:
        """From a column of integers or text. Nulls are no ids."""
        return cls.encode(ids)[0]

    @classmethod
    def encode(cls, ids: pl.Series) -> tuple[Vocabulary, Codes]:
        """A column's vocabulary, and the code of each of its rows: -1 for a null."""
        numbers, firsts = Numbering().number(ids)
        vocabulary, codes = cls.by_sorting(ids.gather(firsts))
        return vocabulary, codes.take(numbers)

    @classmethod
    def by_sorting(cls, ids: pl.Series) -> tuple[Vocabulary, Codes]:
        """``encode``, for a column that seldom repeats an id."""
        labels = ids.cast(pl.String).rename("id")
        order = text_order(ids, labels)[labels.null_count() :]
        ordered = labels.gather(order)
        is_new = ordered.ne_missing(ordered.shift())
        codes = np.full(len(labels), -1, np.int32)
        codes[order] = is_new.to_numpy().cumsum() - 1
        return cls(ordered.filter(is_new), ids.dtype.is_integer()), codes

    def __len__(self) -> int:
        return len(self.labels)

    def union(self, *others: Vocabulary) -> Vocabulary:
        """All the ids, keeping this vocabulary's type where every id allows it."""
        strays = [other.labels.filter(~self.shared(other)[1]) for other in others]
        if not any(map(len, strays)):
            return self
        added = self.by_sorting(pl.concat(strays))[0].labels.to_frame()
        labels = self.labels.to_frame("id").merge_sorted(added, "id").to_series().rechunk()
        return Vocabulary(labels, self.numeric and are_integers(added.to_series()))

    def subset(self, codes: Codes) -> Vocabulary:
        kept = np.zeros(len(self), np.bool_)
        kept[codes] = True
        return self if kept.all() else Vocabulary(self.labels.filter(kept), self.numeric)

    def codes(self, ids: pl.Series) -> Codes:
        """The code of each id, or -1 where it is unknown."""
        return places_among(self.labels, ids.cast(pl.String))

    def shared(self, other: Vocabulary) -> tuple[Flags, Flags]:
        """Which of these ids the other has, and which of the other's are here."""
        if len(other) > len(self):
            return other.shared(self)[::-1]
        codes = self.codes(other.labels)
        is_there = np.zeros(len(self) + 1, np.bool_)
        is_there[codes] = True
        return is_there[:-1], codes >= 0

    def ids(self, codes: Codes | None = None) -> pl.Series:
        """The ids behind codes (by default all), as integers if they arrived so."""
        typed = self.labels.cast(pl.Int64) if self.numeric else self.labels
        return typed if codes is None else typed.gather(codes)


def are_integers(labels: pl.Series) -> bool:
    """Whether every label is spelled as its number would be."""
    return labels.cast(pl.Int64, strict=False).cast(pl.String).equals(labels)


def text_order(ids: pl.Series, labels: pl.Series) -> Codes:
    """The rows in order of their ``labels``, which are the ids as text. Nulls come first."""
    is_whole = ids.dtype in (pl.Int64, pl.Int32) and not ids.has_nulls()
    if is_whole and ((numbers := ids.to_numpy()) >= 0).all() and (numbers < _POWERS[-1]).all():
        digits = labels.str.len_bytes().to_numpy()
        # Filled up with zeros, 9 follows 10 as it does in text; the length parts 1 from 10.
        return np.argsort(numbers * _POWERS[_MOST_DIGITS - digits] * (_MOST_DIGITS + 1) + digits)
    text = labels.cast(pl.Binary)
    ends: Any = [text.min() or b"", text.max() or b""]
    shared = len(commonprefix(ends))  # noqa: RUF071 (these are not paths)
    key = (pl.col("text").bin.slice(shared, _KEY_BYTES) + bytes(_KEY_BYTES)).bin.head(_KEY_BYTES)
    order = pl.arg_sort_by(key.bin.reinterpret(dtype=pl.UInt64, endianness="big"), "text")
    return text.to_frame("text").select(order).to_series().to_numpy()


def rows_for(users: Vocabulary, attributes: pl.DataFrame) -> pl.DataFrame:
    """The other columns, one row for each of ``users``; nulls where a user is not described."""
    described = attributes.unique("user_id", keep="first")
    rows = users.labels.rename("user_id").to_frame()
    return rows.join(described, on="user_id", how="left", maintain_order="left").drop("user_id")
