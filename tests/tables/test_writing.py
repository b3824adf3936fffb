import csv
from contextlib import nullcontext

import polars as pl
import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from recaudit.errors import InputError
from recaudit.tables import (
    check_outputs,
    check_table_path,
    check_writable,
    read_user_ids,
    write_files,
)

AWKWARD = ["=1+1", "'=1+1", "+1", "-x", "-5", "@a", "<script>", "a/b?c", 'a,"b"', "007", "NA"]
LABELS = st.text("ab1=+-@'\",;|\t\n <é", min_size=1).filter(lambda text: text == text.strip())


@given(st.lists(LABELS, min_size=1), st.sampled_from(["csv", "tsv", "parquet"]))
@example(AWKWARD, "csv")
@example(["user_id", "user", "b"], "csv")
def test_ids_come_back_the_same(tmp_path_factory, ids, suffix):
    path = tmp_path_factory.mktemp("out") / f"ids.{suffix}"
    write_files({path: pl.DataFrame({"user_id": ids}).with_columns(score=-0.5)})
    assert read_user_ids(path)[0].labels.to_list() == sorted(set(ids))


def test_no_text_cell_is_a_formula(tmp_path):
    write_files({tmp_path / "a.csv": pl.DataFrame({"user_id": AWKWARD}).with_columns(score=-0.5)})
    rows = list(csv.DictReader((tmp_path / "a.csv").read_text().splitlines()))
    assert [row["user_id"] for row in rows if row["user_id"][0] in "=+-@"] == ["-5"]
    assert {row["score"] for row in rows} == {"-0.5"}


def test_a_failure_leaves_nothing(tmp_path):
    broken = pl.LazyFrame({"a": ["x"]}).cast(pl.Int64)
    with pytest.raises(pl.exceptions.InvalidOperationError):
        write_files({tmp_path / "new/first": b"done", tmp_path / "new/second.parquet": broken})
    assert list(tmp_path.iterdir()) == []


@pytest.mark.parametrize("can_link", [True, False])
def test_success_replaces_outputs_with_their_mode_and_keeps_other_files(
    tmp_path, file, monkeypatch, can_link
):
    if not can_link:
        monkeypatch.setattr("recaudit.tables.files.OPEN_FILES", tmp_path / "absent")
    file("old", "report").chmod(0o600), file("mine", "notes")
    write_files({tmp_path / "report": b"new", tmp_path / "other": b"too"})
    contents = {path.name: path.read_text() for path in tmp_path.iterdir()}
    assert contents == {"report": "new", "notes": "mine", "other": "too"}
    assert (tmp_path / "report").stat().st_mode & 0o777 == 0o600
    assert (tmp_path / "other").stat().st_mode == (tmp_path / "notes").stat().st_mode


def test_unwritable_outputs(tmp_path, file, refusal):
    blocker = file("", "blocker")
    assert "cannot be written" in refusal(check_writable, blocker / "out")
    assert "is a file" in refusal(check_writable, blocker)
    with pytest.raises(InputError, match=r"\.csv or \.parquet"):
        check_table_path(tmp_path / "out.xlsx")
    assert list(tmp_path.iterdir()) == [blocker]


@pytest.mark.parametrize(
    ("table", "output", "is_refused"),
    [
        ("g", "g/a.csv", True),
        ("g", "g/new/b.csv", True),
        ("link", "g/new.csv", True),
        ("g/*.csv", "g/a.csv", True),
        ("g/*.csv", "link/new.csv", True),
        ("g/**/*.csv", "g/new.csv", True),
        ("g/**/*.csv", "g/x/y/new.csv", True),
        ("*/a.csv", "g/../g/a.csv", True),
        ("g/a.csv", "link/a.csv", True),
        ("g/a.csv", "g/b.csv", False),
        ("g/a*.csv", "g/b.csv", False),
        ("g/*.csv", "g/out/b.csv", False),
        ("g", "g/_out/b.csv", False),
        ("g", "gg/a.csv", False),
    ],
)
def test_an_output_neither_replaces_an_input_nor_joins_one(
    tmp_path, file, table, output, is_refused
):
    (tmp_path / "link").symlink_to(file("", "g/a.csv").parent)
    with pytest.raises(InputError, match="input") if is_refused else nullcontext():
        check_outputs([tmp_path / output], [tmp_path / table])
