"""No command loses a file, or leaves a copy of the data behind."""

import gzip
import os
import signal
import subprocess
import sys

import polars as pl
import pytest

import recaudit
from recaudit.experiments.shop import synthetic_shop

SHOP = synthetic_shop(500, 200)


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def split_after(setup, source, out, **environment):
    code = f"{setup}\nfrom recaudit.cli.main import main; main()"
    command = [sys.executable, "-B", "-c", code, "split", source, "--out", out]
    return subprocess.run(command, capture_output=True, text=True, env=os.environ | environment)


@pytest.mark.parametrize(
    "command",
    [
        lambda file: recaudit.split(file, out=file.parent),
        lambda file: recaudit.split(file.parent, out=file.parent),
        lambda file: recaudit.split(file.parent / "*.parquet", out=file.parent),
        lambda file: recaudit.split(f"~/{file.name}", out=file.parent),
        lambda file: recaudit.split(file, out="~"),
        lambda file: recaudit.simulate(file, out=file.parent),
        lambda file: recaudit.simulate(SHOP, erased=file, out=file.parent),
        lambda file: recaudit.simulate(file, markdown=file),
        lambda file: recaudit.infer(histories=file, recommendations=SHOP, out=file),
        lambda file: recaudit.infer(histories=file.parent, recommendations=SHOP, out=file),
        lambda file: recaudit.audit(histories=file, recommendations=SHOP, user_scores=file),
        lambda file: recaudit.audit(histories=SHOP, recommendations=file, markdown=file),
        lambda file: recaudit.collect(target=list, histories=file.parent, out=file.parent),
    ],
)
def test_no_command_writes_over_its_input(tmp_path, monkeypatch, command):
    monkeypatch.setenv("HOME", str(tmp_path))
    SHOP.write_parquet(file := tmp_path / "histories.parquet")
    before = contents(tmp_path)
    with pytest.raises(recaudit.InputError, match=r"is (an input|among the inputs)"):
        command(file)
    assert contents(tmp_path) == before


def test_files_that_another_command_or_the_owner_wrote_are_not_replaced(tmp_path):
    recaudit.split(SHOP, out=tmp_path / "split")
    SHOP.write_parquet(tmp_path / "train.parquet")
    before = contents(tmp_path)
    for command, out in (recaudit.simulate, tmp_path / "split"), (recaudit.split, tmp_path):
        with pytest.raises(recaudit.InputError, match="not from an earlier run"):
            command(SHOP, out=out)
    assert contents(tmp_path) == before


def test_a_link_is_written_through_and_a_pipe_is_refused(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    inputs = {"histories": SHOP, "recommendations": SHOP, "dimensions": 5}
    (tmp_path / "link.csv").symlink_to("real.csv")
    scores = recaudit.infer(**inputs, out="~/link.csv")
    assert (tmp_path / "link.csv").is_symlink()
    assert len(pl.read_csv(tmp_path / "real.csv")) == len(scores)
    os.mkfifo(tmp_path / "pipe.csv")
    with pytest.raises(recaudit.InputError, match="a pipe"):
        recaudit.infer(**inputs, out=tmp_path / "pipe.csv")


def test_a_kill_while_writing_leaves_no_copy_of_the_data(tmp_path):
    (tmp_path / "temporary").mkdir()
    (source := tmp_path / "rows.csv.gz").write_bytes(gzip.compress(SHOP.write_csv().encode()))
    kill_after_a_file = (
        "import os, polars as pl; sink = pl.LazyFrame.sink_parquet\n"
        "pl.LazyFrame.sink_parquet = lambda *a, **k: (sink(*a, **k), os.kill(os.getpid(), 9))"
    )
    run = split_after(
        kill_after_a_file, source, tmp_path / "out", TMPDIR=str(tmp_path / "temporary")
    )
    assert run.returncode == -signal.SIGKILL
    assert list(contents(tmp_path)) == [source]


def test_a_full_disk_is_not_blamed_on_the_input(tmp_path):
    SHOP.write_parquet(source := tmp_path / "rows.parquet")
    recaudit.split(source)  # So that the kernels are compiled and kept.
    limit = "import resource; resource.setrlimit(resource.RLIMIT_FSIZE, (10_000, 10_000))"
    run = split_after(limit, source, tmp_path / "out")
    assert run.returncode == 2
    assert "train.parquet: cannot be written" in run.stderr
    assert list(contents(tmp_path)) == [source]


def test_a_holdout_that_is_cut_short_is_explained(tmp_path):
    SHOP.write_parquet(source := tmp_path / "rows.parquet")
    said = split_after("", source, tmp_path / "out").stderr
    assert "100 non-members and not 5,000" in said
    assert "can hardly pass" in said
