"""Outputs that appear whole or not at all."""

import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

import polars as pl

from recaudit.errors import InputError
from recaudit.tables.files import expanded
from recaudit.tables.formulas import escaped

Destination = str | os.PathLike[str]

_SEPARATORS = {".csv": ",", ".tsv": "\t"}
_PARQUET = (".parquet", ".pq")


def check_writable(path: Destination) -> None:
    """Refuse, before any work is done, a file or folder that could not be written."""
    target = Path(path).absolute()
    with _reported(path):
        folder = next(place for place in (target, *target.parents) if place.exists())
        if folder == target and not target.is_dir():
            folder = target.parent
        with TemporaryDirectory(dir=folder, prefix=".recaudit-"):
            pass
    if target.is_dir() and target.suffix.lower() in (*_SEPARATORS, *_PARQUET):
        raise InputError(f"{path}: is a folder; choose another name for the output")


def check_table_path(path: Destination) -> None:
    if Path(path).suffix.lower() not in (*_SEPARATORS, *_PARQUET):
        raise InputError(f"{path}: has no suffix that names a format; end it in .csv or .parquet")
    check_writable(path)


def check_inputs_kept(inputs: Iterable[object], outputs: Iterable[Destination | None]) -> None:
    files = [expanded(table) for table in inputs if isinstance(table, str | os.PathLike)]
    for output in (Path(output) for output in outputs if output is not None):
        if output.is_file() and any(file.is_file() and file.samefile(output) for file in files):
            raise InputError(f"{output}: is an input, and would be lost; choose another output")


def write_table(frame: pl.DataFrame, path: Destination) -> None:
    """Write CSV, TSV or Parquet, by the suffix."""
    check_table_path(path)
    target = Path(path)
    suffix = target.suffix.lower()
    with (
        staged(target.parent) as folder,
        _reported(path),
        (folder / target.name).open("wb") as file,
    ):
        if suffix in _PARQUET:
            frame.write_parquet(file)
        else:
            text = pl.col(pl.String, pl.Categorical, pl.Enum).cast(pl.String)
            safe = frame.with_columns(escaped(text).name.keep())
            safe.write_csv(file, separator=_SEPARATORS[suffix])


def write_queries(queries: dict[str, pl.LazyFrame], out_dir: Destination) -> list[pl.LazyFrame]:
    """Stream each into the Parquet file of its name, and return scans of those files."""
    paths = [Path(f"{name}.parquet") for name in queries]
    with staged(out_dir) as folder, _reported(out_dir):
        for path, query in zip(paths, queries.values(), strict=True):
            with (folder / path).open("wb") as file:
                query.sink_parquet(file)
    return [_held_open(out_dir / path) for path in paths]


def _held_open(path: Path) -> pl.LazyFrame:
    """A scan that still reads this content after the file is replaced or removed."""
    with path.open("rb") as file:
        return pl.scan_parquet(file)


@contextmanager
def staged(out_dir: Destination) -> Iterator[Path]:
    """Yield a folder whose files move into ``out_dir`` if the block ends without an error."""
    target = Path(out_dir).absolute()
    with _reported(out_dir):
        if target.exists() and not target.is_dir():
            raise InputError(f"{out_dir}: is a file, not a folder; choose another output")
        # On the same file system, so that a move is one step; out_dir appears only on success.
        home = next(place for place in (target, *target.parents) if place.exists())
        staging = TemporaryDirectory(dir=home, prefix=".recaudit-")
    with staging as name:
        yield Path(name)
        with _reported(out_dir):
            _move(Path(name), target)


def _move(staging: Path, target: Path) -> None:
    moves = {
        file: target / file.relative_to(staging) for file in staging.rglob("*") if file.is_file()
    }
    for destination in moves.values():
        if destination.is_dir():
            raise InputError(f"{destination}: is a folder; remove it or choose another output")
    for folder in {target, *(destination.parent for destination in moves.values())}:
        folder.mkdir(parents=True, exist_ok=True)
    for file, destination in moves.items():
        file.replace(destination)


@contextmanager
def _reported(path: Destination) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        cause = error.strerror or str(error).splitlines()[0]
        raise InputError(f"{path}: cannot be written ({cause}); choose another output") from error
