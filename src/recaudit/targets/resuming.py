"""Runs against a server pick up where they were stopped, unless the server has changed."""

from collections.abc import Callable
from os import PathLike
from pathlib import Path
from typing import TypeVar

from recaudit import progress
from recaudit.data import Target
from recaudit.targets.http.journal import Journal, ServerChangedError

JOURNAL = ".recaudit-journal.jsonl"

T = TypeVar("T")


def resumed(
    run: Callable[[], T],
    target: Target | None,
    folder: str | PathLike[str] | None,
    *,
    keep_after_outages: bool = False,
) -> T:
    """Keep a server's replies in ``folder`` until ``run`` has ended without an error.

    Other targets are asked afresh, since nothing shows that a function is the same as last time.
    """
    if folder is None or target is None or not hasattr(target, "journal"):
        return run()
    path = Path(folder, JOURNAL).expanduser()
    target.journal = journal = Journal(path)
    if journal.earlier:
        progress.say(
            f"Resuming with {len(journal.earlier):,} replies from an unfinished run. "
            f"To start afresh, delete {path}."
        )
    keep = True
    try:
        result = run()
        keep = keep_after_outages and journal.outages > 0
        return result
    except ServerChangedError:
        keep = False
    finally:
        target.journal = None
        journal.close(keep=keep)
    progress.say("The server has changed since the unfinished run, so this one starts afresh.")
    return resumed(run, target, folder, keep_after_outages=keep_after_outages)


def reused_replies(target: Target | None) -> int:
    """How many replies the present run has taken from an earlier one."""
    journal: Journal | None = getattr(target, "journal", None)
    return 0 if journal is None else journal.reused
