import numpy as np
import polars as pl
import pytest

import recaudit
from recaudit import InputError
from recaudit.defences import Design
from recaudit.experiments.protocol import paper_design
from recaudit.experiments.shop import synthetic_shop

TABLES = "histories", "members", "auxiliary", "recommendations", "cold-start"
SHOP = synthetic_shop(900, 400)
FAST = {"dimensions": 10, "top_n": 30}


def test_audit_gives_the_same_figures_on_the_written_files(tmp_path):
    simulated = recaudit.simulate(SHOP, out=tmp_path, newcomers="mixed", seed=2, **FAST)
    written = {f"{name}.parquet" for name in TABLES} | {"report.json", "report.html"}
    assert {file.name for file in tmp_path.iterdir()} == written
    files = {name.replace("-", "_"): tmp_path / f"{name}.parquet" for name in TABLES}
    audited = recaudit.audit(**files, seed=2, **FAST)
    assert audited.attacks == simulated.attacks
    assert (simulated.verdict, simulated.scope) == ("fail", "lists")
    assert recaudit.Report.load(tmp_path) == simulated


def test_row_order_and_column_names_change_nothing():
    other = SHOP.sample(fraction=1, shuffle=True, seed=0).rename({"user_id": "who"})
    first = recaudit.simulate(SHOP, **FAST)
    second = recaudit.simulate(other, user_column="who", **FAST)
    assert (first.attacks, first.quality) == (second.attacks, second.quality)


def test_the_demo_fails_for_its_fallback_with_a_model_that_beats_popularity():
    report = recaudit.demo()
    assert report.verdict == "fail"
    assert "popular-fallback" in {finding.code for finding in report.findings}
    assert report.quality.ndcg_at_10 > 2 * report.quality.popular_ndcg_at_10
    assert report.quality.training_ndcg_at_10 > report.quality.ndcg_at_10


def test_the_report_records_the_setting_and_what_the_filter_dropped():
    rare = pl.DataFrame({"user_id": [0], "item_id": [0], "timestamp": [SHOP["timestamp"][0]]})
    report = recaudit.simulate(pl.concat([SHOP, rare]), paper=True, min_interactions=2, **FAST)
    assert report.settings["model.neighbours"] == 20
    assert report.counts["users dropped by the filter"] == 1
    assert report.inputs["data"].rows == len(SHOP) + 1


def test_only_the_papers_sequential_models_keep_seen_items_for_members():
    assert not Design("gru4rec").members_keep_seen
    assert not paper_design("icf").members_keep_seen
    assert paper_design("gru4rec").members_keep_seen
    assert not paper_design("gru4rec").newcomers_keep_seen


def test_erased_users_are_strangers_by_their_lists_yet_found_by_probing():
    erased = list(range(1, 151))
    by_lists = recaudit.simulate(SHOP, erased=erased, **FAST)
    assert by_lists.deletion.erased == 150
    assert by_lists.deletion.verdict != "fail"
    probed = recaudit.simulate(synthetic_shop(1200, 1200), erased=erased, newcomers="history")
    assert (probed.scope, probed.deletion.verdict) == ("queries", "fail")


@pytest.mark.parametrize("policy", ["attributes", "friends"])
def test_side_information_reaches_the_newcomers_lists(policy, tmp_path):
    users = np.arange(1, 901)
    side = {
        "attributes": pl.DataFrame({"user_id": users, "town": users % 3}),
        "friends": pl.DataFrame({"user_id": np.repeat(users, 9), "friend_id": np.tile(users, 9)}),
    }
    report = recaudit.simulate(
        SHOP, out=tmp_path, newcomers=policy, **{policy: side[policy]}, **FAST
    )
    strangers = pl.read_parquet(tmp_path / "members.parquet").filter(~pl.col("is_member"))
    lists = pl.read_parquet(tmp_path / "recommendations.parquet").join(strangers, on="user_id")
    assert lists["item_id"].n_unique() > FAST["top_n"]
    assert "side-information" in report.attacks


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"model": "nice"}, "no model 'nice'"),
        ({"model": "gru4rec"}, "needs each history in order"),
        ({"newcomers": "friends"}, "Give --friends"),
        ({"newcomers": "mixed:7"}, "at most 1"),
        ({"min_interactions": 0}, "--min-interactions is 0"),
        ({"min_interactions": 10_000}, "Only 0 users"),
        ({"erased": ["nobody"]}, "nobody"),
        ({"attacks": "item-probe"}, "cannot run"),
    ],
)
def test_bad_input_is_explained_and_leaves_nothing(options, message, tmp_path):
    with pytest.raises(InputError, match=message):
        recaudit.simulate(SHOP.drop("timestamp"), out=tmp_path / "out", **options)
    assert not list(tmp_path.iterdir())
