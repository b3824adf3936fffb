"""DP-SGD in which one row of a batch is one user."""

import warnings
from abc import abstractmethod
from collections.abc import Callable
from contextlib import AbstractContextManager
from dataclasses import dataclass, field
from typing import cast

import numpy as np
import torch
from opacus.accountants import RDPAccountant
from opacus.accountants.utils import get_noise_multiplier
from opacus.optimizers import DPOptimizer
from torch import Tensor
from torch.func import functional_call, grad, vmap

from recaudit import progress
from recaudit.data import ItemLists
from recaudit.defences import entropy
from recaudit.errors import RecauditError
from recaudit.recommenders.neural import Batch, Network, NeuralRecommender
from recaudit.serving.guarantee import Guarantee

EPSILONS = 0.2, 100
"""The accountant's Renyi orders reach little further."""
_GRADIENT_VALUES_AT_ONCE = 2**22


class PrivateNetwork(Network):
    """Has weights for the whole catalogue and for no user. ``forward`` is one user's loss."""

    @abstractmethod
    def examples(self, histories: ItemLists, rng: np.random.Generator) -> Batch:
        """Each user's arguments for ``forward``, stacked. None may depend on another's history."""

    def user_gradients(self, examples: Batch) -> dict[str, Tensor]:
        """For each parameter, one gradient a user. Under ``vmap`` no layer can mix users."""

        def loss(weights: dict[str, Tensor], *example: Tensor) -> Tensor:
            return cast(Tensor, functional_call(self, weights, example))

        weights = {name: value.detach() for name, value in self.named_parameters()}
        of_each = vmap(grad(loss), in_dims=(None, *[0] * len(examples)))
        return cast(dict[str, Tensor], of_each(weights, *map(self.tensor, examples)))


class _Optimiser(DPOptimizer):  # type: ignore[misc]
    def add_noise(self) -> None:
        """Opacus would draw from PyTorch's generator, which on a CPU has a 32-bit seed."""
        for parameter in self.params:
            noise = entropy.normal(parameter.numel()) * self.noise_multiplier * self.max_grad_norm
            total = parameter.summed_grad
            parameter.grad = total + torch.as_tensor(noise).to(total).view_as(total)


@dataclass(kw_only=True, eq=False)
class PrivatelyTrained(NeuralRecommender):
    """The histories reach the weights only through noisy steps: never ``prepare`` or ``finish``."""

    epsilon: float
    delta: float = 1e-5
    epochs: int = 10
    """How many steps each user is expected to take part in."""
    sample_rate: float = 0.1
    clip: float = 0.1
    learning_rate: float = 0.03
    anneal: bool = True
    weight_decay: float = 0.1
    batch_size: int = 256
    """The most users whose gradients are held at once; it does not change the result."""
    dropout: float = field(default=0.0, init=False)
    bfloat16: bool = field(default=False, init=False)

    def __post_init__(self) -> None:
        super().__post_init__()
        least, most = EPSILONS
        self._require("epsilon", least <= self.epsilon <= most, f"a number from {least} to {most}")
        self._require("delta", 0 < self.delta < 1, "a chance between 0 and 1")
        self._require("sample_rate", 0 < self.sample_rate <= 1, "a share above 0, up to 1")
        self._require("clip", self.clip > 0, "a number above 0")
        self.guarantee: Guarantee | None = None

    def fit(
        self, histories: ItemLists, *, seed: int, stop: Callable[[], bool] | None = None
    ) -> None:
        """``seed`` sets only the starting weights, which are public."""
        if stop is not None:
            raise RecauditError("Early stopping would leak outside the accountant. Set epochs.")
        with torch.random.fork_rng([]):
            torch.default_generator.manual_seed(int(np.random.default_rng(seed).integers(2**63)))
            self._start(0, np.arange(histories.n_items))
        # Never in training mode, so that batch normalisation keeps no statistics.
        network = cast(PrivateNetwork, self._network.eval())
        steps = round(self.epochs / self.sample_rate)
        accountant = RDPAccountant()
        optimiser = self._private_optimiser(steps, accountant)
        for step in progress.track(range(steps), f"Training {type(self).__name__}"):
            self._set_rate(optimiser, step, steps)
            drawn = entropy.uniform(len(histories)) < self.sample_rate
            users = histories.take(np.flatnonzero(drawn & (histories.lengths > 0)))
            self._step(network, users, optimiser)
        if not all(parameter.isfinite().all() for parameter in network.parameters()):
            raise RecauditError(f"{type(self).__name__} diverged. Lower its learning_rate.")
        with _any_order():
            spent = float(accountant.get_epsilon(self.delta))
        self.guarantee = Guarantee(spent, self.delta, from_system_entropy=True)

    def _private_optimiser(self, steps: int, accountant: RDPAccountant) -> DPOptimizer:
        with _any_order():
            noise = get_noise_multiplier(
                target_epsilon=self.epsilon,
                target_delta=self.delta,
                sample_rate=self.sample_rate,
                steps=steps,
                accountant=accountant.mechanism(),
            )
        # Adam ignores the gradient's scale, so the sum needs no division by a number of users.
        optimiser = _Optimiser(
            torch.optim.AdamW(
                self._network.parameters(), self.learning_rate, weight_decay=self.weight_decay
            ),
            noise_multiplier=noise,
            max_grad_norm=self.clip,
            expected_batch_size=None,
            loss_reduction="sum",
        )
        optimiser.attach_step_hook(
            lambda _: accountant.step(noise_multiplier=noise, sample_rate=self.sample_rate)
        )
        return optimiser

    def _step(self, network: PrivateNetwork, users: ItemLists, optimiser: DPOptimizer) -> None:
        """One noisy step, even if no user was drawn."""
        parameters = dict(network.named_parameters())
        values = sum(parameter.numel() for parameter in parameters.values())
        size = min(self.batch_size, max(1, _GRADIENT_VALUES_AT_ONCE // values))
        examples = network.examples(users, np.random.default_rng())
        for start in range(0, max(len(users), 1), size):
            if len(users):
                part = tuple(array[start : start + size] for array in examples)
                gradients = network.user_gradients(part)
            else:
                gradients = {name: p.new_zeros(1, *p.shape) for name, p in parameters.items()}
            for name, gradient in gradients.items():
                parameters[name].grad_sample = gradient  # type: ignore[attr-defined]
            optimiser.signal_skip_step(start + size < len(users))
            optimiser.step()
            optimiser.zero_grad(set_to_none=True)


def _any_order() -> AbstractContextManager[object]:
    """Opacus warns when its best Renyi order is the last that it tries. The bound still holds."""
    return warnings.catch_warnings(action="ignore", category=UserWarning)
