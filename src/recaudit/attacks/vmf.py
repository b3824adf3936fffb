"""The von Mises-Fisher distribution on the unit sphere, differentiable in its parameters."""

import math

import numpy as np
import torch
from scipy.special import ive
from torch import Tensor
from torch.nn.functional import normalize

from recaudit.data import Floats


def mean_length(concentration: Floats, dimensions: int) -> Floats:
    """The length of the distribution's mean: its expected cosine with the mean direction."""
    order, kappa = dimensions / 2, concentration.astype(np.float64)
    return np.asarray(ive(order, kappa) / ive(order - 1, kappa))


def divergence(concentration: Tensor, dimensions: int) -> Tensor:
    """The Kullback-Leibler divergence from the uniform distribution."""
    kappa, order = concentration.detach().double().numpy(), dimensions / 2 - 1
    length = mean_length(kappa, dimensions)
    log_bessel = np.log(ive(order, kappa)) + kappa
    value = kappa * length + order * np.log(kappa / 2) - log_bessel - math.lgamma(order + 1)
    slope = kappa * (1 - length**2) - (dimensions - 1) * length
    # PyTorch lacks these Bessel functions, so the derivative rides on a term whose value is 0.
    change = concentration - concentration.detach()
    return concentration.new_tensor(value) + concentration.new_tensor(slope) * change


def sample(direction: Tensor, concentration: Tensor, rng: np.random.Generator) -> Tensor:
    """One draw for each row of unit vectors, by rejection and a Householder reflection."""
    rows, q = direction.shape[0], direction.shape[1] - 1
    # (h - 2κ) / q with h = √(4κ² + q²), in a form that does not cancel when κ is large.
    b = q / (torch.sqrt(4 * concentration**2 + q**2) + 2 * concentration)
    e = b.new_tensor(_accepted_proposals(concentration.detach().double().numpy(), q, rng))
    gap = (2 * b * e / (1 - (1 - b) * e))[:, None]
    tangent = normalize(direction.new_tensor(rng.standard_normal((rows, q), np.float32)))
    around_first_axis = torch.cat([1 - gap, torch.sqrt(gap * (2 - gap)) * tangent], dim=1)
    mirror = normalize(torch.eye(1, q + 1) - direction)
    return around_first_axis - 2 * (around_first_axis * mirror).sum(1, keepdim=True) * mirror


def _accepted_proposals(kappa: Floats, q: int, rng: np.random.Generator) -> Floats:
    h = np.sqrt(4 * kappa**2 + q**2)
    every_a, every_b = (q + 2 * kappa + h) / 4, q / (h + 2 * kappa)
    proposals, waiting = np.empty(len(kappa)), np.arange(len(kappa))
    while len(waiting):
        a, b = every_a[waiting], every_b[waiting]
        proposals[waiting] = e = rng.beta(q / 2, q / 2, len(waiting))
        t = 2 * a * b / (1 - (1 - b) * e)
        log_chance = q * np.log(t / q) - t + 4 * a * b / (1 + b)
        waiting = waiting[log_chance <= np.log(rng.random(len(waiting)))]
    return proposals
