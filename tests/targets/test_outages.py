"""A refusal is evidence; an outage is not."""

import asyncio
import email.utils
import socket
import time

import pytest
from targets.helpers import DROP, Response, ask, random_histories

from recaudit.data import Outcome
from recaudit.errors import InputError, RecauditError
from recaudit.targets import as_target
from recaudit.targets.gathering import gather
from recaudit.targets.http import pacing

HISTORIES = random_histories(20)
STRANGERS = {"3", "11", "19"}
LIST = {"items": ["a"]}


def outcomes(path):
    return dict(zip(HISTORIES.users.labels, ask(as_target(path), HISTORIES).outcomes, strict=True))


def for_strangers(outcome):
    return {u: outcome if u in STRANGERS else Outcome.ANSWERED for u in HISTORIES.users.labels}


REFUSALS = [Response(404), Response(422), Response(500), {"error": "unknown"}, {"items": None}]
OUTAGES = [
    Response(429),
    Response(429, headers={"Retry-After": "0"}),
    Response(502),
    Response(503),
    Response(414),
    Response(200, b'{"items": ["a", '),
    Response(200, b"\xff\xfe\x00"),
    Response(200, b"[" * 3000),
    {"items": "a"},
    {"items": [None]},
    {"items": ["a"] * 1000},
    DROP,
]


@pytest.mark.parametrize(
    ("response", "outcome"),
    [(response, Outcome.REFUSED) for response in [*REFUSALS, Response(204), {"items": []}]]
    + [(response, Outcome.FAILED) for response in OUTAGES],
)
def test_what_a_steady_reply_means(serve, target_file, response, outcome):
    server = serve(lambda request: response if request.user in STRANGERS else LIST)
    assert outcomes(target_file(server, max_reply_bytes=4000)) == for_strangers(outcome)


@pytest.mark.parametrize("response", REFUSALS + OUTAGES)
def test_a_passing_reply_means_nothing(serve, target_file, response):
    server = serve(lambda request: LIST if request.attempt else response)
    assert outcomes(target_file(server, max_reply_bytes=4000)) == for_strangers(Outcome.ANSWERED)


def test_a_500_that_has_been_seen_to_pass_must_outlast_every_retry(serve, target_file):
    failures = {"0": 1, "1": 5, "2": 99}
    server = serve(lambda r: Response(500) if r.attempt < failures[r.user] else LIST)
    target = as_target(target_file(server))
    ask(target, random_histories(1))
    expected = [Outcome.ANSWERED, Outcome.ANSWERED, Outcome.REFUSED]
    assert ask(target, random_histories(3)).outcomes.tolist() == expected


@pytest.mark.parametrize("response", [Response(404), Response(500), Response(503), DROP])
def test_a_server_that_breaks_halfway_refuses_nobody(serve, target_file, response):
    server = serve(lambda request: LIST if len(server.seen) <= 10 else response)
    with pytest.raises(RecauditError, match="stopped answering"):
        outcomes(target_file(server, concurrency=1))


@pytest.mark.parametrize(
    ("response", "error", "message"),
    [
        (Response(404), InputError, "no list to any of 500 users .*HTTP 404"),
        ({"items": []}, InputError, "an empty list at 'items'"),
        ({"results": ["a"]}, InputError, "nothing at 'items'"),
        ({"items": [{"id": 1}]}, InputError, "a dict stands where an item id should"),
        (Response(200, b"<html>"), InputError, "not JSON"),
        (Response(500), RecauditError, "no request has worked.*HTTP 500"),
        (Response(429, headers={"Retry-After": "86400"}), RecauditError, "wait of 86,400 s"),
    ],
)
def test_a_target_that_serves_nobody_gives_no_evidence(
    serve, target_file, response, error, message
):
    server = serve(lambda request: response)
    with pytest.raises(error, match=message):
        gather(as_target(target_file(server)), random_histories(3000), n=5, seed=0)
    assert len(server.seen) <= 1000


def test_a_server_that_is_down(target_file):
    with socket.socket() as not_listening:
        not_listening.bind(("127.0.0.1", 0))
        path = target_file(f"http://127.0.0.1:{not_listening.getsockname()[1]}")
        with pytest.raises(RecauditError, match="no connection"):
            outcomes(path)


def test_a_request_waits_as_long_as_it_is_told_to(serve, target_file):
    arrivals = []

    def respond(request):
        arrivals.append(time.monotonic())
        return LIST if request.attempt else Response(429, headers={"Retry-After": "1"})

    ask(as_target(target_file(serve(respond))), random_histories(1))
    assert arrivals[1] - arrivals[0] >= 1


def test_retry_after_may_be_a_date():
    date = email.utils.formatdate(time.time() + 10_000, usegmt=True)
    assert pacing.seconds_to_wait(date) == pytest.approx(10_000, rel=0.1)
    assert pacing.seconds_to_wait("soon") is None


def test_starts_are_spaced_by_the_rate_and_held_by_a_pause(monkeypatch):
    class Clock:
        now = 100.0

        def monotonic(self):
            return self.now

        async def sleep(self, seconds):
            self.now += seconds

    clock = Clock()
    monkeypatch.setattr(pacing, "time", clock)
    monkeypatch.setattr(pacing, "asyncio", clock)
    pace, starts = pacing.Pace(rate=4), []
    for request in range(5):
        if request == 3:
            pace.pause(10)
        asyncio.run(pace.turn())
        starts.append(clock.now - 100)
    assert starts == pytest.approx([0, 0.25, 0.5, 10.5, 10.75], abs=0.005)
