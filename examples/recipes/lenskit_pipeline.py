import pandas as pd
from lenskit import als, data, topn_pipeline

from recaudit import audit, split, targets

split("ratings.parquet", out="split")
train = pd.read_parquet("split/train.parquet", columns=["user_id", "item_id"])
pipeline = topn_pipeline(als.ImplicitMFScorer(embedding_size=32, epochs=5))
pipeline.train(data.from_interactions_df(train))
files = {name: f"split/{name}.parquet" for name in ("histories", "members", "auxiliary")}
audit(target=targets.LensKitTarget(pipeline), **files, out="audit")
