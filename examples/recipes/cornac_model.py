import cornac
import pandas as pd

from recaudit import audit, split, targets

split("ratings.parquet", out="split")
train = pd.read_parquet("split/train.parquet", columns=["user_id", "item_id"]).astype(str)
dataset = cornac.data.Dataset.from_uir(train.assign(rating=1).to_numpy())
model = cornac.models.BPR(k=32, max_iter=20, seed=0).fit(dataset)
model.save("model")  # For Cornac's server.
files = {name: f"split/{name}.parquet" for name in ("histories", "members", "auxiliary")}
audit(target=targets.CornacTarget(model, dataset), **files, out="audit")
