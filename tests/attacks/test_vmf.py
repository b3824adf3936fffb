import math

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from recaudit.attacks.dl_mia_network import vmf_divergence, vmf_mean_length, vmf_sample


def scipy_divergence(kappa, dimensions):
    log_area = math.log(2) + dimensions / 2 * math.log(math.pi) - math.lgamma(dimensions / 2)
    return log_area - stats.vonmises_fisher(np.eye(dimensions)[0], kappa).entropy()


@given(st.floats(1, 2000), st.sampled_from([3, 10, 50]))
def test_divergence_and_its_gradient_agree_with_scipy(kappa, dimensions):
    concentration = torch.tensor([kappa], dtype=torch.float64, requires_grad=True)
    value = vmf_divergence(concentration, dimensions)
    value.backward()
    step = kappa * 1e-3
    above, below = (scipy_divergence(kappa + sign * step, dimensions) for sign in (1, -1))
    assert value.item() == pytest.approx(scipy_divergence(kappa, dimensions), abs=1e-8)
    assert concentration.grad.item() == pytest.approx((above - below) / (2 * step), rel=1e-4)


@pytest.mark.parametrize(("kappa", "dimensions"), [(1, 50), (30, 50), (900, 50), (4, 3)])
def test_samples_are_distributed_as_scipys(kappa, dimensions):
    rng = np.random.default_rng(0)
    direction, across = np.linalg.qr(rng.normal(size=(dimensions, 2)))[0].T
    ours = vmf_sample(
        torch.tensor(direction, dtype=torch.float32).expand(4000, -1),
        torch.full((4000,), float(kappa)),
        rng,
    ).numpy()
    theirs = stats.vonmises_fisher(direction, kappa).rvs(4000, random_state=rng)
    assert np.linalg.norm(ours, axis=1) == pytest.approx(1, abs=1e-5)
    for axis in (direction, across):
        assert stats.ks_2samp(ours @ axis, theirs @ axis).pvalue > 0.001
    expected = vmf_mean_length(np.array([kappa]), dimensions)[0]
    assert (ours @ direction).mean() == pytest.approx(expected, abs=0.015)


def test_a_higher_concentration_pulls_samples_towards_the_direction():
    concentration = torch.full((100,), 20.0, requires_grad=True)
    direction = torch.eye(50)[7].expand(100, -1)
    vmf_sample(direction, concentration, np.random.default_rng(0))[:, 7].sum().backward()
    assert (concentration.grad > 0).all()
