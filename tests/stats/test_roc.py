import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats
from sklearn.metrics import roc_auc_score, roc_curve

from recaudit.stats import Roc, non_members_needed, proportion

tied_scores = st.lists(st.integers(-4, 4).map(float), min_size=1, max_size=60)


@given(tied_scores, tied_scores)
def test_roc_and_auc_match_scikit_learn(members, non_members):
    labels, scores = [1] * len(members) + [0] * len(non_members), members + non_members
    roc = Roc.of(members, non_members)
    fpr, tpr, _ = roc_curve(labels, scores, drop_intermediate=False)
    np.testing.assert_allclose(roc.points(), [fpr, tpr], atol=1e-12)
    assert roc.auc().value == pytest.approx(roc_auc_score(labels, scores))
    assert roc.reversed().auc().value == pytest.approx(1 - roc.auc().value)
    assert roc.tpr_at(0.1037).value == pytest.approx(np.interp(0.1037, fpr, tpr))


@given(tied_scores, tied_scores, st.sampled_from([0.001, 0.01, 0.3]))
def test_bounds_enclose_their_estimates(members, non_members, fpr):
    roc = Roc.of(members, non_members)
    for value, low, high in roc.auc(), roc.tpr_at(fpr):
        assert 0 <= low <= value + 1e-12 <= high + 2e-12 <= 1 + 1e-9
    assert roc.best_tpr_at_least(fpr, 0.025) <= roc.best_tpr(fpr) + 1e-12
    assert roc.best_tpr_at_least(fpr, 0.025) <= roc.best_tpr_at_most(fpr, 0.025)


@pytest.mark.parametrize(("hits", "trials"), [(0, 10), (3, 17), (500, 500)])
def test_proportions_match_scipys_exact_interval(hits, trials):
    exact = stats.binomtest(hits, trials).proportion_ci(method="exact")
    assert proportion(hits, trials) == pytest.approx((hits / trials, exact.low, exact.high))


def test_users_without_a_score_stay_in_tied_for_last():
    roc = Roc.of([2.0, np.nan], [1.0, np.nan, np.nan, np.nan])
    assert (roc.members, roc.non_members) == (2, 4)
    assert roc.auc().value == pytest.approx((4 + 1.5) / 8)


def test_a_loose_threshold_is_thinned_to_a_strict_one():
    roc = Roc.of(np.ones(100), np.r_[np.full(5, 2.0), np.zeros(95)])
    assert roc.tpr_at(0.01).value == 0
    assert roc.best_tpr(0.01) == pytest.approx(0.2)


def test_a_lower_bound_appears_with_the_stated_number_of_non_members():
    needed = non_members_needed(0.01)
    assert Roc.of(np.ones(50), np.zeros(needed - 1)).tpr_at(0.01).low == 0
    assert Roc.of(np.ones(50), np.zeros(needed)).tpr_at(0.01).low > 0.9


@pytest.mark.parametrize("shift", [0.0, 1.0, 4.0])
def test_intervals_cover_the_binormal_truth(shift):
    rng = np.random.default_rng(0)
    auc, tpr = stats.norm.cdf(shift / np.sqrt(2)), stats.norm.sf(stats.norm.isf(0.01) - shift)
    rocs = [Roc.of(rng.normal(shift, size=300), rng.normal(size=900)) for _ in range(300)]
    # 93% is two standard errors under 95% with this many trials.
    assert np.mean([roc.auc().low <= auc <= roc.auc().high for roc in rocs]) >= 0.93
    assert np.mean([roc.tpr_at(0.01).low <= tpr <= roc.tpr_at(0.01).high for roc in rocs]) >= 0.95


@pytest.mark.parametrize("sizes", [(20, 500), (500, 20)])
def test_the_aucs_lower_bound_holds_with_one_small_group(sizes):
    rng, shift = np.random.default_rng(0), np.sqrt(2) * stats.norm.ppf(0.92)
    rocs = (
        Roc.of(rng.normal(shift, size=sizes[0]), rng.normal(size=sizes[1])) for _ in range(1500)
    )
    assert np.mean([roc.auc().low > 0.92 for roc in rocs]) <= 0.025


def test_epsilon_bound_approaches_that_of_randomised_response_from_below():
    rng, truthful = np.random.default_rng(0), 1 / (1 + np.exp(-2.0))
    roc = Roc.of(1.0 * (rng.random(20_000) < truthful), 1.0 * (rng.random(20_000) > truthful))
    assert 1.8 < roc.epsilon_at_least(1e-5, 0.05) <= 2.0
