import uuid

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from targets.helpers import histories_of, id_rows, random_histories

from recaudit.data import Vocabulary
from recaudit.errors import InputError
from recaudit.stats.sampling import sample_groups
from recaudit.targets import as_target
from recaudit.targets.gathering import fresh_ids, gather

ID_LISTS = st.one_of(
    st.lists(kind, min_size=1)
    for kind in (
        st.integers(-(2**63), 2**63 - 1),
        st.integers(0, 10**30).map(str),
        st.text(min_size=1),
        st.uuids().map(str),
    )
)


@given(ID_LISTS, st.integers(0, 50))
def test_fresh_ids_are_distinct_unknown_and_of_the_same_type(ids, count):
    known = Vocabulary.of(pl.Series(ids))
    fresh = fresh_ids(known, count, 0, "test")
    assert fresh.n_unique() == len(fresh) == count
    assert (known.codes(fresh) == -1).all()
    assert fresh.dtype == known.ids().dtype
    assert fresh.equals(fresh_ids(known, count, 0, "test"))


def test_fresh_ids_avoid_users_in_their_own_range_and_keep_the_format():
    large = Vocabulary.of(pl.Series([2**62]))
    taken = large.union(Vocabulary.of(fresh_ids(large, 3, 0, "test")))
    assert (taken.codes(fresh_ids(taken, 5, 0, "test")) == -1).all()
    assert 10**9 < fresh_ids(Vocabulary.of(pl.Series([1, 2])), 1, 0, "test")[0] < 2**31
    assert fresh_ids(Vocabulary.of(pl.Series(["007"])), 1, 0, "test")[0].isdecimal()
    fresh = fresh_ids(Vocabulary.of(pl.Series([str(uuid.UUID(int=1))])), 1, 0, "test")[0]
    assert str(uuid.UUID(fresh, version=4)) == fresh


@given(st.lists(st.booleans()), st.integers(1, 10))
def test_a_sample_takes_at_most_so_many_from_each_group(flags, size):
    is_member = np.array(flags, bool)
    rows = sample_groups(is_member, size, 0)
    assert (np.diff(rows) > 0).all()
    assert is_member[rows].sum() == min(size, is_member.sum())
    assert (~is_member[rows]).sum() == min(size, (~is_member).sum())


def test_each_user_gets_their_own_list_and_a_fixed_fallback_is_asked_for_a_few_times():
    histories = random_histories(700)
    target = as_target(lambda user_id, history: [f"u{user_id}", *history] if history else ["top"])
    gathered = gather(target, histories, n=2, seed=0)
    users, seen = histories.users.ids(), id_rows(histories)
    assert id_rows(gathered.lists) == [
        [f"u{u}", str(h[0])] for u, h in zip(users, seen, strict=True)
    ]
    assert id_rows(gathered.cold_start) == [["top"]] * 8
    assert gathered.twins is None
    assert not len(gathered.failed)


def test_a_varying_fallback_is_asked_for_many_times():
    gathered = gather(as_target(lambda user: [user]), random_histories(5), n=2, seed=0)
    assert id_rows(gathered.cold_start) == [[user] for user in gathered.cold_start.users.ids()]
    assert len(gathered.cold_start.users) == 200


def test_twins_have_the_attributes_and_friends_but_not_the_id_or_history():
    def recommend(user_id, history, attributes, friends):
        return [f"{user_id < 10} {len(history)} {attributes.get('age')} {friends}"]

    histories = histories_of({1: [5], 2: [6]})
    side = {
        "attributes": pl.DataFrame({"user_id": ["9", "2"], "age": ["old", "young"]}),
        "friends": histories_of({1: [9, 2], 3: [1]}),
    }
    gathered = gather(as_target(recommend), histories, n=2, seed=0, **side)
    assert id_rows(gathered.lists) == [["True 1 None [9, 2]"], ["True 1 young []"]]
    assert id_rows(gathered.twins) == [["False 0 None [9, 2]"], ["False 0 young []"]]
    assert gather(as_target(lambda user: [1]), histories, n=2, seed=0, **side).twins is None


def test_a_target_that_knows_nobody_stops_after_the_pilot():
    calls = []

    def recommend(user):
        calls.append(user)
        return {"1": [2]}[user]

    with pytest.raises(InputError, match=r"any of 500 users .*KeyError"):
        gather(as_target(recommend), random_histories(2000), n=2, seed=0)
    assert len(calls) == 500
