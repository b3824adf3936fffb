import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from recaudit.tables import open_rows


def everything(table):
    with open_rows(table) as rows:
        return rows.of_users(np.ones(len(rows.users), bool)).collect(), rows


def test_rows_keep_every_column(file):
    frame, rows = everything(file("userId,movieId,note\n2.0,007,x\n,1,y\n3,,z\n1,8,w\n"))
    assert frame.to_dict(as_series=False) == {
        "userId": [2, 1],
        "movieId": ["007", "8"],
        "note": ["x", "w"],
    }
    assert rows.users.ids().to_list() == [1, 2]
    assert rows.source.skipped == {"rows without a user": 1, "rows without an item": 1}


def test_rows_of_a_text_file_have_numbers_where_nothing_is_lost(file):
    text = "user,item,rating,count,zip,void\n1,2,4.5,3,01234,\n1,3,4,,99999,\nTotal,,all,,,\n"
    frame, _ = everything(file(text))
    assert frame.rows() == [(1, 2, 4.5, 3, "01234", None), (1, 3, 4.0, None, "99999", None)]


def test_numbers_are_found_as_people_save_them(file):
    frame, _ = everything(file("user;item;rating;count;tags\n1;2;4,5; 3;1,2\n1;3;NA;4;NA\n"))
    assert frame.rows() == [(1, 2, 4.5, 3, "1,2"), (1, 3, None, 4, "NA")]


def test_a_row_with_an_empty_list_is_counted():
    frame, rows = everything(pl.DataFrame({"user": [1, 2, 3], "items": [[4], [], None]}))
    assert (frame.rows(), rows.source.skipped) == ([(1, [4])], {"rows without an item": 2})


@pytest.mark.parametrize(
    ("spellings", "kind"),
    [
        ({None: None, " ": None, "1": "1", " 1": "1", "2": "2", "b": "b"}, pl.String),
        ({None: None, "": None, "1": "1", "2": "2"}, pl.Categorical),
        ({None: None, np.nan: None, 1.0: "1", 2.0: "2", 3.0: "3"}, pl.Float64),
        ({None: None, 1: "1", 2: "2", 3: "3"}, pl.UInt8),
    ],
)
@given(data=st.data())
def test_the_rows_of_any_users_match_a_plain_filter(spellings, kind, data):
    spelled = st.sampled_from(list(spellings.items()))
    drawn = [*data.draw(st.lists(st.tuples(spelled, spelled))), ([*spellings.items()][-1],) * 2]
    values = [(user[0], item[0], row) for row, (user, item) in enumerate(drawn)]
    table = pl.DataFrame(values, {"user": kind, "item": kind, "row": pl.Int64}, orient="row")
    usable = {row: user[1] for row, (user, item) in enumerate(drawn) if user[1] and item[1]}
    with open_rows(table) as rows:
        assert rows.users.labels.to_list() == sorted(set(usable.values()))
        chosen = np.array([data.draw(st.booleans()) for _ in rows.users.labels])
        kept = rows.of_users(chosen).collect()["row"].to_list()
    assert kept == [row for row, user in usable.items() if user in rows.users.labels.filter(chosen)]
    assert sum(rows.source.skipped.values()) == len(drawn) - len(usable)
