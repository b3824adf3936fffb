"""What the neural recommenders share: the device, one training loop, scoring and storage."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, fields
from typing import Any, ClassVar

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from recaudit import progress
from recaudit.data import Codes, Floats, ItemLists
from recaudit.errors import InputError, RecauditError

Batch = tuple[NDArray[Any], ...]

BFLOAT16 = "It trains in mixed bfloat16 precision where the hardware has it."
_ROWS_SCORED_AT_ONCE = 64


class Network(nn.Module, ABC):
    """Knows only the items that training users touched, coded from 0."""

    @abstractmethod
    def batches(self, histories: ItemLists, rng: np.random.Generator) -> Iterator[Batch]:
        """One epoch of arguments for ``forward``, which returns the loss."""

    @abstractmethod
    def scores(self, histories: ItemLists, users: Codes | None) -> Tensor: ...

    def prepare(self, histories: ItemLists) -> None:
        """Set any starting weights that depend on the training data."""

    def finish(self, histories: ItemLists) -> None:
        """Derive whatever scoring needs from the trained weights."""

    def tensor(self, array: NDArray[Any]) -> Tensor:
        return torch.as_tensor(array, device=next(self.parameters()).device)


@dataclass(kw_only=True, eq=False)
class NeuralRecommender(ABC):
    departures: ClassVar[tuple[str, ...]]
    """How the defaults differ from the models that Chi et al. attacked."""
    usual_defences: ClassVar[tuple[str, ...]] = (
        "early-stopping:0.25",
        "regularised:10",
        "floor:20",
        "early-stopping:0.25+regularised:10+floor:20",
        *(f"dp-sgd:{epsilon}" for epsilon in (10, 3, 1)),
        "dp-sgd:3+popular",
    )

    epochs: int
    batch_size: int
    learning_rate: float = 0.001
    weight_decay: float = 0.0
    dropout: float = 0.0
    anneal: bool = False
    """Whether the learning rate falls linearly, epoch by epoch, over the second half."""
    bfloat16: bool = True
    """Whether to multiply in bfloat16 while training, on hardware that is faster so."""
    device: str = "auto"

    def __post_init__(self) -> None:
        self._device = choose_device(self.device)
        for setting in fields(self):
            value = getattr(self, setting.name)
            if setting.type is int:
                self._require(setting.name, isinstance(value, int) and value > 0, "1 or more")
        self._require("learning_rate", self.learning_rate > 0, "a number above 0")
        self._require("weight_decay", self.weight_decay >= 0, "0 or more")
        self._require("dropout", 0 <= self.dropout < 1, "a share from 0 to under 1")

    @abstractmethod
    def _build(self, n_users: int, n_items: int) -> Network: ...

    def _optimiser(self, parameters: Iterator[nn.Parameter]) -> torch.optim.Optimizer:
        return torch.optim.Adam(
            parameters, self.learning_rate, weight_decay=self.weight_decay, fused=True
        )

    def fit(
        self, histories: ItemLists, *, seed: int, stop: Callable[[], bool] | None = None
    ) -> None:
        """Train for ``epochs``, or until ``stop``, which may score the model after each epoch."""
        name = type(self).__name__
        if not len(histories.items):
            raise InputError(f"{name} has no interactions to train on. Give it some histories.")
        rng = np.random.default_rng(seed)
        with torch.random.fork_rng([self._device] if self._device.type == "cuda" else []):
            torch.manual_seed(int(rng.integers(2**63)))
            self._start(len(histories), np.flatnonzero(histories.item_counts()))
            histories = histories.within(self._items)
            with torch.no_grad():
                self._network.prepare(histories)
            optimiser = self._optimiser(self._network.parameters())
            for epoch in progress.track(range(self.epochs), f"Training {name}"):
                self._set_rate(optimiser, epoch, self.epochs)
                self._train_epoch(self._network.batches(histories, rng), optimiser)
                with torch.no_grad():
                    self._network.eval().finish(histories)
                if stop is not None and stop():
                    break
        self._network.zero_grad()

    def _set_rate(self, optimiser: torch.optim.Optimizer, done: int, total: int) -> None:
        if self.anneal:
            share = min(1, 2 * (total - done) / (total + 1))
            optimiser.param_groups[0]["lr"] = share * self.learning_rate

    def _train_epoch(self, batches: Iterator[Batch], optimiser: torch.optim.Optimizer) -> None:
        network = self._network.train()
        reduced = self.bfloat16 and has_fast_bfloat16(self._device)
        total = torch.zeros((), device=self._device)
        for batch in batches:
            with torch.autocast(self._device.type, torch.bfloat16, enabled=reduced):
                loss = network(*map(network.tensor, batch))
            optimiser.zero_grad()
            loss.backward()
            optimiser.step()
            total += loss.detach()
        if not total.isfinite():
            raise RecauditError(f"{type(self).__name__} diverged. Lower its learning_rate.")

    @torch.inference_mode()
    def score(self, histories: ItemLists, users: Codes | None) -> Floats:
        scores = np.full((len(histories), histories.n_items), -np.inf, np.float32)
        known = histories.within(self._items)
        by_length = np.argsort(known.lengths, kind="stable")
        for start in range(0, len(known), _ROWS_SCORED_AT_ONCE):
            rows = by_length[start : start + _ROWS_SCORED_AT_ONCE]
            block = self._network.scores(known.take(rows), None if users is None else users[rows])
            scores[np.ix_(rows, self._items)] = block.cpu().numpy()
        return scores

    def weights(self) -> dict[str, NDArray[Any]]:
        state = {name: value.cpu().numpy() for name, value in self._network.state_dict().items()}
        return {"known_items": self._items, "n_users": np.array(self._n_users), **state}

    def load_weights(self, weights: Mapping[str, NDArray[Any]]) -> None:
        with torch.random.fork_rng([]):
            self._start(int(weights["n_users"]), weights["known_items"])
        network = self._network.eval()
        network.load_state_dict({key: torch.tensor(weights[key]) for key in network.state_dict()})

    def _start(self, n_users: int, items: Codes) -> None:
        self._n_users, self._items = n_users, items
        self._network = self._build(n_users, len(items)).to(self._device)

    def _require(self, setting: str, holds: bool, wanted: str) -> None:
        if not holds:
            value = getattr(self, setting)
            raise InputError(f"{type(self).__name__} rejects {setting}={value!r}. Give {wanted}.")


def choose_device(name: str) -> torch.device:
    """``auto`` is CUDA where PyTorch finds it, and otherwise the CPU."""
    found = [f"cuda:{index}" for index in range(torch.cuda.device_count())]
    choices = ["cpu", "cuda", *found] if found else ["cpu"]
    if name == "auto":
        return torch.device("cuda" if torch.cuda.is_available() else "cpu")
    if name not in choices:
        raise InputError(
            f"PyTorch finds no device '{name}' here. Choose from auto, {', '.join(choices)}."
        )
    return torch.device(name)


def has_fast_bfloat16(device: torch.device) -> bool:
    """Whether the hardware multiplies bfloat16 itself; emulation is slower than float32."""
    if device.type == "cuda":
        return bool(torch.cuda.is_bf16_supported(including_emulation=False))
    return torch.cpu._is_avx512_bf16_supported()
