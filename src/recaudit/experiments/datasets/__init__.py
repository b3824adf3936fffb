"""Data sets, by a public name or from a file of one's own, filtered as in the paper."""

from recaudit.experiments.datasets.catalogue import PUBLIC_SETS
from recaudit.experiments.datasets.loading import (
    Dataset,
    Folder,
    cache_folder,
    load_datasets,
    read_dataset,
)

__all__ = ["PUBLIC_SETS", "Dataset", "Folder", "cache_folder", "load_datasets", "read_dataset"]
