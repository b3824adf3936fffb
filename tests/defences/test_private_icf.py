import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import norm

from recaudit import defend
from recaudit.data import ItemLists
from recaudit.defences import entropy, private_icf
from recaudit.defences.private_icf import DELTA, NoisyICF, item_sums, noise_scales, pair_sums
from recaudit.experiments.shop import synthetic_shop

history = st.lists(st.integers(0, 11), unique=True)


@given(st.lists(history, min_size=1, max_size=6), history)
def test_one_user_moves_each_release_by_at_most_1(others, user):
    without, with_user = (ItemLists.from_rows(rows, 12) for rows in (others, [*others, user]))
    for release, fewest in (item_sums, 1), (pair_sums, 2):
        moved = np.linalg.norm(release(with_user) - release(without))
        assert moved == pytest.approx(int(len(user) >= fewest), abs=1e-9)


@pytest.mark.parametrize("epsilon", [0.1, 1, 3, 10])
def test_both_releases_together_spend_epsilon(epsilon):
    """Against the definition: the mass by which one density exceeds e^epsilon times the other."""
    mu = np.hypot(*(1 / np.array(noise_scales(epsilon))))
    outputs, step = np.linspace(-30, 30, 600_001, retstep=True)
    delta = np.maximum(norm.pdf(outputs - mu) - np.exp(epsilon) * norm.pdf(outputs), 0).sum() * step
    assert delta == pytest.approx(DELTA, rel=1e-3)


def test_each_release_gets_its_noise(monkeypatch):
    monkeypatch.setattr(entropy, "normal", np.ones)
    of_items, of_pairs = noise_scales(3)
    model = NoisyICF(3)
    model.fit(ItemLists.from_rows([[0, 1]] * 100, 3))
    popularity = model.score(ItemLists.empty(1, 3), None)[0]
    assert popularity == pytest.approx(np.array([100, 100, 0]) / 2**0.5 + of_items)
    assert model.similar.scores == pytest.approx([(100 + of_pairs) / popularity[0]] * 2)


def test_a_seed_does_not_replay_the_noise_and_nobody_is_needed_to_fit():
    def popularity():
        model = NoisyICF(1)
        model.fit(ItemLists.empty(1, 20), seed=0)
        return model.score(ItemLists.empty(1, 20), None)

    assert (popularity() != popularity()).all()


def compared(defences):
    shop = synthetic_shop(users=2000, items=600)
    return defend(shop, model="icf", defences=defences, queries=12, dimensions=16)


def test_the_audit_stays_under_epsilon_and_a_popular_fallback_gives_it_all_away():
    comparison = compared("private-icf:1,private-icf:10+popular")
    private, leaky = comparison["private-icf:1"], comparison["private-icf:10+popular"]
    assert private.choosing.epsilon_at_least < private.epsilon == 1
    assert (leaky.epsilon, leaky.verdict) == (None, "fail")
    assert leaky.worst.tpr.value > 0.95
    assert "No ε is claimed for private-icf:10+popular" in comparison.to_html()


def test_without_its_noise_the_audit_exceeds_epsilon_and_the_claim_goes(monkeypatch):
    monkeypatch.setattr(private_icf, "noise_scales", lambda epsilon: (0.0, 0.0))
    broken = compared("private-icf:1")["private-icf:1"]
    assert broken.choosing.epsilon_at_least > 1
    assert broken.epsilon is None
    assert "fault in its noise" in broken.epsilon_withheld
