"""A server as a ``Target``."""

import asyncio
import hashlib
import math
from collections.abc import Coroutine, Iterator
from concurrent.futures import ThreadPoolExecutor, wait
from functools import partial
from pathlib import Path
from typing import Any, Self

from pydantic_core import to_json

from recaudit import progress
from recaudit.data import Answers, Queries
from recaudit.targets.http.client import Client, Job
from recaudit.targets.http.journal import Journal
from recaudit.targets.http.settings import Settings
from recaudit.targets.http.template import Request, Template
from recaudit.targets.rows import OUTAGE, Query, Reply, answers_of, each_query


class HttpTarget:
    def __init__(self, settings: Settings, name: str) -> None:
        self._settings = settings
        self._template = Template(settings, name)
        self._client = Client(settings, name)
        meaning = {"method", "headers", "items", "scores"}
        self._fingerprint = settings.model_dump_json(include=meaning)
        self.takes_history = "history" in self._template.fields
        self.takes_side_information = bool(self._template.fields & {"attributes", "friends"})
        self.journal: Journal | None = None

    @classmethod
    def from_file(cls, path: Path) -> Self:
        return cls(Settings.read(path), str(path))

    @property
    def last_refusal(self) -> str:
        return self._client.last_refusal

    def announce(self, requests: int, purpose: str) -> None:
        rate = self._settings.rate
        progress.say(
            f"Up to {requests:,} requests for {purpose}, retries aside: "
            f"{_duration(requests / rate)} at the rate of {rate:g} a second."
        )

    def answer(self, queries: Queries, n: int) -> Answers:
        replies = [OUTAGE] * len(queries)
        earlier = {} if self.journal is None else self.journal.earlier

        def deliver(row: int, digest: str, reply: Reply) -> None:
            scores = None if reply.scores is None else reply.scores[:n]
            replies[row] = Reply(reply.outcome, reply.items[:n], scores)
            if self.journal is not None and digest not in earlier:
                self.journal.add(digest, replies[row])
            advance(1)

        def jobs() -> Iterator[Job]:
            for row, query in enumerate(each_query(queries, n)):
                request = self._template.request(query)
                digest = self._digest(query, request)
                if digest not in earlier:
                    yield request, partial(deliver, row, digest)
                    continue
                deliver(row, digest, earlier[digest])
                if earlier[digest].items:
                    self._client.canary = request

        with progress.task("Asking the server", len(queries)) as advance:
            _run(self._client.run(jobs()))
        return answers_of(replies)

    def _digest(self, query: Query, request: Request) -> str:
        """Headers count as written, so that a run can resume with a new key."""
        parts = self._fingerprint, request.url, request.body, query
        return hashlib.blake2b(to_json(parts), digest_size=16).hexdigest()


def _run(coroutine: Coroutine[Any, Any, None]) -> None:
    """On a thread of its own, since a notebook's thread is already running a loop."""
    runner = asyncio.Runner(loop_factory=asyncio.new_event_loop)
    loop = runner.get_loop()
    task = loop.create_task(coroutine)
    with ThreadPoolExecutor(1) as thread:
        try:
            running = thread.submit(loop.run_until_complete, task)
            # In short waits: once Polars has its signal handler in place, Ctrl-C ends no long one.
            while not running.done():
                wait([running], timeout=0.1)
            running.result()
        finally:
            loop.call_soon_threadsafe(task.cancel)
            thread.submit(runner.close)


def _duration(seconds: float) -> str:
    if seconds < 120:
        return f"{math.ceil(seconds)} s"
    return f"{seconds / 60:.0f} min" if seconds < 7200 else f"{seconds / 3600:.1f} h"
