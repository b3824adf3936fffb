from dataclasses import replace
from functools import cache
from unittest.mock import patch

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics import roc_auc_score

from recaudit.attacks import Attack, Share
from recaudit.attacks.co_counts import CoCounts
from recaudit.attacks.id_swap import IdSwap
from recaudit.attacks.item_probe import ItemProbe, without_fallback
from recaudit.attacks.pair_model import likeliest_support
from recaudit.attacks.prefix_probe import PrefixProbe
from recaudit.attacks.suite import Suite, share_out
from recaudit.data import Evidence, ItemLists, Knowledge, Target
from recaudit.defences import Design
from recaudit.experiments.protocol import split_users
from recaudit.experiments.shop import synthetic_shop
from recaudit.recommenders.icf import ItemCF
from recaudit.registry import ATTACKS
from recaudit.tables import read_histories
from recaudit.targets.probing import BudgetedProber, Probes
from recaudit.targets.route import Route

PROBES = ItemProbe, PrefixProbe
SPLIT = split_users(read_histories(synthetic_shop(1500, 900))[0], seed=0)
AUDITED = SPLIT.target
HISTORIES = AUDITED.histories.lists
EVERYONE = Evidence(np.arange(len(HISTORIES)), HISTORIES, HISTORIES)


class NextItem:
    """Recommends whatever followed the last item in training."""

    def fit(self, histories, *, seed):
        self.counts = np.zeros((histories.n_items, histories.n_items), np.float32)
        follows = np.flatnonzero(histories.positions)
        np.add.at(self.counts, (histories.items[follows - 1], histories.items[follows]), 1)

    def score(self, histories, users):
        return self.counts[histories.items[histories.offsets[1:] - 1]]


@cache
def served(model="icf", trained_on="target", **options):
    members = getattr(SPLIT, trained_on).members
    design = Design(model, options, newcomers="history")
    fitted = NextItem() if model == "next" else design.build()
    fitted.fit(members.lists, seed=0)
    return design.serve(fitted, members, 0)


def knowing(target, *, budget=36, auxiliary=True, sample=EVERYONE):
    return Knowledge(
        items=AUDITED.histories.items,
        vectors=None,
        cold_start=ItemLists.from_rows([target.members.lists.most_common(100)], HISTORIES.n_items),
        background=SPLIT.auxiliary.lists if auxiliary else HISTORIES,
        has_auxiliary=auxiliary,
        sample=sample,
        prober=BudgetedProber(Probes(route_to(target), AUDITED.histories.items), budget, "probe"),
    )


def route_to(target):
    return Route(target, AUDITED.histories, n=100, seed=0)


def swap_scores(target):
    swap, items, _ = route_to(target).swap_ids()
    evidence = replace(EVERYONE, swap=swap.translated(items, AUDITED.histories.items))
    return IdSwap(knowing(target)).score(evidence)


def auc(attack, target, **options):
    return roc_auc_score(AUDITED.is_member, attack(knowing(target, **options)).score(EVERYONE))


@pytest.mark.parametrize("auxiliary", [True, False])
@pytest.mark.parametrize(("attack", "model"), [(ItemProbe, "icf"), (PrefixProbe, "next")])
def test_a_probe_finds_the_members_of_the_model_that_it_is_made_for(attack, model, auxiliary):
    assert auc(attack, served(model), auxiliary=auxiliary) > 0.97


@pytest.mark.parametrize("attack", [ItemProbe, PrefixProbe])
def test_a_probe_is_at_chance_when_nobody_audited_was_trained_on(attack):
    assert auc(attack, served(trained_on="shadow")) == pytest.approx(0.5, abs=0.08)


def test_the_item_probe_adapts_to_a_minimum_support():
    assert auc(ItemProbe, served(min_support=3)) > 0.85


@pytest.mark.parametrize("support", [1, 2, 5])
def test_the_minimum_support_is_read_from_replies(support):
    target = ItemCF(min_support=support)
    target.fit(AUDITED.members.lists)
    probes = HISTORIES.head(1).items
    replies = target.similar.take(probes)
    assert likeliest_support(ItemCF, SPLIT.auxiliary.lists, probes, replies) == support


def test_id_swap_is_exactly_tied_unless_the_id_matters():
    assert not swap_scores(served()).any()
    scores = swap_scores(served("als", factors=8))
    assert (scores > 0).tolist() == AUDITED.is_member.tolist()


def test_id_swap_catches_a_stored_history():
    class LooksUp(Target):
        members = served().members

        def answer(self, queries, n):
            rows = self.members.users.codes(queries.user_ids)
            rows = np.where(rows < 0, len(self.members.users) + np.arange(len(rows)), rows)
            histories = ItemLists.concat([self.members.lists, queries.histories]).take(rows)
            return served().answer(replace(queries, histories=histories), n)

    assert roc_auc_score(AUDITED.is_member, swap_scores(LooksUp())) == 1


@pytest.mark.parametrize("attack", PROBES)
def test_scores_do_not_depend_on_batching(attack):
    target, sample = served("als", factors=8), EVERYONE.take(np.arange(0, len(EVERYONE), 5))
    whole = attack(knowing(target, sample=sample)).score(EVERYONE)
    prepared, scores = attack(knowing(target, sample=sample)), np.empty(len(EVERYONE))
    for rows in np.split(np.random.default_rng(0).permutation(len(EVERYONE)), [0, 1, 90]):
        scores[rows] = prepared.score(EVERYONE.take(rows))
    assert np.isfinite(whole).all()
    np.testing.assert_allclose(scores, whole, atol=1e-2)


@pytest.mark.parametrize(
    ("budget", "expected"),
    [(0, [0, 0, 0]), (1, [0, 0, 1]), (3, [0, 1, 2]), (4, [2, 1, 1]), (50, [2, 12, 36])],
)
def test_the_built_in_shares(budget, expected):
    shares = share_out(budget)
    assert [shares[name] for name in ("id-swap", "prefix-probe", "item-probe")] == expected
    assert shares["informed-item-probe"] == shares["item-probe"]


@given(
    st.integers(0, 300),
    st.lists(st.floats(0.01, 99).map(Share) | st.integers(1, 9).map(lambda n: Share(fixed=n))),
)
def test_any_attacks_share_out_the_whole_budget_and_no_more(budget, declared):
    plugged_in = {
        str(place): type("Mine", (Attack,), {"needs": ["queries"], "share": share})
        for place, share in enumerate(declared)
    }
    with patch.object(ATTACKS, "plugged_in", plugged_in):
        shares = share_out(budget)
    pooled = [shares[name] for name in ("id-swap", "prefix-probe", "item-probe", *plugged_in)]
    assert sum(pooled) == budget
    assert min(pooled) >= (budget >= 4 + sum(share.fixed or 1 for share in declared))


@pytest.mark.parametrize("name", ["id-swap", "item-probe", "prefix-probe"])
def test_a_probe_does_not_run_without_a_prober_or_a_query(name):
    knowledge = knowing(served(), budget=0)
    assert "submitted histories" in Suite.prepare([name], knowledge).not_run[name]
    assert "--queries" in Suite.prepare([name], knowledge, {name: knowledge.prober}).not_run[name]


@pytest.mark.parametrize("attack", PROBES)
def test_silence_and_the_shortest_histories_give_no_infinite_score(attack):
    class Silent:
        budget = 50

        def ask(self, users, histories):
            return ItemLists.empty(len(users), histories.n_items)

    short = ItemLists.from_rows([[], [3], [4, 5]], HISTORIES.n_items)
    evidence = Evidence(np.arange(3), short, short)
    knowledge = replace(knowing(served(), sample=evidence), prober=Silent())
    scores = attack(knowledge).score(evidence)
    assert np.isfinite(scores[2])
    assert not np.isinf(scores).any()


def test_filler_from_the_cold_start_list_is_cut_off():
    cold_start = ItemLists.from_rows([[0, 1, 2, 3, 4]], 9)
    replies = [[0, 1, 2, 3, 4], [0, 2, 3, 4, 5], [7, 2, 0, 1, 3, 4], [4, 3, 7, 0, 1], []]
    cut = without_fallback(ItemLists.from_rows(replies, 9), cold_start)
    assert [cut[row].tolist() for row in range(5)] == [[], [], [7, 2], [4, 3, 7, 0, 1], []]


def test_pair_counts_match_a_matrix_product():
    matrix = HISTORIES.matrix()
    firsts = np.random.default_rng(0).integers(40, size=len(HISTORIES))
    expected = (matrix.T @ matrix).toarray()[firsts[HISTORIES.owners], HISTORIES.items]
    assert CoCounts(HISTORIES).of_pairs(firsts, HISTORIES).tolist() == expected.tolist()
