import numpy as np
import pandas as pd
from implicit.nearest_neighbours import CosineRecommender, NearestNeighboursScorer
from scipy.sparse import csr_matrix

from recaudit import defend, split, targets

SUPPORT, NEIGHBOURS = 10, 10  # Take these from `recaudit defend --model icf` on your data.

split("events.parquet", out="split")  # Without the items in test.parquet.
train = pd.read_parquet("split/train.parquet").drop_duplicates(["user_id", "item_id"])
users, items = pd.Categorical(train.user_id), pd.Categorical(train.item_id)
plays = csr_matrix((np.ones(len(train)), (users.codes, items.codes)))
(plain := CosineRecommender(K=100)).fit(plays)

# bounded: a history that is longer than the median counts for less.
lengths = plays.getnnz(axis=1)
weights = np.minimum(1, np.median(lengths) / lengths)
together = csr_matrix(plays.T @ plays.multiply(weights[:, None]))
scales = 1 / np.sqrt(np.maximum(together.diagonal(), 1))
# support: pairs that few users share go.
together.setdiag(0)
together.data[together.data < SUPPORT] = 0
cosines = csr_matrix(together.multiply(scales).multiply(scales[:, None]))
# neighbours: only each item's nearest stay.
for row in np.split(cosines.data, cosines.indptr[1:-1]):
    row[np.argsort(-row)[NEIGHBOURS:]] = 0
cosines.eliminate_zeros()
fixed = CosineRecommender(K=NEIGHBOURS)
fixed.similarity, fixed.scorer = cosines, NearestNeighboursScorer(cosines)

# one-path: from_history ignores the id.
ids = {"users": users.categories, "items": items.categories}
candidates = {
    "none": targets.ImplicitTarget(plain, plays, **ids),
    "fixed": targets.ImplicitTarget(fixed, plays, **ids, from_history=True),
}
files = {name: f"split/{name}.parquet" for name in ("members", "auxiliary")}
defend("split/histories.parquet", candidates=candidates, test="test.parquet", **files, out="out")
