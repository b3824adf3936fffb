"""The public data sets that are known by name, and their makers' file formats."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import polars as pl

_MONTHS = ("D11", "D12", "D01", "D02")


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
