import numba
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from systems import world

from recaudit.data import ItemLists, ItemVectors
from recaudit.vectors import centroids, fit_vectors, fitting


@given(st.lists(st.sets(st.integers(0, 29)), min_size=1, max_size=9), st.integers(1, 31))
def test_centroids_are_means_over_the_items_that_have_vectors(rows, dimensions):
    values = np.random.default_rng(0).normal(size=(20, dimensions))
    vectors = ItemVectors.placed([values], np.arange(20), 30)
    found = centroids(ItemLists.from_rows([np.array(list(r), int) for r in rows], 30), vectors)
    for row, centroid in zip(rows, found, strict=True):
        known = [item for item in row if item < 20]
        np.testing.assert_allclose(centroid, values[known].mean(0) if known else np.nan, atol=1e-6)


def test_svd_vectors_match_a_dense_decomposition():
    touched = np.random.default_rng(0).random((60, 25)) < 0.3
    histories = ItemLists.from_rows([np.flatnonzero(row) for row in touched], 25)
    normalised = touched / np.sqrt(np.outer(touched.sum(1), touched.sum(0)))
    _, singular, axes = np.linalg.svd(normalised, full_matrices=False)
    exact = (axes.T * singular**fitting._SINGULAR_VALUE_POWER)[:, :20]
    exact *= touched.sum(0)[:, None] ** fitting._POPULARITY_POWER
    found = fit_vectors(histories, dimensions=20).values
    np.testing.assert_allclose(found @ found.T, exact @ exact.T, atol=1e-3)


@pytest.mark.parametrize("method", ["svd", "sgd"])
def test_items_bought_together_get_nearer_vectors(method):
    rng = np.random.default_rng(0)
    rows = [100 * (user % 2) + rng.permutation(100)[:70] for user in range(300)]
    vectors = fit_vectors(ItemLists.from_rows(rows, 201), dimensions=4, method=method)
    assert vectors.known.tolist() == [True] * 200 + [False]
    distances = np.linalg.norm(vectors.values[:200, None] - vectors.values[:200], axis=2)
    assert distances[:100, :100].mean() < 0.5 * distances[:100, 100:].mean()


def test_more_dimensions_than_the_data_has_are_zero():
    vectors = fit_vectors(ItemLists.from_rows([[0, 1], [1, 2]], 3))
    assert vectors.values.shape == (3, 100)
    assert np.count_nonzero(vectors.values.any(axis=0)) == 2


def test_results_do_not_depend_on_the_thread_count(monkeypatch):
    results = []
    for threads in 1, 5:
        monkeypatch.setattr(numba.config, "NUMBA_NUM_THREADS", threads)
        results.append(centroids(world().users.lists, fit_vectors(world().training)))
        monkeypatch.undo()
    np.testing.assert_array_equal(*results)


@pytest.mark.parametrize("dimensions", [15, 16, 300])
def test_long_rows_match_float64_at_any_width(dimensions):
    rng = np.random.default_rng(0)
    vectors = ItemVectors.of(rng.normal(size=(3000, dimensions)))
    rows = [rng.permutation(3000)[:length] for length in (2500, 1, 40)]
    expected = [vectors.values[row].mean(axis=0, dtype=float) for row in rows]
    found = centroids(ItemLists.from_rows(rows, 3000), vectors)
    np.testing.assert_allclose(found, expected, atol=1e-6)
