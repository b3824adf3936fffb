"""What a caller hands over as a table, and how a fault in one is raised."""

from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np
import polars as pl

Table: TypeAlias = Any
"""The path of a file, a folder or a glob; or a pandas, Polars or Arrow frame."""


@dataclass(frozen=True)
class Layout:
    """Column names apply to each table that has such a column; the rest use the usual names."""

    user_column: str | None = None
    item_column: str | None = None
    time_column: str | None = None
    encoding: str | None = None
    fingerprint: bool = True
    """Whether to hash the table, for a report."""
    time_order: bool = True
    """Whether to read the times and positions of histories."""


USUAL = Layout()


class TableError(Exception):
    """A cause and a mend, which ``open_table`` reports under the table's name."""


def quoted(value: object) -> str:
    """A value from a table, short and on one line, for a message."""
    text = str(value)
    return repr(text if len(text) <= 40 else text[:40] + "...")


def none_of(faults: pl.Expr, message: str) -> pl.Expr:
    """True for each row, unless ``faults`` has more than blanks: that is raised, as ``{}``."""

    def check(values: pl.Series) -> pl.Series:
        if values.count():
            found = values.drop_nulls().cast(pl.String).str.strip_chars()
            if len(found := found.filter(found != "")):
                raise TableError(message.replace("{}", quoted(found[0])))
        return pl.Series(np.ones(len(values), np.bool_))

    return faults.map_batches(check, pl.Boolean, is_elementwise=True)
