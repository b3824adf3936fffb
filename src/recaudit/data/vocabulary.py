"""The one place where ids become integers."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
import polars as pl

from recaudit.data.arrays import Codes

_DENSE_RANGE_PER_ROW = 4


@dataclass(frozen=True, eq=False)
class Vocabulary:
    """Distinct ids in text order, so that a code depends neither on row order nor on type."""

    labels: pl.Series
    numeric: bool = False
    """Whether the ids arrived as integers, and so go back to a caller as integers."""

    @classmethod
    def of(cls, ids: pl.Series) -> Vocabulary:
        """From a column of integers or text, without nulls."""
        return cls(ids.unique().cast(pl.String).sort().rename("id"), ids.dtype.is_integer())

    @classmethod
    def encode(cls, ids: pl.Series) -> tuple[Vocabulary, Codes]:
        """A column's vocabulary, and the code of each of its rows."""
        if ids.dtype.is_integer() and len(ids):
            numbers = ids.to_numpy()
            if numbers.min() >= 0 and numbers.max() < _DENSE_RANGE_PER_ROW * len(ids):
                return cls._encode_small_numbers(numbers)
        vocabulary = cls.of(ids)
        known = vocabulary.labels.cast(ids.dtype)
        return vocabulary, _positions(ids, known)

    @classmethod
    def _encode_small_numbers(cls, numbers: Codes) -> tuple[Vocabulary, Codes]:
        # A table indexed by the id is several times faster than hashing.
        table = np.zeros(int(numbers.max()) + 1, np.int32)
        table[numbers] = 1
        vocabulary = cls.of(pl.Series(np.flatnonzero(table)))
        table[vocabulary.ids().to_numpy()] = np.arange(len(vocabulary))
        return vocabulary, table[numbers]

    def __len__(self) -> int:
        return len(self.labels)

    def union(self, *others: Vocabulary) -> Vocabulary:
        """All the ids, keeping this vocabulary's type where every id allows it."""
        strays = [other.labels.filter(self.codes(other.labels) < 0) for other in others]
        if not any(map(len, strays)):
            return self
        added = pl.concat(strays).unique().sort().to_frame("id")
        labels = self.labels.to_frame("id").merge_sorted(added, "id").to_series().rechunk()
        as_numbers = labels.cast(pl.Int64, strict=False).cast(pl.String)
        return Vocabulary(labels, self.numeric and as_numbers.equals(labels))

    def subset(self, codes: Codes) -> Vocabulary:
        kept = np.zeros(len(self), np.bool_)
        kept[codes] = True
        return self if kept.all() else Vocabulary(self.labels.filter(kept), self.numeric)

    def codes(self, ids: pl.Series) -> Codes:
        """The code of each id, or -1 where it is unknown."""
        labels = ids.cast(pl.String)
        if labels.equals(self.labels):
            return np.arange(len(self), dtype=np.int32)
        return _positions(labels, self.labels)

    def ids(self, codes: Codes | None = None) -> pl.Series:
        """The ids behind codes (by default all), as integers if they arrived so."""
        typed = self.labels.cast(pl.Int64) if self.numeric else self.labels
        return typed if codes is None else typed.gather(codes)


def _positions(ids: pl.Series, known: pl.Series) -> Codes:
    found = (
        ids.rename("id")
        .to_frame()
        .join(
            known.rename("id").to_frame().with_row_index("code"),
            on="id",
            how="left",
            maintain_order="left",
        )
    )
    return found["code"].cast(pl.Int32).fill_null(-1).to_numpy(writable=True)
