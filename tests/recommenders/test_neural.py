import math

import numpy as np
import pytest
import torch

from recaudit.data import ItemLists
from recaudit.errors import InputError, RecauditError
from recaudit.recommenders.building import build
from recaudit.recommenders.gru4rec import top1_max
from recaudit.recommenders.layers import Dropout
from recaudit.recommenders.neural import choose_device

QUICK = {
    "ncf": {"epochs": 15, "batch_size": 128, "learning_rate": 0.01},
    "bert4rec": {"epochs": 20, "width": 32, "window": 8, "batch_size": 100, "learning_rate": 0.005},
    "caser": {"epochs": 15, "batch_size": 64, "learning_rate": 0.01},
    "gru4rec": {"epochs": 30, "width": 32, "window": 8, "batch_size": 20},
}
# Two rings of twelve items, each walked one way. Nobody has item 0.
N_ITEMS = 25


def walk(ring, start, length):
    return [1 + 12 * ring + (start + step) % 12 for step in range(length)]


WALKS = ItemLists.from_rows([walk(u % 2, u // 2, 4 + u % 7) for u in range(96)], N_ITEMS)


@pytest.fixture(scope="module")
def fitted():
    models = {name: build(name, **settings) for name, settings in QUICK.items()}
    for model in models.values():
        model.fit(WALKS, seed=0)
    return models


@pytest.mark.parametrize("name", QUICK)
def test_a_stranger_is_served_from_their_history(fitted, name):
    strangers = ItemLists.from_rows([walk(0, 3, 5), walk(1, 3, 5)], N_ITEMS)
    best = fitted[name].score(strangers, None).argmax(1)
    assert ((best - 1) // 12).tolist() == [0, 1]


@pytest.mark.parametrize("name", QUICK)
def test_an_untouched_item_is_never_recommended_and_tells_nothing(fitted, name):
    scores = fitted[name].score(ItemLists.from_rows([[], [0], [3], [3, 0]], N_ITEMS), None)
    assert (scores[:, 0] == -np.inf).all()
    assert np.isfinite(scores[:, 1:]).all()
    np.testing.assert_allclose(scores[[0, 2]], scores[[1, 3]], atol=1e-4)


@pytest.mark.parametrize("name", ["bert4rec", "caser", "gru4rec"])
def test_sequential_models_learn_which_way_the_ring_is_walked(fitted, name):
    scores = fitted[name].score(
        ItemLists.from_rows([walk(0, start, 4) for start in range(12)], N_ITEMS), None
    )
    starts = np.arange(12)
    assert (scores[starts, 1 + (starts + 4) % 12] > scores[starts, 1 + (starts - 1) % 12]).all()


@pytest.mark.parametrize("name", ["caser", "gru4rec"])
def test_the_softmax_loss_finds_the_very_next_item(name):
    model = build(name, **QUICK[name] | {"softmax": True, "epochs": 10})
    model.fit(WALKS, seed=0)
    assert model.score(ItemLists.from_rows([walk(1, 2, 4)], N_ITEMS), None).argmax() == 19


def test_ncf_scores_all_pairs_as_its_layers_score_each(fitted):
    network = fitted["ncf"]._network
    scores = fitted["ncf"].score(WALKS, np.arange(len(WALKS)))
    for user, item in [(0, 1), (7, 24), (95, 13)]:
        loss = network(torch.tensor([user]), torch.tensor([item - 1]), torch.ones(1))
        assert loss.item() == pytest.approx(np.logaddexp(0, -scores[user, item]), abs=1e-4)


def test_casers_horizontal_filters_are_convolutions(fitted):
    network = fitted["caser"]._network
    embedded = torch.randn(7, 1, 5, 50, generator=torch.Generator().manual_seed(0))
    expected = [
        torch.conv2d(embedded, bank.weight.view(16, 1, -1, 50), bank.bias).relu().amax((2, 3))
        for bank in network.horizontal
    ]
    torch.testing.assert_close(network._horizontal(embedded.flatten(1)), torch.cat(expected, 1))


def test_top1_max_matches_its_formula_and_ignores_padding():
    def sigmoid(x):
        return 1 / (1 + math.exp(-x))

    r = [[0.9, -0.2, 0.7], [0.4, 0.1, -0.8], [0.3, 0.3, 0.3]]
    expected = sum(
        math.exp(r[i][j])
        / (math.exp(r[i][0]) + math.exp(r[i][1]))
        * (sigmoid(r[i][j] - r[i][i]) + sigmoid(r[i][j] ** 2))
        for i in range(2)
        for j in range(2)
    )
    loss = top1_max(torch.tensor([r]), torch.tensor([[True, True, False]]))
    assert loss.item() == pytest.approx(expected / 2)


def test_dropout_drops_its_share_afresh_and_keeps_the_mean():
    torch.manual_seed(0)
    dropout, ones = Dropout(0.25), torch.ones(100, 200)
    first, second = dropout(ones), dropout(ones)
    assert (first == 0).float().mean() == pytest.approx(0.25, abs=0.02)
    assert ((first == 0) & (second == 0)).float().mean() == pytest.approx(0.0625, abs=0.02)
    assert first.mean() == pytest.approx(1, abs=0.03)
    assert dropout.eval()(ones).equal(ones)


@pytest.mark.parametrize("name", QUICK)
def test_seeds_differ_and_stopping_early_leaves_a_usable_model(name):
    state = torch.get_rng_state()
    histories = ItemLists.from_rows([[1], [], [2, 1]], 3)
    scores = []
    for seed in (0, 1):
        model, calls = build(name, **QUICK[name]), iter([False, True])
        model.fit(histories, seed=seed, stop=calls.__next__)
        assert not list(calls)
        scores.append(model.score(histories, np.arange(3))[:, 1:])
    assert np.isfinite(scores).all()
    assert not np.allclose(*scores)
    assert torch.get_rng_state().equal(state)


@pytest.mark.parametrize(
    "setting",
    [{"epochs": 0}, {"epochs": 1.5}, {"dropout": 1}, {"width": 30}, {"device": "abacus"}],
)
def test_a_bad_setting_is_named(setting):
    with pytest.raises(InputError, match=next(iter(setting))):
        build("bert4rec", **setting)


def test_nothing_to_train_on_is_refused():
    with pytest.raises(InputError, match="no interactions"):
        build("ncf").fit(ItemLists.empty(3, 5), seed=0)


def test_divergence_is_not_passed_off_as_a_model():
    with pytest.raises(RecauditError, match="diverged"):
        build("caser", epochs=5, learning_rate=1e30).fit(WALKS, seed=0)


@pytest.mark.parametrize(("count", "expected"), [(0, "cpu"), (1, "cuda")])
def test_auto_takes_cuda_where_it_is_found(monkeypatch, count, expected):
    monkeypatch.setattr(torch.cuda, "device_count", lambda: count)
    monkeypatch.setattr(torch.cuda, "is_available", lambda: count > 0)
    assert choose_device("auto").type == expected
    with pytest.raises(InputError, match="no device"):
        choose_device(f"cuda:{count}")
