"""Convolutional sequence embedding (Tang and Wang, 2018)."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import ClassVar, cast

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from recaudit.data import Codes, ItemLists
from recaudit.recommenders.batching import PADDING, latest, shuffled_batches, unseen_items, windows
from recaudit.recommenders.layers import Dropout, UserVectors, softmax_loss
from recaudit.recommenders.neural import BFLOAT16, Batch, Network, NeuralRecommender

_VERTICAL_FILTERS = 4
_FILTERS_PER_HEIGHT = 16


@dataclass(kw_only=True, eq=False)
class Caser(NeuralRecommender):
    """Predicts the next items from filters over the last few, and from the user's own vector."""

    sequential: ClassVar[bool] = True
    departures = (
        "It trains for 25 epochs, not 50, at a rate of 0.002, not 0.001, which falls over the "
        "second half.",
        "A window ends before every item, so that each history's first items are targets too.",
        "It recommends the items that it scores highest, without the released code's off-by-one.",
        BFLOAT16,
    )

    epochs: int = 25
    batch_size: int = 512
    learning_rate: float = 0.002
    anneal: bool = True
    weight_decay: float = 1e-6
    dropout: float = 0.5
    width: int = 50
    window: int = 5
    targets: int = 3
    negatives: int = 3
    softmax: bool = False
    """Whether to predict just the next item, by cross-entropy over all, with no negatives."""

    def _build(self, n_users: int, n_items: int) -> Network:
        return CaserNetwork(self, n_users, n_items)


class CaserNetwork(Network):
    def __init__(self, settings: Caser, n_users: int, n_items: int) -> None:
        super().__init__()
        self.settings = settings
        width, window = settings.width, settings.window
        self.users = UserVectors(n_users, width, width)
        self.items = nn.Embedding(n_items + 1, width, padding_idx=0)
        self.vertical = nn.Linear(window, _VERTICAL_FILTERS)
        self.horizontal = nn.ModuleList(
            nn.Linear(height * width, _FILTERS_PER_HEIGHT) for height in range(1, window + 1)
        )
        self.dropout = Dropout(settings.dropout)
        self.hidden = nn.Linear(_VERTICAL_FILTERS * width + _FILTERS_PER_HEIGHT * window, width)
        self.output = nn.Linear(2 * width, n_items)
        for table in (self.users.weight, self.items.weight[1:], self.output.weight):
            nn.init.normal_(table, std=1 / table.shape[1])
        nn.init.zeros_(self.output.bias)

    def batches(self, histories: ItemLists, rng: np.random.Generator) -> Iterator[Batch]:
        settings, users = self.settings, histories.owners
        starts = histories.positions - settings.window
        spans = windows(histories, users, starts, settings.window + settings.targets)
        negatives = unseen_items(histories, settings.negatives, rng)
        for rows in shuffled_batches(len(users), settings.batch_size, rng):
            before, targets = np.hsplit(spans[rows], [settings.window])
            yield users[rows], before, targets, negatives[rows]

    def forward(self, users: Tensor, before: Tensor, targets: Tensor, negatives: Tensor) -> Tensor:
        state = self._state(before, self.users(users))
        real, targets = targets != PADDING, targets.clamp(min=0)
        if self.settings.softmax:
            return softmax_loss(self.output, state, targets[:, 0])
        items = torch.cat([targets, negatives], 1)
        vectors = self.output.weight.index_select(0, items.flatten()).view(*items.shape, -1)
        logits = (vectors * state[:, None]).sum(2) + self.output.bias[items]
        positive, negative = logits.tensor_split([targets.shape[1]], 1)
        return functional.softplus(-positive[real]).mean() + functional.softplus(negative).mean()

    def finish(self, histories: ItemLists) -> None:
        self.users.fit_fold_in(histories, self._taste_vectors)

    def scores(self, histories: ItemLists, users: Codes | None) -> Tensor:
        before = self.tensor(latest(histories, self.settings.window))
        people = self.users.of(histories, users, self._taste_vectors)
        scores: Tensor = self.output(self._state(before, people))
        return scores

    @property
    def _taste_vectors(self) -> Tensor:
        """The half of each output embedding that meets the user's vector."""
        return self.output.weight[:, self.settings.width :]

    def _state(self, before: Tensor, people: Tensor) -> Tensor:
        # Window first and batch second: then each filter is a product of whole matrices.
        embedded = self.items(before.T - PADDING)
        vertical = torch.addmm(
            self.vertical.bias[:, None], self.vertical.weight, embedded.flatten(1)
        )
        features = list(vertical.view(_VERTICAL_FILTERS, len(before), -1))
        rows = torch.cat(list(embedded), 1)
        features.append(self._horizontal(rows))
        hidden = self.hidden(self.dropout(torch.cat(features, 1))).relu_()
        return torch.cat([hidden, people], 1)

    def _horizontal(self, rows: Tensor) -> Tensor:
        """Every filter at every place in one product, several times faster than convolutions."""
        width, window = self.settings.width, self.settings.window
        banks = cast(Sequence[nn.Linear], self.horizontal)
        placed = [
            functional.pad(bank.weight, (place * width, (spare - place) * width))
            for spare, bank in zip(reversed(range(window)), banks, strict=True)
            for place in range(spare + 1)
        ]
        responses = (torch.cat(placed) @ rows.T).view(len(placed), _FILTERS_PER_HEIGHT, -1)
        pooled = torch.cat(
            [bank.amax(0) for bank in torch.split(responses, [*range(window, 0, -1)])]
        )
        return (pooled.T + torch.cat([bank.bias for bank in banks])).relu()
