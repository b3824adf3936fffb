"""Tables that are already in memory."""

import hashlib
from typing import Any

import numpy as np
import polars as pl

from recaudit.tables.layout import Table, TableError

_LIBRARIES = {
    "pandas": "a pandas",
    "polars": "a Polars",
    "pyarrow": "an Arrow",
    "pyspark": "a Spark",
}


def describe(table: Table) -> str:
    if _is_sequence(table):
        return "a list of ids"
    library = _LIBRARIES.get(_library(table))
    return f"{library} frame" if library else f"a Python {type(table).__name__}"


def to_polars(table: Table, bare_column: str | None) -> pl.DataFrame:
    """``bare_column`` names the column that a plain sequence of ids stands for, if one may."""
    if _is_sequence(table):
        if bare_column is None:
            raise TableError("is not a table; pass a path, or a frame with named columns")
        return _series(table).rename(bare_column).to_frame()
    if isinstance(table, pl.LazyFrame):
        return table.collect()
    if isinstance(table, pl.DataFrame):
        return table
    if _library(table) == "pandas":
        return _from_pandas(table)
    if _library(table) == "pyspark":
        return pl.DataFrame(table.toArrow())
    if hasattr(table, "__arrow_c_stream__"):
        return pl.DataFrame(table)
    raise TableError("is not a table; pass a path, or a pandas, Polars or Arrow frame")


def fingerprint(frame: pl.DataFrame) -> str:
    """A hash of names and values that holds for one version of Polars."""
    digest = hashlib.sha256(repr(frame.columns).encode())
    hashable = frame.select(pl.exclude(pl.Object))
    for part in hashable.iter_slices(1 << 20):
        labelled = part.with_columns(pl.col(pl.Categorical).cast(pl.String))
        digest.update(labelled.hash_rows().to_numpy().tobytes())
    return digest.hexdigest()


def _library(table: Table) -> str:
    """Told without importing anything, since pandas takes long to load."""
    modules = (kind.__module__.partition(".")[0] for kind in type(table).__mro__)
    return next((module for module in modules if module in _LIBRARIES), "")


def _is_sequence(table: Table) -> bool:
    if _library(table):
        return (
            not isinstance(table, pl.LazyFrame)
            and not hasattr(table, "schema")
            and (not hasattr(table, "columns"))
        )
    return isinstance(table, list | tuple | set | frozenset | range | np.ndarray)


def _from_pandas(frame: Any) -> pl.DataFrame:
    levels = [name for name in frame.index.names if name is not None and name not in frame.columns]
    columns = [(name, frame.index.get_level_values(name)) for name in levels] + list(frame.items())
    return pl.DataFrame([_series(values).rename(str(name)) for name, values in columns])


def _series(values: Any) -> pl.Series:
    if isinstance(values, set | frozenset):
        values = sorted(values, key=str)
    if isinstance(values, np.ndarray | list | tuple):
        values = _plain(values)
    try:
        return pl.Series(values)
    except (TypeError, ValueError, OverflowError):
        # Numbers mixed with text, or objects such as UUIDs: an id is a label either way.
        items = values.where(values.notna(), None) if _library(values) == "pandas" else values
        return pl.Series([None if item is None else str(item) for item in items], dtype=pl.String)


def _plain(values: Any) -> Any:
    if isinstance(values, np.ndarray) and values.dtype != object:
        return values
    return [value.tolist() if isinstance(value, np.generic) else value for value in values]
