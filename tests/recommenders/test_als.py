import numpy as np

from recaudit.data import ItemLists
from recaudit.recommenders.als import ALS


def test_a_stranger_is_folded_in_by_the_normal_equations():
    rng = np.random.default_rng(0)
    model = ALS(factors=4, regularisation=0.5, confidence=3)
    model.fit(ItemLists.from_rows([rng.choice(20, 5, replace=False) for _ in range(60)], 20))
    factors, liked = model.weights()["items"].astype(np.float64), np.isin(np.arange(20), [7, 2, 11])
    weighted = factors.T * np.where(liked, 3, 1)
    taste = np.linalg.solve(weighted @ factors + 0.5 * np.eye(4), weighted @ liked)
    scores = model.score(ItemLists.from_rows([[7, 2, 11]], 20), None)
    np.testing.assert_allclose(scores[0], factors @ taste, atol=1e-4)
