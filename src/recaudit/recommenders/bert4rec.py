"""A bidirectional transformer that fills in masked items (Sun et al., 2019)."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import ClassVar

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from recaudit.data import Codes, ItemLists
from recaudit.recommenders.batching import PADDING, cut, latest, length_batches
from recaudit.recommenders.layers import Dropout, softmax_loss
from recaudit.recommenders.neural import BFLOAT16, Batch, Network, NeuralRecommender

_MASKED, _RANDOMISED = 0.8, 0.1


@dataclass(kw_only=True, eq=False)
class BERT4Rec(NeuralRecommender):
    """Predicts the item behind a mask placed after the history."""

    sequential: ClassVar[bool] = True
    departures = (
        "It trains for 15 epochs, not 100 or 200, on batches of about 1,000 positions, not 128 "
        "histories, and its learning rate falls over the second half.",
        "It predicts 30% of positions, not 15%.",
        "It trains on whole histories, cut into pieces of up to 100 items, not on the last 100.",
        "Its output layer shares the item embeddings, as in Sun et al.; untied, it learns too "
        "slowly for so few epochs.",
        "It starts from sinusoidal positions, attention to nearby items and a popularity bias, "
        "and scales embeddings by the root of their width.",
        "Dropout acts on the embeddings and on each sublayer's output, not within sublayers.",
        BFLOAT16,
    )

    epochs: int = 15
    batch_size: int = 1000
    """In positions, so that short histories make batches of many rows."""
    dropout: float = 0.1
    anneal: bool = True
    width: int = 256
    layers: int = 2
    heads: int = 4
    window: int = 100
    selected: float = 0.3
    """The share of positions that are predicted."""

    def __post_init__(self) -> None:
        super().__post_init__()
        self._require("width", self.width % (2 * self.heads) == 0, "a multiple of twice heads")
        self._require("selected", 0 < self.selected <= 1, "a share above 0, up to 1")

    def _build(self, n_users: int, n_items: int) -> Network:
        return BERT4RecNetwork(self, n_items)


class _Transformer(nn.Module):
    def __init__(self, settings: BERT4Rec) -> None:
        super().__init__()
        width, self.heads = settings.width, settings.heads
        self.attention_norm, self.feed_norm = nn.LayerNorm(width), nn.LayerNorm(width)
        self.query, self.key, self.value, self.mix = (nn.Linear(width, width) for _ in range(4))
        self.widen, self.narrow = nn.Linear(width, 4 * width), nn.Linear(4 * width, width)
        self.dropout = Dropout(settings.dropout)
        # A block starts by averaging nearby items, which from random weights takes long to learn.
        scales = {self.query: 0.6, self.key: 1, self.value: 1, self.mix: 0.05 * width**0.5}
        for layer, scale in scales.items():
            layer.weight.data = scale * torch.eye(width)
            nn.init.zeros_(layer.bias)
        nn.init.zeros_(self.narrow.weight)
        nn.init.zeros_(self.narrow.bias)

    def forward(self, states: Tensor, hiding: Tensor, places: Tensor | None = None) -> Tensor:
        """The new states at ``places`` in each row, by default at all."""
        context = asking = self.attention_norm(states)
        if places is not None:
            index = places[..., None].expand(-1, -1, states.shape[2])
            states, asking = states.gather(1, index), context.gather(1, index)
        query, key, value = (
            part.unflatten(2, (self.heads, -1)).transpose(1, 2)
            for part in (self.query(asking), self.key(context), self.value(context))
        )
        # Written out, because PyTorch's fused attention is slow to differentiate on a CPU.
        affinity = (query * query.shape[3] ** -0.5) @ key.contiguous().mT
        attended = affinity.add_(hiding).softmax(3) @ value
        states = states + self.dropout(self.mix(attended.transpose(1, 2).flatten(2)))
        change = self.narrow(functional.gelu(self.widen(self.feed_norm(states))))
        return torch.add(states, self.dropout(change))


class BERT4RecNetwork(Network):
    def __init__(self, settings: BERT4Rec, n_items: int) -> None:
        super().__init__()
        self.settings, self.mask = settings, n_items
        self.items = nn.Embedding(n_items + 1, settings.width)
        self.positions = nn.Parameter(_waves(settings) * 0.06)
        self.dropout = Dropout(settings.dropout)
        self.blocks = nn.ModuleList(_Transformer(settings) for _ in range(settings.layers))
        self.norm = nn.LayerNorm(settings.width)
        self.output = nn.Linear(settings.width, n_items + 1)
        self.output.weight = self.items.weight
        nn.init.normal_(self.items.weight, std=0.02)

    def prepare(self, histories: ItemLists) -> None:
        self.output.bias.copy_(self.tensor(np.log(np.append(histories.item_counts(), 1e-9))))

    def batches(self, histories: ItemLists, rng: np.random.Generator) -> Iterator[Batch]:
        pieces = cut(histories, self.settings.window, rng)
        for batch in length_batches(pieces, self.settings.batch_size, rng, in_entries=True):
            tokens = latest(batch, int(batch.lengths.max()))
            count = max(1, round(self.settings.selected * tokens.shape[1]))
            places = (rng.random(tokens.shape) + (tokens == PADDING)).argsort(1)[:, :count]
            targets = np.take_along_axis(tokens, places, 1)
            fate = rng.random(targets.shape)
            shown = np.select(
                [targets == PADDING, fate < _MASKED, fate < _MASKED + _RANDOMISED],
                [targets, self.mask, rng.integers(self.mask, size=targets.shape)],
                targets,
            )
            np.put_along_axis(tokens, places, shown, 1)
            yield tokens, places, targets

    def forward(self, tokens: Tensor, places: Tensor, targets: Tensor) -> Tensor:
        real = targets != PADDING
        return softmax_loss(self.output, self._states(tokens, places)[real], targets[real])

    def scores(self, histories: ItemLists, users: Codes | None) -> Tensor:
        width = min(int(histories.lengths.max()), self.settings.window - 1)
        tokens = np.column_stack([latest(histories, width), np.full(len(histories), self.mask)])
        places = np.full((len(histories), 1), width)
        scores: Tensor = self.output(self._states(self.tensor(tokens), self.tensor(places))[:, 0])
        return scores[:, : self.mask]

    def _states(self, tokens: Tensor, places: Tensor) -> Tensor:
        """The last block works only at ``places``: the rest is never read."""
        states = self.items(tokens.clamp(min=0)) + self.positions[-tokens.shape[1] :]
        if torch.is_autocast_enabled(tokens.device.type) and not tokens.is_cuda:
            states = states.bfloat16()
        states = self.dropout(states * self.settings.width**0.5)
        hiding = torch.where(tokens == PADDING, -torch.inf, 0).to(states.dtype)[:, None, None]
        *early, last = self.blocks
        for block in early:
            states = block(states, hiding)
        return self.norm.forward(last(states, hiding, places))


def _waves(settings: BERT4Rec) -> Tensor:
    """Sinusoids of the position, so that neighbours start alike, slower in each later head."""
    angles = torch.arange(settings.window)[:, None] * torch.logspace(0, -1.7, settings.width // 2)
    return torch.stack([angles.sin(), angles.cos()], 2).flatten(1)
