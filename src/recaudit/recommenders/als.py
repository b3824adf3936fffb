"""Matrix factorisation by alternating least squares (Hu, Koren and Volinsky, 2008), on implicit."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from implicit.cpu.als import AlternatingLeastSquares
from numpy.typing import NDArray
from scipy.sparse import csr_matrix
from threadpoolctl import threadpool_limits

from recaudit.data import Codes, Floats, ItemLists
from recaudit.errors import InputError
from recaudit.native import is_forked, thread_count


class ALS:
    """Members have a learned vector. A stranger's is solved for from their history."""

    usual_defences = (
        "regularised:3",
        "regularised:10",
        "narrow:0.25",
        "floor:100",
        "narrow:0.25+floor:100",
    )

    def __init__(
        self,
        factors: int = 64,
        regularisation: float = 30.0,
        confidence: float = 10.0,
        iterations: int = 15,
    ) -> None:
        if min(factors, regularisation, confidence, iterations) <= 0:
            raise InputError("A setting of ALS is not above 0. Give positive values.")
        # implicit has threads of its own, and warns if BLAS has too.
        with threadpool_limits(1, "blas"):
            self._model = AlternatingLeastSquares(
                factors,
                regularisation,
                confidence,
                iterations=iterations,
                num_threads=1 if is_forked() else thread_count(),
            )

    def fit(self, histories: ItemLists, *, seed: int = 0) -> None:
        model = self._model
        model.random_state, model.user_factors, model.item_factors = seed, None, None
        with threadpool_limits(1, "blas"):
            model.fit(_matrix(histories), show_progress=False)

    def score(self, histories: ItemLists, users: Codes | None) -> Floats:
        if users is None:
            with threadpool_limits(1, "blas"):
                tastes = self._model.recalculate_user(range(len(histories)), _matrix(histories))
        else:
            tastes = self._model.user_factors[users]
        return np.asarray(tastes @ self._model.item_factors.T)

    def weights(self) -> dict[str, NDArray[Any]]:
        return {"users": self._model.user_factors, "items": self._model.item_factors}

    def load_weights(self, weights: Mapping[str, NDArray[Any]]) -> None:
        self._model.user_factors = np.array(weights["users"])
        self._model.item_factors = np.array(weights["items"])


def _matrix(histories: ItemLists) -> Any:
    return csr_matrix(histories.matrix()).sorted_indices()
