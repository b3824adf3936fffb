"""Sorting ids as text. Comparing text is slow, so a number settles most comparisons."""

from os.path import commonprefix
from typing import Any

import numpy as np
import polars as pl

from recaudit.data.arrays import Codes

_MOST_DIGITS = 17
_POWERS = 10 ** np.arange(_MOST_DIGITS + 1, dtype=np.int64)
_KEY_BYTES = 8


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
