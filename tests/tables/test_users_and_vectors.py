import numpy as np
import polars as pl
import pytest

from recaudit.tables import read_attributes, read_item_vectors, read_members

VECTORS = [[0.5, -1.0], [2.0, 0.25]]


@pytest.mark.parametrize("header", ["user_id,is_member\n", "userId,Member\n", ""])
@pytest.mark.parametrize(("yes", "no"), [("1", "0"), ("TRUE", "false"), ("Yes", " no"), (1.0, 0.0)])
def test_labels(header, yes, no, file):
    members = read_members(file(f"{header}b,{no}\na,{yes}\na,{yes}\n"))[0]
    assert members.users.labels.to_list() == ["a", "b"]
    assert members.is_member.tolist() == [True, False]


@pytest.mark.parametrize("top", ["", "user_id\n", "id\n", "Trained on, March\nuser_id\n", "who\n"])
def test_ids_alone(top, file):
    members = read_members(file(f"{top}u2\nu1\n"))[0]
    assert (members.users.labels.to_list(), members.is_member) == (["u1", "u2"], None)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("user_id,is_member\n1,1\n1,0\n", "both a member and a non-member"),
        ("user_id,is_member\n1,1\n2,maybe\n", "'maybe'"),
        ("user_id,is_member\n1,1\n2,\n", "user '2' has no value"),
        ("1,2,3,4\n", "one user a line"),
        ("user_id,was_used\n1,1\n2,0\n", "'was_used' may hold labels"),
        ("user_id,split\n1,train\n2,test\n3,valid\n", "'split' may hold labels"),
        ("user_id,item_id,split\n1,1,train\n2,1,test\n", "'split' may hold labels"),
    ],
)
def test_doubtful_labels_are_refused(content, cause, file, refusal):
    assert cause in refusal(read_members, file(content))


def test_attributes_are_text(file, refusal):
    frame = pl.DataFrame({"userId": [2, 1, 1], "age": [30.0, None, None], "zip": ["007"] * 3})
    assert read_attributes(frame)[0].to_dicts() == [
        {"user_id": "1", "age": None, "zip": "007"},
        {"user_id": "2", "age": "30", "zip": "007"},
    ]
    assert "rows that differ" in refusal(read_attributes, file("user_id,age\n1,20\n1,21\n"))


@pytest.mark.parametrize(("native", "users"), [("ml-1m/users.dat", 6040), ("ml-100k/u.user", 943)])
def test_native_attributes(native, users, data_dir):
    assert read_attributes(data_dir / native)[0].shape == (users, 5)


@pytest.mark.parametrize(
    "table",
    [
        "item_id,a,b\n9,2,0.25\n10,0.5,-1\n",
        ",item_id,0,1\n0,9,2,0.25\n1,10,0.5,-1\n",
        "9 2 0.25\n10 0.5 -1\n",
        "item_id;a;b;\n9;2;0,25;\n10;0,5;-1;\n",
        'item_id,name,vector\n9,pen,"[2, 2.5e-1]"\n10,ink,"[0.5, -1]"\n',
        "item_id,vector\n9,2 0.25\n10,0.5 -1\n",
        pl.DataFrame({"id": [10, 9], "features": VECTORS}),
        pl.DataFrame({"item_id": [10, 9], "vector": np.array(VECTORS)}),
    ],
)
def test_vectors(table, file):
    vectors = read_item_vectors(file(table) if isinstance(table, str) else table)[0]
    assert vectors.items.labels.to_list() == ["10", "9"]
    values = vectors.coded_by(vectors.items).values
    assert (values.tolist(), values.dtype) == (VECTORS, np.float32)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        *[(f"item_id,a,b\n1,1,1\n2,1,{bad}\n", "item '2' has") for bad in ("NaN", "inf", "", 1e30)],
        ('item_id,v\n1,"[1, 2]"\n2,"[1, 2]"\n3,[1]\n', "item '3' has 1 values"),
        ("item_id,a\n1,1\n1,2\n", "several vectors"),
        ("item_id,a,name\n1,1,pen\n", "'pen' in column 'name'"),
        ("item_id,a,b\n1,0,0\n2,0,0\n", "the same vector"),
        (b"\x93NUMPY\x01\x00", "NumPy array"),
        ("item_id\n1\n", "no column beside"),
    ],
)
def test_bad_vectors_are_refused(content, cause, file, refusal):
    assert cause in refusal(read_item_vectors, file(content))


def test_a_partition_is_no_dimension(tmp_path):
    frame = pl.DataFrame({"item_id": [1, 2], "a": [0.5, 2.0]})
    for shard, part in enumerate(frame.iter_slices(1)):
        part.write_parquet(tmp_path / f"shard={shard}" / "part.parquet", mkdir=True)
    vectors = read_item_vectors(tmp_path)[0]
    assert vectors.coded_by(vectors.items).values.tolist() == [[0.5], [2.0]]
