"""The public data sets: where each comes from, how its file is read, and its download."""

import shutil
import zipfile
from collections.abc import Callable
from dataclasses import dataclass
from http.client import HTTPException
from pathlib import Path, PurePosixPath
from tempfile import TemporaryDirectory, TemporaryFile
from typing import IO
from urllib.request import urlopen

import polars as pl

from recaudit import progress
from recaudit.errors import RecauditError
from recaudit.tables import check_writable, write_files

_MONTHS = ("D11", "D12", "D01", "D02")
_LARGEST_BYTES = 1 << 30
_PATIENCE_SECONDS = 30


@dataclass(frozen=True)
class PublicSet:
    file: str
    """The name that its makers give the file."""
    read: Callable[[Path], pl.DataFrame]
    rows: int | None
    """The makers' count, where it has been checked against a copy."""
    url: str
    downloadable: bool = True
    """Whether ``url`` is the file or a zip archive that holds it, rather than a page about it."""
    fewest_user_rows: int = 5
    parquet_is_filtered: bool = False
    """Whether its ``interactions.parquet`` has already been through the paper's filter."""
    older_files: tuple[str, ...] = ()
    """The first file of any earlier edition that ``read`` also takes."""


def _ratings(separator: str, spacing: int = 1) -> Callable[[Path], pl.DataFrame]:
    """A reader of user, item, rating and time, each ``spacing`` separators from the last."""

    def read(path: Path) -> pl.DataFrame:
        fields = pl.read_csv(path, has_header=False, separator=separator, infer_schema=False)
        return fields.select(
            user_id=pl.nth(0), item_id=pl.nth(spacing), timestamp=pl.nth(3 * spacing).cast(pl.Int64)
        )

    return read


def _monthly_purchases(path: Path) -> pl.DataFrame:
    # The header's encoding is unknown, and fields may be padded.
    _, _, body = path.read_bytes().partition(b"\n")
    fields = pl.read_csv(body, has_header=False, separator=";", infer_schema=False)
    return fields.select(pl.all().str.strip_chars()).select(
        user_id=pl.nth(1),
        item_id=pl.nth(5),
        timestamp=pl.nth(0).str.head(10).str.to_date("%Y-%m-%d").dt.epoch("s"),
    )


def _purchases(path: Path) -> pl.DataFrame:
    if path.name in _MONTHS:
        return pl.concat(_monthly_purchases(path.with_name(month)) for month in _MONTHS)
    return pl.read_csv(path, infer_schema=False).select(
        user_id="CUSTOMER_ID",
        item_id="PRODUCT_ID",
        timestamp=pl.col("TRANSACTION_DT").str.to_date("%m/%d/%Y").dt.epoch("s"),
    )


def _plays(path: Path) -> pl.DataFrame:
    return pl.read_csv(path, separator="\t").select(user_id="userID", item_id="artistID")


_GROUPLENS = "https://files.grouplens.org/datasets"

PUBLIC_SETS = {
    "ml-1m": PublicSet(
        "ratings.dat",
        _ratings(":", spacing=2),
        1_000_209,
        f"{_GROUPLENS}/movielens/ml-1m.zip",
        fewest_user_rows=20,
    ),
    "beauty": PublicSet(
        "ratings_Beauty.csv",
        _ratings(","),
        None,
        "https://snap.stanford.edu/data/amazon/productGraph/categoryFiles/ratings_Beauty.csv",
        parquet_is_filtered=True,
    ),
    "ta-feng": PublicSet(
        "ta_feng_all_months_merged.csv",
        _purchases,
        817_741,
        "https://www.kaggle.com/datasets/chiranjivdas09/ta-feng-grocery-dataset",
        downloadable=False,
        older_files=_MONTHS[:1],
    ),
    "ml-100k": PublicSet(
        "u.data",
        _ratings("\t"),
        100_000,
        f"{_GROUPLENS}/movielens/ml-100k.zip",
        fewest_user_rows=20,
    ),
    "lastfm": PublicSet(
        "user_artists.dat", _plays, 92_834, f"{_GROUPLENS}/hetrec2011/hetrec2011-lastfm-2k.zip"
    ),
}


def fetch(known: PublicSet, folder: Path) -> None:
    """Put the makers' file in ``folder``, but only once it has proved whole and readable."""
    check_writable(folder)
    with TemporaryDirectory() as scratch, TemporaryFile() as body:
        unpacked = Path(scratch, known.file)
        try:
            _receive(known, body)
            _unpack(known, body, unpacked)
            rows = len(known.read(unpacked))
            if known.rows not in (None, rows):
                raise ValueError(f"it has {rows:,} rows, not {known.rows:,}")
        except (
            OSError,
            ValueError,
            HTTPException,
            zipfile.BadZipFile,
            pl.exceptions.PolarsError,
        ) as error:
            cause = str(error).partition("\n")[0]
            raise RecauditError(
                f"{known.url}: the download failed ({cause}). Try again, or fetch {known.file} "
                "yourself and name its folder with --data-dir."
            ) from error
        write_files({folder / known.file: unpacked.read_bytes()})


def _receive(known: PublicSet, body: IO[bytes]) -> None:
    with urlopen(known.url, timeout=_PATIENCE_SECONDS) as reply:
        promised = reply.length
        with progress.task(f"Downloading {known.file}", promised) as advance:
            while block := reply.read(1 << 16):
                advance(body.write(block))
                _refuse_if_huge(body.tell())
    if promised not in (None, body.tell()):
        raise ValueError(f"only {body.tell():,} of {promised:,} bytes arrived")
    body.seek(0)


def _unpack(known: PublicSet, body: IO[bytes], path: Path) -> None:
    if known.url.endswith(".zip"):
        archive = zipfile.ZipFile(body)
        entries = {PurePosixPath(entry.filename).name: entry for entry in archive.infolist()}
        if known.file not in entries:
            raise ValueError(f"the archive holds no {known.file}")
        _refuse_if_huge(entries[known.file].file_size)
        body = archive.open(entries[known.file])
    with body, path.open("wb") as file:
        shutil.copyfileobj(body, file)


def _refuse_if_huge(size: int) -> None:
    if size > _LARGEST_BYTES:
        raise ValueError(f"it is over {_LARGEST_BYTES:,} bytes")
