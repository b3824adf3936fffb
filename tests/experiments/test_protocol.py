import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from recaudit.errors import InputError
from recaudit.experiments.protocol import HoldOut, filter_rare, hold_out, split_users
from recaudit.experiments.shop import synthetic_shop
from recaudit.tables import read_histories


def read(frame):
    return read_histories(frame, keep_repeats=True)[0]


def pairs_of(data):
    return set(data.history_frame().select("user_id", "item_id").rows())


@given(
    st.lists(st.tuples(st.integers(0, 7), st.integers(0, 7)), min_size=1, max_size=60),
    st.integers(1, 4),
)
def test_the_filter_is_one_pass_of_three_steps_and_counts_every_row(rows, least):
    frame = pl.DataFrame(rows, schema=["user_id", "item_id"], orient="row")
    expected = frame
    for column in "user_id", "item_id", "user_id":
        expected = expected.filter(pl.len().over(column) >= least)
    kept, counts = filter_rare(read(frame), least)
    assert pairs_of(kept) == set(expected.rows())
    assert list(counts.values()) == [
        frame["user_id"].n_unique() - expected["user_id"].n_unique(),
        frame["item_id"].n_unique() - expected["item_id"].n_unique(),
        len(frame) - len(expected),
        len(expected) - expected.n_unique(),
    ]


def test_the_filter_leaves_the_known_counts_of_ta_feng(data_dir):
    rows = read(data_dir / "ta-feng" / "interactions.parquet")
    kept, counts = filter_rare(rows)
    assert (len(kept.users), len(kept.items)) == (26_161, 15_652)
    assert len(rows.lists.items) - counts["rows dropped by the filter"] == 784_613


def test_few_items_are_held_out_and_never_a_users_last():
    assert HoldOut().counts(np.array([1, 2, 19, 20, 500])).tolist() == [0, 1, 1, 2, 5]
    assert HoldOut(0.3, at_most=None).counts(np.array([10, 100])).tolist() == [3, 30]


def test_the_last_items_are_held_out_or_without_an_order_random_ones():
    frame = pl.DataFrame({"user_id": np.repeat(np.arange(200), 4), "item_id": [3, 2, 0, 1] * 200})
    ordered = read(frame.with_columns(position=pl.int_range(pl.len())))
    assert set(hold_out(ordered, seed=0)[1].items) == {1}
    shown, hidden = hold_out(read(frame), seed=0)
    assert hidden.item_counts().min() > 30
    assert (shown.lists.find(hidden) < 0).all()
    assert set(shown.lists.lengths) == {3}


@pytest.mark.parametrize("columns", [2, 3])
def test_the_split_is_even_disjoint_and_independent_of_row_order(columns):
    frame = synthetic_shop(120, 100)[:, :columns]
    split = split_users(read(frame), seed=3)
    again = split_users(read(frame.sample(fraction=1, shuffle=True, seed=0)), seed=3)
    thirds = split.auxiliary, split.shadow.histories, split.target.histories
    assert [len(third.users) for third in thirds] == [40, 40, 40]
    assert len(thirds[0].users.union(thirds[1].users, thirds[2].users)) == 120
    assert split.target.is_member.sum() == split.shadow.is_member.sum() == 20
    assert (split.target.held_out.lengths > 0).all()
    assert sum(len(third.lists.items) for third in thirds) <= len(frame) - 120
    assert pairs_of(split.target.members) == pairs_of(again.target.members)
    assert pairs_of(split.target.members) != pairs_of(
        split_users(read(frame), seed=4).target.members
    )


def test_users_can_be_made_members():
    data = read(synthetic_shop(66, 100))
    split = split_users(data, seed=0, trained_on=np.arange(6))
    assert (split.target.members.users.codes(data.users.labels[:6]) >= 0).all()
    assert (len(split.auxiliary.users), len(split.target.members.users)) == (20, 16)


def test_too_few_users_are_refused():
    with pytest.raises(InputError, match="Only 5 users"):
        split_users(read(synthetic_shop(5, 100)), seed=0)
