import pandas as pd
from rectools.dataset import Dataset
from rectools.models import PureSVDModel

from recaudit import audit, split, targets

split("ratings.parquet", out="split")
train = pd.read_parquet("split/train.parquet")
dataset = Dataset.construct(train.assign(weight=1, datetime="2024-01-01"))
model = PureSVDModel(factors=32).fit(dataset)
files = {name: f"split/{name}.parquet" for name in ("histories", "members", "auxiliary")}
audit(target=targets.RecToolsTarget(model, dataset), **files, out="audit")
