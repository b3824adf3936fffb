"""Why a shadow-free cell differs from the paper: the item vectors, or the recommender's lists?

    python benchmarks/shadow_free_gaps.py DATA_DIR [CACHE_DIR]

It reuses the models that `recaudit reproduce` has cached.
"""

import sys
from dataclasses import replace

import numpy as np

from recaudit.attacks.shadow_free import ShadowFree
from recaudit.experiments.datasets import load_datasets
from recaudit.experiments.reproduce import Lab

DATASETS = ("ml-1m", "beauty", "ta-feng")
MODELS = ("icf", "ncf", "bert4rec", "caser", "gru4rec")


def rates(cell, vectors):
    flagged = ShadowFree(replace(cell.knowledge, vectors=vectors)).score(cell.evidence) > 0
    return f"{np.mean(flagged == cell.is_member):.3f} / {flagged[~cell.is_member].mean():.3f}"


if __name__ == "__main__":
    datasets = load_datasets(DATASETS, data_dir=sys.argv[1])
    cache = sys.argv[2] if len(sys.argv) > 2 else None
    ours, papers = (Lab(datasets, cache_dir=cache, vectors=method) for method in ("svd", "sgd"))
    print("| data | model | our vectors | SGD vectors | in P: members | in P: non-members |")
    print("| --- " * 6 + "|")
    for dataset in DATASETS:
        for model in MODELS:
            cell = ours.cell(dataset, model)
            lists = cell.evidence.lists
            in_p = lists.means(np.isin(lists.items, cell.knowledge.cold_start.items))
            cells = [
                dataset,
                model,
                rates(cell, cell.knowledge.vectors),
                rates(cell, papers.item_vectors(dataset, model, 100)[0]),
                f"{in_p[cell.is_member].mean():.2f}",
                f"{in_p[~cell.is_member].mean():.2f}",
            ]
            print("|", " | ".join(cells), "|", flush=True)
