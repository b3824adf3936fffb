import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from recaudit.data import ItemLists
from recaudit.errors import InputError
from recaudit.recommenders.building import build, settings_of
from recaudit.recommenders.icf import ItemCF
from recaudit.recommenders.ranking import recommend

ITEMS = 12
histories = st.lists(st.lists(st.integers(0, ITEMS - 1), unique=True), min_size=1, max_size=15)


def dense_similarities(rows, neighbours, min_support):
    matrix = np.array([[item in row for item in range(ITEMS)] for row in rows], np.float64)
    shared = matrix.T @ matrix
    kept = np.zeros_like(shared)
    for item in range(ITEMS):
        cosines = {
            other: shared[item, other] / np.sqrt(shared[item, item] * shared[other, other])
            for other in range(ITEMS)
            if other != item and shared[item, other] >= min_support
        }
        for other in sorted(cosines, key=lambda o: (-round(cosines[o], 9), o))[:neighbours]:
            kept[item, other] = cosines[other]
    return kept


def fitted(rows, n_items=ITEMS, **settings):
    model = ItemCF(**settings)
    model.fit(ItemLists.from_rows(rows, n_items))
    return model


@given(histories, st.integers(1, ITEMS + 2), st.integers(1, 3))
def test_scores_match_a_dense_working(rows, neighbours, min_support):
    similarities = dense_similarities(rows, neighbours, min_support)
    expected = np.array([similarities[row].sum(axis=0) for row in rows])
    model = fitted(rows, neighbours=neighbours, min_support=min_support)
    scores = model.score(ItemLists.from_rows(rows, ITEMS), None)
    np.testing.assert_allclose(scores, np.where(expected > 0, expected, -np.inf), rtol=1e-6)


@given(histories, st.integers(1, ITEMS + 2), st.booleans(), st.sets(st.integers(0, ITEMS - 1)))
def test_sparse_and_dense_ranking_agree(rows, n, keep_seen, barred):
    model, lists = fitted(rows, neighbours=5), ItemLists.from_rows(rows, ITEMS)

    class Dense:
        score = model.score

    options = {"keep_seen": keep_seen, "allowed": ~np.isin(np.arange(ITEMS), list(barred))}
    sparse, dense = (recommend(m, lists, None, n, **options) for m in (model, Dense()))
    assert sparse.offsets.tolist() == dense.offsets.tolist()
    assert sparse.items.tolist() == dense.items.tolist()
    assert sparse.scores.tolist() == dense.scores.tolist()


def test_worked_example_never_recommends_an_unrelated_item():
    model = fitted([[0, 1], [0, 1, 2], [3, 4]], 6)
    lists = recommend(model, ItemLists.from_rows([[0], [5], []], 6), None, 10)
    assert [lists[row].tolist() for row in range(3)] == [[1, 2], [], []]
    np.testing.assert_allclose(lists.scores, [1, 0.5**0.5], rtol=1e-6)


def test_lists_depend_neither_on_order_nor_on_threads(monkeypatch):
    rng = np.random.default_rng(0)
    rows = [rng.choice(80, 9, replace=False) for _ in range(400)]
    first = recommend(fitted(rows, 80), ItemLists.from_rows(rows, 80), None, 20)
    monkeypatch.setattr("recaudit.native.thread_count", lambda: 3)
    backwards = [row[::-1] for row in rows]
    second = recommend(fitted(backwards[::-1], 80), ItemLists.from_rows(backwards, 80), None, 20)
    assert first.items.tolist() == second.items.tolist()


def test_building_checks_and_reports_settings():
    assert settings_of("icf", neighbours=20) == {"neighbours": 20, "min_support": 1}
    assert build("icf", device="cpu", neighbours=7).neighbours == 7
    with pytest.raises(InputError, match=r"neighbors.*Its settings are: neighbours"):
        build("icf", neighbors=7)
    with pytest.raises(InputError, match="0 neighbours"):
        ItemCF(0)
