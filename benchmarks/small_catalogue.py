"""Cut a data set down to its most popular items, so that neural models train in seconds.

python benchmarks/small_catalogue.py DATA_DIR/ta-feng OUT_DIR/ta-feng-500 --items 500
"""

import argparse
from pathlib import Path

import polars as pl


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data_set", type=Path)
    parser.add_argument("out_dir", type=Path)
    parser.add_argument("--items", type=int, default=500)
    options = parser.parse_args()
    rows = (
        pl.read_parquet(options.data_set / "interactions.parquet")
        .group_by("user_id", "item_id")
        .agg(pl.min("timestamp"))
        .sort("user_id", "item_id")
    )
    counts = rows["item_id"].value_counts().sort("count", "item_id", descending=True)
    # Items bought at one time would otherwise be in the order of their ids, which a model learns.
    kept = (
        rows.join(counts.head(options.items), on="item_id", how="semi", maintain_order="left")
        .sample(fraction=1, shuffle=True, seed=0)
        .sort("user_id", "timestamp", maintain_order=True)
        .select("user_id", "item_id", position=pl.int_range(pl.len()).over("user_id"))
    )
    options.out_dir.mkdir(parents=True, exist_ok=True)
    kept.write_parquet(options.out_dir / "interactions.parquet")


if __name__ == "__main__":
    main()
