import json

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from recaudit.data import Recommendations
from recaudit.tables import buckets, opening, read_cold_start, sorting, spool_recommendations

EXPECTED = {"1": ["30", "10", "20"], "2": ["10"], "3": []}
LISTS = [[30, 10, 20], [10], []]


def personalize(user, items):
    output = {"recommendedItems": list(map(str, items)), "scores": [0.5] * len(items)}
    row = {"output": output, "error": None} if items else {"error": "no such user"}
    return json.dumps({"input": {"userId": str(user)}, **row}) + "\n"


SHAPES = {
    "row order": "user_id,item_id\n1,30\n2,10\n1,10\n3,\n1,20\n",
    "rank": "user_id,item_id,rank,score\n1,20,10,9\n1,30,1,0\n2,10,1,0\n3,,,\n1,10,2,5\n",
    "score": "user_id,item_id,score\n1,20,-1\n1,30,1.00000002\n2,10,0\n3,,\n1,10,1.00000001\n",
    "decimal commas": "user_id;item_id;score\n1;20;0,125\n1;30;1,250\n2;10;0\n3;;\n1;10;0,5\n",
    "json text": 'user_id,items\n1,"[""30"", ""10"", ""20""]"\n2,"[""10""]"\n3,[]\n',
    "python text": "user_id,recs\n1,\"['30', '10', '20']\"\n2,['10']\n3,\n",
    "numpy text": 'user_id,recs\n1,"[30 10\n 20]"\n2,[10]\n3,[]\n',
    "numpy scalars": 'user_id,recs\n1,"[np.int64(30), np.int64(10), 20]"\n2,[10]\n3,[]\n',
    "pairs": 'user,recs\n1,"[(30, 0.9), (10, 0.5), (20, 0.1)]"\n2,"[(10, 1.0)]"\n3,[]\n',
    "spark rows": (
        'user,recommendations\n1,"[Row(item=30, rating=2.0), Row(item=10, rating=1.0), '
        'Row(item=20, rating=0.5)]"\n2,"[Row(item=10, rating=1.0)]"\n3,[]\n'
    ),
    "unnamed list": 'user_id,picks_for_you\n1,"[30, 10, 20]"\n2,[10]\n3,[]\n',
    "bare list": '1,"[30, 10, 20]"\n2,[10]\n3,[]\n',
    "joined by bars": "user_id,items\n1,30|10|20\n2,10\n3,\n",
    "joined by spaces": "customer_id,prediction\n1,30 10 20\n2,10\n3,\n",
    "wide": "user_id,item_1,item_10,item_2\n1,30,20.0,10\n2,10,,\n3,,,\n",
    "wide, short rows": "user_id,rec1,rec2,rec3\n2,10\n1,30,10,20\n3\n",
    "wide from R": "user_id,1,2,3\n1,30,10,20\n2,10,NA,NA\n3,NA,NA,NA\n",
    "json pairs": "".join(
        json.dumps({"user": user, "recs": [[item, 0.5] for item in items]}) + "\n"
        for user, items in enumerate(LISTS, 1)
    ),
    "json ranks": "".join(
        json.dumps(
            {"user": user, "recs": [{"id": i, "rank": r} for r, i in enumerate(items)][::-1]}
        )
        + "\n"
        for user, items in enumerate(LISTS, 1)
    ),
    "personalize": "".join(map(personalize, [1, 2, 3], LISTS)),
}


def read_recommendations(table):
    found, source = spool_recommendations(table)
    return Recommendations(found.loaded(), found.failed), source


@pytest.mark.parametrize("shape", SHAPES)
def test_shapes_in_text(shape, file, labelled):
    found, source = read_recommendations(file(SHAPES[shape]))
    assert labelled(found.lists) == EXPECTED
    assert source.skipped == {}


def test_spark_als_output(tmp_path, labelled):
    entries = [[{"movieId": item, "rating": item / 4} for item in items] for items in LISTS]
    pl.DataFrame({"userId": [1, 2, 3], "recommendations": entries}).write_parquet(tmp_path / "p")
    lists = read_recommendations(tmp_path)[0].lists
    assert labelled(lists) == EXPECTED
    assert lists.lists.scores.tolist() == [7.5, 2.5, 5, 2.5]


def test_fixed_length_arrays_of_items_and_scores(labelled):
    frame = pl.DataFrame({"user_id": [1], "items": np.array([[3, 1]]), "scores": np.ones((1, 2))})
    lists = read_recommendations(frame)[0].lists
    assert (labelled(lists), lists.lists.scores.tolist()) == ({"1": ["3", "1"]}, [1, 1])


def test_frames_of_lists_and_of_slots(labelled):
    listed = pl.DataFrame({"user_id": [1, 2, 3], "items": LISTS})
    wide = listed.select(
        "user_id", **{f"item_{n}": pl.col("items").list.get(n, null_on_oob=True) for n in range(3)}
    )
    for frame in (listed, listed.to_pandas(), wide, wide.to_pandas()):
        lists = read_recommendations(frame)[0].lists
        assert labelled(lists) == EXPECTED
        assert lists.items.numeric


@given(st.data(), st.sampled_from(["rank", "score"]), st.booleans())
def test_order_matches_a_plain_sort(labelled, data, key, placing):
    keys = data.draw(
        st.permutations(range(40)) | st.lists(st.integers(-2, 24).map(lambda n: n / 2), min_size=1)
    )
    rows = [(1, item, float(value)) for item, value in enumerate(keys)]
    sign = 1 if key == "rank" else -1
    expected = sorted(rows, key=lambda row: (sign * row[2], str(row[1])))
    frame = pl.DataFrame(rows, ["user_id", "item_id", key], orient="row")
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(sorting, "_WORTH_PLACING", 0 if placing else np.inf)
        lists = read_recommendations(frame.with_columns(score=key))[0].lists
    assert labelled(lists) == {"1": [str(row[1]) for row in expected]}
    assert lists.lists.scores.tolist() == [row[2] for row in expected]


def test_scores_stay_with_their_items_across_batches_and_blocks(monkeypatch, labelled):
    monkeypatch.setattr(opening, "BATCH_ROWS", 2)
    monkeypatch.setattr(buckets, "_ENTRIES", (1, 1))
    rows = [(1, 5, 2.0), (1, 5, 3.0), (2, 6, 1 + 1e-9), (2, 7, 1 + 2e-9), (3, 8, 0.5)]
    frame = pl.DataFrame(rows, ["user_id", "item_id", "score"], orient="row")
    lists = read_recommendations(frame)[0].lists
    assert labelled(lists) == {"1": ["5"], "2": ["7", "6"], "3": ["8"]}
    assert lists.lists.scores.tolist() == [3, 1, 1, 0.5]


def test_a_frame_is_left_as_it_was():
    frame = pl.DataFrame({"user_id": [1, 1], "item_id": [1, 2], "score": np.float32([1, 2])})
    read_recommendations(frame)
    assert frame["score"].to_list() == [1, 2]


def test_outages_repeats_and_blank_rows_are_counted(file, labelled):
    path = file("user_id,item_id,request_failed\n1,5,0\n1,5,0\n1,,0\n2,,true\n3,,\n,5,0\n")
    found, source = read_recommendations(path)
    assert labelled(found.lists) == {"1": ["5"], "2": [], "3": []}
    assert found.failed.labels.to_list() == ["2"]
    assert sorted(source.skipped.values()) == [1, 1, 1]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("user_id,item_id,rank\n1,2,first\n", "'first' in column 'rank' is not a number"),
        ("user_id,item_id,rank\n1,2,1\n1,3,\n", "no value in column 'rank'"),
        ('user_id,item_id,score\n1,2,"1,250"\n1,3,900\n', "decimal comma or a thousands"),
        ("user_id,items\n1,[2]\n1,[3]\n", "user '1' has 2 lists"),
        ("user_id,items\n1,[1 2 ... 8 9]\n", "cut short"),
        ('user_id,items,scores\n1,"[1, 2]",[0.5]\n', "differ in length"),
        ("1,5,6,7,8,9\n2,5,6,7,8,9\n", "add a header"),
        ("user_id,items\n" + "".join(f"{n},[1]\n" for n in range(2000)) + "x,oops\n", "not a list"),
    ],
    ids=lambda value: value[:30],
)
def test_doubtful_lists_are_refused(content, cause, file, refusal):
    assert cause in refusal(read_recommendations, file(content))


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        ("item_id\n3\n1\n", [["3", "1"]]),
        ("3\n1\n", [["3", "1"]]),
        ('[\n 3,\n "1"\n]\n', [["3", "1"]]),
        ("rank,item_id\n2,1\n1,3\n", [["3", "1"]]),
        ("item_1,item_2\n3,1\n1,2\n", [["3", "1"], ["1", "2"]]),
        ("user_id,item_id\na,3\na,1\nb,\n", [["3", "1"], []]),
        ("user_id,item_id,request_failed\na,3,false\nb,,true\n", [["3"]]),
    ],
)
def test_cold_start_lists(content, expected, file, labelled):
    assert list(labelled(read_cold_start(file(content))[0]).values()) == expected


@pytest.mark.parametrize("kind", [list, np.array, pl.Series])
def test_a_plain_cold_start_list(kind, labelled):
    assert list(labelled(read_cold_start(kind([3, 1]))[0]).values()) == [["3", "1"]]


def test_a_cold_start_list_on_one_line_is_not_taken_for_an_account(file, refusal):
    assert "one item a line" in refusal(read_cold_start, file("3,1,2\n"))


def test_a_workbook_keeps_tiny_scores_apart(tmp_path, labelled):
    frame = pl.DataFrame({"user_id": 1, "item_id": [1, 2], "score": [1e-12, 2e-12]})
    frame.write_excel(tmp_path / "book.xlsx")
    assert labelled(read_recommendations(tmp_path / "book.xlsx")[0].lists) == {"1": ["2", "1"]}
