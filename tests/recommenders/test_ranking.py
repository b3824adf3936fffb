import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from sklearn.metrics import ndcg_score

from recaudit.data import ItemLists
from recaudit.errors import InputError
from recaudit.recommenders import ranking
from recaudit.recommenders.quality import ndcg, recall
from recaudit.recommenders.ranking import popular, recommend


class Fixed:
    def __init__(self, scores):
        self.scores = scores

    def score(self, histories, users):
        return self.scores[users]


def rows_of(lists):
    return [lists[row].tolist() for row in range(len(lists))]


awkward = st.sampled_from([0.0, -0.0, 1.0, -1.0, np.inf, -np.inf, np.nan]) | st.floats(width=32)


@given(
    arrays(np.float32, (3, 20), elements=awkward),
    st.lists(st.lists(st.integers(0, 19), unique=True), min_size=3, max_size=3),
    st.integers(1, 25),
)
def test_lists_match_a_plain_sort(scores, seen, n):
    lists = recommend(Fixed(scores), ItemLists.from_rows(seen, 20), np.arange(3), n)
    for row in range(3):
        open_items = [i for i in range(20) if i not in seen[row] and scores[row, i] > -np.inf]
        assert lists[row].tolist() == sorted(open_items, key=lambda i: -scores[row, i])[:n]
    assert lists.scores.tolist() == scores[lists.owners, lists.items].tolist()


def test_batches_keep_rows_and_users_together(monkeypatch):
    monkeypatch.setattr(ranking, "_SCORES_PER_BATCH", 10)
    users = np.array([4, 2, 0, 3, 1])
    lists = recommend(Fixed(np.eye(5)), ItemLists.empty(5, 5), users, 1)
    assert lists.items.tolist() == users.tolist()


def test_scores_of_the_wrong_shape_are_refused():
    with pytest.raises(InputError, match=r"Fixed.score returned the shape \(1, 3\)"):
        recommend(Fixed(np.eye(3)), ItemLists.empty(1, 5), np.array([0]), 2)


def test_popular_lists_refill_after_seen_items_and_skip_unused_ones():
    training = ItemLists.from_rows([[2, 1, 0], [2, 1], [2, 3]], 5)
    asking = ItemLists.from_rows([[], [2], [0, 1, 2]], 5)
    assert rows_of(popular(training, asking, 2, keep_seen=True)) == [[2, 1]] * 3
    assert rows_of(popular(training, asking, 2, keep_seen=False)) == [[2, 1], [1, 0], [3]]


def test_ndcg_matches_scikit_learn():
    rng = np.random.default_rng(0)
    scores, wanted = rng.random((30, 40)), rng.random((30, 40)) < rng.uniform(0.1, 0.5, (30, 1))
    wanted[:, 0] = True
    lists = ItemLists.from_rows(np.argsort(-scores), 40)
    relevant = ItemLists.from_rows([np.flatnonzero(row) for row in wanted], 40)
    assert ndcg(lists, relevant).mean() == pytest.approx(ndcg_score(wanted, scores, k=10))


def test_quality_is_zero_for_an_empty_list_and_unknown_without_relevant_items():
    lists = ItemLists.from_rows([[0, 1, 2], [], [0]], 5)
    relevant = ItemLists.from_rows([[1, 2, 3, 4], [0], []], 5)
    np.testing.assert_array_equal(recall(lists, relevant, k=2), [0.25, 0, np.nan])
    np.testing.assert_array_equal(ndcg(lists, relevant)[1:], [0, np.nan])
