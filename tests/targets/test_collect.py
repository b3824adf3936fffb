import os
import signal
import subprocess
import sys
import threading
import zlib
from collections import Counter
from contextlib import nullcontext

import polars as pl
import pytest
from targets.helpers import DROP, Response, random_histories

from recaudit import progress
from recaudit.api.collect import collect
from recaudit.errors import InputError
from recaudit.targets.http.journal import JOURNAL

HISTORIES = random_histories(30).history_frame()


def shop(request):
    """Even users get a list of their own, and everyone else a 404."""
    user = int(request.user)
    return {"items": [f"own-{user}", "b"]} if user < 1000 and user % 2 == 0 else Response(404)


def collecting(target, histories, out):
    options = {"target": str(target), "histories": str(histories), "out": str(out)}
    # A process started in the background inherits an ignored Ctrl-C.
    listen = "import signal; signal.signal(signal.SIGINT, signal.default_int_handler)"
    return [sys.executable, "-c", f"{listen}; import recaudit; recaudit.collect(**{options})"]


def saved(folder):
    return [
        pl.read_parquet(folder / f"{name}.parquet") for name in ("recommendations", "cold-start")
    ]


def test_a_flaky_server_and_a_kill_give_the_lists_of_a_clean_run(serve, target_file, tmp_path):
    histories = tmp_path / "histories.parquet"
    random_histories(600).history_frame().write_parquet(histories)
    clean = collect(target=target_file(serve(shop)), histories=histories)
    halfway, killed = threading.Event(), threading.Event()
    faults = [
        Response(429, headers={"Retry-After": "0"}),
        Response(500),
        Response(503),
        Response(200, b'{"items": ["wrong", '),
        Response(200, b"<html>"),
        Response(200, b'{"items": ["wrong"]}', {"Content-Length": 99, "Connection": "close"}),
        DROP,
        "stall",
    ]

    def flaky(request):
        if len(server.seen) > 500:
            halfway.set()
            killed.wait(60)
        luck = zlib.crc32(f"{request.user} {request.attempt}".encode()) % (10 * len(faults))
        if luck < len(faults) and faults[luck] == "stall":
            threading.Event().wait(3)
            return DROP
        return faults[luck] if luck < len(faults) else shop(request)

    server = serve(flaky)
    path = target_file(server, timeout=2, headers='{ Key = "${KEY}" }')
    out = tmp_path / "out"
    command = collecting(path, histories, out)
    with subprocess.Popen(command, env=os.environ | {"KEY": "hush"}) as first:
        reached = halfway.wait(120)
        first.kill()
    killed.set()
    assert reached
    assert [file.name for file in out.iterdir()] == [JOURNAL]
    journal = (out / JOURNAL).read_text()
    assert "hush" not in journal
    (out / JOURNAL).write_text(journal + '\n["0123", ["torn')

    subprocess.run(command, env=os.environ | {"KEY": "rotated"}, check=True)
    lists, cold_start = saved(out)
    assert lists.equals(clean.recommendations)
    assert cold_start.equals(clean.cold_start)
    assert not (out / JOURNAL).exists()
    kept = {str(user) for user in range(600) if f'"own-{user}"' in journal}
    assert len(kept) > 50
    asked_again = {r.user for r in server.seen if r.headers["Key"] == "rotated"} & kept
    assert 0 < len(asked_again) < len(kept) / 3  # A few show that the server has not changed.


def test_ctrl_c_stops_the_requests_and_keeps_the_replies(serve, target_file, tmp_path):
    started = threading.Event()

    def respond(request):
        if len(server.seen) > 20:
            started.set()
        return {"items": [1]}

    server = serve(respond)
    random_histories(500).history_frame().write_parquet(tmp_path / "histories.parquet")
    command = collecting(target_file(server, rate=25), tmp_path / "histories.parquet", tmp_path)
    with subprocess.Popen(command, stderr=subprocess.PIPE) as run:
        assert started.wait(120)
        run.send_signal(signal.SIGINT)
        assert b"KeyboardInterrupt" in run.stderr.read()
    assert len(server.seen) < 500
    assert (tmp_path / JOURNAL).exists()


def test_refusals_and_outages_keep_rows_and_a_rerun_mends_the_outages(serve, target_file, tmp_path):
    busy = {"4"}
    server = serve(lambda request: Response(503) if request.user in busy else shop(request))
    options = {"target": target_file(server), "histories": HISTORIES, "out": tmp_path / "out"}
    result = collect(**options)
    assert (result.asked, result.answered, result.refused, result.failed) == (30, 14, 15, 1)
    rows = saved(tmp_path / "out")[0].filter(pl.col("user_id").is_in([2, 3, 4]))
    assert rows.rows() == [
        (2, "own-2", 1, False),
        (2, "b", 2, False),
        (3, None, None, False),
        (4, None, None, True),
    ]

    busy.clear()
    server.seen.clear()
    assert collect(**options).failed == 0
    asked = {request.user for request in server.seen} & set(map(str, range(30)))
    assert "4" in asked
    assert len(asked) <= 16

    server.seen.clear()
    collect(**options)
    assert {request.user for request in server.seen} >= set(map(str, range(30)))


@pytest.mark.parametrize("change", ["settings", "history", "age"])
def test_replies_are_not_reused_once_they_may_be_stale(serve, target_file, tmp_path, change):
    server = serve(lambda request: Response(503) if request.user == "4" else {"items": [1]})
    collect(target=target_file(server), histories=HISTORIES, out=tmp_path)
    if change == "age":
        os.utime(tmp_path / JOURNAL, (0, 0))
    path = target_file(server, "/other" if change == "settings" else "/recommend")
    histories = HISTORIES.with_columns(pl.col("item_id") + (change == "history"))
    server.respond = lambda request: {"items": [2]}
    lists = collect(target=path, histories=histories, out=tmp_path).recommendations
    assert lists["item_id"].unique().to_list() == [2]


def test_refusals_from_a_server_that_knew_nobody_are_not_reused(serve, target_file, tmp_path):
    server = serve(lambda request: Response(404))
    with pytest.raises(InputError):
        collect(target=target_file(server), histories=HISTORIES, out=tmp_path)
    server.respond = shop
    assert collect(target=target_file(server), histories=HISTORIES, out=tmp_path).answered == 15


def test_a_sample_is_drawn_from_each_group_and_marked(tmp_path):
    options = {"target": lambda user: [1], "histories": HISTORIES, "out": tmp_path, "sample": 4}
    result = collect(members=list(range(10)), **options)
    assert Counter(result.recommendations["user_id"] < 10) == {True: 4, False: 4}
    assert result.not_asked == 22
    path = tmp_path / "recommendations.parquet"
    assert pl.read_parquet_metadata(path)["recaudit.sampled"] == "true"
    assert collect(**options).asked == 30
    assert "recaudit.sampled" not in pl.read_parquet_metadata(path)


def test_the_number_of_requests_is_announced_before_the_first(serve, target_file):
    server = serve(shop)
    said = []

    class Display:
        def task(self, label, total):
            return nullcontext(lambda steps: None)

        def say(self, message):
            said.append((message, len(server.seen)))

    with progress.shown_on(Display()):
        collect(target=target_file(server), histories=HISTORIES)
    assert said[0][0].startswith("Up to 230 requests")
    assert said[0][1] == 0


def test_a_folder_that_cannot_be_written_is_found_before_any_request(serve, target_file, tmp_path):
    server = serve(shop)
    (tmp_path / "file").touch()
    with pytest.raises(InputError):
        collect(target=target_file(server), histories=HISTORIES, out=tmp_path / "file" / "out")
    assert not server.seen
