"""Checks that run on every row as a lazy frame is read."""

import numpy as np
import polars as pl

from recaudit.tables.layout import TableError, quoted


def none_of(faults: pl.Expr, message: str) -> pl.Expr:
    """True for each row, unless ``faults`` has more than blanks: that is raised, as ``{}``."""

    def check(values: pl.Series) -> pl.Series:
        if values.count():
            found = values.drop_nulls().cast(pl.String).str.strip_chars()
            if len(found := found.filter(found != "")):
                raise TableError(message.replace("{}", quoted(found[0])))
        return pl.Series(np.ones(len(values), np.bool_))

    return faults.map_batches(check, pl.Boolean, is_elementwise=True)
