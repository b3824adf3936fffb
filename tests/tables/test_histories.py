from datetime import UTC, date, datetime

import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from recaudit.errors import InputError
from recaudit.tables import parse_time, read_friends, read_histories

NOON = datetime(2024, 1, 31, 12, tzinfo=UTC).timestamp()
MIDNIGHT = NOON - 12 * 3600


@given(
    st.lists(st.tuples(st.integers(0, 2), st.integers(0, 30), st.integers(0, 9)), min_size=1),
    st.sampled_from(["timestamp", "position"]),
    st.booleans(),
)
def test_order_matches_a_plain_sort(labelled, rows, key, keep_repeats):
    expected = {}
    for user, item, _ in sorted(rows, key=lambda row: (row[2], str(row[1]))):
        if keep_repeats or str(item) not in expected.get(str(user), []):
            expected.setdefault(str(user), []).append(str(item))
    frame = pl.DataFrame(rows, ["user_id", "item_id", key], orient="row")
    histories = read_histories(frame, keep_repeats=keep_repeats)[0]
    assert labelled(histories) == expected
    if key == "timestamp":
        firsts = [min(t for u, _, t in rows if u == user) for user in histories.users.ids()]
        assert histories.times[:, 0].tolist() == firsts


@pytest.mark.parametrize(
    ("spelling", "seconds"),
    [
        *[(NOON * scale, NOON) for scale in (1, 1e3, 1e6)],
        (str(int(NOON)), NOON),
        (datetime(2024, 1, 31, 12), NOON),
        (datetime(2024, 1, 31, 12, tzinfo=UTC), NOON),
        (date(2024, 1, 31), MIDNIGHT),
        ("2024-01-31T12:00:00.5Z", NOON + 0.5),
        ("2024-01-31T13:00:00+01:00", NOON),
        ("2024-01-31 12:00:00 UTC", NOON),
        ("1/31/2024 12:00 PM", NOON),
        ("31/01/24", MIDNIGHT),
        ("31.01.2024", MIDNIGHT),
        ("31-Jan-2024", MIDNIGHT),
        ("January 31, 2024", MIDNIGHT),
        (20240131, MIDNIGHT),
        ("20240131120000", NOON),
    ],
)
def test_spellings_of_a_time(spelling, seconds):
    assert parse_time(spelling) == seconds


@pytest.mark.parametrize("spelling", ["01/02/2024", "soon", "", "2024-13-45"])
def test_a_time_is_never_guessed(spelling):
    with pytest.raises(InputError, match="2024-01-31"):
        parse_time(spelling)


def dated(file, *dates):
    rows = "".join(f"1,{item},{day}\n" for item, day in zip("cba", dates, strict=False))
    return read_histories(file(f"user_id,item_id,date\n{rows}"))[0]


def test_one_clear_date_settles_the_others(file, labelled):
    histories = dated(file, "1/2/2024", "2/1/2024", "1/31/2024")
    assert labelled(histories) == {"1": ["c", "a", "b"]}
    assert histories.times[:, 0].tolist() == [parse_time("2024-01-02")]
    assert histories.time_problem is None


@pytest.mark.parametrize(
    ("dates", "ordered", "cause"),
    [
        (["1/2/2024", "2/1/2024"], False, "day/month or month/day"),
        (["11/1/2000", "11/2/2000"], True, "day/month or month/day"),
        (["13/1/2024", "1/13/2024"], False, "cannot be read"),
        (["2024-01-01", "yesterday"], False, "'yesterday'"),
        (["", ""], False, "no time"),
    ],
)
def test_doubtful_dates_are_set_aside_with_the_reason(dates, ordered, cause, file, labelled):
    histories = dated(file, *dates)
    assert histories.times is None
    assert histories.time_problem.startswith("table.csv: ")
    assert cause in histories.time_problem
    assert histories.ordered == ordered
    assert labelled(histories) == {"1": ["c", "b"] if ordered else ["b", "c"]}


def test_native_ratings_have_their_time_in_the_fourth_column(file, labelled):
    histories = read_histories(file("1::1193::5::978300760\n1::661::3::978300001\n"))[0]
    assert labelled(histories) == {"1": ["661", "1193"]}
    assert histories.times[:, 0].tolist() == [978300001]


def test_a_list_column_is_in_its_own_order(labelled):
    histories, source = read_histories(pl.DataFrame({"user": [1, 2], "history": [[3, 1, 3], []]}))
    assert labelled(histories) == {"1": ["3", "1"]}
    assert source.skipped == {"rows without an item": 1}


def test_friends(file, labelled):
    friends = read_friends(file("userID\tfriendID\n1\t3\n1\t2\n2\t1\n"))[0]
    assert labelled(friends) == {"1": ["2", "3"], "2": ["1"]}
