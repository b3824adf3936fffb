from dataclasses import replace
from functools import partial

import numpy as np
import pytest
import torch

from recaudit.attacks.dl_mia import DLMIA
from recaudit.attacks.shadow_examples import train_shadow
from recaudit.attacks.st_mia import STMIA, Perceptron
from recaudit.attacks.suite import Suite
from recaudit.data import Evidence, ItemLists, ItemVectors, Knowledge, ShadowExamples
from recaudit.errors import NotApplicableError
from recaudit.recommenders.icf import ItemCF
from recaudit.recommenders.ranking import recommend
from recaudit.vectors import fit_vectors

ITEMS, TASTES, USERS, TOP_N = 255, 6, 400, 15
IS_MEMBER = np.arange(USERS) < USERS // 2
BRIEF_DLMIA = partial(DLMIA, pretraining_epochs=5, epochs=20)
both_attacks = pytest.mark.parametrize("attack", [STMIA, BRIEF_DLMIA], ids=["st-mia", "dl-mia"])


def shoppers(rng):
    """Each takes some best sellers, which are the same in any sample, and one shelf's items."""
    shelves = np.arange(TOP_N, ITEMS).reshape(TASTES, -1)
    rows = [
        np.append(rng.permutation(TOP_N)[:3], rng.permutation(rng.choice(shelves))[:12])
        for _ in range(USERS)
    ]
    return ItemLists.from_rows(rows, ITEMS)


@pytest.fixture(scope="module")
def knowledge():
    """Item-based filtering for members and popular items for the rest, as the shadow assumes."""
    rng = np.random.default_rng(0)
    auxiliary, histories = shoppers(rng), shoppers(rng)
    rows = np.flatnonzero(IS_MEMBER)
    members, model = histories.take(rows), ItemCF()
    model.fit(members, seed=0)
    popular = ItemLists.from_rows([members.most_common(TOP_N)], ITEMS)
    lists = ItemLists.concat([recommend(model, members, rows, TOP_N), popular.take(rows * 0)])
    evidence = Evidence(np.arange(USERS), histories, lists)
    vectors = fit_vectors(auxiliary, dimensions=16)
    return Knowledge(None, vectors, popular, auxiliary, True, evidence, top_n=TOP_N)


@pytest.mark.parametrize("attack", [STMIA, DLMIA])
def test_succeeds_when_the_shadow_matches_the_target(attack, knowledge):
    predicted = attack(knowledge).score(knowledge.sample) > attack.threshold
    assert (predicted == IS_MEMBER).mean() > 0.95


def test_a_given_shadow_is_the_only_source_of_labels(knowledge):
    shadow = train_shadow(knowledge)
    lying = ShadowExamples(shadow.features, ~shadow.is_member)
    attack = STMIA(replace(knowledge, shadow=lying, has_auxiliary=False))
    assert ((attack.score(knowledge.sample) > 0) == IS_MEMBER).mean() < 0.05


@both_attacks
def test_one_seed_gives_one_score_in_any_batch(attack, knowledge):
    fitted, rows = attack(knowledge), np.arange(0, USERS, 7)
    scores = fitted.score(knowledge.sample)
    assert np.array_equal(attack(knowledge).score(knowledge.sample), scores)
    assert fitted.score(knowledge.sample.take(rows)) == pytest.approx(scores[rows], abs=1e-4)
    assert not np.allclose(attack(replace(knowledge, seed=1)).score(knowledge.sample), scores)


@both_attacks
def test_the_unit_of_the_item_vectors_does_not_matter(attack, knowledge):
    larger = ItemVectors.of(knowledge.vectors.values * 1024)
    scores = attack(replace(knowledge, vectors=larger)).score(knowledge.sample)
    assert scores == pytest.approx(attack(knowledge).score(knowledge.sample), abs=1e-4)


@both_attacks
def test_a_user_without_a_list_is_not_scored(attack, knowledge):
    lists = knowledge.sample.lists.take(np.r_[-1, 1:USERS])
    evidence = replace(knowledge.sample, lists=lists)
    scores = attack(replace(knowledge, sample=evidence)).score(evidence)
    assert np.flatnonzero(np.isnan(scores)).tolist() == [0]


@both_attacks
def test_says_what_it_lacks(attack, knowledge):
    suite = Suite.prepare(["st-mia", "dl-mia"], replace(knowledge, has_auxiliary=False))
    assert ["--auxiliary" in reason for reason in suite.not_run.values()] == [True, True]
    with pytest.raises(NotApplicableError, match="more auxiliary users"):
        attack(replace(knowledge, background=knowledge.background.take(np.arange(5))))


def test_the_estimator_gives_each_user_a_truth_level(knowledge):
    levels = BRIEF_DLMIA(knowledge).truth_levels
    assert len(levels) == 2 * USERS
    assert levels[:USERS].std() > 0
    assert levels[USERS:].std() > 0


def test_the_perceptron_takes_the_steps_that_pytorch_takes():
    rng = np.random.default_rng(0)
    features, labels, order = rng.normal(size=(60, 9)), rng.random(60) < 0.5, rng.permutation(60)
    ours = Perceptron([9, 6, 4], rng)
    layers = [torch.tensor(layer, requires_grad=True) for layer in ours.layers]
    optimiser = torch.optim.SGD(layers, 0.01, momentum=0.9)
    for row in order:
        values = torch.tensor(features[row])
        for layer in layers:
            logits = layer[:, :-1] @ values + layer[:, -1]
            values = logits.relu()
        optimiser.zero_grad()
        (-logits.log_softmax(0)[int(labels[row])]).backward()
        optimiser.step()
    ours.fit(features, labels, order, rate=0.01, momentum=0.9)
    for mine, theirs in zip(ours.layers, layers, strict=True):
        assert mine == pytest.approx(theirs.detach().numpy(), abs=1e-10)
