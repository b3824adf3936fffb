"""Progress bars and messages, on standard error."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager

import click

from recaudit.progress import Advance


class Terminal:
    @contextmanager
    def task(self, label: str, total: int | None) -> Iterator[Advance]:
        if not sys.stderr.isatty():
            yield lambda steps: None
            return
        from tqdm import tqdm

        shape = "{desc}..." if total is None else None
        with tqdm(
            desc=label, total=total, leave=False, delay=0.5 * bool(total), bar_format=shape
        ) as bar:
            yield bar.update

    def say(self, message: str) -> None:
        # Clears any bar from the line; it draws itself again on its next step.
        start = "\r\x1b[K" if sys.stderr.isatty() else ""
        click.echo(start + one_line(message), err=True)


def one_line(text: str) -> str:
    """Text from a user's files must not be able to steer the terminal."""
    return "".join(char if char.isprintable() else " " for char in text)
