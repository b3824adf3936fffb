import polars as pl

from recaudit import audit, split

split("ratings.parquet", out="split")
train = pl.read_parquet("split/train.parquet")
popular = train["item_id"].value_counts().sort("count", "item_id", descending=True)["item_id"]


def recommend(history, n):
    return popular.filter(~popular.is_in(history)).head(n)


files = {name: f"split/{name}.parquet" for name in ("histories", "members", "auxiliary")}
audit(target=recommend, **files, out="audit")
