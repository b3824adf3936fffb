"""Runs against a server pick up where they were stopped."""

from collections.abc import Iterator
from contextlib import contextmanager
from os import PathLike
from pathlib import Path

from recaudit import progress
from recaudit.data import Target
from recaudit.tables import check_writable
from recaudit.targets.http.journal import Journal

JOURNAL = ".recaudit-journal.jsonl"


@contextmanager
def resumable(
    target: Target, folder: str | PathLike[str] | None, *, keep_after_outages: bool = False
) -> Iterator[None]:
    """Keep a server's replies in ``folder`` until the block has ended without an error.

    Other targets are asked afresh, since nothing shows that a function is the same as last time.
    """
    if folder is None or not hasattr(target, "journal"):
        yield
        return
    path = Path(folder) / JOURNAL
    check_writable(path)
    target.journal = journal = Journal(path)
    if journal.earlier:
        progress.say(
            f"Resuming with {len(journal.earlier):,} replies from an unfinished run. "
            f"To start afresh, delete {path}."
        )
    finished = False
    try:
        yield
        finished = not (keep_after_outages and journal.outages)
    finally:
        target.journal = None
        journal.close(keep=not finished)
