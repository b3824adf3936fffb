"""The four neural recommenders, narrower and with nothing that belongs to one user."""

from dataclasses import dataclass, field

import numpy as np
import torch
from opacus.layers import DPGRU
from torch import Tensor, nn
from torch.nn import functional

from recaudit.data import Codes, Flags, Floats, ItemLists
from recaudit.defences.dp_sgd.training import PrivatelyTrained, PrivateNetwork
from recaudit.recommenders.batching import PADDING, unseen_items, windows
from recaudit.recommenders.bert4rec import BERT4Rec, BERT4RecNetwork
from recaudit.recommenders.caser import Caser, CaserNetwork
from recaudit.recommenders.gru4rec import GRU4Rec, GRU4RecNetwork
from recaudit.recommenders.layers import mean_vectors
from recaudit.recommenders.ncf import NCF, NCFNetwork
from recaudit.recommenders.neural import Batch, Network

_SPAN = 16
"""The most items from which NCF and Caser learn in one step."""


@dataclass(kw_only=True, eq=False)
class PrivateNCF(PrivatelyTrained, NCF):
    negatives: int = 1

    def _build(self, n_users: int, n_items: int) -> Network:
        return _PrivateNCFNetwork(self, n_items)


@dataclass(kw_only=True, eq=False)
class PrivateCaser(PrivatelyTrained, Caser):
    width: int = 8
    window: int = 3
    softmax: bool = field(default=True, init=False)

    def _build(self, n_users: int, n_items: int) -> Network:
        return _PrivateCaserNetwork(self, n_items)


@dataclass(kw_only=True, eq=False)
class PrivateGRU4Rec(PrivatelyTrained, GRU4Rec):
    width: int = 16
    layers: int = 1
    window: int = 12
    softmax: bool = field(default=True, init=False)
    """TOP1-max takes its negatives from other users."""

    def _build(self, n_users: int, n_items: int) -> Network:
        return _PrivateGRU4RecNetwork(self, n_items)


@dataclass(kw_only=True, eq=False)
class PrivateBERT4Rec(PrivatelyTrained, BERT4Rec):
    width: int = 16
    layers: int = 1
    heads: int = 2
    window: int = 16
    selected: float = 0.5

    def _build(self, n_users: int, n_items: int) -> Network:
        return _PrivateBERT4RecNetwork(self, n_items)


PRIVATE_VERSIONS: dict[str, type[PrivatelyTrained]] = {
    "ncf": PrivateNCF,
    "bert4rec": PrivateBERT4Rec,
    "caser": PrivateCaser,
    "gru4rec": PrivateGRU4Rec,
}


class _HistoryVectors(nn.Module):
    """Stands in for learned user vectors: a user is the scaled sum of their items' vectors."""

    def forward(self, vectors: Tensor) -> Tensor:
        return vectors

    def of(self, histories: ItemLists, users: Codes | None, item_vectors: Tensor) -> Tensor:
        means, _ = mean_vectors(histories, item_vectors)
        return means * means.new_tensor(np.sqrt(histories.lengths))[:, None]


class _PrivateNCFNetwork(PrivateNetwork, NCFNetwork):
    def __init__(self, settings: NCF, n_items: int) -> None:
        super().__init__(settings, 1, n_items)
        self.users = _HistoryVectors()  # type: ignore[assignment]
        # Starting as a dot product spares noisy steps.
        nn.init.normal_(self.items.weight, std=0.1)
        nn.init.ones_(self.output.weight[:, : settings.width])

    def examples(self, histories: ItemLists, rng: np.random.Generator) -> Batch:
        shuffled = histories.sorted_by(rng.random(len(histories.items)))
        places = _cycle(histories)
        chosen = shuffled.offsets[:-1, None] + places
        negatives = unseen_items(shuffled, self.settings.negatives, rng)[chosen]
        items = np.concatenate([shuffled.items[chosen][..., None], negatives], 2)
        # A target is left out of the vector that predicts it.
        others = (np.arange(_SPAN) != places[..., None]) & (places == np.arange(_SPAN))[:, None]
        return items.astype(np.int64), _shares(others)

    def forward(self, items: Tensor, shares: Tensor) -> Tensor:  # type: ignore[override]
        people = (shares @ self.items(items[:, 0])).repeat_interleave(items.shape[1], 0)
        labels = (torch.arange(items.shape[1], device=items.device) == 0).float().repeat(_SPAN)
        return super().forward(people, items.flatten(), labels)


class _PrivateCaserNetwork(PrivateNetwork, CaserNetwork):
    def __init__(self, settings: Caser, n_items: int) -> None:
        super().__init__(settings, 1, n_items)
        self.users = _HistoryVectors()  # type: ignore[assignment]

    def examples(self, histories: ItemLists, rng: np.random.Generator) -> Batch:
        window, places = self.settings.window, _cycle(histories)
        rows = np.arange(len(histories)).repeat(_SPAN)
        starts = _starts(histories, _SPAN, rng)[:, None] + places - window
        spans = windows(histories, rows, starts.ravel(), window + 1).reshape(-1, _SPAN, window + 1)
        return spans[..., :-1], spans[..., -1:], _shares(np.arange(_SPAN) < places[..., None])

    def forward(self, before: Tensor, targets: Tensor, shares: Tensor) -> Tensor:  # type: ignore[override]
        people = shares @ functional.embedding(targets[:, 0], self._taste_vectors)
        return super().forward(people, before, targets, targets)


class _PrivateGRU4RecNetwork(PrivateNetwork, GRU4RecNetwork):
    def __init__(self, settings: GRU4Rec, n_items: int) -> None:
        super().__init__(settings, n_items)
        self.gru = DPGRU(settings.width, settings.width, settings.layers)

    def examples(self, histories: ItemLists, rng: np.random.Generator) -> Batch:
        window, rows = self.settings.window, np.arange(len(histories))
        targets = windows(histories, rows, _starts(histories, window, rng), window)[..., None]
        return np.insert(targets[:, :-1], 0, PADDING, axis=1), targets

    def forward(self, inputs: Tensor, targets: Tensor) -> Tensor:
        return _padded_loss(self.output(self._states(inputs)), targets)


class _PrivateBERT4RecNetwork(PrivateNetwork, BERT4RecNetwork):
    def examples(self, histories: ItemLists, rng: np.random.Generator) -> Batch:
        window, selected = self.settings.window, self.settings.selected
        rows, lengths = np.arange(len(histories)), np.minimum(histories.lengths, window)
        starts = _starts(histories, window, rng) + lengths - window
        tokens = windows(histories, rows, starts, window)
        most = int(np.ceil(selected * window))
        places = (rng.random(tokens.shape) + (tokens == PADDING)).argsort(1)[:, :most]
        targets = np.take_along_axis(tokens, places, 1)
        hidden = np.arange(most) < selected * lengths[:, None]
        np.put_along_axis(tokens, places, np.where(hidden, self.mask, targets), 1)
        return tokens[:, None], places[:, None], np.where(hidden, targets, PADDING)[:, None]

    def forward(self, tokens: Tensor, places: Tensor, targets: Tensor) -> Tensor:
        return _padded_loss(self.output(self._states(tokens, places)), targets)


def _padded_loss(logits: Tensor, targets: Tensor) -> Tensor:
    """``vmap`` cannot select the unpadded places, as their number differs between users."""
    return functional.cross_entropy(logits.flatten(0, 1), targets.flatten(), ignore_index=PADDING)


def _starts(histories: ItemLists, size: int, rng: np.random.Generator) -> Codes:
    """Where a random stretch of up to ``size`` items begins in each row."""
    return rng.integers(np.maximum(histories.lengths - size, 0) + 1)


def _cycle(histories: ItemLists) -> Codes:
    """``_SPAN`` places in each row; a shorter row is gone through again."""
    return np.arange(_SPAN) % histories.lengths[:, None]


def _shares(counted: Flags) -> Floats:
    """For each target, the weight of each item in the user's vector."""
    return np.asarray(counted / np.sqrt(np.maximum(counted.sum(2, keepdims=True), 1)), np.float32)
