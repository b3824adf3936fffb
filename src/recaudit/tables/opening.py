"""Any file or frame, opened for reading, with every failure reported under its name."""

import hashlib
import os
import zlib
from collections import Counter
from collections.abc import Iterator, Sequence
from concurrent.futures import Future
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from recaudit.data import Flags, Source
from recaudit.errors import InputError
from recaudit.native import in_background
from recaudit.tables import files
from recaudit.tables.formats import NOT_UTF8, Scan, scan_parts
from recaudit.tables.layout import Layout, Table, TableError
from recaudit.tables.spool import Spool

BATCH_ROWS = 1 << 19
_DAMAGE = (pl.exceptions.PolarsError, pl.exceptions.PanicException, EOFError, zlib.error)
_LIBRARIES = {
    "pandas": "a pandas",
    "polars": "a Polars",
    "pyarrow": "an Arrow",
    "pyspark": "a Spark",
}


@dataclass
class Opened:
    name: str
    frame: pl.LazyFrame
    is_text: bool
    has_header: bool
    partitions: tuple[str, ...]
    digest: Future[str] | None
    rows: int = 0
    skipped: Counter[str] = field(default_factory=Counter)
    spool: Spool = field(default_factory=Spool)

    def __post_init__(self) -> None:
        self.schema = self.frame.collect_schema()

    @property
    def columns(self) -> list[str]:
        return self.schema.names()

    def name_columns(self, names: Sequence[str]) -> None:
        """Give a table without a header the names that its first columns have by convention."""
        if not self.has_header:
            self.frame = self.frame.rename(dict(zip(self.columns, names, strict=False)))
            self.schema = self.frame.collect_schema()

    def body(self, *keys: str) -> pl.LazyFrame:
        """The rows, less the headers that joining files end to end leaves among them.

        Two columns tell a header; ``keys`` are ones that will be read anyway.
        """
        if not (self.is_text and self.has_header):
            return self.frame
        telling = list(dict.fromkeys([*keys, *self.columns]))[:2]
        is_header = (pl.col(name).eq_missing(name) for name in telling)
        return self.frame.filter(~pl.all_horizontal(is_header))

    def batches(self, query: pl.LazyFrame, of_lists: bool) -> Iterator[pl.DataFrame]:
        for batch in query.collect_batches(chunk_size=BATCH_ROWS >> (5 if of_lists else 0)):
            self.rows += batch.height
            yield batch

    def collect(self, query: pl.LazyFrame) -> pl.DataFrame:
        frame = query.collect()
        self.rows += frame.height
        return frame

    def skip(self, reason: str, rows: Flags) -> None:
        self.skipped[reason] += int(np.count_nonzero(rows))

    def source(self) -> Source:
        skipped = {reason: count for reason, count in self.skipped.items() if count}
        return Source(self.name, self.digest.result() if self.digest else "", self.rows, skipped)


@contextmanager
def open_table(table: Table, layout: Layout, bare_column: str | None = None) -> Iterator[Opened]:
    """Whatever goes wrong with the table inside the block becomes a one-line ``InputError``."""
    path = Path(table) if isinstance(table, str | os.PathLike) else None
    shown = describe(table) if path is None else str(path)
    try:
        with ExitStack() as cleanup:
            if path is None:
                frame = to_polars(table, bare_column)
                name, scan = shown, Scan(frame.lazy())
                fingerprint = partial(_hash_of, frame)
            else:
                path = files.expanded(path)
                parts = files.find_parts(path)
                fingerprint = partial(files.fingerprint, parts)
                name, scan = path.absolute().name, scan_parts(path, parts, layout, cleanup)
            digest = in_background(fingerprint) if layout.fingerprint else None
            yield Opened(
                name, _flattened(scan.frame), scan.is_text, scan.has_header, scan.partitions, digest
            )
    except (TableError, UnicodeDecodeError, OSError, *_DAMAGE) as error:
        raise InputError(f"{shown}: {_explained(error)}") from error


def without_padding(frame: pl.DataFrame) -> pl.DataFrame:
    """Less the unnamed, empty columns that separators at the ends of lines make."""
    return frame.drop(c.name for c in frame if c.name.startswith("column_") and not c.count())


def _explained(error: BaseException) -> str:
    if isinstance(error, TableError):
        return str(error).splitlines()[0]  # Polars adds its query to one raised by a guard.
    detail = (str(error).strip() or type(error).__name__).splitlines()[0][:160]
    if isinstance(error, UnicodeDecodeError) or "utf8" in detail.lower().replace("-", ""):
        return NOT_UTF8
    if isinstance(error, OSError) and error.strerror:
        return f"cannot be read ({error.strerror}); check the path and its permissions"
    if "more fields" in detail:
        return "a row has more fields than the first rows; quote values that hold the separator"
    if "not properly escaped" in str(error) or "CSV malformed" in detail:
        return "has a quotation mark that is never closed; close it, or double it inside quotes"
    return f"is damaged or is not a table ({detail}); export it again"


def _flattened(frame: pl.LazyFrame) -> pl.LazyFrame:
    """Amazon Personalize wraps each row's fields in ``input`` and ``output``."""
    schema = frame.collect_schema()
    if not isinstance(schema.get("input"), pl.Struct):
        return frame
    if isinstance(schema.get("output"), pl.Struct):
        return frame.unnest("input", "output")
    return frame.unnest("input").with_columns(recommendedItems=pl.lit(None, pl.List(pl.String)))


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


def _hash_of(frame: pl.DataFrame) -> str:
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
    except ImportError:
        # Polars needs PyArrow for pandas' own types, such as categories and nullable numbers.
        return _series(values.astype(object).where(values.notna(), None).tolist())
    except (TypeError, ValueError, OverflowError):
        # Numbers mixed with text, or objects such as UUIDs: an id is a label either way.
        items = values.where(values.notna(), None) if _library(values) == "pandas" else values
        return pl.Series([None if item is None else str(item) for item in items], dtype=pl.String)


def _plain(values: Any) -> Any:
    if isinstance(values, np.ndarray) and values.dtype != object:
        return values
    return [value.tolist() if isinstance(value, np.generic) else value for value in values]
