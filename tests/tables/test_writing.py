import csv

import polars as pl
import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from recaudit.errors import InputError
from recaudit.tables import check_writable, read_user_ids, staged, write_table

AWKWARD = ["=1+1", "'=1+1", "+1", "-x", "-5", "@a", "<script>", "a/b?c", 'a,"b"', "007", "NA"]
LABELS = st.text("ab1=+-@'\",;|\t\n <é", min_size=1).filter(lambda text: text == text.strip())


@given(st.lists(LABELS, min_size=1), st.sampled_from(["csv", "tsv", "parquet"]))
@example(AWKWARD, "csv")
@example(["user_id", "user", "b"], "csv")
def test_ids_come_back_the_same(tmp_path_factory, ids, suffix):
    path = tmp_path_factory.mktemp("out") / f"ids.{suffix}"
    write_table(pl.DataFrame({"user_id": ids}).with_columns(score=-0.5), path)
    assert read_user_ids(path)[0].labels.to_list() == sorted(set(ids))


def test_no_text_cell_is_a_formula(tmp_path):
    write_table(pl.DataFrame({"user_id": AWKWARD}).with_columns(score=-0.5), tmp_path / "a.csv")
    rows = list(csv.DictReader((tmp_path / "a.csv").read_text().splitlines()))
    assert [row["user_id"] for row in rows if row["user_id"][0] in "=+-@"] == ["-5"]
    assert {row["score"] for row in rows} == {"-0.5"}


def test_a_failure_leaves_nothing(tmp_path):
    with pytest.raises(KeyboardInterrupt), staged(tmp_path / "new/out") as folder:
        (folder / "first").write_text("done")
        raise KeyboardInterrupt
    assert list(tmp_path.iterdir()) == []


def test_success_replaces_outputs_and_keeps_other_files(tmp_path, file):
    file("old", "report"), file("mine", "notes")
    with staged(tmp_path) as folder:
        (folder / "report").write_text("new")
    assert {p.name: p.read_text() for p in tmp_path.iterdir()} == {"report": "new", "notes": "mine"}


def test_unwritable_outputs(tmp_path, file, refusal):
    blocker = file("", "blocker")
    assert "cannot be written" in refusal(check_writable, blocker / "out.csv")
    assert "is a file" in refusal(lambda path: staged(path).__enter__(), blocker)
    with pytest.raises(InputError, match=r"\.csv or \.parquet"):
        write_table(pl.DataFrame({"a": [1]}), tmp_path / "out.xlsx")
    assert list(tmp_path.iterdir()) == [blocker]
