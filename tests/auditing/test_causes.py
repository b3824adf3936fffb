"""Each finding appears on a system built with its cause, and on no other."""

import numpy as np
import polars as pl
import pytest
from systems import N, world

import recaudit
from recaudit.data import ItemLists


def causes(inputs, **options):
    report = recaudit.audit(**inputs, **options)
    named = {finding.code for finding in report.findings if finding.kind == "cause"}
    return named - {"non-members-exposed"}, report


@pytest.mark.parametrize("known", [True, False])
def test_popular_fallback_with_seen_items_removed_for_all(known):
    inputs = world().fallback(strangers=world().popular(keep_seen=False))
    found, report = causes(inputs if known else inputs | {"cold_start": None})
    assert found == {"popular-fallback"}
    assert report.attacks["cold-start-likelihood"].auc.value > 0.99


@pytest.mark.parametrize("pool", [60, 200, 600])
@pytest.mark.parametrize("known", [True, False])
def test_randomising_the_fallback_does_not_hide_it(pool, known):
    w = world()
    accounts = w.frame(w.drawn(pool, rows=200, seed=1)) if known else None
    found, report = causes(w.fallback(strangers=w.drawn(pool)) | {"cold_start": accounts})
    assert report.worst.tpr.value > 0.9
    assert "popular-fallback" in found or not known


@pytest.mark.parametrize("length", [0, N // 2])
def test_errors_or_short_lists_for_strangers(length):
    found, report = causes(world().fallback(strangers=world().personal().head(length)))
    assert found == {"errors-for-strangers"}
    assert report.attacks["response"].auc.value == 1


def test_seen_items_removed_for_members_only():
    found, report = causes(world().fallback(strangers=world().personal(keep_seen=True)))
    assert found == {"seen-items"}
    assert report.attacks["seen-items"].auc.value > 0.95


def test_seen_items_kept_for_all_is_no_cause():
    assert causes(world().inputs(world().personal(keep_seen=True)))[0] == set()


def test_one_list_for_everybody_is_no_cause_but_is_pointed_out():
    found, report = causes(world(4000).inputs(world(4000).popular()))
    assert (found, report.verdict) == (set(), "pass")
    assert [finding.code for finding in report.findings] == ["nobody-personalised"]


def test_members_get_the_popular_items_in_an_order_of_their_own():
    w = world()
    _, report = causes(w.inputs(w.choose(w.is_member, w.drawn(N), w.popular())))
    assert report.attacks["cold-start-likelihood"].auc.value == 0.5
    assert report.attacks["rank-pattern"].auc.value == 1


def test_scores_alone_give_members_away():
    inputs = world().leak_free()
    lists = inputs["recommendations"].join(inputs["members"], on="user_id")
    scored = lists.with_columns(score=(1 + pl.col("is_member")) / pl.col("rank")).drop("is_member")
    _, report = causes(inputs | {"recommendations": scored})
    assert (report.verdict, report.worst.attack) == ("fail", "score-pattern")


def test_newcomers_served_by_attribute_are_found_from_files():
    w = world()
    segment = np.arange(1200) % 7
    by_segment = w.drawn(300, rows=7).take(segment)
    strangers = by_segment.keep(w.users.lists.find(by_segment) < 0).head(N - 5)
    lists = w.choose(w.is_member, w.personal().head(N - 5), strangers)
    attributes = pl.DataFrame({"user_id": w.users.users.ids(), "segment": segment})
    found, report = causes(w.inputs(lists), attributes=attributes)
    assert found == {"side-information-fallback"}
    assert report.attacks["side-information"].auc.value > 0.97
    assert causes(w.leak_free(), attributes=attributes)[0] == set()


def test_newcomers_served_from_friends_are_found_from_files():
    w = world()
    friend = np.roll(np.arange(1200), 1)
    theirs = w.users.lists.take(friend)
    theirs = theirs.sorted_by(-w.training.item_counts()[theirs.items])
    theirs = ItemLists.concat([theirs.keep(w.users.lists.find(theirs) < 0)]).head(3)
    lists = w.choose(w.is_member, w.personal().head(3), theirs)
    friends = pl.DataFrame({"user_id": w.users.users.ids(), "friend_id": w.users.users.ids(friend)})
    _, report = causes(w.inputs(lists), friends=friends)
    assert report.attacks["side-information"].auc.value > 0.95
