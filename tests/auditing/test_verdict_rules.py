"""One test for each rule that prevents a wrong verdict."""

import numpy as np
import polars as pl
import pytest
from systems import codes, world

import recaudit
from recaudit.auditing.learned_attacks import with_combined
from recaudit.auditing.scores import LabelledScores, Statistic, strongest

LARGE = 4000


def test_a_fallback_fails_and_a_model_that_saw_nobody_passes():
    leaky, clean = (
        recaudit.audit(**inputs) for inputs in (world().fallback(), world(LARGE).leak_free())
    )
    assert (leaky.verdict, leaky.scope) == ("fail", "lists")
    assert (clean.verdict, clean.findings) == ("pass", [])
    assert clean.worst.tpr.low <= 0.01 < clean.worst.tpr.high


def test_a_small_sample_fails_a_blatant_leak_and_never_passes():
    assert recaudit.audit(**world(200).fallback()).verdict == "fail"
    report = recaudit.audit(**world(200).leak_free())
    assert report.verdict == "inconclusive"
    assert "wide-interval" in codes(report)
    strictest = report.attacks["shadow-free"].tpr_at_fpr[0]
    assert (strictest.fpr, strictest.value) == (0.001, None)
    assert strictest.non_members_needed > 3000


def test_audited_users_are_removed_from_auxiliary_data_by_id_and_by_history():
    inputs = world().fallback()
    own = inputs["histories"]
    renamed = own.with_columns(pl.col("user_id") + 10**6)
    polluted = recaudit.audit(
        **inputs | {"auxiliary": pl.concat([world().auxiliary, own, renamed])}
    )
    assert polluted.counts["auxiliary users removed for being audited"] == 1200
    assert polluted.counts["auxiliary users removed for having an audited user's history"] == 1200
    assert polluted.attacks == recaudit.audit(**inputs).attacks


def test_auxiliary_data_of_audited_users_alone_is_set_aside():
    inputs = world().fallback()
    report = recaudit.audit(**inputs | {"auxiliary": inputs["histories"]})
    assert "auxiliary-unusable" in codes(report)
    assert report.attacks == recaudit.audit(**inputs | {"auxiliary": None}).attacks


def test_scores_count_in_both_directions():
    w = world()
    backwards = w.inputs(w.choose(w.is_member, w.popular(), w.personal()))
    report = recaudit.audit(**backwards, attacks="shadow-free")
    assert report.attacks["shadow-free"].auc.value < 0.05
    assert (report.verdict, report.worst.reversed) == ("fail", True)


def test_an_estimated_cold_start_never_passes_on_the_shadow_free_attack_alone():
    inputs = world(LARGE).leak_free()
    report = recaudit.audit(**inputs | {"cold_start": None}, attacks="shadow-free")
    assert report.verdict == "inconclusive"
    assert {"cold-start-estimated", "attacks-limited"} <= codes(report)


def test_exposed_non_members_block_a_pass():
    w = world(LARGE)
    refused = ~w.is_member & (np.arange(LARGE) % 10 < 3)
    report = recaudit.audit(**w.inputs(w.choose(refused, w.nothing(), w.personal())))
    assert report.verdict == "inconclusive"
    assert "non-members-exposed" in codes(report)
    alone = recaudit.audit(
        **w.inputs(w.choose(refused, w.nothing(), w.personal())), attacks="response"
    )
    assert alone.worst.tpr.high <= alone.max_tpr
    assert alone.verdict == "inconclusive"


def test_a_cause_that_the_named_attacks_miss_blocks_a_pass():
    report = recaudit.audit(**world(LARGE).fallback(), attacks="response")
    assert report.worst.tpr.high <= report.max_tpr
    assert report.verdict == "inconclusive"
    assert {"popular-fallback", "cause-unmeasured"} <= codes(report)


@pytest.mark.parametrize("kept", [0.6, 0])
def test_labels_from_another_split_are_doubted(kept):
    w, rng = world(LARGE), np.random.default_rng(0)
    stale = np.where(rng.random(LARGE) < kept, w.is_member, rng.permutation(w.is_member))
    report = recaudit.audit(**w.inputs(w.choose(w.is_member, w.personal(), w.popular()), stale))
    assert "members-get-fallback" in codes(report)
    assert not kept or report.verdict != "pass"


def test_users_who_cannot_be_scored_stay_in_the_roc():
    report = recaudit.audit(**world().fallback(strangers=world().nothing()), attacks="shadow-free")
    attack = report.attacks["shadow-free"]
    assert (attack.unscored.non_members, report.users.non_members) == (600, 600)
    assert (attack.auc.value, report.verdict) == (1, "fail")


def test_a_pass_needs_most_users_to_be_scored():
    w = world(LARGE)
    lists = w.choose(np.arange(LARGE) % 4 == 0, w.personal(), w.nothing())
    report = recaudit.audit(**w.inputs(lists), attacks="shadow-free")
    assert report.verdict == "inconclusive"
    assert "few-scored" in codes(report)


def by_activity(w, noise):
    activity = np.log(w.users.lists.lengths) + np.random.default_rng(0).normal(0, noise, LARGE)
    return activity > np.median(activity)


def by_taste(w, noise):
    newness = w.users.lists.means(w.users.lists.items / 600)
    newness += np.random.default_rng(0).normal(0, noise / 4, LARGE)
    return newness < np.median(newness)


@pytest.mark.parametrize("grouping", [by_activity, by_taste])
@pytest.mark.parametrize("noise", [0, 0.1, 0.5])
def test_groups_that_differ_without_a_leak_never_fail(grouping, noise):
    w = world(LARGE)
    report = recaudit.audit(**w.leak_free(grouping(w, noise)))
    assert report.verdict != "fail"
    assert "groups-differ" in codes(report)


def test_without_overlap_nothing_is_concluded():
    w = world(LARGE)
    report = recaudit.audit(**w.fallback(by_activity(w, 0)))
    assert report.control.matched is None
    assert (report.verdict, report.worst.tpr.low, report.worst.tpr.high) == ("inconclusive", 0, 1)


def test_a_fallback_still_fails_when_non_members_are_less_active():
    w = world(LARGE)
    report = recaudit.audit(**w.fallback(by_activity(w, 0.2)))
    assert report.control.matched.members < report.users.members
    assert report.verdict == "fail"
    assert {"groups-differ", "popular-fallback"} <= codes(report)


def test_a_fitted_score_learns_nothing_from_noise_and_is_bounded_fold_by_fold():
    rng = np.random.default_rng(0)
    is_member = np.arange(600) < 300
    noise = LabelledScores(
        {str(n): rng.random(600) for n in range(20)}, is_member, np.zeros(600, bool)
    )
    fitted = with_combined(noise, rng.random((600, 2)), seed=0)
    folds = fitted.rocs("combined")
    assert [roc.members for roc in folds] == [150, 150]
    assert all(roc.auc().low < 0.5 for roc in folds)


def test_combined_finds_a_leak_that_no_single_score_shows():
    rng = np.random.default_rng(0)
    a, b = rng.normal(size=(2, 4000))
    trial = LabelledScores({"a": a, "b": b}, (a > 0) == (b > 0), np.zeros(4000, bool))
    assert strongest(trial.tprs(0.01), 0.01).tpr.high < 0.05
    worst = strongest(with_combined(trial, np.zeros((4000, 1)), seed=0).tprs(0.01), 0.01)
    assert worst.attack == "combined"
    assert worst.tpr.low > 0.3


def test_the_lower_bound_allows_for_the_number_of_attacks_tried():
    rng, is_member = np.random.default_rng(0), np.arange(4000) < 2000
    leak, nobody = {"leak": rng.normal(is_member)}, np.zeros(4000, bool)
    others = {str(n): np.zeros(4000) for n in range(30)}
    alone, among = (
        LabelledScores(scores, is_member, nobody).tprs(0.01)[Statistic("leak", False)]
        for scores in (leak, leak | others)
    )
    assert among.low < alone.low
    assert among.high == alone.high


@pytest.mark.parametrize(
    ("system", "lost", "verdict"),
    [("leak_free", 4, "pass"), ("leak_free", 400, "inconclusive"), ("fallback", 100, "fail")],
)
def test_outages_matter_only_when_they_could_change_the_verdict(system, lost, verdict):
    inputs = getattr(world(LARGE), system)()
    down = pl.col("user_id").is_in(inputs["members"]["user_id"].head(lost).implode())
    lists = inputs["recommendations"].with_columns(request_failed=down)
    lists = lists.filter(~down | (pl.col("rank") == 1))
    inputs["recommendations"] = lists.with_columns(pl.when(~down).then(pl.col("item_id", "rank")))
    report = recaudit.audit(**inputs)
    assert (report.verdict, report.counts["users whose requests failed"]) == (verdict, lost)
    assert "requests-failed" in codes(report)
