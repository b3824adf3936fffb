"""Recurrent next-item prediction (Hidasi et al., 2015)."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import ClassVar

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from recaudit.data import Codes, ItemLists
from recaudit.recommenders.batching import PADDING, cut, length_batches, windows
from recaudit.recommenders.layers import softmax_loss
from recaudit.recommenders.neural import BFLOAT16, Batch, Network, NeuralRecommender


@dataclass(kw_only=True, eq=False)
class GRU4Rec(NeuralRecommender):
    """Predicts the next item from the state of a GRU that has read the history."""

    sequential: ClassVar[bool] = True
    departures = (
        "It updates once for 50 pieces of up to 20 items, with gradients through each piece, not "
        "once a step; with fewer updates its learning rate is 0.05, not 0.01.",
        "It recommends from a fresh state and the last 19 items, the final one included.",
        "Items enter through 100-dimensional embeddings, not one-hot.",
        BFLOAT16,
    )

    epochs: int = 10
    batch_size: int = 50
    learning_rate: float = 0.05
    dropout: float = 0.5
    width: int = 100
    layers: int = 3
    window: int = 20
    softmax: bool = False
    """Whether to train by cross-entropy over all items, in place of TOP1-max and its tanh."""

    def _build(self, n_users: int, n_items: int) -> Network:
        return GRU4RecNetwork(self, n_items)

    def _optimiser(self, parameters: Iterator[nn.Parameter]) -> torch.optim.Optimizer:
        fused = self._device.type == "cpu"
        return torch.optim.Adagrad(
            parameters, self.learning_rate, weight_decay=self.weight_decay, fused=fused
        )


class GRU4RecNetwork(Network):
    def __init__(self, settings: GRU4Rec, n_items: int) -> None:
        super().__init__()
        self.settings = settings
        width, layers = settings.width, settings.layers
        self.items = nn.Embedding(n_items + 1, width, padding_idx=0)
        self.gru = nn.GRU(width, width, layers, dropout=settings.dropout if layers > 1 else 0)
        self.output = nn.Linear(width, n_items)
        nn.init.normal_(self.items.weight[1:], std=0.1)

    def batches(self, histories: ItemLists, rng: np.random.Generator) -> Iterator[Batch]:
        pieces = cut(histories, self.settings.window, rng)
        for batch in length_batches(pieces, self.settings.batch_size, rng):
            # Starting one place early teaches the network what follows an empty history.
            starts = np.full(len(batch), -1)
            steps = windows(batch, np.arange(len(batch)), starts, batch.lengths.max() + 1).T
            yield steps[:-1], steps[1:]

    def forward(self, inputs: Tensor, targets: Tensor) -> Tensor:
        states, real = self._states(inputs), targets != PADDING
        if self.settings.softmax:
            return softmax_loss(self.output, states[real], targets[real])
        items = targets.clamp(min=0)
        vectors = functional.embedding(items, self.output.weight)
        scores = torch.baddbmm(self.output.bias[items][:, None], states, vectors.mT).float().tanh()
        return top1_max(scores, real)

    def scores(self, histories: ItemLists, users: Codes | None) -> Tensor:
        lengths, rows = (
            np.minimum(histories.lengths, self.settings.window - 1),
            np.arange(len(histories)),
        )
        recent = windows(histories, rows, histories.lengths - lengths, lengths.max())
        states = self._states(self.tensor(np.insert(recent, 0, PADDING, axis=1).T))
        # Without the tanh, which keeps the order but rounds the best items into ties.
        scores: Tensor = self.output(states[self.tensor(lengths), self.tensor(rows)])
        return scores

    def _states(self, inputs: Tensor) -> Tensor:
        states: Tensor = self.gru(self.items(inputs - PADDING))[0]
        return states


def top1_max(scores: Tensor, real: Tensor) -> Tensor:
    """``scores[t, i, j]`` is row i's score for row j's target at step t; ``real`` is unpadded."""
    weights = scores.masked_fill(~real[:, None], -torch.inf).softmax(2)
    own = scores.diagonal(dim1=1, dim2=2)[..., None]
    return (weights * ((scores - own).sigmoid() + scores.square().sigmoid())).sum(2)[real].mean()
