"""DL-MIA's network: an autoencoder with two latents, and the classifier that reads them."""

from itertools import pairwise

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import normalize, softplus

from recaudit.attacks import vmf

LATENT = 50
HIDDEN = 64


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
        latents = torch.cat([invariant, vmf.sample(direction, concentration, rng)], dim=1)
        error = (features - self.decoder(latents)).square().sum(1)
        gaussian = (mean.square() + deviation.square() - 1 - log_variance).sum(1)
        return latents, (error + gaussian) / 2 + vmf.divergence(concentration, LATENT)

    @torch.no_grad()
    def encode(self, features: Tensor) -> Tensor:
        """The expected value of both latents, so that a prediction is not random."""
        mean, _, direction, concentration = self._posterior(features)
        length = mean.new_tensor(vmf.mean_length(concentration.numpy(), LATENT))
        return torch.cat([mean, direction * length[:, None]], dim=1)

    def _posterior(self, features: Tensor) -> tuple[Tensor, Tensor, Tensor, Tensor]:
        mean, log_variance, direction, sharpness = self.encoder(features).split(LATENT, dim=1)
        return mean, log_variance, normalize(direction), 1 + softplus(sharpness[:, 0])


def _layers(*sizes: int) -> nn.Sequential:
    modules = [module for pair in pairwise(sizes) for module in (nn.Linear(*pair), nn.ReLU())]
    return nn.Sequential(*modules[:-1])
