"""The shadow-training attack of Zhang et al. (2021)."""

import numpy as np

from recaudit.attacks.perceptron import Perceptron
from recaudit.attacks.shadow_examples import Features
from recaudit.data import Evidence, Floats, Knowledge

_HIDDEN = (32, 8)
_EPOCHS = 20


class STMIA:
    """A classifier, trained on a shadow recommender's users, reads history minus list."""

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
