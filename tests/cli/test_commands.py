import json
import subprocess
import sys

import polars as pl
import pytest
from systems import world

import recaudit
from recaudit.cli.main import run


def write(folder, inputs):
    """The arguments of ``audit`` for these frames, saved as CSV files."""
    arguments = []
    for name, value in inputs.items():
        path = folder / f"{name}.csv"
        frame = pl.DataFrame({"item_id": value}) if isinstance(value, list) else value
        path.write_text(value) if isinstance(value, str) else frame.write_csv(path)
        arguments += [f"--{name.replace('_', '-')}", str(path)]
    return arguments


@pytest.mark.parametrize(
    ("users", "system", "verdict", "status"),
    [
        (1200, "fallback", "fail", 1),
        (4000, "leak_free", "pass", 0),
        (200, "leak_free", "inconclusive", 3),
    ],
)
def test_gate_statuses(tmp_path, capsys, users, system, verdict, status):
    files = write(tmp_path, getattr(world(users), system)())
    arguments = ["audit", *files, "--out", str(tmp_path / "out"), "--label", "Shop"]
    assert run([*arguments, "--markdown", str(tmp_path / "summary.md")]) == 0
    assert verdict in capsys.readouterr().out.lower()
    assert verdict in (tmp_path / "summary.md").read_text().lower()
    assert run([*arguments, "--gate"]) == status
    report = json.loads((tmp_path / "out" / "report.json").read_text())
    assert (report["verdict"], report["label"]) == (verdict, "Shop")


BAD_INPUTS = {
    "empty file": ("histories", lambda frame: "", "histories.csv"),
    "header only": ("recommendations", lambda frame: frame.clear(), "recommendations.csv"),
    "missing column": ("histories", lambda frame: frame.drop("item_id"), "histories.csv"),
    "no non-members": ("members", lambda f: f.with_columns(is_member=True), "no non-members"),
    "no members": ("members", lambda f: f.with_columns(is_member=False), "no members"),
    "one user": ("members", lambda frame: frame.head(1), "only one user"),
    "no shared items": (
        "auxiliary",
        lambda frame: frame.with_columns(pl.col("item_id") + 10**6),
        "auxiliary.csv",
    ),
    "NaN vectors": (
        "item_vectors",
        lambda _: "item_id,x,y\n1,0.5,NaN\n2,1,2\n",
        "item_vectors.csv",
    ),
}


@pytest.mark.parametrize("problem", BAD_INPUTS)
def test_bad_input_gets_one_line_and_leaves_nothing(tmp_path, capsys, problem):
    table, spoil, named = BAD_INPUTS[problem]
    inputs = world(200).fallback()
    files = write(tmp_path, inputs | {table: spoil(inputs.get(table))})
    before = set(tmp_path.iterdir())
    assert run(["audit", *files, "--out", str(tmp_path / "out")]) == 2
    (line,) = capsys.readouterr().err.splitlines()
    assert named in line
    assert set(tmp_path.iterdir()) == before


def test_unwritable_output(tmp_path, capsys):
    files = write(tmp_path, world(200).fallback())
    assert run(["audit", *files, "--out", str(tmp_path / "members.csv" / "out")]) == 2
    assert "cannot be written" in capsys.readouterr().err


def test_infer_and_split_write_their_files(tmp_path, capsys):
    inputs = world(200).fallback()
    del inputs["members"]
    assert run(["infer", *write(tmp_path, inputs), "--out", str(tmp_path / "scores.csv")]) == 0
    assert len(pl.read_csv(tmp_path / "scores.csv")) == 200
    assert run(["split", str(tmp_path / "histories.csv"), "--out", str(tmp_path / "parts")]) == 0
    assert "120 members; 40 non-members" in capsys.readouterr().out


@pytest.mark.parametrize("failure", [ZeroDivisionError("two\nlines"), KeyboardInterrupt()])
def test_other_failures_exit_4_and_never_look_like_a_verdict(monkeypatch, capsys, failure):
    def broken(**options):
        raise failure

    monkeypatch.setattr(recaudit, "demo", broken)
    assert run(["demo", "--out", "unused", "--gate"]) == 4
    assert len(capsys.readouterr().err.strip().splitlines()) == 1


def test_usage_errors_exit_2():
    assert run(["audit", "--no-such-option"]) == 2


def test_help_imports_no_numerical_library():
    script = "import sys, recaudit.cli.main as m; m.run(['--help']); print(sorted(sys.modules))"
    shown = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True).stdout
    assert "simulate" in shown
    assert "'numpy'" not in shown
    assert "'polars'" not in shown
