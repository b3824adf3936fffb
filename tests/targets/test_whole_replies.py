"""What is kept of a server's replies, from collecting and resuming to the report."""

import json

import polars as pl
import pytest
from catalogue.world import World
from systems import codes
from targets.helpers import Response

import recaudit
from recaudit.data import Outcome
from recaudit.targets.http.fields import Describer
from recaudit.targets.http.journal import JOURNAL, has_changed
from recaudit.targets.rows import Reply

LENIENT = {"fpr": 0.02, "max_tpr": 0.12}


@pytest.fixture
def w():
    with World(800, 0) as world:
        yield world


def collected(inputs):
    """Keywords for an audit of what ``collect`` wrote."""
    out = inputs["out"]
    recaudit.collect(**{key: inputs[key] for key in ("target", "histories", "out", "top_n")})
    files = {
        "recommendations": out / "recommendations.parquet",
        "target": None,
        "out": out / "audit",
    }
    return inputs | files | {"cold_start": out / "cold-start.parquet"} | LENIENT


def test_a_telling_field_is_named_but_neither_its_values_nor_an_id_are_kept(w):
    def respond(request):
        engine = "walrus" if request.user in w.members else "pelican"
        body = {"items": w.popular, "engine": engine, "seen": {f"x{request.user}y": 1}}
        return Response(200, json.dumps(body).encode(), {"Set-Cookie": "key=opensesame"})

    inputs = collected(w.http(respond, with_history=False))
    report = recaudit.audit(**inputs)
    assert report.verdict == "fail"
    assert "the field engine" in report.findings[0].message
    replies = inputs["cold_start"].with_name("replies.parquet")
    kept = report.to_json() + report.to_html() + pl.read_parquet(replies).write_json()
    assert [word for word in ("walrus", "pelican", "opensesame", "x700y") if word in kept] == []

    replies.unlink()
    report = recaudit.audit(**inputs)
    assert (report.verdict, "replies-missing" in codes(report)) == ("inconclusive", True)


@pytest.mark.parametrize("server", ["unchanged", "noisy", "changed"])
def test_a_resumed_run_says_so_unless_the_server_has_changed(w, server):
    is_down = True

    def respond(request):
        if is_down and next(w.clock) > 1200:
            return Response(401)
        if server == "changed" and not is_down and request.user in w.members:
            return {"items": w.clean(w.history[request.user])}
        return {"items": w.rng.permutation(w.popular).tolist() if server == "noisy" else w.popular}

    inputs = w.http(respond, with_history=False) | LENIENT
    with pytest.raises(recaudit.InputError):
        recaudit.audit(**inputs)
    assert (inputs["out"] / JOURNAL).stat().st_mode & 0o077 == 0
    is_down = False
    report = recaudit.audit(**inputs)
    expected = ("fail", False) if server == "changed" else ("pass", True)
    assert (report.verdict, "resumed" in codes(report)) == expected


@pytest.mark.parametrize(("header", "expected"), [("Date", False), ("X-Model", True)])
def test_a_date_that_only_some_old_replies_share_is_no_change(header, expected):
    def reply(value):
        return Reply(Outcome.ANSWERED, [1], None, Describer(7, 1, []).head(200, [(header, value)]))

    old, now = [reply("12:00:00"), reply("12:00:01")] * 10, [reply("12:00:01")] * 20
    assert has_changed(old, now, now) == expected
