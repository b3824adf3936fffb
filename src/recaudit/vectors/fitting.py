"""Item vectors from histories."""

from dataclasses import replace

import numpy as np

from recaudit.data import ItemLists, ItemVectors
from recaudit.errors import InputError
from recaudit.vectors.sgd import sgd_factors
from recaudit.vectors.svd import svd_factors

METHODS = {"svd": svd_factors, "sgd": sgd_factors}


def fit_vectors(
    histories: ItemLists, *, dimensions: int = 100, seed: int = 0, method: str = "svd"
) -> ItemVectors:
    """Factorise the binary matrix. Only items that somebody touched get a vector."""
    if method not in METHODS:
        raise InputError(f"There is no '{method}' way to fit vectors. Choose svd or sgd.")
    # Fitting on the touched items alone keeps the result the same in any larger catalogue.
    codes = np.flatnonzero(histories.item_counts())
    compact = replace(histories.within(codes), scores=None)
    factors = METHODS[method](compact, dimensions, np.random.default_rng(seed))
    return ItemVectors.placed([factors], codes, histories.n_items)
