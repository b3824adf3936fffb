import json
from pathlib import Path

import numpy as np
import polars as pl
import pytest

from recaudit import InputError, defend, simulate, tables
from recaudit.cli.main import run
from recaudit.defences import Design
from recaudit.engine import run as engine
from recaudit.experiments.defend import Comparison
from recaudit.experiments.defend.candidates import auxiliary_for
from recaudit.experiments.defend.run import PROGRESS
from recaudit.experiments.defend.study import rating
from recaudit.experiments.protocol import draw_members
from recaudit.experiments.shop import synthetic_shop
from recaudit.registry import DEFENCES

# A lax limit, so that a small shop is enough to pass.
QUICK = {"model": "icf", "queries": 12, "dimensions": 16, "fpr": 0.05, "max_tpr": 0.25}
STRONG = "support:20+bounded+neighbours:10"


@pytest.fixture(scope="module")
def shop():
    return synthetic_shop(users=2400, items=600).with_columns(user_id=pl.format("who{}", "user_id"))


@pytest.fixture(scope="module")
def out(tmp_path_factory):
    return tmp_path_factory.mktemp("defend")


@pytest.fixture(scope="module")
def comparison(shop, out):
    defences = ["mixed", "one-path", STRONG]
    return defend(shop, defences=defences, out=out, label="<b>Shop</b>", **QUICK)


def test_only_a_fix_to_the_model_closes_the_leak(comparison):
    verdicts = [(entry.verdict, entry.scope) for entry in comparison.defences]
    assert verdicts == [("fail", "lists")] * 2 + [("fail", "queries"), ("pass", "queries")]
    assert comparison.recommended == STRONG
    assert comparison[STRONG].confirming.verdict == "pass"
    assert comparison[STRONG].confirming.newcomers.relative.low > 1
    assert comparison["one-path"].confirming is None


def test_the_files(comparison, out):
    assert sorted(file.name for file in out.iterdir()) == ["defences.html", "defences.json"]
    text, page = ((out / f"defences.{suffix}").read_text("utf-8") for suffix in ("json", "html"))
    assert Comparison.model_validate_json(text) == comparison
    first = json.loads(text)["defences"][0]
    assert (first["name"], first["epsilon"], first["worst"]["fpr"]) == ("none", None, 0.05)
    assert 0 < first["ndcg_at_10_newcomers"] < first["ndcg_at_10"]
    assert not any(f"who{digit}" in text + page for digit in range(10))
    assert "<b>" not in page
    assert page.count("<svg") == 2
    assert "measured, not guaranteed" in page


def test_the_attacker_who_knows_the_defence_finds_members_in_simulate_too(shop, monkeypatch):
    audits, audit = [], engine.audit
    monkeypatch.setattr(engine, "audit", lambda *a: audits.append(audit(*a)) or audits[-1])
    defend(shop, defences="one-path,bounded+mainstream", sample=300, **QUICK)
    reports = [each.report for each in audits]
    simulated = simulate(shop, defence="bounded+mainstream", **QUICK)
    assert list(simulated.attacks) == list(reports[2].attacks)
    assert simulated.attacks["informed-item-probe"].auc.low > 0.6
    assert "replica-probe" not in reports[0].attacks
    assert reports[1].attacks["replica-probe"].auc.low > 0.6
    assert "informed-item-probe" not in reports[1].attacks
    assert reports[2].attacks["informed-item-probe"].auc.low > 0.6


def test_a_version_1_comparison_still_opens_whole():
    stored = Path(__file__).with_name("defences-version-1.json").read_bytes()
    comparison = Comparison.model_validate_json(stored)
    assert comparison.model_dump(mode="json", exclude_unset=True) == json.loads(stored)
    assert "private-icf:3" in comparison.to_html()


def test_the_two_sets_share_nobody_and_the_attacker_holds_no_member(shop):
    everyone = draw_members(tables.read_histories(shop)[0], held_back=10_000, seed=0)
    halves = everyone.halves(seed=0)
    first, second = (set(half.histories.users.labels) for half in halves)
    assert len(first) == len(second) == 1200
    assert not first & second
    audited = halves[0].sampled(200, seed=0)
    assert (audited.is_member.sum(), len(audited.is_member)) == (200, 400)
    auxiliary = set(auxiliary_for(everyone, audited).users.labels)
    assert len(auxiliary) == 1000
    assert not auxiliary & {*everyone.members.users.labels, *audited.histories.users.labels}
    assert (everyone.histories.lists.find(everyone.held_out) < 0).all()


def test_the_intervals_of_quality_cover_the_truth():
    rng = np.random.default_rng(0)
    covered = []
    for _ in range(400):
        baseline = rng.random(1500) * (rng.random(1500) < 0.2)
        found = rating(baseline * (rng.random(1500) < 0.8), baseline)
        quality, kept = found.ndcg_at_10, found.relative
        covered.append([quality.low < 0.08 < quality.high, kept.low < 0.8 < kept.high])
    assert np.mean(covered, axis=0) == pytest.approx([0.95, 0.95], abs=0.03)
    assert rating(np.array([np.nan, 1, 0]), np.zeros(3)).relative is None


def test_a_stopped_run_goes_on_and_gives_the_same_result(shop, tmp_path, monkeypatch):
    arguments = QUICK | {"defences": "mixed", "sample": 100}
    fitted, trained = Design.fit, []

    def fit_once(design, *others, **named):
        if trained:
            raise KeyboardInterrupt
        trained.append(design.newcomers)
        return fitted(design, *others, **named)

    whole = defend(shop, **arguments)
    monkeypatch.setattr(Design, "fit", fit_once)
    with pytest.raises(KeyboardInterrupt):
        defend(shop, out=tmp_path, **arguments)
    assert [file.name for file in tmp_path.iterdir()] == [PROGRESS]
    with pytest.raises(KeyboardInterrupt):  # Other settings cannot use what was kept.
        defend(shop, out=tmp_path, **arguments, settings={"neighbours": 5})
    trained.clear()
    assert defend(shop, out=tmp_path, **arguments) == whole
    assert trained == ["mixed:0.5"]
    assert not (tmp_path / PROGRESS).exists()
    assert (whole.recommended, whole.reason[:22]) == (None, "Every candidate fails.")


def test_too_small_a_sample_is_said_to_be_so(shop):
    small = defend(shop, defences=STRONG, model="icf", sample=100, queries=0)
    assert (small.recommended, small.best) == (None, STRONG)
    assert "too small" in small.reason
    assert "Queries were not tried" in small.to_html()


PLUGIN = '''
from recaudit import register_defence

@register_defence("few")
class Few:
    """Keeps <few> neighbours."""

    def __init__(self, count=1):
        self.count = int(count)

    def apply(self, design):
        return design.with_settings(neighbours=self.count)
'''


def test_the_command_with_a_plug_in(shop, tmp_path, monkeypatch, capsys):
    monkeypatch.setattr(DEFENCES, "plugged_in", {})
    monkeypatch.chdir(tmp_path)
    shop.rename({"user_id": "shopper"}).write_csv("shop.csv")
    (tmp_path / "few.py").write_text(PLUGIN)
    command = "defend shop.csv --model icf --defences few:2 --plugin few.py --sample 100 --out out"
    assert run([*command.split(), "--user-column", "shopper", "--gate"]) == 1
    assert "Nothing is recommended." in capsys.readouterr().out
    found = Comparison.model_validate_json((tmp_path / "out" / "defences.json").read_bytes())
    assert found["few:2"].ndcg_at_10 != found["none"].ndcg_at_10
    assert found.descriptions["few"] == "Keeps <few> neighbours."


def test_simulate_applies_one_defence(shop):
    options = {"queries": 4, "dimensions": 16}
    private = simulate(shop, defence="private-icf:10", **options)
    assert (private.scope, private.settings["epsilon"]) == ("queries", 10)
    assert private.verdict != "fail"
    leaky = simulate(shop, defence="private-icf:10", newcomers="popular", **options)
    assert (leaky.verdict, leaky.settings["epsilon"]) == ("fail", None)
    assert simulate(shop, defence="mixed:0.3", **options).settings["newcomers"] == "mixed:0.3"


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({}, "nothing to compare"),
        ({"model": "icf", "defences": "nope"}, "no defence 'nope'"),
        ({"model": "icf", "settings": {"depth": 3}}, "depth"),
        ({"model": "icf", "test": "test.csv"}, "no use for 'test'"),
        ({"model": "icf", "min_interactions": 0}, "whole number"),
        ({"model": "icf", "defences": [f"support:{k}" for k in range(1, 99)]}, "Compare fewer"),
        ({"model": "icf", "candidates": {"a": "a"}}, "no use for 'model'"),
        ({"candidates": {"a": "a"}}, "--test FILE"),
    ],
)
def test_bad_arguments_are_refused_before_any_reading(arguments, message, tmp_path):
    with pytest.raises(InputError, match=message):
        defend(tmp_path / "absent.csv", out=tmp_path / "out", **arguments)
    assert not list(tmp_path.iterdir())


def test_too_few_users_are_refused():
    with pytest.raises(InputError, match="Only 50 users"):
        defend(synthetic_shop(users=50, items=60), model="icf", min_interactions=1)
