"""Turning a column of ids into codes, a batch at a time.

Rows are numbered as they come. Only the distinct ids are kept, cleaned and sorted.
"""

import numpy as np
import polars as pl

from recaudit.data import Codes, Vocabulary
from recaudit.data.numbering import Numbering
from recaudit.data.vocabulary import are_integers
from recaudit.tables.labels import to_labels
from recaudit.tables.layout import TableError, quoted


class IdColumn:
    def __init__(self, name: str, *, is_text: bool, is_padded: bool = False) -> None:
        self._name, self._is_text, self._is_padded = name, is_text, is_padded
        self._numbering = Numbering()
        self._distinct: list[pl.Series] = []

    def number(self, ids: pl.Series) -> Codes:
        """A number for each row, the same wherever the same value comes."""
        if ids.dtype.is_nested() or ids.dtype in (pl.Boolean, pl.Object):
            raise TableError(
                f"column {quoted(self._name)} holds {ids.dtype.base_type()} values, not ids; "
                "export one number or text a row"
            )
        numbers, firsts = self._numbering.number(ids)
        if len(firsts):
            self._distinct.append(_detached(ids.gather(firsts)))
        return numbers

    def distinct(self) -> pl.Series:
        """The value behind each number, as it was written."""
        return pl.concat(self._distinct or [pl.Series(dtype=pl.String)]).rename(self._name)

    def finish(self) -> tuple[Vocabulary, Codes]:
        """The vocabulary, and each number's code: -1 where it stands for no id."""
        ids = self.distinct().rechunk()
        if ids.dtype in (pl.Int64, pl.Int32) and ids.count():
            return Vocabulary.by_sorting(ids)
        labels = to_labels(ids, is_text=self._is_text, is_padded=self._is_padded)
        found, codes = Vocabulary.by_sorting(labels)
        may_be_numeric = len(found) > 0 and (self._is_text or ids.dtype.is_numeric())
        return Vocabulary(found.labels, may_be_numeric and are_integers(found.labels)), codes


def _detached(ids: pl.Series) -> pl.Series:
    """Gathered text still points into its batch's buffers, and would keep them all alive."""
    return ids + "" if ids.dtype == pl.String else ids


def encode_ids(ids: pl.Series, *, is_text: bool) -> tuple[Vocabulary, Codes]:
    """A whole column's vocabulary and codes, with -1 where a row has no id."""
    column = IdColumn(ids.name, is_text=is_text)
    numbers = column.number(ids)
    vocabulary, codes = column.finish()
    return vocabulary, codes.take(numbers)


def compacted(vocabulary: Vocabulary, codes: Codes) -> tuple[Vocabulary, Codes]:
    """Without the ids that only skipped rows had."""
    used = np.zeros(len(vocabulary), np.bool_)
    used[codes] = True
    if used.all():
        return vocabulary, codes
    return vocabulary.subset(np.flatnonzero(used)), (used.cumsum(dtype=np.int32) - 1)[codes]
