"""A server as a ``Target``."""

import asyncio
import hashlib
import math
from collections.abc import Callable, Coroutine, Iterator
from concurrent.futures import ThreadPoolExecutor, wait
from dataclasses import replace
from functools import partial
from os import PathLike
from pathlib import Path
from typing import Any, Self, TypeVar

import numpy as np
from pydantic_core import to_json

from recaudit import progress
from recaudit.data import Answers, Codes, Interactions, Queries, Target
from recaudit.tables.files import expanded
from recaudit.targets.http.client import Client, Job
from recaudit.targets.http.fields import Describer
from recaudit.targets.http.journal import JOURNAL, Journal, ServerChangedError, has_changed
from recaudit.targets.http.template import TargetFile, Template
from recaudit.targets.rows import OUTAGE, Query, Reply, answers_of, each_query, field_frame

T = TypeVar("T")

_VERIFIED_SHARE = 0.05
_VERIFIED = 20, 2_000
"""The fewest and the most of a batch's journalled requests that are asked again."""


class HttpTarget(Target):
    sends_fields = True

    def __init__(self, settings: TargetFile, name: str) -> None:
        self._settings, self._name = settings, name
        self._template = Template(settings, name)
        self._client = Client(settings, name)
        meaning = {"method", "headers", "items", "scores"}
        self._fingerprint = settings.model_dump_json(include=meaning)
        self.takes_id = "user_id" in self._template.fields
        self.takes_history = "history" in self._template.fields
        self.takes_side_information = bool(self._template.fields & {"attributes", "friends"})
        self._journal: Journal | None = None

    @classmethod
    def from_file(cls, path: Path) -> Self:
        return cls(TargetFile.read(path), str(path))

    def with_other_id_type(self, users: Interactions) -> tuple[Target, Interactions] | None:
        """Only a body tells a number from text."""
        if self._settings.body is None:
            return None
        other = "text" if self._settings.ids == "number" else "number"
        settings = self._settings.model_copy(update={"ids": other, "retries": 2})
        return HttpTarget(settings, self._name), users

    def resuming(
        self, run: Callable[[], T], folder: str | PathLike[str] | None, *, retry_lost: bool = False
    ) -> T:
        if folder is None:
            return run()
        path, keep = expanded(Path(folder, JOURNAL)), True
        self._journal = journal = Journal(path)
        self.reused_replies = 0
        if journal.earlier:
            progress.say(
                f"Resuming with {len(journal.earlier):,} replies from an unfinished run. "
                f"To start afresh, delete {path}."
            )
        try:
            result = run()
            keep = retry_lost and journal.outages > 0
            return result
        except ServerChangedError:
            keep = False
        finally:
            self._journal = None
            journal.close(keep=keep)
        progress.say("The server has changed since the unfinished run, so this one starts afresh.")
        return self.resuming(run, folder, retry_lost=retry_lost)

    def announce(self, requests: int, purpose: str) -> None:
        rate = self._settings.rate
        progress.say(
            f"Up to {requests:,} requests for {purpose}, retries aside: "
            f"{_duration(requests / rate)} at the rate of {rate:g} a second."
        )

    def answer(self, queries: Queries, n: int) -> Answers:
        replies, journal = [OUTAGE] * len(queries), self._journal
        keys: list[str] = []
        rows = np.arange(len(queries))
        if journal is not None:
            keys = [journal.key(self._digest(query)) for query in each_query(queries, n)]
            is_kept = np.array([key in journal.earlier for key in keys], np.bool_)
            kept, rows = rows[is_kept], rows[~is_kept]
            for row in kept:
                replies[row] = journal.earlier[keys[row]]
            self._verify(queries, kept, replies, n)
            self.reused_replies += len(kept)

        def deliver(place: int, reply: Reply) -> None:
            replies[rows[place]] = reply
            if journal is not None:
                journal.add(keys[rows[place]], reply)

        self._ask(queries.take(rows), n, deliver)
        self.last_refusal = self._client.last_refusal
        fields = field_frame(replies) if queries.with_fields else None
        return replace(answers_of(replies), fields=fields)

    def _ask(self, queries: Queries, n: int, deliver: Callable[[int, Reply], None]) -> None:
        def cut(row: int, reply: Reply) -> None:
            scores = None if reply.scores is None else reply.scores[:n]
            deliver(row, reply._replace(items=reply.items[:n], scores=scores))
            advance(1)

        def jobs() -> Iterator[Job]:
            secrets = self._template.secrets
            for row, query in enumerate(each_query(queries, n)):
                describer = Describer(query.user_id, n, secrets) if queries.with_fields else None
                yield self._template.request(query), describer, partial(cut, row)

        if len(queries):
            with progress.task("Asking the server", len(queries)) as advance:
                _run(self._client.run(jobs()))

    def _verify(self, queries: Queries, kept: Codes, replies: list[Reply], n: int) -> None:
        """Ask about some of the rows that were ``kept`` from an earlier run again."""
        if not len(kept):
            return
        count = int(np.clip(len(kept) * _VERIFIED_SHARE, *_VERIFIED))
        count = min(count, (len(kept) + 1) // 2)
        rows = kept[np.unique(np.linspace(0, len(kept) - 1, count).astype(np.int64))]
        # Without a request that has worked, a refusal could not be told from an outage.
        for query in each_query(queries.take(rows[[bool(replies[r].items) for r in rows]][:1]), n):
            self._client.canary = self._template.request(query)
        new, again = [OUTAGE] * len(rows), [OUTAGE] * len(rows)
        old = [replies[row] for row in rows]
        self._ask(queries.take(rows), n, new.__setitem__)
        if has_changed(old, new, new):
            # Unless replies differ as much from one moment to the next.
            self._ask(queries.take(rows), n, again.__setitem__)
            if has_changed(old, new, again):
                raise ServerChangedError

    def _digest(self, query: Query) -> str:
        """Headers count as written, so that a run can resume with a new key."""
        request = self._template.request(query)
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
