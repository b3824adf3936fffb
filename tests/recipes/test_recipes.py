"""The recipes in docs/recipes.md, run as they are written."""

import json
import os
import re
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import polars as pl
import pytest

import recaudit

ROOT = Path(__file__).parents[2]
RECIPES = ROOT / "examples" / "recipes"


@pytest.fixture
def movielens(data_dir, tmp_path):
    (tmp_path / "ratings.parquet").symlink_to(data_dir / "ml-1m" / "interactions.parquet")


def shop_events(users):
    """Eight items a user, from one of ten overlapping ranges."""
    random = np.random.default_rng(0)
    items = random.random((users, 40)).argsort()[:, :8] + 20 * random.integers(10, size=(users, 1))
    return pl.DataFrame({"user_id": np.arange(users).repeat(8), "item_id": items.ravel()})


def outcome(folder):
    report = json.loads((folder / "report.json").read_text())
    return report["verdict"], report["scope"], report


@pytest.mark.parametrize("recipe", sorted(RECIPES.glob("*.py")), ids=lambda path: path.stem)
def test_a_recipe_is_short_and_is_the_one_in_the_manual(recipe):
    text = recipe.read_text()
    assert len([line for line in text.splitlines() if line]) <= 10
    assert f"```python\n{text}```" in (ROOT / "docs" / "recipes.md").read_text()


def test_implicit_als(movielens, run, tmp_path):
    pytest.importorskip("implicit")
    run(sys.executable, RECIPES / "implicit_als.py")
    _, scope, report = outcome(tmp_path / "audit")
    assert scope == "queries"
    assert report["attacks"]["response"]["auc"]["value"] == 0.5  # Everyone is served.


@pytest.mark.parametrize(
    ("library", "recipe"), [("lenskit", "lenskit_pipeline"), ("rectools", "rectools_model")]
)
def test_a_model_that_has_nothing_for_strangers_fails(
    movielens, python_with, run, tmp_path, library, recipe
):
    run(python_with(library), RECIPES / f"{recipe}.py")
    verdict, scope, report = outcome(tmp_path / "audit")
    assert (verdict, scope) == ("fail", "lists")
    assert report["attacks"]["response"]["auc"]["value"] == 1


@contextmanager
def cornac_server(python, model):
    settings = {"MODEL_PATH": str(model), "MODEL_CLASS": "cornac.models.BPR"}
    command = [python, "-m", "flask", "--app", "cornac.serving.app", "run"]
    log = model.parent / "server.log"
    with (
        log.open("w") as output,
        subprocess.Popen(
            [*command, "--host", "127.0.0.1", "--port", "0"],
            env=os.environ | settings,
            stdout=output,
            stderr=output,
        ) as server,
    ):
        try:
            while not (found := re.search(r"(http://127\.0\.0\.1:\d+)\n", log.read_text())):
                with pytest.raises(subprocess.TimeoutExpired):
                    server.wait(0.1)
            yield found[1]
        finally:
            server.kill()


def test_cornac_in_process_and_through_its_own_server(python_with, run, tmp_path, monkeypatch):
    shop_events(1000).write_parquet(tmp_path / "ratings.parquet")
    run(python_with("cornac"), RECIPES / "cornac_model.py")
    assert outcome(tmp_path / "audit")[:2] == ("fail", "lists")

    files = {name: tmp_path / "split" / f"{name}.parquet" for name in ("histories", "members")}
    with cornac_server(python_with("cornac"), tmp_path / "model" / "BPR") as url:
        monkeypatch.setenv("CORNAC_URL", url)
        target = ROOT / "examples" / "targets" / "cornac.toml"
        report = recaudit.audit(target=target, **files, sample=150)
    assert (report.verdict, report.scope) == ("fail", "lists")
    assert report.attacks["response"].auc.value == 1


def test_any_function(run, tmp_path):
    shop_events(1000).write_parquet(tmp_path / "ratings.parquet")
    run(sys.executable, RECIPES / "any_function.py")
    verdict, scope, _ = outcome(tmp_path / "audit")
    assert scope == "queries"
    assert verdict != "fail"


def test_a_trained_model_with_nightly_lists_and_a_fallback(run, tmp_path):
    events = shop_events(1000)
    is_known = pl.col("user_id") < 600
    day = pl.when(is_known).then(pl.date(2024, 2, 1)).otherwise(pl.date(2024, 3, 2))
    events.with_columns(timestamp=day).write_parquet(tmp_path / "events.parquet")
    nightly = events.filter(is_known).with_columns(pl.col("item_id") + 1)
    nightly.write_csv(tmp_path / "nightly.csv")
    pl.DataFrame({"item_id": range(0, 200, 25)}).write_csv(tmp_path / "fallback.csv")
    run(sys.executable, RECIPES / "already_trained.py")
    verdict, _, report = outcome(tmp_path / "audit")
    assert verdict == "fail"
    assert report["users"] == {"members": 600, "non_members": 400}
    assert "popular-fallback" in [finding["code"] for finding in report["findings"]]


def test_collected_files_of_a_sample_give_the_audit_of_the_target(tmp_path):
    inputs = {"histories": shop_events(1000), "members": list(range(0, 1000, 2))}

    def recommend(user_id):
        return [user_id % 200, 7] if user_id in inputs["members"] else [1, 2, 3]

    recaudit.collect(target=recommend, **inputs, sample=150, out=tmp_path)
    from_files = recaudit.audit(
        recommendations=tmp_path / "recommendations.parquet",
        cold_start=tmp_path / "cold-start.parquet",
        **inputs,
    )
    direct = recaudit.audit(target=recommend, **inputs, sample=150)
    assert (from_files.users.members, from_files.users.non_members) == (150, 150)
    assert from_files.verdict == direct.verdict == "fail"
