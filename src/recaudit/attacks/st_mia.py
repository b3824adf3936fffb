"""The shadow-training attack of Zhang et al. (2021)."""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from recaudit.attacks import Attack
from recaudit.attacks.shadow_examples import Features
from recaudit.data import Codes, Evidence, Flags, Floats, Knowledge
from recaudit.native import kernel

_HIDDEN = (32, 8)
_EPOCHS = 20
# A dead unit's velocity would decay into subnormal numbers, which are many times slower.
_TINY = 1e-100


class STMIA(Attack):
    """A classifier, trained on a shadow recommender's users, reads history minus list."""

    needs = ("shadow",)
    by_default = False
    threshold = 0.0
    departures = (
        "Examples are shuffled each epoch, softmax is applied once, and a list's items weigh "
        "equally.",
        "Each data set's features are divided by one number, their typical length.",
    )

    def __init__(self, knowledge: Knowledge) -> None:
        self._features = features = Features.of(knowledge)
        rng = np.random.default_rng(knowledge.seed)
        count, dimensions = features.shadow.shape
        order = np.concatenate([rng.permutation(count) for _ in range(_EPOCHS)])
        self._classifier = Perceptron([dimensions, *_HIDDEN], rng)
        self._classifier.fit(features.shadow, features.is_member, order, rate=0.01, momentum=0.9)

    def score(self, evidence: Evidence) -> Floats:
        return self._classifier.log_odds(self._features.of_users(evidence))


class Perceptron:
    def __init__(self, sizes: Sequence[int], rng: np.random.Generator) -> None:
        """``sizes`` are the input's and the hidden layers'. A layer's last column is its bias."""
        self.layers = tuple(
            rng.uniform(-1, 1, (outputs, inputs + 1)) / np.sqrt(inputs)
            for inputs, outputs in pairwise([*sizes, 2])
        )

    def fit(
        self, features: Floats, labels: Flags, order: Codes, *, rate: float, momentum: float
    ) -> None:
        """Take one step on the cross-entropy of each row that ``order`` names."""
        velocities = tuple(np.zeros_like(layer) for layer in self.layers)
        widths = [*(layer.shape[1] for layer in self.layers), 2]
        values = tuple(np.ones(width) for width in widths)
        errors = tuple(np.zeros(width) for width in widths)
        examples = np.ascontiguousarray(features, np.float64)
        _descend(examples, labels, order, self.layers, velocities, values, errors, rate, momentum)

    def log_odds(self, features: Floats) -> Floats:
        """For each row, the log-odds of the label ``True``."""
        values = features
        for layer in self.layers:
            logits = values @ layer[:, :-1].T + layer[:, -1]
            values = np.maximum(logits, 0)
        return np.asarray(logits[:, 1] - logits[:, 0])


@kernel
def _descend(
    features: Floats,
    labels: Flags,
    order: Codes,
    layers: tuple[Floats, ...],
    velocities: tuple[Floats, ...],
    values: tuple[Floats, ...],
    errors: tuple[Floats, ...],
    rate: float,
    momentum: float,
) -> None:
    depth = len(layers)
    for row in order:
        for i in range(features.shape[1]):
            values[0][i] = features[row, i]
        for level in range(depth):
            layer, below, above = layers[level], values[level], values[level + 1]
            for unit in range(layer.shape[0]):
                total = 0.0
                for i in range(layer.shape[1]):
                    total += layer[unit, i] * below[i]
                above[unit] = total if level == depth - 1 else max(total, 0.0)
        miss = 1 / (1 + np.exp(values[depth][0] - values[depth][1])) - labels[row]
        errors[depth][0], errors[depth][1] = -miss, miss
        for level in range(depth - 1, -1, -1):
            layer, velocity, below = layers[level], velocities[level], values[level]
            for i in range(layer.shape[1] if level else 0):
                total = 0.0
                for unit in range(layer.shape[0]):
                    total += errors[level + 1][unit] * layer[unit, i]
                errors[level][i] = total if below[i] > 0 else 0.0
            for unit in range(layer.shape[0]):
                error = errors[level + 1][unit]
                for i in range(layer.shape[1]):
                    step = momentum * velocity[unit, i] + error * below[i] + _TINY
                    velocity[unit, i] = step
                    layer[unit, i] -= rate * step
