"""The figures that Chi et al. published.

"Shadow-Free Membership Inference Attacks: Recommender Systems Are More Vulnerable Than You
Thought", IJCAI 2024. ``paper-results.csv`` holds its Tables 1 to 3.
"""

from importlib.resources import files

import polars as pl

DATASETS = ("ml-1m", "beauty", "ta-feng")
MODELS = ("icf", "ncf", "bert4rec", "caser", "gru4rec")
SHADOW_FREE = "shadow-free"
BASELINES = ("st-mia", "dl-mia")
ATTACKS = (SHADOW_FREE, *BASELINES)

CELL = ("dataset", "target", "attack", "shadow_model", "shadow_dataset")
RATES = ("accuracy", "tpr", "fpr")

SECONDS = {SHADOW_FREE: 3.7, "st-mia": 128.8, "dl-mia": 9760.0}
"""Table 4: the mean time of an attack, with V100 GPUs."""

ABLATIONS = {"top_n": ("ml-1m", "gru4rec", 0.975), "dimensions": ("ta-feng", "gru4rec", 0.98)}
"""Figure 3: for each setting that it varies, the cell and the accuracy that it stays above."""
ABLATION_VALUES = range(10, 101, 10)
VARIED = {"top_n": "the length of the lists", "dimensions": "the size of the item vectors"}


def published() -> pl.DataFrame:
    return pl.read_csv(files(__package__).joinpath("paper-results.csv").read_bytes())
