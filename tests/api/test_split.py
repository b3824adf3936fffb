import polars as pl
import pytest

import recaudit
from recaudit.experiments.shop import synthetic_shop

SHOP = synthetic_shop(500, 200).with_columns(note=pl.lit("kept"))


def users(frame):
    return set(frame["user_id"])


@pytest.mark.parametrize(("holdout", "expected"), [(5000, 100), (30, 30)])
def test_three_disjoint_groups_keep_every_row_and_column(tmp_path, holdout, expected):
    recaudit.split(SHOP, out=tmp_path, holdout=holdout)
    train, histories, members, auxiliary = (
        pl.read_parquet(tmp_path / f"{name}.parquet")
        for name in ("train", "histories", "members", "auxiliary")
    )
    non_members = users(members.filter(~pl.col("is_member")))
    assert len(non_members) == len(users(auxiliary)) == expected
    assert train.equals(SHOP.filter(~pl.col("user_id").is_in(non_members | users(auxiliary))))
    assert users(members.filter("is_member")) == users(train)
    assert users(histories) == users(train) | non_members
    assert len(histories) + len(auxiliary) == len(SHOP)


def test_groups_follow_the_seed_and_not_the_row_order():
    members = recaudit.split(SHOP).members
    assert recaudit.split(SHOP.reverse()).members.equals(members)
    assert not recaudit.split(SHOP, seed=1).members.equals(members)


def test_too_few_users_leave_no_output(tmp_path):
    with pytest.raises(recaudit.InputError, match="too few"):
        recaudit.split(SHOP.filter(pl.col("user_id") < 4), out=tmp_path / "out")
    assert not list(tmp_path.iterdir())
