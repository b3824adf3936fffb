"""Checks that run on every row as a lazy frame is read."""

import polars as pl

from recaudit.tables.layout import TableError, quoted


def none_of(faults: pl.Expr, message: str) -> pl.Expr:
    """True for each row, unless ``faults`` has a value: that is raised, in place of ``{}``."""

    def check(values: pl.Series) -> pl.Series:
        if values.count():
            raise TableError(message.replace("{}", quoted(values.drop_nulls()[0])))
        return values.is_null()

    return faults.map_batches(check, pl.Boolean, is_elementwise=True)
