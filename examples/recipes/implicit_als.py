import pandas as pd
from implicit.als import AlternatingLeastSquares
from scipy.sparse import csr_matrix

from recaudit import audit, split, targets

split("ratings.parquet", out="split")
train = pd.read_parquet("split/train.parquet")
plays = csr_matrix(([1.0] * len(train), (train.user_id, train.item_id)))
(model := AlternatingLeastSquares(factors=64, random_state=0)).fit(plays)
files = {name: f"split/{name}.parquet" for name in ("histories", "members", "auxiliary")}
audit(target=targets.ImplicitTarget(model, plays, from_history=True), **files, out="audit")
