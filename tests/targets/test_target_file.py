"""What a target file may say, and what then goes over the wire."""

import asyncio
import traceback
from pathlib import Path
from urllib.parse import parse_qs, unquote, urlsplit

import polars as pl
import pytest
from targets.helpers import Response, ask, histories_of, id_rows, random_histories

from recaudit.errors import InputError, RecauditError
from recaudit.targets import as_target

AWKWARD = [
    "<script>",
    "=1+1",
    "a/b?c",
    "..",
    ".",
    "${KEY}",
    "{n}",
    'a"b\\',
    "é ü",
    "%2F#&x=1",
    "007",
]
EXAMPLES = Path(__file__).parents[2] / "examples" / "targets"
ONE = histories_of({7: [30, 10]})


def test_awkward_ids_stay_text_everywhere_and_come_back(serve, target_file, monkeypatch):
    monkeypatch.setenv("KEY", "hush")

    def respond(request):
        url = urlsplit(request.path)
        _, _, in_path, end = url.path.split("/")
        copies = {
            unquote(in_path),
            *parse_qs(url.query)["user"],
            *parse_qs(url.query)["seen"],
            request.headers["X-User"].encode("latin-1").decode(),
            request.user,
            request.body["note"].removeprefix("for "),
            *request.body["history"],
        }
        return {"items": [*copies] if end == "list" and in_path not in (".", "..") else []}

    path = target_file(
        serve(respond),
        "/users/{user_id}/list?user={user_id}&seen={history}",
        body='{ user = "{user_id}", history = "{history}", note = "for {user_id}" }',
        headers='{ X-User = "{user_id}" }',
    )
    histories = histories_of({label: [label] for label in AWKWARD})
    assert id_rows(ask(as_target(path), histories)) == id_rows(histories)


@pytest.mark.parametrize(
    ("ids", "user", "history", "friends"),
    [(None, "7", ["30", "10"], ["8"]), ('"number"', 7, [30, 10], [8])],
)
def test_a_lone_placeholder_keeps_its_json_type(serve, target_file, ids, user, history, friends):
    server = serve(lambda request: {"items": [1]})
    body = '{ a = [{ u = "{user_id}", h = "{history}" }], n = "{n}", f = "{friends}", '
    target = as_target(target_file(server, ids=ids, body=body + 'x = "{attributes}", on = true }'))
    ask(target, ONE, attributes=pl.DataFrame({"age": ["25"]}), friends=pl.Series([[8]]))
    (request,) = server.seen
    assert (request.method, request.headers["Content-Type"]) == ("POST", "application/json")
    assert request.body == {
        "a": [{"u": user, "h": history}],
        "n": 5,
        "f": friends,
        "x": {"age": "25"},
        "on": True,
    }


def test_ids_that_would_change_on_the_way_are_refused(serve, target_file):
    server = serve(lambda request: {"items": [1]})
    with pytest.raises(InputError, match="not plain integers"):
        ask(as_target(target_file(server, ids='"number"')), histories_of({"007": ["1"]}))
    target = as_target(target_file(server, headers='{ X-User = "{user_id}" }'))
    with pytest.raises(InputError, match="line break"):
        ask(target, histories_of({"a\r\nX-Admin: 1": ["1"]}))
    assert not server.seen


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"rates": 5}, "no setting 'rates'"),
        ({"items": None}, "'items' is missing"),
        ({"items": '"a[["'}, "JMESPath"),
        ({"rate": 0}, "'rate'"),
        ({"rate": "nan"}, "'rate'"),
        ({"method": '"DELETE"'}, "'method'"),
        ({"url": '"file:///recommend"'}, "'url'"),
        ({"url": '"http://{user_id}/a"'}, "'url'"),
        ({"url": '"http://127.0.0.1{user_id}"'}, "'url'"),
        ({"url": '"http://127.0.0.1:port/"'}, "'url'"),
        ({"body": '{ user = "{userid}" }'}, "{userid} is no placeholder"),
        ({"body": '{ n = "{n}" }'}, "every request would be the same"),
        ({"body": "{ day = 2024-01-01 }"}, "'body'"),
        ({"body": "[" * 2000 + "]" * 2000}, "TOML"),
        ({"headers": '{ Key = "${RECAUDIT_UNSET}" }'}, "no RECAUDIT_UNSET"),
        ({"headers": '{ "a b" = "c" }'}, "header's name"),
        ({"headers": '{ Key = ["hush"] }'}, "'headers'"),
        ({"items": "unquoted"}, "TOML"),
    ],
)
def test_a_faulty_file_is_explained_in_one_line(serve, target_file, settings, message):
    with pytest.raises(InputError) as caught:
        as_target(target_file(serve(None), **settings))
    (line,) = str(caught.value).splitlines()
    assert "target.toml: " in line
    assert message in line
    assert "hush" not in line


@pytest.mark.parametrize(
    "response",
    [Response(401, b"bad key hush"), Response(403), Response(200, b"hush"), Response(503, b"hush")],
)
def test_a_key_reaches_the_server_and_no_error(serve, target_file, monkeypatch, response):
    monkeypatch.setenv("KEY", "hush")
    server = serve(lambda request: response)
    path = target_file(server, "/r?key=${KEY}", headers='{ Authorization = "Bearer ${KEY}" }')
    with pytest.raises(RecauditError) as caught:
        ask(as_target(path), ONE)
    assert server.seen[0].headers["Authorization"] == "Bearer hush"
    assert "hush" not in "".join(traceback.format_exception(caught.value))


def test_a_rejected_key_stops_the_run_at_once(serve, target_file):
    server = serve(lambda request: Response(401))
    with pytest.raises(InputError, match="rejected the key"):
        ask(as_target(target_file(server, concurrency=4)), random_histories(500))
    assert len(server.seen) <= 8


def test_redirects_are_followed_only_on_the_same_server(serve, target_file):
    other = serve(lambda request: {"items": [1]})
    moves = {"/old": "/new", "/away": other.url}

    def respond(request):
        if request.path in moves:
            return Response(307, headers={"Location": moves[request.path]})
        return {"items": [request.user]}

    server = serve(respond)
    assert id_rows(ask(as_target(target_file(server, "/old")), ONE)) == [["7"]]
    with pytest.raises(InputError, match="another host"):
        ask(as_target(target_file(server, "/away")), ONE)
    assert not other.seen


def test_it_works_inside_a_running_event_loop(serve, target_file):
    target = as_target(target_file(serve(lambda request: {"items": [1]})))

    async def cell():
        return ask(target, ONE), ask(target, ONE)

    assert [id_rows(answers) for answers in asyncio.run(cell())] == [[[1]], [[1]]]


def test_scores_follow_their_items(serve, target_file):
    server = serve(lambda request: [{"Id": "b", "Score": 2}, {"Id": "a", "Score": 0.5}])
    answers = ask(as_target(target_file(server, items='"[].Id"', scores='"[].Score"')), ONE)
    assert (id_rows(answers), answers.lists.scores.tolist()) == ([["b", "a"]], [2, 0.5])


@pytest.mark.parametrize(
    ("name", "reply", "path", "body"),
    [
        ("gorse", ["a", "b"], "/api/recommend/7?n=5", None),
        ("gorse", [{"Id": "a", "Score": 2}, {"Id": "b", "Score": 1}], "/api/recommend/7?n=5", None),
        (
            "kserve",
            {"predictions": [["a", "b"]]},
            "/v1/models/recommender:predict",
            {"instances": [{"user_id": "7", "history": ["30", "10"], "n": 5}]},
        ),
    ],
)
def test_examples_fit_their_documented_shapes(serve, monkeypatch, name, reply, path, body):
    server = serve(lambda request: reply)
    monkeypatch.setenv(f"{name.upper()}_URL", server.url)
    monkeypatch.setenv("GORSE_API_KEY", "hush")
    assert id_rows(ask(as_target(EXAMPLES / f"{name}.toml"), ONE)) == [["a", "b"]]
    assert (server.seen[0].path, server.seen[0].body) == (path, body)
