"""Layers that several networks share."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from recaudit.data import Codes, ItemLists

_RIDGE = 0.01


def softmax_loss(output: nn.Linear, states: Tensor, targets: Tensor) -> Tensor:
    """Mean cross-entropy over all items, without the float32 copy that PyTorch's own makes."""
    logits: Tensor = output(states)
    return -logits.log_softmax(1).gather(1, targets[:, None]).float().mean()


class Dropout(nn.Module):
    """On a CPU, cuts each mask from one long random tape: drawing afresh is slower than a layer."""

    def __init__(self, rate: float) -> None:
        super().__init__()
        self.rate = rate
        self._tape = torch.empty(0)

    def forward(self, values: Tensor) -> Tensor:
        if not self.training or not self.rate or values.is_cuda:
            return functional.dropout(values, self.rate, self.training)
        size = values.numel()
        if len(self._tape) < 2 * size or self._tape.dtype != values.dtype:
            self._tape = functional.dropout(values.new_ones(4 * size), self.rate)
        start = int(torch.randint(len(self._tape) - size + 1, ()))
        return values * self._tape[start : start + size].view(values.shape)


class UserVectors(nn.Embedding):
    """A learned vector for each training user, and one folded in for any stranger.

    The fold-in is a ridge regression, over the training users, from the mean vector of a history's
    items to its user's vector. It treats each row alone, and an empty one as the average user.
    """

    slope: Tensor
    centre: Tensor

    def __init__(self, n_users: int, width: int, item_width: int) -> None:
        super().__init__(n_users, width)
        self.register_buffer("slope", torch.zeros(item_width, width))
        self.register_buffer("centre", torch.zeros(item_width))

    def fit_fold_in(self, histories: ItemLists, item_vectors: Tensor) -> None:
        means, filled = mean_vectors(histories, item_vectors)
        self.centre = means[filled].mean(0)
        features = (means - self.centre)[filled].double()
        gram = features.T @ features
        gram.diagonal().add_(_RIDGE * gram.diagonal().mean() + 1e-12)
        self.slope = torch.linalg.solve(gram, features.T @ self.weight[filled].double()).float()

    def of(self, histories: ItemLists, users: Codes | None, item_vectors: Tensor) -> Tensor:
        if users is not None:
            return self.weight[torch.tensor(users, dtype=torch.long, device=self.weight.device)]
        means, filled = mean_vectors(histories, item_vectors)
        return self.weight.mean(0) + ((means - self.centre) * filled[:, None]) @ self.slope


def mean_vectors(histories: ItemLists, vectors: Tensor) -> tuple[Tensor, Tensor]:
    """The mean vector of each row's items, and whether the row has any."""
    items, offsets = (
        torch.tensor(part, dtype=torch.long, device=vectors.device)
        for part in (histories.items, histories.offsets)
    )
    return functional.embedding_bag(items, vectors, offsets[:-1]), offsets.diff() > 0
