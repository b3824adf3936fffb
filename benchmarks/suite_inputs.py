"""Seeded inputs for the benchmarks.

python benchmarks/suite_inputs.py FOLDER USERS ITEMS integer|text grouped|shuffled parquet|csv
"""

import sys
from pathlib import Path

import numpy as np
import polars as pl

CATALOGUES = 4_000, 50_000, 1_000_000
HISTORY, TOP_N, DIMENSIONS = 50, 100, 100
TASTES = 20
ONE_STRANGER_IN = 10


def draw_lists(users, n_items, rng):
    """Histories and recommendations, each of distinct items from the user's taste.

    Each taste has its own hits: half of its draws fall on an eighth of the catalogue.
    """
    catalogue = rng.permutation(n_items).astype(np.int32)
    tastes = rng.integers(TASTES, size=(users, 1), dtype=np.int32) * (n_items // TASTES)
    for length in HISTORY, TOP_N:
        draws = np.sort(rng.random((users, length), np.float32) ** 3)
        places = (draws * (n_items - length)).astype(np.int32) + np.arange(length, dtype=np.int32)
        yield catalogue[(places[:, rng.permutation(length)] + tastes) % n_items]


def tables(users, n_items, rng):
    histories, lists = draw_lists(users, n_items, rng)
    is_member = rng.integers(ONE_STRANGER_IN, size=users) > 0
    lists[~is_member] = popular = np.argsort(-np.bincount(histories.ravel()))[:TOP_N]
    times = 1_700_000_000 + rng.integers(1, 600_000, histories.shape, np.int32).cumsum(axis=1)
    ranks = np.arange(1, TOP_N + 1, dtype=np.int32)
    ids = np.arange(users, dtype=np.int32)
    yield "members", {"user_id": ids, "is_member": is_member}
    yield "cold-start", {"item_id": popular, "rank": ranks}
    vectors = rng.standard_normal((n_items, DIMENSIONS), np.float32)
    yield "item-vectors", {"item_id": np.arange(n_items), "vector": vectors}
    entries = {"user_id": ids.repeat(HISTORY), "item_id": histories.ravel()}
    yield "histories", entries | {"timestamp": times.ravel()}
    entries = {"user_id": ids.repeat(TOP_N), "item_id": lists.ravel()}
    yield "recommendations", entries | {"rank": np.tile(ranks, users)}


def write(folder, users, n_items, ids, rows, suffix):
    rng = np.random.default_rng(0)
    folder.mkdir(parents=True, exist_ok=True)
    # Like a shop's: users' ids have 13 or 14 characters and no order, and items' ids have 10.
    as_text = {
        "user_id": "A" + (pl.col("user_id") * 2_654_435_761 % 2**40 + 10**11).cast(pl.String),
        "item_id": "B" + pl.col("item_id").cast(pl.String).str.zfill(9),
    }
    for name, columns in tables(users, n_items, rng):
        frame = pl.DataFrame(columns)
        if rows == "shuffled":
            frame = frame.sample(fraction=1, shuffle=True, seed=0)
        table = frame.lazy().cast({pl.Int32: pl.Int64})
        if ids == "text":
            table = table.with_columns(**{c: as_text[c] for c in columns if c in as_text})
        if suffix == "csv" and name != "item-vectors":
            table.sink_csv(folder / f"{name}.csv")
        else:
            table.sink_parquet(folder / f"{name}.parquet")


if __name__ == "__main__":
    folder, users, n_items, *kinds = sys.argv[1:]
    write(Path(folder), int(users), int(n_items), *kinds)
