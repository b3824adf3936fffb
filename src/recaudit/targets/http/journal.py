"""Replies on disk as they arrive, so that a stopped run resumes unless the server has changed."""

import os
import time
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import BinaryIO

from pydantic_core import from_json, to_json

from recaudit.data import Outcome
from recaudit.targets.http.fields import DATE
from recaudit.targets.rows import AT_FIRST, Reply

# Older replies may come from a model that has since been retrained.
_MAX_AGE = 12 * 3600
JOURNAL = ".recaudit-journal.jsonl"


class ServerChangedError(Exception):
    """The server no longer answers as it did in the run that is being resumed."""


class Journal:
    """JSON Lines of digests, item ids and numbers: no address, key or user."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self.earlier = _read(path)
        """What an unfinished run was told, by key."""
        self.outages = 0
        self._asked: Counter[str] = Counter()
        self._file: BinaryIO | None = None
        if not self.earlier:
            path.unlink(missing_ok=True)

    def key(self, digest: str) -> str:
        """A request that a run repeats on purpose has a reply of its own each time."""
        self._asked[digest] += 1
        return f"{digest} {self._asked[digest]}"

    def add(self, key: str, reply: Reply) -> None:
        if reply.outcome == Outcome.FAILED:
            self.outages += 1
            return
        if self._file is None:
            self._path.parent.mkdir(parents=True, exist_ok=True)
            private = os.open(self._path, os.O_WRONLY | os.O_CREAT | os.O_APPEND, 0o600)
            self._file = os.fdopen(private, "ab", buffering=0)
        # The line break comes first, to end a line that a kill left unfinished.
        self._file.write(b"\n" + to_json([key, reply.items, reply.scores, reply.fields]))

    def close(self, *, keep: bool) -> None:
        if self._file is not None:
            self._file.close()
        if not keep:
            self._path.unlink(missing_ok=True)


def differences(old: Reply, new: Reply) -> float:
    """From 0 for the same list and scores, to over 1 for lists with nothing in common."""
    pairs = list(zip(old.items, new.items, strict=False))
    longest = max(len(old.items), len(new.items), 1)
    moved = 1 - sum(one == other for one, other in pairs) / longest
    replaced = len({*old.items} ^ {*new.items}) / longest
    scores = zip(old.scores or [0.0], new.scores or [0.0], strict=False)
    gaps = [abs(one - other) / (abs(one) + abs(other)) for one, other in scores if one != other]
    rescored = round(sum(gap for gap in gaps if gap <= 1) / longest, 5)
    return (old.outcome != new.outcome) + bool(old.items or new.items) * moved + replaced + rescored


def has_changed(old: Sequence[Reply], new: Sequence[Reply], again: Sequence[Reply]) -> bool:
    """Whether the journal's replies differ from today's by more than today's do from each other."""
    heard = [
        trio
        for trio in zip(old, new, again, strict=True)
        if all(reply.outcome != Outcome.FAILED for reply in trio)
    ]
    if 2 * len(heard) < len(old):
        return True
    gaps = [(differences(a, b), differences(b, c)) for a, b, c in heard]
    noise = max(now for _, now in gaps)
    wider = sum((since > now) - (since < now) for since, now in gaps)
    if max(since for since, _ in gaps) > 2 * noise or wider > 3 * len(gaps) ** 0.5:
        return True
    names = {name for trio in heard for reply in trio for name in reply.fields or ()}
    for name in (name for name in names - {DATE} if not name.startswith(AT_FIRST)):
        before, now, later = (
            [(reply.fields or {}).get(name, [None])[0] for reply in column]
            for column in zip(*heard, strict=True)
        )
        changed = [one != other for one, other in zip(before, now, strict=True)]
        # A clock's value changes for everybody, and a counter's from one reply to the next.
        if now == later and any(changed) and (not all(changed) or None in (*before, *now)):
            return True
    return False


def _read(path: Path) -> dict[str, Reply]:
    if not path.exists() or time.time() - path.stat().st_mtime > _MAX_AGE:
        return {}
    replies = {}
    with path.open("rb") as lines:
        for line in lines:
            try:
                key, items, scores, fields = from_json(line)
            except (ValueError, TypeError):
                continue
            outcome = Outcome.ANSWERED if items else Outcome.REFUSED
            replies[key] = Reply(outcome, items, scores, fields)
    # Nothing but refusals means a wrong address or a broken server, which may be mended by now.
    return replies if any(reply.items for reply in replies.values()) else {}
