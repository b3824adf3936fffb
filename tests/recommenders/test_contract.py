import numpy as np
import pytest

from recaudit.recommenders.building import build
from recaudit.registry import RECOMMENDERS
from recaudit.testing.recommenders import check_recommender

SMALL = {
    "ncf": {"epochs": 10, "learning_rate": 0.01},
    "bert4rec": {"epochs": 6, "width": 32, "batch_size": 100, "learning_rate": 0.005},
    "caser": {"epochs": 10, "batch_size": 128, "learning_rate": 0.01},
    "gru4rec": {"epochs": 10, "width": 32},
}


@pytest.mark.parametrize("name", RECOMMENDERS.built_in)
def test_every_built_in_model_keeps_the_contract(name):
    check_recommender(lambda: build(name, **SMALL.get(name, {})))


class Together:
    def fit(self, histories, *, seed):
        matrix = histories.matrix().toarray()
        self.counts = matrix.T @ matrix

    def score(self, histories, users):
        return histories.matrix() @ self.counts


class Unseeded(Together):
    def fit(self, histories, *, seed):
        super().fit(histories, seed=seed)
        self.counts += np.random.default_rng().random(self.counts.shape)


class Untrained(Together):
    def score(self, histories, users):
        return np.zeros_like(super().score(histories, users))


class ScaledByBatch(Together):
    def score(self, histories, users):
        return super().score(histories, users) * len(histories)


class DividesByLength(Together):
    def score(self, histories, users):
        with np.errstate(invalid="ignore"):
            return super().score(histories, users) / histories.lengths[:, None].astype(np.float32)


class Forgetful(Together):
    def weights(self):
        return {"counts": self.counts}

    def load_weights(self, weights):
        self.counts = np.zeros_like(weights["counts"])


def test_a_plain_plug_in_passes():
    check_recommender(Together)


@pytest.mark.parametrize(
    ("model", "rule"),
    [
        (Unseeded, "one seed"),
        (Untrained, "next item"),
        (ScaledByBatch, "any batch"),
        (DividesByLength, "NaN"),
        (Forgetful, "once stored"),
    ],
)
def test_a_broken_model_is_told_which_rule_it_breaks(model, rule):
    with pytest.raises(AssertionError, match=rule):
        check_recommender(model)
