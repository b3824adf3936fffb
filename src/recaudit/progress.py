"""Progress on long work: silent unless a display, such as the terminal, has been installed."""

import sys
from collections.abc import Callable, Iterable, Iterator, Sized
from contextlib import AbstractContextManager, contextmanager
from contextvars import ContextVar
from typing import Protocol, TypeVar

import click

T = TypeVar("T")
Advance = Callable[[int], object]


class Display(Protocol):
    def task(self, label: str, total: int | None) -> AbstractContextManager[Advance]: ...

    def say(self, message: str) -> None: ...


_display: ContextVar[Display | None] = ContextVar("display", default=None)


@contextmanager
def shown_on(display: Display) -> Iterator[None]:
    token = _display.set(display)
    try:
        yield
    finally:
        _display.reset(token)


@contextmanager
def task(label: str, total: int | None) -> Iterator[Advance]:
    """Yield a function to call with the number of steps just finished."""
    display = _display.get()
    if display is None:
        yield lambda steps: None
    else:
        with display.task(label, total) as advance:
            yield advance


def track(steps: Iterable[T], label: str) -> Iterator[T]:
    with task(label, len(steps) if isinstance(steps, Sized) else None) as advance:
        for step in steps:
            yield step
            advance(1)


def say(message: str) -> None:
    if (display := _display.get()) is not None:
        display.say(message)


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
