"""Neural collaborative filtering (He et al., 2017), in the form that LibRecommender gives it."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from recaudit.data import Codes, ItemLists
from recaudit.recommenders.batching import shuffled_batches, unseen_items
from recaudit.recommenders.layers import Dropout, UserVectors
from recaudit.recommenders.neural import Batch, Network, NeuralRecommender

# The first layer's output for this many pairs stays in a core's cache.
_PAIRS_AT_ONCE = {"cpu": 1024, "cuda": 1 << 20}


@dataclass(kw_only=True, eq=False)
class NCF(NeuralRecommender):
    """Scores a pair from its embeddings' product and a perceptron over their concatenation."""

    departures = ("Negatives are drawn only from items that some training user has.",)

    epochs: int = 20
    batch_size: int = 256
    bfloat16: bool = False
    width: int = 16
    negatives: int = 1

    def _build(self, n_users: int, n_items: int) -> Network:
        return NCFNetwork(self, n_users, n_items)


class NCFNetwork(Network):
    def __init__(self, settings: NCF, n_users: int, n_items: int) -> None:
        super().__init__()
        self.settings = settings
        width = settings.width
        self.users = UserVectors(n_users, width, width)
        self.items = nn.Embedding(n_items, width)
        self.input_norm, self.first = nn.BatchNorm1d(2 * width), nn.Linear(2 * width, 128)
        self.first_norm, self.second = nn.BatchNorm1d(128), nn.Linear(128, 64)
        self.second_norm, self.third = nn.BatchNorm1d(64), nn.Linear(64, 32)
        self.output = nn.Linear(width + 32, 1)
        self.dropout = Dropout(settings.dropout)
        for layer in (self.users, self.items, self.first, self.second, self.third, self.output):
            nn.init.xavier_uniform_(layer.weight)

    def batches(self, histories: ItemLists, rng: np.random.Generator) -> Iterator[Batch]:
        negatives = unseen_items(histories, self.settings.negatives, rng)
        items = np.column_stack([histories.items, negatives]).ravel()
        users = np.repeat(histories.owners, 1 + self.settings.negatives)
        labels = np.zeros(len(items), np.float32)
        labels[:: 1 + self.settings.negatives] = 1
        # Batch normalisation needs two pairs in every batch.
        for pairs in shuffled_batches(len(items), max(self.settings.batch_size, 3), rng):
            yield users[pairs], items[pairs], labels[pairs]

    def forward(self, users: Tensor, items: Tensor, labels: Tensor) -> Tensor:
        user, item = self.users(users), self.items(items)
        hidden = self.first(self.input_norm(torch.cat([user, item], 1))).relu_()
        hidden = self.second(self.dropout(self.first_norm(hidden))).relu_()
        hidden = self.third(self.dropout(self.second_norm(hidden)))
        logits = self.output(torch.cat([user * item, hidden], 1))
        return functional.binary_cross_entropy_with_logits(logits[:, 0], labels)

    def finish(self, histories: ItemLists) -> None:
        self.users.fit_fold_in(histories, self.items.weight)

    def scores(self, histories: ItemLists, users: Codes | None) -> Tensor:
        """The logits of ``forward`` for all pairs, leaving one matrix product to do for each."""
        items, width = self.items.weight, self.settings.width
        people = self.users.of(histories, users, items)
        first, first_bias = _merged(self.input_norm, self.first)
        second, second_bias = _merged(self.first_norm, self.second)
        third, third_bias = _merged(self.second_norm, self.third)
        of_product, of_hidden = self.output.weight[0].tensor_split([width])
        last = of_hidden @ third
        bias = of_hidden @ third_bias + self.output.bias
        scores = torch.addmm(bias, people * of_product, items.T)
        from_people = torch.addmm(first_bias, people, first[:, :width].T)
        from_items = items @ first[:, width:].T

        # relu(a + b) is max(a, -b) + b. The next layer is linear, so it takes each b just once.
        floors = -from_items
        second_floors = -torch.addmm(second_bias, from_items, second.T)
        scores -= second_floors @ last
        pairs = _PAIRS_AT_ONCE[items.device.type]
        rows = max(1, pairs // len(items))
        for start in range(0, len(items), pairs):
            block = slice(start, start + pairs)
            floor, second_floor = floors[block], second_floors[block]
            for some, out in zip(
                torch.split(from_people, rows), torch.split(scores[:, block], rows), strict=True
            ):
                hidden = torch.maximum(some[:, None], floor) @ second.T
                out += hidden.clamp_(min=second_floor) @ last
        return scores


def _merged(norm: nn.BatchNorm1d, layer: nn.Linear) -> tuple[Tensor, Tensor]:
    """The weight and bias of one layer that does the work of both."""
    assert norm.running_mean is not None and norm.running_var is not None
    scale = norm.weight * (norm.running_var + norm.eps).rsqrt()
    return layer.weight * scale, layer(norm.bias - norm.running_mean * scale)
