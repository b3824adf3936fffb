from functools import partial
from unittest.mock import patch

import numpy as np
import polars as pl
import pytest
import torch
from opacus.accountants import PRVAccountant

from recaudit import audit, tables
from recaudit.data import ItemLists
from recaudit.defences import Design, entropy
from recaudit.defences.dp_sgd.models import PRIVATE_VERSIONS
from recaudit.defences.naming import defended
from recaudit.errors import InputError, RecauditError

each_model = pytest.mark.parametrize("name", PRIVATE_VERSIONS)
ROWS = [[3], [5, 1, 2], list(range(28, 0, -1)), [7, 9, 8, 4, 6]]
HISTORIES = ItemLists.from_rows(ROWS, 30)
ONE_STEP = {"epsilon": 3, "epochs": 1, "sample_rate": 1}


def fitted(name, histories=HISTORIES, **settings):
    model = PRIVATE_VERSIONS[name](**ONE_STEP | settings)
    model.fit(histories, seed=0)
    return model


@pytest.fixture
def steps(monkeypatch):
    """The gradient that the optimiser is handed at each step. The weights stay as they start."""
    seen = []

    def record(optimiser):
        seen.append(torch.cat([p.grad.flatten() for p in optimiser.param_groups[0]["params"]]))

    monkeypatch.setattr(torch.optim.AdamW, "step", record)
    return seen


@pytest.fixture
def noiseless(monkeypatch):
    monkeypatch.setattr(entropy, "normal", np.zeros)


class Lowest:
    """A generator without a stream, so that one user's draws cannot shift another's."""

    def random(self, size):
        return np.zeros(size)

    def integers(self, high, size=None):
        return np.zeros(np.shape(high) if size is None else size, np.int64)


@each_model
def test_each_users_gradient_is_autograds_for_that_user_alone(name):
    network = fitted(name)._network
    examples = network.examples(HISTORIES, np.random.default_rng(0))
    gradients = network.user_gradients(examples)
    for user in range(len(HISTORIES)):
        network.zero_grad()
        network(*(torch.as_tensor(array[user]) for array in examples)).backward()
        for key, parameter in network.named_parameters():
            torch.testing.assert_close(gradients[key][user], parameter.grad, atol=1e-4, rtol=1e-3)


@each_model
def test_one_user_moves_a_step_by_the_clipping_norm(name, steps, noiseless, monkeypatch):
    monkeypatch.setattr(np.random, "default_rng", lambda *seed: Lowest())
    fitted(name, clip=0.01)
    fitted(name, clip=0.01, batch_size=3)
    for user in range(len(ROWS)):
        fitted(name, ItemLists.from_rows(ROWS[:user] + ROWS[user + 1 :], 30), clip=0.01)
    whole, in_parts, *without_one = steps
    torch.testing.assert_close(in_parts, whole)
    assert [(whole - step).norm() for step in without_one] == pytest.approx([0.01] * 4, rel=1e-3)


@each_model
def test_nothing_is_learned_outside_the_steps(name, steps):
    one, other = fitted(name), fitted(name, ItemLists.from_rows([[0, 29]], 30))
    np.testing.assert_equal(one.weights(), other.weights())
    asked = ItemLists.from_rows([[], [29], *ROWS], 30)
    scores = one.score(asked, None)
    assert np.isfinite(scores).all()
    np.testing.assert_array_equal(scores, other.score(asked, np.arange(len(asked))))


def test_another_accountant_agrees_about_the_noise_and_sampling_that_are_used(steps, monkeypatch):
    drawn = []

    def counted(network, examples):
        drawn.append(len(examples[0]))
        return {key: torch.zeros(drawn[-1], *p.shape) for key, p in network.named_parameters()}

    monkeypatch.setattr("recaudit.defences.dp_sgd.training.PrivateNetwork.user_gradients", counted)
    model = fitted("ncf", ItemLists.from_rows([[1]] * 400, 30), epochs=10, sample_rate=0.1)
    # Binomial, as Poisson sampling makes it; batches of one size would have no spread.
    assert np.mean(drawn) == pytest.approx(40, abs=4)
    assert np.std(drawn) == pytest.approx(6, abs=2.6)
    exact = PRVAccountant()
    exact.history = [(float(torch.stack(steps).std()) / model.clip, 0.1, len(steps))]
    assert 0.85 < exact.get_epsilon(1e-5) / model.guarantee.epsilon < 1
    assert 2.98 < model.guarantee.epsilon <= 3


def test_a_step_that_draws_nobody_has_noise_which_no_seed_replays(steps):
    for _ in range(2):
        torch.manual_seed(0)
        fitted("gru4rec", ItemLists.empty(2, 30))
    assert (steps[0] != steps[1]).float().mean() > 0.99


def test_a_seed_does_not_replay_the_sampling(steps, noiseless):
    for _ in range(2):
        fitted("gru4rec", ItemLists.from_rows([[i] for i in range(60)], 60), sample_rate=0.5)
    assert not torch.allclose(steps[0], steps[2])


@pytest.mark.parametrize(
    ("model", "text", "message"),
    [
        ("icf", "dp-sgd", "cannot train 'icf'"),
        ("ncf", "dp-sgd:0", "cannot take 0"),
        ("ncf", "dp-sgd:nan", "cannot take nan"),
        ("ncf", "floor+dp-sgd", "Name it first"),
        ("ncf", "regularised+dp-sgd", "Name it first"),
        ("ncf", "dp-sgd+early-stopping", "Name it first"),
    ],
)
def test_what_cannot_be_honoured_is_refused(model, text, message):
    with pytest.raises(InputError, match=message):
        defended(Design(model), text)


def test_stopping_on_the_data_is_refused():
    with pytest.raises(RecauditError, match="outside the accountant"):
        PRIVATE_VERSIONS["ncf"](epsilon=1).fit(HISTORIES, seed=0, stop=lambda: True)


def audited(name, defence):
    """Users with random items, so that all a model can learn is who was there."""
    rng = np.random.default_rng(0)
    frame = pl.DataFrame(
        {
            "user_id": np.arange(360).repeat(2),
            "item_id": rng.random((360, 500)).argsort(1)[:, :2].ravel(),
            "position": np.tile(np.arange(2), 360),
        }
    )
    everyone, _ = tables.read_histories(frame)
    members, both = everyone.take(np.arange(150)), everyone.take(np.arange(300))
    # Every user is in every step, which is what a network needs to memorise so few.
    thorough = partial(PRIVATE_VERSIONS[name], sample_rate=1, epochs=60)
    with patch.dict(PRIVATE_VERSIONS, {name: thorough}):
        system = defended(Design(name), defence)(members, 0)
    report = audit(
        histories=both.history_frame(),
        auxiliary=everyone.take(np.arange(300, 360)).history_frame(),
        members=members.users.ids(),
        target=system,
        queries=12,
        top_n=30,
        dimensions=8,
    )
    return system.claim, report


@each_model
def test_the_audit_stays_under_epsilon(name):
    claim, report = audited(name, "dp-sgd:1")
    assert report.scope == "queries"
    assert report.epsilon.low < claim.guarantee.epsilon <= 1


@each_model
def test_without_its_noise_the_audit_exceeds_epsilon(name, noiseless):
    claim, report = audited(name, "dp-sgd:1")
    assert report.epsilon.low > claim.guarantee.epsilon


def test_a_popular_fallback_gives_it_all_away():
    claim, report = audited("caser", "dp-sgd:1+popular")
    assert (claim.guarantee, report.verdict) == (None, "fail")
    assert report.worst.tpr.value > 0.95
    assert "serving is not" in claim.withheld
