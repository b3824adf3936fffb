"""Data sets, by a public name or from a file of one's own, filtered as in the paper."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from os import PathLike
from pathlib import Path

import polars as pl
from platformdirs import user_cache_path

from recaudit.api.reading import Reader
from recaudit.data import Interactions, Source
from recaudit.engine.access import Record
from recaudit.errors import InputError
from recaudit.experiments.protocol import filter_rare
from recaudit.experiments.public_sets import PUBLIC_SETS, fetch
from recaudit.native import require_live_threads
from recaudit.tables import Layout, Table, read_histories
from recaudit.tables.files import expanded

Folder = str | PathLike[str]

_PARQUET = "interactions.parquet"


@dataclass(frozen=True, eq=False)
class Dataset:
    histories: Interactions
    source: Source
    """Its ``skipped`` includes what the filter dropped."""


def cache_folder(given: Folder | None) -> Path:
    return user_cache_path("recaudit") if given is None else expanded(given)


def read_filtered(
    reader: Reader, table: Table, min_interactions: int, min_per_user: int | None = None
) -> tuple[Interactions, Interactions]:
    """The table as it was read, and what the paper's filter leaves of it."""
    rows = reader.read("data", read_histories, table, keep_repeats=True)
    kept, dropped = filter_rare(rows, min_interactions, min_per_user=min_per_user)
    reader.record += Record(dropped)
    return rows, kept


def read_dataset(table: Table, *, min_interactions: int = 5, min_per_user: int = 5) -> Dataset:
    """Read a data set of your own, and filter it as the paper does.

    Args:
        table: The interactions.
        min_interactions: Items with fewer rows are dropped.
        min_per_user: Users with fewer rows are dropped.
    """
    require_live_threads()
    reader = Reader(Layout())
    _, kept = read_filtered(reader, table, min_interactions, min_per_user)
    source = reader.record.sources["data"]
    return Dataset(kept, replace(source, skipped={**source.skipped, **reader.record.counts}))


def load_datasets(
    names: Iterable[str], *, data_dir: Folder | None = None, cache_dir: Folder | None = None
) -> dict[str, Dataset]:
    """Read public data sets, and filter them as the paper does.

    Args:
        names: The data sets, such as ``ml-1m``.
        data_dir: The folder that holds them. Without it, they are downloaded into the cache.
        cache_dir: The cache, in place of the usual folder.
    """
    require_live_threads()
    downloads = cache_folder(cache_dir) / "datasets"
    # Every name is looked up before any is fetched, so that a hopeless run stops at once.
    paths = {name: _locate(name, data_dir, downloads) for name in names}
    for name, path in paths.items():
        if not path.is_file():
            fetch(PUBLIC_SETS[name], path.parent)
    return {name: _read(name, path) for name, path in paths.items()}


def _locate(name: str, data_dir: Folder | None, downloads: Path) -> Path:
    if name not in PUBLIC_SETS:
        raise InputError(
            f"There is no data set {name!r}. Choose from {', '.join(PUBLIC_SETS)}, "
            "or add your own with --dataset NAME=FILE."
        )
    known = PUBLIC_SETS[name]
    cached = downloads / name / known.file
    places = [cached]
    if data_dir is not None:
        folder = Path(data_dir)
        if not folder.is_dir():
            raise InputError(f"{folder}: there is no such folder. Check --data-dir.")
        files = known.file, *known.older_files
        native = [place / file for file in files for place in (folder / name, folder)]
        places = [folder / name / _PARQUET, *native, cached]
    for place in places:
        if place.is_file():
            return place
    if known.downloadable and data_dir is None:
        return cached
    raise InputError(
        f"The data set {name} was not found. Get {known.file} from {known.url} and put it in "
        f"{Path(data_dir or downloads) / name}, or leave the set out with --datasets."
    )


def _read(name: str, path: Path) -> Dataset:
    known = PUBLIC_SETS[name]
    if path.name == _PARQUET:
        if known.parquet_is_filtered:
            return read_dataset(path, min_interactions=1, min_per_user=1)
        return read_dataset(path, min_per_user=known.fewest_user_rows)
    try:
        frame = known.read(path)
    except (OSError, pl.exceptions.PolarsError) as error:
        raise InputError(
            f"{path}: this cannot be read as the makers' {name} file. Get it from {known.url}."
        ) from error
    dataset = read_dataset(frame, min_per_user=known.fewest_user_rows)
    return replace(dataset, source=replace(dataset.source, name=path.name))
