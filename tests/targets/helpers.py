"""Small histories, and a server on loopback whose replies a test decides."""

import json
import threading
from contextlib import suppress
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import numpy as np
import polars as pl

from recaudit.data import Interactions, ItemLists, Queries, Vocabulary

DROP = object()


def histories_of(rows):
    """From a dict of user ids and their items."""
    users, places = Vocabulary.encode(pl.Series(list(rows)))
    items, codes = Vocabulary.encode(pl.Series([item for row in rows.values() for item in row]))
    lengths = np.array([len(row) for row in rows.values()])
    lists = ItemLists.from_lengths(lengths, codes, len(items))
    return Interactions(users, items, lists.take(np.argsort(places)))


def random_histories(users, items=60, length=6):
    random = np.random.default_rng(0)
    return histories_of({u: random.permutation(items)[:length].tolist() for u in range(users)})


def ask(target, histories, n=5, **side_information):
    queries = Queries(histories.users.ids(), histories.lists, histories.items, **side_information)
    return target.answer(queries, n)


def id_rows(coded):
    """The lists of ``Answers`` or ``Interactions``, as ids."""
    ids = coded.items.ids().to_list()
    return [[ids[code] for code in coded.lists[row]] for row in range(len(coded.lists))]


@dataclass
class Seen:
    method: str
    path: str
    headers: dict
    body: object
    attempt: int
    """How often this very request has come before."""

    @property
    def user(self):
        return self.body["user"]


@dataclass
class Response:
    status: int = 200
    body: bytes = b""
    headers: dict = field(default_factory=dict)


class Server(ThreadingHTTPServer):
    """``respond`` returns a ``Response``, ``DROP``, or anything else to be sent as JSON."""

    request_queue_size = 128

    def __init__(self, respond):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.respond, self.seen, self.attempts = respond, [], {}
        self.url = f"http://127.0.0.1:{self.server_port}"
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()

    def stop(self):
        self.shutdown()
        self.server_close()


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def handle(self):
        with suppress(ConnectionError):
            super().handle()

    def reply(self):
        length = int(self.headers.get("Content-Length", 0))
        body = self.rfile.read(length)
        if len(body) < length:
            raise ConnectionResetError
        attempt = self.server.attempts.get((self.path, body), 0)
        self.server.attempts[self.path, body] = attempt + 1
        # self.path has had leading slashes merged.
        path = self.requestline.split()[1]
        seen = Seen(self.command, path, dict(self.headers), json.loads(body or "null"), attempt)
        self.server.seen.append(seen)
        response = self.server.respond(seen)
        if response is DROP:
            raise ConnectionResetError
        if not isinstance(response, Response):
            response = Response(body=json.dumps(response).encode())
        self.send_response(response.status)
        for header in {"Content-Length": len(response.body), **response.headers}.items():
            self.send_header(*header)
        self.end_headers()
        self.wfile.write(response.body)

    do_GET = do_POST = reply

    def log_message(self, *arguments):
        pass
