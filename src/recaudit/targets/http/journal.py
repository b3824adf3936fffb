"""Replies on disk as they arrive, so that a run that is killed need not ask again."""

import time
from pathlib import Path
from typing import BinaryIO

from pydantic_core import from_json, to_json

from recaudit.data import Outcome
from recaudit.targets.rows import Reply

# Older replies may come from a model that has since been retrained.
_MAX_AGE = 12 * 3600


class Journal:
    """JSON Lines of a request's digest, its item ids and any scores: no address, key or user."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self.earlier = _read(path)
        """What an unfinished run was told, by digest."""
        self.outages = 0
        self._file: BinaryIO | None = None
        if not self.earlier:
            path.unlink(missing_ok=True)

    def add(self, digest: str, reply: Reply) -> None:
        if reply.outcome == Outcome.FAILED:
            self.outages += 1
            return
        if self._file is None:
            self._path.parent.mkdir(parents=True, exist_ok=True)
            self._file = self._path.open("ab", buffering=0)
        # The line break comes first, to end a line that a kill left unfinished.
        self._file.write(b"\n" + to_json([digest, reply.items, reply.scores]))

    def close(self, *, keep: bool) -> None:
        if self._file is not None:
            self._file.close()
        if not keep:
            self._path.unlink(missing_ok=True)


def _read(path: Path) -> dict[str, Reply]:
    if not path.exists() or time.time() - path.stat().st_mtime > _MAX_AGE:
        return {}
    replies = {}
    with path.open("rb") as lines:
        for line in lines:
            try:
                digest, items, scores = from_json(line)
            except (ValueError, TypeError):
                continue
            replies[digest] = Reply(Outcome.ANSWERED if items else Outcome.REFUSED, items, scores)
    # Nothing but refusals means a wrong address or a broken server, which may be mended by now.
    return replies if any(reply.items for reply in replies.values()) else {}
