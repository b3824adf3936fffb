import numpy as np
import polars as pl
import pytest
from systems import codes, world

import recaudit


def reach(report, by):
    return {group.group: group.tpr for group in report.subgroups if group.by == by}


def test_the_exposed_subgroup_is_named_and_unique_values_are_not():
    w = world(4000)
    gold = np.arange(4000) % 2 == 0
    ids = w.users.users.ids()
    attributes = pl.DataFrame(
        {
            "user_id": ids,
            "tier": np.where(gold, "gold", "plain"),
            "email": ids.cast(pl.String) + "@example.org",
            "phone": ids + 5_550_000_000,
            "age": np.arange(4000) % 53 + 18,
        }
    )
    lists = w.choose(w.is_member & gold, w.personal(), w.popular())
    report = recaudit.audit(**w.inputs(lists), attributes=attributes, attacks="shadow-free")
    tiers = reach(report, "tier")
    assert tiers["plain"].high < 0.1 < 0.8 < tiers["gold"].low
    assert len(reach(report, "age")) == 4
    assert "@example.org" not in report.to_json()
    assert reach(report, "email") == reach(report, "phone") == {}


def test_exposure_follows_history_length():
    w = world(4000)
    heavy = w.users.lists.lengths > np.quantile(w.users.lists.lengths, 0.75)
    report = recaudit.audit(**w.inputs(w.choose(w.is_member & heavy, w.personal(), w.popular())))
    shortest, *_, longest = reach(report, "history length").values()
    assert shortest.value < 0.1 < 0.9 < longest.value
    assert len(reach(report, "rarity of taste")) == 3


def test_precision_and_epsilon_of_a_perfect_attack():
    report = recaudit.audit(**world().fallback(), prior=0.02)
    assert report.precision.precision.value == pytest.approx(0.02 / (0.02 + 0.98 * 0.01))
    assert 3.5 < report.epsilon.low < np.log(600)
    assert recaudit.audit(**world().leak_free()).epsilon.low == 0


@pytest.mark.parametrize("forgotten", [True, False])
def test_deletion_check(forgotten):
    w = world()
    erased = w.is_member & (np.arange(1200) % 3 == 0)
    known = w.is_member & ~erased if forgotten else w.is_member
    inputs = w.inputs(w.choose(known, w.personal(), w.popular()))
    report = recaudit.audit(**inputs, erased=w.users.users.ids().filter(erased))
    assert report.deletion.erased == erased.sum() == 600 - report.users.members
    assert (report.deletion.verdict == "fail") is not forgotten
    assert ("erased-users-remain" in codes(report)) is not forgotten
