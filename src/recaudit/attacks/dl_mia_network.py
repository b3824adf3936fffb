"""DL-MIA's network and its training, with the von Mises-Fisher distribution of one latent."""

import math
from itertools import pairwise

import numpy as np
import torch
from scipy.special import ive
from torch import Tensor, nn
from torch.nn.functional import cross_entropy, normalize, softplus

from recaudit.attacks.shadow_examples import Features
from recaudit.data import Floats
from recaudit.progress import track

LATENT = 50
_EPOCHS_A_PHASE = 10
# The attack's ``departures`` state the five that follow.
HIDDEN = 64
_PAIRS_A_BATCH = 256
_MOST_PAIRS_AN_EPOCH = 2048
_TRUTH_RATE = 0.05
_FEATURE_SIZE = 2
"""The decoder's error has unit variance, so the latents ignore whatever varies less than that."""


class Disentangler(nn.Module):
    """A Gaussian latent for what recommenders share, and a spherical one for what they do not."""

    def __init__(self, dimensions: int) -> None:
        super().__init__()
        self.encoder = _layers(dimensions, HIDDEN, 3 * LATENT + 1)
        self.decoder = _layers(2 * LATENT, HIDDEN, HIDDEN, HIDDEN, dimensions)
        self.classifier = _layers(2 * LATENT, 32, 8, 2)

    def draw(self, features: Tensor, rng: np.random.Generator) -> tuple[Tensor, Tensor]:
        """A sample of both latents for each row, and the row's variational loss."""
        mean, log_variance, direction, concentration = self._posterior(features)
        deviation = torch.exp(log_variance / 2)
        invariant = mean + deviation * torch.randn_like(mean)
        latents = torch.cat([invariant, vmf_sample(direction, concentration, rng)], dim=1)
        error = (features - self.decoder(latents)).square().sum(1)
        gaussian = (mean.square() + deviation.square() - 1 - log_variance).sum(1)
        return latents, (error + gaussian) / 2 + vmf_divergence(concentration, LATENT)

    @torch.no_grad()
    def encode(self, features: Tensor) -> Tensor:
        """The expected value of both latents, so that a prediction is not random."""
        mean, _, direction, concentration = self._posterior(features)
        length = mean.new_tensor(vmf_mean_length(concentration.numpy(), LATENT))
        return torch.cat([mean, direction * length[:, None]], dim=1)

    def _posterior(self, features: Tensor) -> tuple[Tensor, Tensor, Tensor, Tensor]:
        mean, log_variance, direction, sharpness = self.encoder(features).split(LATENT, dim=1)
        return mean, log_variance, normalize(direction), 1 + softplus(sharpness[:, 0])


def _layers(*sizes: int) -> nn.Sequential:
    modules = [module for pair in pairwise(sizes) for module in (nn.Linear(*pair), nn.ReLU())]
    return nn.Sequential(*modules[:-1])


def trained(features: Features, seed: int, pretraining_epochs: int, epochs: int) -> "Training":
    with torch.random.fork_rng(devices=[]):
        torch.default_generator.manual_seed(seed)
        training = Training(features, np.random.default_rng(seed))
        training.run(pretraining_epochs, epochs)
    return training


def _inputs(features: Floats) -> Tensor:
    scale = _FEATURE_SIZE * math.sqrt(features.shape[1])
    return torch.as_tensor(features * scale, dtype=torch.float32)


class Training:
    """Rows are the shadow users, then the target users. Only the former have labels."""

    def __init__(self, features: Features, rng: np.random.Generator) -> None:
        self.rng = rng
        self.inputs = _inputs(np.concatenate([features.shadow, features.target]))
        self.labels = torch.tensor(features.is_member, dtype=torch.int64)
        self.sides = np.split(np.arange(len(self.inputs)), [len(self.labels)])
        self.network = network = Disentangler(self.inputs.shape[1])
        self.truth = nn.Parameter(torch.ones(len(self.inputs)))
        self.weigher = nn.Linear(1, 1)
        nn.init.ones_(self.weigher.weight)
        nn.init.zeros_(self.weigher.bias)
        by_adam = nn.ModuleList([network.encoder, network.decoder, self.weigher])
        self.optimisers = (
            torch.optim.Adam(by_adam.parameters(), 0.001, fused=True),
            torch.optim.SGD(network.classifier.parameters(), 0.01, momentum=0.7, fused=True),
        )

    def run(self, pretraining_epochs: int, epochs: int) -> None:
        for _ in track(range(pretraining_epochs), "Pretraining DL-MIA"):
            self._descend(weighted=False)
        pretrained = self.network.encode(self.inputs)
        estimator = torch.optim.Adam([self.truth], _TRUTH_RATE)
        for _ in track(range(epochs // (2 * _EPOCHS_A_PHASE)), "Reweighting DL-MIA"):
            for _ in range(_EPOCHS_A_PHASE):
                self._descend(weighted=True)
            self._estimate(pretrained, estimator)

    @torch.no_grad()
    def log_odds(self, features: Floats) -> Floats:
        logits = self.network.classifier(self.network.encode(_inputs(features)))
        return np.asarray((logits[:, 1] - logits[:, 0]).numpy(), np.float64)

    def _descend(self, *, weighted: bool) -> None:
        pairs = min(max(map(len, self.sides)), _MOST_PAIRS_AN_EPOCH)
        # Resizing repeats the smaller side.
        drawn = np.stack([np.resize(self.rng.permutation(side), pairs) for side in self.sides])
        for batch in torch.from_numpy(drawn).tensor_split(math.ceil(pairs / _PAIRS_A_BATCH), 1):
            rows, shadow = batch.flatten(), batch[0]
            latents, losses = self.network.draw(self.inputs[rows], self.rng)
            logits = self.network.classifier(latents[: len(shadow)])
            errors = cross_entropy(logits, self.labels[shadow], reduction="none")
            weights = torch.ones(len(rows))
            if weighted:
                weights = torch.sigmoid(self.weigher(self.truth.detach()[rows, None]))[:, 0]
                weights = weights / weights.mean()
            loss = (weights @ losses + weights[: len(shadow)] @ errors) / len(shadow)
            torch.autograd.backward(loss)
            for optimiser in self.optimisers:
                optimiser.step()
                optimiser.zero_grad()

    def _estimate(self, pretrained: Tensor, estimator: torch.optim.Optimizer) -> None:
        with torch.no_grad():
            logits = self.network.classifier(self.network.encode(self.inputs))
            labels = torch.cat([self.labels, logits[len(self.labels) :].argmax(1)])
            before = cross_entropy(self.network.classifier(pretrained), labels, reduction="none")
            after = cross_entropy(logits, labels, reduction="none")
        for _ in range(_EPOCHS_A_PHASE):
            gaps = (self.truth * before - after).square()
            estimator.zero_grad()
            torch.autograd.backward([gaps[side].mean() for side in self.sides])
            estimator.step()


def vmf_mean_length(concentration: Floats, dimensions: int) -> Floats:
    """The length of the distribution's mean: its expected cosine with the mean direction."""
    order, kappa = dimensions / 2, concentration.astype(np.float64)
    return np.asarray(ive(order, kappa) / ive(order - 1, kappa))


def vmf_divergence(concentration: Tensor, dimensions: int) -> Tensor:
    """The Kullback-Leibler divergence from the uniform distribution."""
    kappa, order = concentration.detach().double().numpy(), dimensions / 2 - 1
    length = vmf_mean_length(kappa, dimensions)
    log_bessel = np.log(ive(order, kappa)) + kappa
    value = kappa * length + order * np.log(kappa / 2) - log_bessel - math.lgamma(order + 1)
    slope = kappa * (1 - length**2) - (dimensions - 1) * length
    # PyTorch lacks these Bessel functions, so the derivative rides on a term whose value is 0.
    change = concentration - concentration.detach()
    return concentration.new_tensor(value) + concentration.new_tensor(slope) * change


def vmf_sample(direction: Tensor, concentration: Tensor, rng: np.random.Generator) -> Tensor:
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
