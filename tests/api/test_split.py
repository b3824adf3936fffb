import polars as pl
import pytest

import recaudit
from recaudit.experiments.shop import synthetic_shop

NAMES = "train", "histories", "members", "auxiliary"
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


def test_the_files_hold_the_frames_which_outlive_them(tmp_path):
    in_memory, written = recaudit.split(SHOP), recaudit.split(SHOP, out=tmp_path)
    for name in NAMES:
        assert pl.read_parquet(tmp_path / f"{name}.parquet").equals(getattr(in_memory, name))
    other = recaudit.split(SHOP, out=tmp_path, seed=1)
    assert not other.train.equals(in_memory.train)
    for name in NAMES:
        assert getattr(written, name).equals(getattr(in_memory, name))


def test_a_few_new_users_leave_the_groups_nearly_as_they_were():
    before = recaudit.split(SHOP.filter(pl.col("user_id") >= 5), holdout=50).members
    both = before.join(recaudit.split(SHOP, holdout=50).members, on="user_id")
    assert len(both) >= len(before) - 5
    assert (both["is_member"] != both["is_member_right"]).sum() <= 5


def test_a_bad_row_late_in_a_file_leaves_no_output(tmp_path):
    source = tmp_path / "rows.csv"
    source.write_text("user,item,note\n" + "1,2,x\n" * 500 + "1,2,x,surplus\n")
    with pytest.raises(recaudit.InputError, match=r"rows\.csv: a row has more fields"):
        recaudit.split(source, out=tmp_path / "out")
    assert [file.name for file in tmp_path.iterdir()] == ["rows.csv"]
