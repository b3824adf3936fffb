"""An owner's own systems, whose leak and quality are known by construction."""

import numpy as np
import polars as pl
import pytest

from recaudit import InputError, defend, tables
from recaudit.cli.main import run
from recaudit.experiments.defend import Comparison
from recaudit.experiments.protocol import Cohort

USERS = 1600
LAX = {"fpr": 0.05, "max_tpr": 0.25, "dimensions": 8}
HISTORIES = pl.DataFrame(
    {
        "user_id": np.arange(USERS).repeat(6),
        "item_id": 10 + np.random.default_rng(0).random((USERS, 50)).argsort()[:, :6].ravel(),
    }
)
# Everyone goes on to want an item that is in the catalogue, and in nobody's own history.
HISTORIES = pl.concat([HISTORIES, pl.DataFrame({"user_id": [USERS] * 3, "item_id": [1, 2, 3]})])
TEST = pl.DataFrame({"user_id": range(USERS), "item_id": 1})
MEMBERS = pl.DataFrame({"user_id": range(USERS), "is_member": np.arange(USERS) % 2 == 0})


def leaky(user_id):
    return [1, 20, 21] if user_id in range(0, USERS, 2) else [30, 31, 32]


def safe(user_id):
    return [20, 21, 1]


def compare(candidates, **options):
    return defend(HISTORIES, candidates=candidates, members=MEMBERS, test=TEST, **LAX | options)


def export(folder, recommend, users=range(USERS)):
    folder.mkdir()
    rows = [(user, item) for user in users for item in recommend(user)]
    pl.DataFrame(rows, ["user_id", "item_id"], orient="row").write_csv(
        folder / "recommendations.csv"
    )
    pl.DataFrame({"item_id": recommend(-1)}).write_csv(folder / "cold-start.csv")
    return folder


def test_exported_lists_from_the_command_line(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name, frame in {"histories": HISTORIES, "members": MEMBERS, "test": TEST}.items():
        frame.write_csv(f"{name}.csv")
    export(tmp_path / "a", leaky), export(tmp_path / "b", safe)
    command = (
        "defend histories.csv --members members.csv --test test.csv --out out --gate "
        "--fpr 0.05 --max-tpr 0.25 --candidate now=a --candidate"
    )
    assert run([*command.split(), "now=b"]) == run([*command.split(), "b"]) == 2
    assert run([*command.split(), "fixed=b"]) == 0
    found = Comparison.model_validate_json((tmp_path / "out" / "defences.json").read_bytes())
    assert (found.baseline, found.recommended) == ("now", "fixed")
    assert [(e.verdict, e.scope, e.ndcg_at_10, e.ndcg_at_10_newcomers) for e in found.defences] == [
        ("fail", "lists", 1, 0),
        ("pass", "lists", 0.5, 0.5),
    ]
    assert found["fixed"].confirming.members.relative.value == 0.5


def test_a_pass_that_is_not_confirmed_is_not_recommended():
    users = tables.read_histories(HISTORIES.filter(pl.col("user_id") < USERS))[0]
    everyone = Cohort(users, users.lists, users.users.ids().to_numpy() % 2 == 0)
    panel = everyone.halves(seed=0)[1]
    exposed = set(panel.members.users.ids())

    def lucky(user_id):
        return [1, 40, 41] if user_id in exposed else [1, 20, 21]

    alone = compare({"lucky": lucky})
    assert (alone["lucky"].choosing.verdict, alone["lucky"].verdict) == ("pass", "fail")
    assert alone.recommended is None
    assert "not confirmed" in alone.reason
    assert compare({"safe": safe, "lucky": lucky}).recommended == "safe"


def test_the_best_passing_candidate_wins_and_the_rest_are_not_confirmed():
    found = compare({"safe": safe, "none": leaky, "better": lambda user_id: [20, 1, 21]})
    assert (found.baseline, found.recommended) == ("none", "better")
    assert found["safe"].confirming is None


def test_users_without_a_row_are_rated_as_they_are_served(tmp_path):
    def recommend(user):
        return [1, 20] if user >= 0 else [30, 31, 1]

    candidates = {"nightly": export(tmp_path / "a", recommend, range(0, USERS, 2))}
    with pytest.raises(InputError, match="'nightly' has no row for 800"):
        compare(candidates)
    for missing, quality in ("fallback", 0.5), ("refusal", 0):
        entry = compare(candidates, missing=missing)["nightly"]
        assert (entry.verdict, entry.ndcg_at_10_newcomers) == ("fail", quality)
    (tmp_path / "a" / "cold-start.csv").unlink()
    with pytest.raises(InputError, match="no cold-start file"):
        compare(candidates, missing="fallback")


def test_bad_inputs(tmp_path):
    with pytest.raises(InputError, match="not a folder with a recommendations file"):
        compare({"a": tmp_path})
    for test, members, message in [
        (TEST.filter(pl.col("user_id") % 2 == 1), MEMBERS, "no item for any member"),
        (TEST, MEMBERS.head(30), "under 20"),
    ]:
        with pytest.raises(InputError, match=message):
            defend(HISTORIES, candidates={"a": safe}, members=members, test=test)
