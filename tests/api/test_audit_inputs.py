import datetime as dt

import numpy as np
import polars as pl
import pytest
from sklearn.metrics import roc_auc_score
from systems import codes, world

import recaudit
from recaudit import InputError


def known_users_only(inputs):
    known = inputs["members"].filter("is_member").select("user_id")
    return inputs | {"recommendations": inputs["recommendations"].join(known, on="user_id")}


def test_missing_rows_need_a_decision_and_follow_it():
    whole = world().fallback()
    inputs = known_users_only(whole)
    with pytest.raises(
        InputError, match=r"600 of 600 non-members.*--missing fallback.*--missing refusal"
    ):
        recaudit.audit(**inputs)
    assert recaudit.audit(**inputs, missing="fallback").attacks == recaudit.audit(**whole).attacks
    assert "errors-for-strangers" in codes(recaudit.audit(**inputs, missing="refusal"))
    guessed = recaudit.audit(**inputs | {"cold_start": None}, missing="fallback")
    assert {"popular-fallback", "cold-start-estimated"} <= codes(guessed)


def test_a_few_missing_rows_are_counted():
    inputs = world().fallback()
    first = inputs["members"]["user_id"].head(12).implode()
    inputs["recommendations"] = inputs["recommendations"].filter(~pl.col("user_id").is_in(first))
    assert recaudit.audit(**inputs).counts["users without a row, taken as refused"] == 12


def test_members_as_bare_ids_and_as_text_give_the_same_figures():
    inputs = world().fallback()
    ids = [f" {user}" for user in inputs["members"].filter("is_member")["user_id"]]
    report = recaudit.audit(**inputs | {"members": [*ids, "someone-else"]})
    assert report.attacks == recaudit.audit(**inputs).attacks
    assert report.counts["users in the members file without a history, not audited"] == 1


def test_trained_until_stands_in_for_members():
    inputs = world().fallback()
    day = pl.when("is_member").then(dt.date(2024, 1, 1)).otherwise(dt.date(2024, 3, 1))
    dated = inputs["histories"].join(inputs["members"], on="user_id")
    dated = dated.select("user_id", "item_id", timestamp=day)
    report = recaudit.audit(
        **inputs | {"histories": dated, "members": None}, trained_until="2024-02-01"
    )
    assert (report.verdict, report.users.members) == ("fail", 600)
    assert "not-randomised" in codes(report)
    with pytest.raises(InputError, match="--time-column"):
        recaudit.audit(**inputs | {"members": None}, trained_until="2024-02-01")


@pytest.mark.parametrize(
    ("table", "column"),
    [
        ("recommendations", "user_id"),
        ("recommendations", "item_id"),
        ("members", "user_id"),
        ("auxiliary", "item_id"),
    ],
)
def test_ids_that_do_not_match_are_refused_with_examples(table, column):
    inputs = world().fallback()
    inputs[table] = inputs[table].with_columns(pl.format("x{}", column).alias(column))
    with pytest.raises(InputError, match=rf"\({table}\).*first has 'x\d+'.*second has '\d+'"):
        recaudit.audit(**inputs)


def test_some_members_with_lost_leading_zeros_are_refused():
    inputs = world().fallback()
    padded = pl.col("user_id").cast(pl.String).str.zfill(4)
    for table in "histories", "recommendations":
        inputs[table] = inputs[table].with_columns(padded)
    with pytest.raises(InputError, match="leading zeros"):
        recaudit.audit(**inputs)


@pytest.mark.parametrize(
    ("option", "value", "message"),
    [
        ("max_tpr", 0.01, "not above --fpr"),
        ("fpr", 5, "fraction"),
        ("top_n", 0, "whole number"),
        ("attacks", "nonesuch", "no attack 'nonesuch'"),
        ("attacks", "item-probe", "cannot run"),
    ],
)
def test_bad_options_are_named(option, value, message):
    with pytest.raises(InputError, match=message):
        recaudit.audit(**world().fallback(), **{option: value})


def test_user_scores_are_written_on_request_and_agree_with_the_report(tmp_path):
    w = world()
    inputs = w.fallback(strangers=w.drawn(100))
    report = recaudit.audit(**inputs, out=tmp_path / "out", user_scores=tmp_path / "users.csv")
    assert {file.name for file in (tmp_path / "out").iterdir()} == {"report.json", "report.html"}
    scores, attack = pl.read_csv(tmp_path / "users.csv"), report.attacks["shadow-free"]
    assert attack.auc.value == pytest.approx(roc_auc_score(w.is_member, scores["shadow-free"]))
    flagged = scores["shadow-free"].to_numpy() > 0
    expected = np.mean(flagged == w.is_member), flagged[w.is_member].mean()
    assert (attack.accuracy, attack.tpr) == pytest.approx(expected)
    assert attack.fpr == pytest.approx(flagged[~w.is_member].mean())


def test_no_user_id_reaches_the_report():
    inputs = world().fallback()
    for table in "histories", "recommendations", "members":
        inputs[table] = inputs[table].with_columns(user_id=pl.format("secret{}", "user_id"))
    report = recaudit.audit(**inputs)
    assert "secret" not in report.to_json() + report.to_html() + report.to_markdown()


def test_row_order_changes_no_figure():
    inputs = world().leak_free()
    shuffled = inputs | {
        name: inputs[name].sample(fraction=1, shuffle=True, seed=3)
        for name in ("histories", "recommendations", "members", "auxiliary")
    }
    one, other = (recaudit.audit(**x).model_dump(exclude={"inputs"}) for x in (inputs, shuffled))
    assert one == other
