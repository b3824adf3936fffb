"""With the limits lowered, small tables take the path of large ones."""

import tempfile

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from systems import world

import recaudit
from recaudit.tables import buckets, opening, spool, spool_histories, spool_recommendations

users = st.sampled_from([None, "", "1", " 1", "2", "10", "30", "a", "b"])
items = st.sampled_from([None, *range(6), 70_000])
rows = st.lists(st.tuples(users, items, st.sampled_from([0, 1, 2, 300, -1, 0.5])), max_size=40)


def lower_limits(patch, memory=0, batch=3, bucket=4):
    patch.setattr(spool, "MEMORY_BYTES", memory)
    patch.setattr(opening, "BATCH_ROWS", batch)
    patch.setattr(buckets, "_ENTRIES", (bucket, bucket))


def plainly(rows, order):
    lists = {user.strip(): {} for user, _, _ in rows if user}
    for user, item, value in sorted(rows, key=order):
        if user and item is not None:
            lists[user.strip()].setdefault(str(item), value)
    return lists


def frame_of(rows, name):
    schema = {"user_id": pl.String, "item_id": pl.Int64, name: pl.Float64}
    return pl.DataFrame(rows, schema, orient="row")


@given(rows, st.sampled_from([0, 40, 10**6]), st.sampled_from(["score", "other"]))
def test_lists_match_a_plain_working(labelled, rows, memory, column):
    rows = [*rows, ("2", 1, 1)]
    expected = plainly(rows, lambda row: (-row[2], str(row[1])) if column == "score" else 0)
    with pytest.MonkeyPatch.context() as patch:
        lower_limits(patch, memory)
        found, source = spool_recommendations(frame_of(rows, column))
    assert labelled(found.loaded()) == {user: list(listed) for user, listed in expected.items()}
    assert set(found.items.labels) == set().union(*expected.values())
    assert found.item_counts().tolist() == found.loaded().item_counts().tolist()
    if column == "score":
        scores = [score for user in sorted(expected) for score in expected[user].values()]
        assert found.loaded().lists.scores.tolist() == scores
    refusals = sum(bool(user) and not expected[user.strip()] for user, _, _ in rows)
    assert sum(map(len, expected.values())) + refusals + sum(source.skipped.values()) == len(rows)


@given(rows, st.data())
def test_any_users_histories_can_be_fetched_from_disk(rows, data):
    rows = [*rows, ("2", 1, 1)]
    every = plainly(rows, lambda row: (row[2], str(row[1])))
    expected = [every[user] for user in sorted(every) if every[user]]
    with pytest.MonkeyPatch.context() as patch:
        lower_limits(patch)
        found = spool_histories(frame_of(rows, "timestamp"))[0]
    picks = data.draw(st.lists(st.integers(-1, len(expected) - 1)))
    fetched = found.rows(np.array(picks, int))
    labels = [found.items.labels.gather(fetched[row]).to_list() for row in range(len(picks))]
    assert labels == [list([*expected, {}][pick]) for pick in picks]
    assert found.times[:, 0].tolist() == [min(times.values()) for times in expected]


def test_timed_lists_of_one_user_are_merged_across_batches(monkeypatch, labelled):
    lower_limits(monkeypatch, batch=64)
    frame = pl.DataFrame(
        {"user": [2, 1, None, 3, 2], "items": [[5, 4], [6], [7], [], [9]], "time": [8, 1, 1, 1, 3]}
    )
    found, source = spool_histories(frame)
    assert labelled(found.loaded()) == {"1": ["6"], "2": ["9", "4", "5"]}
    assert found.times[:, 0].tolist() == [1, 3]
    assert source.skipped == {"rows without a user": 1, "rows without an item": 1}


def test_an_audit_from_disk_gives_the_same_report_and_leaves_no_file(monkeypatch, tmp_path):
    inputs = world().fallback()
    inputs["recommendations"] = inputs["recommendations"].sample(fraction=1, shuffle=True, seed=0)
    in_memory = recaudit.audit(**inputs)
    lower_limits(monkeypatch, batch=5_000, bucket=7_000)
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    held = spool_histories(inputs["histories"])[0]
    assert len(held.blocks) > 1
    assert not list(tmp_path.iterdir())
    assert recaudit.audit(**inputs).to_json() == in_memory.to_json()


def test_no_room_for_temporary_files_is_explained(monkeypatch, tmp_path):
    lower_limits(monkeypatch)
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path / "absent"))
    with pytest.raises(recaudit.RecauditError, match="TMPDIR"):
        spool_histories(pl.DataFrame({"user_id": [1], "item_id": [1]}))
