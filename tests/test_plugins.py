"""A probing attack and a model, each one short file, in every command that audits."""

from pathlib import Path

import numpy as np
import polars as pl
import pytest
from catalogue.world import World, items
from systems import codes

import recaudit
from recaudit.attacks import Attack, Share
from recaudit.experiments.shop import synthetic_shop
from recaudit.registry import ATTACKS, RECOMMENDERS

EXAMPLES = Path(__file__).parents[1] / "examples"
PLUGINS = [EXAMPLES / "plugin.py", EXAMPLES / "probing_attack.py"]
QUICK = {"top_n": 30, "dimensions": 16, "plugin": PLUGINS}
SHOP = synthetic_shop(1800, 1200)


@pytest.fixture(autouse=True)
def no_plugins(monkeypatch):
    for registry in ATTACKS, RECOMMENDERS:
        monkeypatch.setattr(registry, "plugged_in", {})


def test_each_is_under_60_lines():
    assert max(len(path.read_text().splitlines()) for path in PLUGINS) < 60


def test_in_audit_the_attack_names_its_cause_and_the_model_is_a_shadow():
    w = World(600, 0, catalogue=1500)
    model = w.icf(w.members)
    inputs = w.function(lambda history: items(model(history))) | QUICK
    report = recaudit.audit(**inputs, queries=8)
    assert report.attacks["second-half"].auc.low > 0.8
    assert {"completes-histories", "memorised-co-occurrences"} <= set(codes(report))
    shadowed = recaudit.audit(**inputs, attacks="st-mia", shadow_model="next-item", queries=0)
    assert list(shadowed.attacks) == ["st-mia"]


def test_in_simulate():
    report = recaudit.simulate(SHOP, model="next-item", newcomers="history", queries=8, **QUICK)
    assert report.attacks["second-half"].auc.low > 0.6
    assert {"id-swap", "item-probe", "prefix-probe"} <= set(report.attacks)


def test_in_defend_with_the_models_usual_defences():
    named = {"attacks": "second-half,response", "sample": 400}
    found = recaudit.defend(SHOP, model="next-item", **named, **QUICK)
    names = [entry.name for entry in found.defences]
    assert names == ["none", "mixed", "randomised", "one-path", "floor:20"]
    assert (found["one-path"].scope, found["one-path"].worst.attack) == ("queries", "second-half")


def test_in_reproduce(tmp_path):
    folders = {"out": tmp_path, "cache_dir": tmp_path / "cache"}
    found = recaudit.reproduce(dataset={"shop": SHOP}, models="next-item", **folders, **QUICK)
    probed = found.comparison.filter(setting="history")
    assert probed["attack"].to_list() == ["second-half"]
    assert probed["auc_low"].item() > 0.6
    assert "AUC, history setting" in (tmp_path / "report.html").read_text("utf-8")


def test_a_probe_that_declares_nothing_takes_no_query_from_the_others():
    options = {"newcomers": "history", "queries": 6, "top_n": 30, "dimensions": 16}
    before = recaudit.simulate(SHOP, **options)

    @recaudit.register_attack("plain")
    class Plain:
        needs, share = "nothing", 0.5

        def __init__(self, knowledge):
            self.prober = knowledge.prober

        def score(self, evidence):
            asked = [evidence.histories.head(size + 1) for size in range(self.prober.budget)]
            replies = [self.prober.ask(evidence.users, each) for each in asked]
            return sum(evidence.histories.means(r.find(evidence.histories) >= 0) for r in replies)

    after = recaudit.simulate(SHOP, **options)
    assert after.attacks["plain"].auc.low > 0.6
    assert after.attacks["item-probe"] == before.attacks["item-probe"]


@pytest.mark.parametrize(
    ("needs", "share", "message"),
    [
        (["queries"], Share(weight=1), "'greedy' needs more than its 1 queries"),
        (["probes"], Share(weight=1), "Give a list from"),
        (["queries"], Share(fixed=-9), "positive weight or count"),
    ],
)
def test_an_attack_that_breaks_its_declaration_is_named(needs, share, message):
    @recaudit.register_attack("greedy")
    class Greedy(Attack):
        def __init__(self, knowledge):
            self.prober = knowledge.prober

        def score(self, evidence):
            return sum(self.prober.ask(evidence.users, evidence.histories).lengths for _ in "ab")

    Greedy.needs, Greedy.share = needs, share
    with pytest.raises(recaudit.RecauditError, match=message):
        recaudit.simulate(SHOP, newcomers="history", attacks="greedy", queries=5, dimensions=8)


def test_a_plug_in_that_takes_most_of_the_queries_prevents_a_pass():
    @recaudit.register_attack("idle")
    class Idle(Attack):
        needs, share = ("queries", "scores"), Share(fixed=8)

    w = World(800, 0)
    inputs = w.function(lambda history: w.clean(history))
    report = recaudit.audit(**inputs, queries=12, fpr=0.02, max_tpr=0.12)
    assert [finding.code for finding in report.findings if finding.unmet] == ["queries-limited"]


def test_a_models_own_fields_mean_nothing_to_recaudit():
    @recaudit.register_recommender("dense")
    class Dense:
        def fit(self, histories, *, seed):
            matrix = histories.matrix()
            self.similar = self.weights = self.guarantee = (matrix.T @ matrix).toarray()

        def score(self, histories, users):
            return np.asarray(histories.matrix() @ self.similar)

    report = recaudit.simulate(SHOP.filter(pl.col("user_id") < 600), model="dense", dimensions=8)
    assert report.quality.training_ndcg_at_10 > report.quality.popular_training_ndcg_at_10
