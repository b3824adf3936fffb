"""Running in somebody else's environment: read-only, without PyArrow, or after a fork."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import recaudit

INFER = """
import polars as pl
rows = pl.DataFrame({"user_id": [1, 1, 2, 2], "item_id": [1, 2, 2, 3]})
def infer():
    import recaudit
    return len(recaudit.infer(histories=rows, recommendations=rows, cold_start=[2], dimensions=2))
"""


def output_of(script, **options):
    done = subprocess.run(
        [sys.executable, "-c", script], capture_output=True, text=True, timeout=120, **options
    )
    assert done.returncode == 0, done.stderr
    return done.stdout.strip()


def test_with_a_read_only_package_and_home(tmp_path):
    """Files stand where folders would have to be made, which stops root too."""
    package = Path(recaudit.__file__).parent
    shutil.copytree(package, tmp_path / "recaudit", ignore=shutil.ignore_patterns("__pycache__"))
    for module in tmp_path.rglob("__init__.py"):
        module.with_name("__pycache__").touch()
    (tmp_path / "home").touch()
    kept = {name: value for name, value in os.environ.items() if "CACHE" not in name}
    environment = kept | {"HOME": str(tmp_path / "home"), "PYTHONPATH": str(tmp_path)}
    script = f"{INFER}import recaudit; print(infer(), recaudit.__file__)"
    assert output_of(script, env=environment) == f"2 {tmp_path / 'recaudit' / '__init__.py'}"
    assert not list(tmp_path.rglob("*.nbi"))


@pytest.mark.skipif(not hasattr(os, "fork"), reason="There is no fork here.")
@pytest.mark.parametrize(
    ("before", "expected"),
    [("", "2"), ("infer()", "spawn"), ("rows.lazy().group_by('user_id').len().collect()", "spawn")],
)
def test_after_a_fork_a_call_works_or_says_why_not(before, expected):
    script = f"""{INFER}{before}
import os
if os.fork() == 0:
    try:
        print(infer(), flush=True)
    except Exception as error:
        print(error, flush=True)
    os._exit(0)
os.wait()
"""
    assert expected in output_of(script)


@pytest.mark.skipif(sys.platform != "linux", reason="Only Linux says that a process was forked.")
def test_models_train_after_a_fork_from_a_process_that_had_trained_its_own():
    script = """
import implicit, os, scipy.sparse, signal, torch
(torch.rand(999, 999) @ torch.rand(999, 999)).exp()
plays = scipy.sparse.random(300, 300, 0.1, "csr")
implicit.als.AlternatingLeastSquares(8, num_threads=2).fit(plays, show_progress=False)
if os.fork() == 0:
    signal.alarm(100)
    import recaudit
    from recaudit.experiments.shop import synthetic_shop
    for model in "als", "gru4rec":
        shop = synthetic_shop(240, 200)
        print(recaudit.simulate(shop, model=model, attacks="affinity").scope, flush=True)
    os._exit(0)
os.wait()
"""
    assert output_of(script, env=os.environ | {"OMP_NUM_THREADS": "2"}).split() == ["lists"] * 2


def test_pandas_frames_and_workbooks_are_read_without_pyarrow(tmp_path):
    script = """
import sys
class Absent:
    def find_spec(self, name, *others):
        if name == "pyarrow":
            raise ModuleNotFoundError(name)
sys.meta_path.insert(0, Absent())
import pandas as pd, polars as pl, recaudit
times = pd.date_range("2024-01-01", periods=10, tz="Europe/Paris")
frame = pd.DataFrame({
    "user_id": pd.Series(list("abcdefghi") + [None], dtype="string"),
    "item_id": pd.Categorical([7, 8] * 5),
    "timestamp": times,
    "rating": pd.Series([None, *range(9)], dtype="Int64"),
    "note": list("abcdefghij"),
})
train = recaudit.split(frame).train
print(train.dtypes[3].is_integer(), train.dtypes[2].is_temporal(), train.height)
pl.DataFrame({"user_id": range(10), "item_id": range(10)}).write_excel("book.xlsx")
print(recaudit.split("book.xlsx").train.height)
"""
    assert output_of(script, cwd=tmp_path).split() == ["True", "True", "7", "6"]
