"""Turning a column of ids into codes, a batch at a time.

Rows first get provisional codes: a small whole number stands for itself, and any other id is
interned. Only the distinct ids are then cleaned and sorted, so no row's text is kept.
"""

import numpy as np
import polars as pl

from recaudit.data import Codes, Vocabulary
from recaudit.tables.formulas import unescaped
from recaudit.tables.layout import TableError, quoted

_SMALL = 1 << 25
_EXACT_BELOW = {pl.Float32: 2.0**24, pl.Float64: 2.0**53}
_WHOLE_FLOAT = r"^(-?(?:0|[1-9]\d*))[.,]0+$"
_FRACTION = r"^-?\d+[.,]\d*[1-9]\d*$"
_ROUNDED = r"^-?\d(?:[.,]\d+)?[eE]\+\d+$|^-?(?:9\d{15}|[1-9]\d{16,})\.0$"
_BLANKS = " \t\r\n\u00a0\u200b\ufeff\u202f\u3000"


class IdColumn:
    def __init__(self, name: str, *, is_text: bool) -> None:
        self._name = name
        self._is_text = is_text
        self._interned = pl.Categories.random()
        self._category = pl.Categorical(self._interned)
        self._keep_alive = pl.Series(dtype=self._category)
        self._batches: list[Codes] = []
        self._largest = -1
        self._all_numbers = True

    def prepared(self, column: pl.Expr, dtype: pl.DataType) -> pl.Expr:
        """The share of the work that Polars can do on its own threads while it reads."""
        return column.cast(self._category) if dtype == pl.String else column

    def add(self, ids: pl.Series) -> None:
        if ids.dtype.is_float() or ids.dtype.is_decimal():
            ids = self._whole_numbers(ids)
        if ids.dtype.is_nested() or ids.dtype in (pl.Boolean, pl.Object):
            raise TableError(
                f"column {quoted(self._name)} holds {ids.dtype.base_type()} values, not ids; "
                "export one number or text a row"
            )
        if ids.dtype.is_integer() and ids.null_count() < len(ids):
            low, high = ids.to_frame("id").select(low=pl.min("id"), high=pl.max("id")).row(0)
            if low >= 0 and high < _SMALL:
                self._largest = max(self._largest, high)
                self._batches.append(ids.cast(pl.Int32).fill_null(-1).to_numpy())
                return
        self._all_numbers &= ids.dtype.is_integer() or ids.null_count() == len(ids)
        if ids.dtype != self._category:
            ids = ids.cast(pl.String).cast(self._category)
        # Interned ids count down from -2, which indexes a table from its end; -1 is "no id".
        self._batches.append(-2 - ids.to_physical().cast(pl.Int32).fill_null(-1).to_numpy())

    def finish(self) -> tuple[Vocabulary, Codes]:
        """The vocabulary, and each row's code: -1 where it has no id."""
        interned = self._interned.to_series().cast(pl.String)
        size = self._largest + 1 + len(interned) + 1
        seen = np.zeros(size, np.bool_)
        for batch in self._batches if self._largest >= 0 else ():
            seen[batch] = True
        numbers = np.flatnonzero(seen[: self._largest + 1])
        labels = pl.concat([pl.Series(numbers).cast(pl.String), self._cleaned(interned)])
        vocabulary, label_codes = _encode_labels(labels, self._is_text or self._all_numbers)
        table = np.zeros(size, np.int32)
        table[np.concatenate([numbers, -2 - np.arange(len(interned))])] = label_codes
        table[-1] = -1
        codes = np.empty(sum(map(len, self._batches)), np.int32)
        end = len(codes)
        while self._batches:
            batch = self._batches.pop()
            table.take(batch, out=codes[end - len(batch) : end], mode="wrap")
            end -= len(batch)
        return vocabulary, codes

    def _whole_numbers(self, ids: pl.Series) -> pl.Series:
        if ids.dtype.is_float():
            ids = ids.fill_nan(None)
            self._refuse_rounded(ids.filter(ids.abs() >= _EXACT_BELOW.get(type(ids.dtype), 2048)))
        if len(fractions := ids.filter(ids != ids.floor())):
            raise TableError(
                f"column {quoted(self._name)} holds {fractions[0]}, which is not an id; "
                "export ids as whole numbers or text"
            )
        return ids.cast(pl.Int128 if ids.dtype.is_decimal() else pl.Int64)

    def _cleaned(self, labels: pl.Series) -> pl.Series:
        if self._is_text:
            # A quote after a space is not a quote to the parser.
            labels = labels.str.replace(r'^ +"(.*)"\s*$', "$1")
        labels = labels.str.strip_chars(_BLANKS)
        if self._is_text:
            labels = unescaped(labels)
        self._refuse_rounded(labels.filter(labels.str.contains(_ROUNDED)))
        # Beside "1.5", "1.0" is a label in its own right.
        if not labels.str.contains(_FRACTION).any():
            labels = labels.str.replace(_WHOLE_FLOAT, "$1")
        return labels.replace("", None)

    def _refuse_rounded(self, rounded: pl.Series) -> None:
        if len(rounded):
            raise TableError(
                f"id {quoted(rounded.min())} in column {quoted(self._name)} has lost digits to "
                "floating point; export that column again as text"
            )


def _encode_labels(labels: pl.Series, may_be_numeric: bool) -> tuple[Vocabulary, Codes]:
    order = labels.arg_sort().slice(labels.null_count())
    ordered = labels.gather(order)
    is_new = ordered.ne_missing(ordered.shift())
    codes = np.full(len(labels), -1, np.int32)
    codes[order.to_numpy()] = is_new.to_numpy().cumsum() - 1
    distinct = ordered.filter(is_new).rename("id")
    numeric = may_be_numeric and distinct.cast(pl.Int64, strict=False).cast(pl.String).equals(
        distinct
    )
    return Vocabulary(distinct, numeric and len(distinct) > 0), codes


def encode_ids(ids: pl.Series, *, is_text: bool) -> tuple[Vocabulary, Codes]:
    """A whole column's vocabulary and codes, with -1 where a row has no id."""
    column = IdColumn(ids.name, is_text=is_text)
    column.add(ids)
    return column.finish()


def compacted(vocabulary: Vocabulary, codes: Codes) -> tuple[Vocabulary, Codes]:
    """Without the ids that only skipped rows had."""
    used = np.zeros(len(vocabulary), np.bool_)
    used[codes] = True
    if used.all():
        return vocabulary, codes
    return vocabulary.subset(np.flatnonzero(used)), (used.cumsum(dtype=np.int32) - 1)[codes]
