"""What one would write in place of `recaudit infer`, made as fast as plain library calls allow.

    python benchmarks/peers.py scipy|torch|read HISTORIES RECOMMENDATIONS COLD_START VECTORS OUT

It trusts its inputs: ids are clean and of one type, and every user has a list without repeats.
`read` only decodes the columns that the others use, which is the floor for any program.
"""

import sys

import numpy as np
import polars as pl


def scan(path):
    return pl.scan_csv(path) if path.endswith(".csv") else pl.scan_parquet(path)


def with_scipy(items, offsets, vectors):
    from scipy.sparse import csr_array

    parts = np.ones(len(items), np.float32), items, offsets
    return csr_array(parts, shape=(len(offsets) - 1, len(vectors))) @ vectors


def with_torch(items, offsets, vectors):
    import torch

    items, vectors, offsets = map(torch.from_numpy, (items, vectors, offsets[:-1]))
    return torch.nn.functional.embedding_bag(items, vectors, offsets, mode="sum").numpy()


def infer(add_up, histories, recommendations, cold_start, item_vectors, out):
    table = pl.read_parquet(item_vectors)
    vectors = table["vector"].to_numpy()
    codes = table.lazy().select("item_id", code=pl.int_range(pl.len(), dtype=pl.Int32))

    def centroids(path, items):
        rows = scan(path).select("user_id", "item_id").join(codes, on="item_id")
        bags = rows.group_by("user_id").agg(items).sort("user_id").collect(engine="streaming")
        lengths = bags["code"].list.len().to_numpy()
        offsets = np.append(0, lengths.cumsum()).astype(np.int32)
        means = add_up(bags["code"].explode().to_numpy(), offsets, vectors)
        means /= lengths[:, None].astype(np.float32)
        return bags["user_id"], means

    def distances(gaps):
        return np.sqrt(np.einsum("ij,ij->i", gaps, gaps))

    users, history = centroids(histories, pl.col("code").unique())
    _, listed = centroids(recommendations, pl.col("code"))
    popular = vectors[scan(cold_start).join(codes, on="item_id").collect()["code"]].mean(axis=0)
    history -= listed
    listed -= popular
    scores = pl.DataFrame(
        {"user_id": users, "alpha1": distances(listed), "alpha2": distances(history)}
    ).with_columns(score=pl.col("alpha1") - pl.col("alpha2"))
    scores.with_columns(is_member=pl.col("score") > 0).write_parquet(out)


def read(histories, recommendations, cold_start, item_vectors, out):
    pl.read_parquet(item_vectors)
    for path in histories, recommendations:
        for _ in scan(path).select("user_id", "item_id").collect_batches():
            pass


if __name__ == "__main__":
    way, *paths = sys.argv[1:]
    if way == "read":
        read(*paths)
    else:
        infer({"scipy": with_scipy, "torch": with_torch}[way], *paths)
