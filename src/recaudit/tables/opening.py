"""Any table, opened for reading, with every failure reported under its name."""

import os
import zlib
from collections import Counter
from collections.abc import Iterator, Sequence
from concurrent.futures import Future
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

import numpy as np
import polars as pl

from recaudit.data import Flags, Source
from recaudit.errors import InputError
from recaudit.tables import files, frames
from recaudit.tables.formats import NOT_UTF8, Scan
from recaudit.tables.layout import Layout, Table, TableError
from recaudit.tables.parts import scan_parts
from recaudit.tables.spool import Spool
from recaudit.threads import in_background

BATCH_ROWS = 1 << 19
_DAMAGE = (pl.exceptions.PolarsError, pl.exceptions.PanicException, EOFError, zlib.error)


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
    shown = frames.describe(table) if path is None else str(path)
    try:
        with ExitStack() as cleanup:
            if path is None:
                frame = frames.to_polars(table, bare_column)
                name, scan = shown, Scan(frame.lazy())
                fingerprint = partial(frames.fingerprint, frame)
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
