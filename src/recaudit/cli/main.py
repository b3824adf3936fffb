"""The ``recaudit`` command: what each kind of ending prints, and its exit status."""

import gc
import os
import sys

import click

from recaudit import progress
from recaudit.cli.commands import cli
from recaudit.errors import InputError, RecauditError
from recaudit.progress import Terminal, one_line

BAD_INPUT = 2
OTHER_FAILURE = 4


def main() -> None:
    # Searching the imported libraries for cycles, as they load and at exit, is a third of a
    # short run.
    gc.set_threshold(2_000_000)
    status = run(sys.argv[1:])
    gc.freeze()
    sys.exit(status)


def run(arguments: list[str]) -> int:
    try:
        with progress.shown_on(Terminal()):
            return int(cli.main(arguments, "recaudit", standalone_mode=False) or 0)
    except click.UsageError as error:
        error.show()
        return BAD_INPUT
    except click.Abort:
        return _stop("Interrupted.", OTHER_FAILURE)
    except Exception as error:
        if os.environ.get("RECAUDIT_DEBUG"):
            raise
        if isinstance(error, RecauditError):
            return _stop(str(error), BAD_INPUT if isinstance(error, InputError) else OTHER_FAILURE)
        cause = f"{type(error).__name__}: {error}"
        return _stop(f"{cause}. Set RECAUDIT_DEBUG=1 to see where.", OTHER_FAILURE)


def _stop(message: str, status: int) -> int:
    click.echo(f"Error: {one_line(message)}", err=True)
    return status
